"""Who wrote a study's inferences: people, or a named model."""

from django.db.models import Count, Q

from collection.models import Study
from quality.reports.pass_rates import PassRate, pass_rate
from quality.verdicts import Verdict, inferences_of

PERSON = "person"


def has_model_authors(study: Study) -> bool:
    return study.workers.exclude(model="").exists()


def author_named(model: str) -> str:
    return f"model:{model}" if model else PERSON


def pass_rates_by_author(study: Study) -> dict[str, tuple[int, PassRate]]:
    """Each author's inferences, and the share that was kept of those decided."""
    by_author = inferences_of(study).values_list("assignment__worker__model")
    counts = by_author.annotate(
        written=Count("pk"),
        kept=Count("pk", filter=Q(verdict=Verdict.KEPT)),
        filtered=Count("pk", filter=Q(verdict=Verdict.FILTERED)),
    )
    return {
        author_named(model): (written, pass_rate(kept, kept + filtered))
        for model, written, kept, filtered in sorted(counts)
    }

"""Who wrote a study's inferences: people, a named model, or a person who edited a model's draft."""

from collections import Counter, defaultdict

from django.db.models import Count

from collection.models import Inference, Study
from collection.models.dialogues import BY_A_MODEL
from quality.reports.pass_rates import PassRate, pass_rate
from quality.verdicts import Verdict, inferences_of

PERSON = "person"
AUTHOR_FIELDS = ["assignment__worker__model", "drafted_by", "draft_use"]  # What `author_named` takes.


def has_drafts(study: Study) -> bool:
    return Inference.objects.filter(question__study=study).exclude(draft_use="").exists()


def has_model_authors(study: Study) -> bool:
    return study.workers.exclude(model="").exists() or has_drafts(study)


def author_named(model: str, drafted_by: str, draft_use: str) -> str:
    """Names an inference's author. Any text that is partly a model's has a name that begins `model:`."""
    if draft_use == Inference.DraftUse.ACCEPTED:
        return f"model:{drafted_by}"
    if draft_use == Inference.DraftUse.EDITED:
        return f"model:{drafted_by}+{PERSON}"
    return f"model:{model}" if model else PERSON


def pass_rates_by_author(study: Study) -> dict[str, tuple[int, PassRate]]:
    """Each author's inferences, and the share that was kept of those decided. People come first."""
    verdicts: dict[str, Counter[str]] = defaultdict(Counter)
    rows = inferences_of(study).values_list(*AUTHOR_FIELDS, "verdict").annotate(Count("pk"))
    for *written_by, verdict, count in rows:
        verdicts[author_named(*written_by)][verdict] += count
    return {
        author: (own.total(), pass_rate(own[Verdict.KEPT], own[Verdict.KEPT] + own[Verdict.FILTERED]))
        for author, own in sorted(verdicts.items(), key=lambda each: (each[0] != PERSON, each[0]))
    }


def draft_uses(study: Study) -> dict[str, Counter[str]]:
    """Counts what workers did with each model's drafts."""
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    drafted = inferences_of(study).exclude(draft_use="").order_by("drafted_by")
    for model, use, count in drafted.values_list("drafted_by", "draft_use").annotate(Count("pk")):
        uses[model][use] = count
    return dict(uses)


def has_model_turns(study: Study) -> bool:
    return study.dialogues.filter(authors__icontains=BY_A_MODEL, left_out=False).exists()

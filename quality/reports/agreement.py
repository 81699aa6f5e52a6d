"""How far Stage 2 workers agree on what is plausible."""

from collections.abc import Mapping

from django.db.models import Count, F

from collection.models import Inference, Study
from quality.verdicts import COUNTED


def fleiss_kappa(items_by_yes_votes: Mapping[int, int], raters: int) -> float | None:
    """None where it is undefined: no items, a single rater, or everyone giving one answer."""
    items = sum(items_by_yes_votes.values())
    if not items or raters < 2:
        return None
    share_yes = sum(yes * count for yes, count in items_by_yes_votes.items()) / (items * raters)
    split_pairs = sum(yes * (raters - yes) * count for yes, count in items_by_yes_votes.items())
    disagreement = 2 * split_pairs / (items * raters * (raters - 1))
    by_chance = 2 * share_yes * (1 - share_yes)
    return 1 - disagreement / by_chance if by_chance else None


def gate_kappa(study: Study) -> float | None:
    """Over the inferences that have exactly the votes required."""
    judged = Inference.objects.filter(
        COUNTED, question__study=study, yes_votes=study.votes_required - F("no_votes")
    )
    return fleiss_kappa(dict(judged.values_list("yes_votes").annotate(Count("pk"))), study.votes_required)

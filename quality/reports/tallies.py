"""A study's inferences, counted in one pass by all that its figures tell apart."""

from typing import NamedTuple

from django.db.models import Count

from collection.models import Study
from quality.verdicts import AWAITS_RULING, inferences_of


class Tally(NamedTuple):
    """The counted inferences that share a question, their votes and a verdict."""

    question: int
    yes: int
    no: int
    verdict: str
    inferences: int
    awaiting_review: int


def vote_tallies(study: Study) -> list[Tally]:
    rows = inferences_of(study).values_list("question", "yes_votes", "no_votes", "verdict")  # type: ignore[misc]
    return [Tally(*row) for row in rows.annotate(all=Count("pk"), waiting=Count("pk", filter=AWAITS_RULING))]

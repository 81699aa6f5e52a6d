"""The bars that the dashboard and the report draw."""

from typing import NamedTuple

from django.db.models import Sum

from collection.models import Inference, Study
from quality.reports.status import Status
from quality.verdicts import COUNTED


class Bar(NamedTuple):
    label: str
    value: int
    whole: int
    text: str


def funnel(study: Study, status: Status) -> list[Bar]:
    """Each step against what the step before it could give."""
    ready, inferences, checks = status.base_turns.selected, status.inferences, status.spot_checks
    steps = [
        ("Dialogues", ready, status.dialogues, "loaded"),
        ("Inferences", inferences.total, ready * study.questions.count(), "possible"),
        ("Kept", inferences.kept, inferences.total, "written"),
        ("Responses", status.responses, inferences.kept * study.votes_required, "possible"),
        ("Checked", checks.done, checks.sampled, "drawn"),
    ]
    return [Bar(label, value, whole, f"{value:,} of {whole:,} {what}") for label, value, whole, what in steps]


def objections(study: Study) -> list[Bar]:
    """On one scale, which is wide enough that a few objections don't look like many."""
    inferences = Inference.objects.filter(COUNTED, question__study=study).order_by("question__position")
    rows = inferences.values_list("question__position", "question__dimension")
    tallies = [
        (name, no, yes + no)
        for _, name, yes, no in rows.annotate(Sum("yes_votes"), Sum("no_votes"))
        if yes + no
    ]
    scale = max([250, *(1000 * no // votes for _, no, votes in tallies)])
    return [
        Bar(name, 1000 * no // votes, scale, f"{no / votes:.1%} of {votes:,}") for name, no, votes in tallies
    ]

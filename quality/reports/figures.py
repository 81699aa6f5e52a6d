"""The bars that the dashboard and the report draw."""

from collections import Counter
from typing import NamedTuple

from collection.models import Study
from quality.reports.status import Status
from quality.reports.tallies import Tally, vote_tallies


class Bar(NamedTuple):
    label: str
    value: int
    whole: int
    text: str


def funnel(study: Study, status: Status) -> list[Bar]:
    """Each step against what the step before it could give."""
    ready, inferences, checks = status.base_turns.selected, status.inferences, status.spot_checks
    responses = sum(each.possible for each in status.conditions) or inferences.kept * study.votes_required
    steps = [
        ("Contexts" if study.has_cuts else "Dialogues", ready, status.dialogues, "ready"),
        (
            "Inferences",
            inferences.total,
            ready * study.questions.count() * study.inferences_per_question,
            "possible",
        ),
        ("Kept", inferences.kept, inferences.total, "written"),
        ("Responses", status.responses, responses, "possible"),
        ("Checked", checks.done, checks.sampled, "drawn"),
    ]
    return [
        # Filled gaps and loaded work can give more than was first asked for.
        Bar(label, value, whole, f"{value:,} of {whole:,} {what}")
        if value <= whole
        else Bar(label, value, value, f"{value:,}, with {value - whole:,} extra")
        for label, value, whole, what in steps
    ]


def objections(study: Study, tallies: list[Tally] | None = None) -> list[Bar]:
    """Each dimension's objections, out of its votes."""
    against, votes = Counter[int](), Counter[int]()
    for each in vote_tallies(study) if tallies is None else tallies:
        against[each.question] += each.no * each.inferences
        votes[each.question] += (each.yes + each.no) * each.inferences
    rows = [
        (each.dimension, against[each.pk], votes[each.pk]) for each in study.questions.all() if votes[each.pk]
    ]
    return [Bar(name, no, total, f"{no / total:.1%} of {total:,}") for name, no, total in rows]

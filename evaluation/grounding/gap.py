"""The grounding gap: how often a model uses each act where a person did, and whether at the same turns."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from typing import Any

from django.db.models import Q

from evaluation.figures.estimator import Estimator, combined
from evaluation.figures.intervals import Estimate, ratio
from evaluation.figures.records import Figure, Measure, Source, Subject, beside, ranked, unlabelled
from evaluation.models import ORIGINAL, YES, Output, Round

RUBRIC = "grounding"
ACTS = ["clarification", "acknowledgment", "follow_up"]
PERSON, MODEL = "person", "model"
State = Output.State


def has_the_acts(rated: Round) -> bool:
    return set(ACTS) <= {key for key, _ in rated.criteria} and ORIGINAL in rated.systems


def unanswered_turns(rated: Round, system: str, dialogues: Set[int]) -> int:
    """How many of the system's replies are still to come or, after a run that stopped, to join the round."""
    outputs = Output.objects.filter(system__study=rated.study, system__name=system)
    outside = Q(state=State.DONE, system__details__has_key="runs") & ~Q(
        pk__in=rated.items.exclude(output=None).values("output")
    )
    lacking = outputs.filter(Q(state__in=[State.WAITING, State.FAILED, State.CUT_OFF]) | outside)
    return sum(pk in dialogues for pk in lacking.values_list("dialogue", flat=True))


def subjects_of(system: str, act: str) -> list[Subject]:
    """The person's rate and the model's, at the turns that both have; their gap; and their kappa."""
    return [
        Subject(Measure.BASE_RATE, "system", system, act, PERSON),
        Subject(Measure.BASE_RATE, "system", system, act, MODEL),
        Subject(Measure.GAP, "system", system, act, against=ORIGINAL),
        Subject(Measure.COHEN_KAPPA, "gap", system, act, against=ORIGINAL),
    ]


def relative_gap(person: Estimate, model: Estimate) -> Estimate:
    value, interval = (found := ratio(model, person)).value, found.interval
    return Estimate(None if value is None else value - 1, interval and (interval[0] - 1, interval[1] - 1))


def gap_figures(
    estimator: Estimator, sources: Sequence[Source], system: str, turns: Any, unanswered: int = 0
) -> Iterator[Figure]:
    """Over the group of items `turns`. `unanswered` counts the model's replies that are still to come."""
    person, model = (turns & estimator.having(system=name) for name in (ORIGINAL, system))
    for act in ACTS:
        read, (*rates, gap, kappa) = estimator.reader(act, {YES: 1}), subjects_of(system, act)
        both = [
            own
            for source in sources
            if (own := estimator.means_side_by_side(rates, source, read, [person, model]))
        ]
        gaps = [combined(gap, own, relative_gap) for own in both]
        for figures in (
            *([beside(own[side], each) for own, each in zip(both, gaps, strict=True)] for side in (0, 1)),
            gaps or unlabelled(gap, sources, int(model.sum())),
            [each for each in estimator.kappas(kappa, read, model, person) if each.source in sources],
        ):
            yield from ranked(
                replace(each, counts=each.counts._replace(missing=each.counts.missing + unanswered))
                for each in figures
            )

"""The grounding gap: how often a model uses each act where a person did, and whether at the same turns."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from collection.models.dialogues import same_name
from evaluation.figures.estimator import Estimator, combined
from evaluation.figures.intervals import Estimate, ratio
from evaluation.figures.records import Figure, Measure, Source, Subject, ranked
from evaluation.models import ORIGINAL, YES, Round

RUBRIC = "grounding"
ACTS = ["clarification", "acknowledgment", "follow_up"]
PERSON, MODEL = "person", "model"


def has_the_acts(rated: Round) -> bool:
    return set(ACTS) <= {key for key, _ in rated.criteria} and ORIGINAL in rated.systems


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
    estimator: Estimator, sources: Sequence[Source], system: str, speaker: str, unanswered: int = 0
) -> Iterator[Figure]:
    """`unanswered` is the number of turns at which the model's reply is still to come."""
    theirs = estimator.where(lambda each: not speaker or same_name(each.speaker, speaker))
    person, model = (theirs & estimator.having(system=name) for name in (ORIGINAL, system))
    for act in ACTS:
        read, (*rates, gap, kappa) = estimator.reader(act, {YES: 1}), subjects_of(system, act)
        both = [
            own
            for source in sources
            if (own := estimator.means_side_by_side(rates, source, read, [person, model]))
        ]
        for figures in (
            [own[0] for own in both],
            [own[1] for own in both],
            [combined(gap, own, relative_gap) for own in both],
            [each for each in estimator.kappas(kappa, read, model, person) if each.source in sources],
        ):
            yield from ranked(
                replace(each, counts=each.counts._replace(missing=each.counts.missing + unanswered))
                for each in figures
            )

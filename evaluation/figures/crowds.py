"""A round's writers, and the error that their workloads will add to it, foreseen before it is rated."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations
from math import sqrt

from django.db.models import Count

from evaluation.figures import shares
from evaluation.figures.estimator import Estimator
from evaluation.figures.power import Crowd, Spread, Type
from evaluation.figures.readers import is_mean
from evaluation.figures.records import BY_PEOPLE, Figures, Measure
from evaluation.models import Round, Target
from evaluation.ratings.candidates import WRITER
from evaluation.ratings.labels import RoundLabels
from evaluation.ratings.systems import collected_systems, condition_names, responses_of

# Without a pilot, writers' own shares have a standard deviation of 10 points, and their means one of 6.
GUESSED_BETWEEN: dict[str, float] = {Type.YES_NO: 0.1**2, Type.PREFERENCE: 0.1**2, Type.SCALE: 0.06**2}
GUESSED_WRITERS = 2  # A pilot's few writers may be alike by chance, so this many are added to it.
# Welch's degrees of freedom are estimated, and come out under those of two equal variances.
KEPT_DEGREES = 0.75
FEW_WRITERS = 10
Workloads = Mapping[str, Sequence[int]]  # By system, how many replies each of its writers gave.


def workloads_in(rated: Round) -> Workloads:
    """Only a study with conditions takes its writers as a source of error."""
    study = rated.study
    if not study.conditions or rated.target == Target.INFERENCE:
        return {}
    counts = {
        name: responses_of(study, name).values(WRITER).annotate(count=Count("pk"))
        for name in rated.systems
        if name in collected_systems(study)
    }
    return {name: loads for name, own in counts.items() if (loads := [each["count"] for each in own])}


def writers_in(found: RoundLabels) -> dict[str, int]:
    """Counts the writers of each system's items, where a study with conditions has any."""
    sides = {(each.system, each.writer) for each in found.items.values()}
    sides |= {(each.other_system, each.other_writer) for each in found.items.values()}
    counts = Counter(name for name, writer in sides if writer)
    return {name: counts[name] for name in found.round.systems if name in counts}


def notes_on_writers(found: RoundLabels) -> dict[str, bool]:
    """Says what the writers mean for the round's figures. Each note comes with whether it is a caution."""
    if not (counts := writers_in(found)):
        return {}
    told, fewest = "; ".join(f"{count:,} in {name}" for name, count in counts.items()), min(counts.values())
    notes = {f"Intervals allow for both the contexts and the writers ({told}).": False}
    if fewest == 1:
        notes["One writer shows nothing of how writers differ, so their figures have no interval."] = True
    elif fewest < FEW_WRITERS:
        notes["So few writers make the intervals wide, and more contexts can't make up for that."] = True
    if set(counts) & set(condition_names(found.round.study)):
        notes["A condition's replies are drawn from all that its workers wrote, whatever the votes."] = False
    return notes


def piloted_between(pilot: RoundLabels) -> dict[str, float]:
    """The variance between writers for each type of criterion, on the one where they differ most."""
    estimator, found = Estimator(pilot), dict[str, float]()
    figures = Figures([*shares.share_figures(estimator), *shares.win_rates(estimator)])
    for each in figures.of(Measure.DIFFERENCE, Measure.WIN_RATE):
        kind = Type.SCALE if is_mean(each.subject) else Type.YES_NO
        kind = Type.PREFERENCE if each.subject.measure == Measure.WIN_RATE else kind
        if each.source == BY_PEOPLE and (sides := [own for own in each.estimate.writers if own.doubt]):
            degrees = sum(own.writers - 1 for own in sides)
            measured = sum((own.writers - 1) * own.between for own in sides)
            found[kind] = max(
                (measured + GUESSED_WRITERS * GUESSED_BETWEEN[kind]) / degrees, found.get(kind, 0)
            )
    return GUESSED_BETWEEN | found


def crowd_of(sides: Sequence[Sequence[int]], between: float) -> Crowd:
    """Takes the workloads of the writers on each side of a comparison."""
    if min(map(len, sides)) < 2:
        return Crowd(between, 0)
    loads = [[count / sum(side) for count in side] for side in sides]
    pairs = [sum(each**2 for each in side) for side in loads]
    # A writer who did little shows less of how writers differ, and so counts for less than one.
    writers = [max(2, sum(map(sqrt, side)) ** 2) for side in loads]
    doubt = sum(each**2 / (count - 1) for each, count in zip(pairs, writers, strict=True))
    return Crowd(between * sum(pairs), max(1, KEPT_DEGREES * sum(pairs) ** 2 / doubt))


def with_crowds(
    spreads: Sequence[Spread], workloads: Workloads, between: Mapping[str, float]
) -> list[Spread]:
    """Gives each spread once for every two systems' writers, since any of those may need the most."""
    compared = list(combinations(workloads.values(), min(2, len(workloads)))) if workloads else []
    return [
        each._replace(crowd=crowd_of(sides, between[each.kind])) for each in spreads for sides in compared
    ] or list(spreads)

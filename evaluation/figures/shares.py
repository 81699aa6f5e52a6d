"""What a round's labels say about its items: shares, means, win rates and differences."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from evaluation.figures.estimator import Estimator, combined, passing_all
from evaluation.figures.intervals import SHARE, Interval, difference
from evaluation.figures.readers import MEAN, MEAN_PLACE, place_reader, tick_reader
from evaluation.figures.records import Figure, Measure, Source, Subject, ranked
from evaluation.figures.scopes import MOST_SPEAKERS, Reader
from evaluation.figures.significance import p_of_even_chances
from evaluation.models import FIRST, ORIGINAL, TIE, YES, Criterion, Round, Target

Type = Criterion.Type
ALL = "all"
Groups = dict[tuple[str, str], Any]  # By the kind of group, and its name.


class Quantity(NamedTuple):
    """A number that each item has."""

    criterion: str
    option: str
    read: Reader
    is_shown: bool = True  # The share of "no" only repeats that of "yes", and a scale's points its mean.
    span: Interval = SHARE
    measure: Measure = Measure.SHARE


def yes_or_no_keys(rated: Round) -> list[str]:
    """The yes-or-no criteria and, if there are no others, `all`."""
    keys = [each.key for each in rated.asked if each.type == Type.YES_NO]
    return [*keys, *[ALL] * (0 < len(keys) == len(rated.judged))]


def quantities(estimator: Estimator) -> Iterator[Quantity]:
    rated, passes = estimator.found.round, []
    for asked in rated.judged:
        for option in asked.options if asked.type == Type.SEVERAL else []:
            yield Quantity(asked.key, option, tick_reader(estimator, asked, option))
        for option in asked.options if asked.type == Type.RANKING else []:
            read = place_reader(estimator, asked, option)
            yield Quantity(asked.key, MEAN_PLACE + option, read, span=asked.span, measure=Measure.MEAN)
        for option in asked.options if asked.has_categories else []:
            is_shown = asked.type == Type.CHOICE or (asked.type == Type.YES_NO and option == YES)
            yield Quantity(asked.key, option, read := estimator.reader(asked.key, {option: 1}), is_shown)
            passes += [read] * (option == YES)
        if asked.type == Type.SCALE:
            read = estimator.scale_reader(asked.key)
            yield Quantity(asked.key, MEAN, read, span=asked.span, measure=Measure.MEAN)
    if ALL in yes_or_no_keys(rated):
        yield Quantity(ALL, YES, passing_all(passes))


def main_speakers(estimator: Estimator) -> list[str]:
    """All of them or, where each dialogue has its own names, those who speak throughout."""
    turns = Counter(each.speaker for each in estimator.facts)
    least = 0 if len(turns) <= MOST_SPEAKERS else turns.total() / MOST_SPEAKERS
    return [name for name, count in turns.items() if count >= least]


def groups_of(estimator: Estimator) -> Groups:
    rated, facts = estimator.found.round, estimator.facts
    groups: Groups = {("round", ""): np.ones(len(facts), dtype=bool)}
    if rated.target == Target.PAIR:
        return groups
    speakers = main_speakers(estimator) if len({each.speaker for each in facts}) > 1 else []
    by_whom = "speaker"
    if rated.is_about_matches:  # Every condition is named, even a single one, since it marks a model.
        by_whom, speakers = "condition", sorted({each.speaker for each in facts})
    systems, speaker_of, dimension_of = (
        np.array([getattr(each, name) for each in facts], dtype=object)
        for name in ("system", "speaker", "dimension")
    )
    # A first turn responds to nothing, so it would only dilute the opening speaker's acts.
    counts = np.array([each.turn > 1 for each in facts], dtype=bool) | (not rated.has_the_acts)
    for system in rated.systems:
        own, prefix = systems == system, f"{system}: " * (len(rated.systems) > 1)
        groups["system", system] = own
        groups |= {(by_whom, prefix + name): own & counts & (speaker_of == name) for name in speakers}
        dimensions = dict.fromkeys(filter(None, dimension_of[own]))
        groups |= {("dimension", prefix + name): own & (dimension_of == name) for name in dimensions}
    return groups


def sides_of(estimator: Estimator, source: Source) -> list[Any]:
    """The items of each system, or pair of systems, that the source has labelled."""
    side, has_labelled = estimator.design.side, estimator.has_labelled[source.name]
    return [(side == number) & estimator.counted[source.rests_on] for number in np.unique(side[has_labelled])]


def compared_items(estimator: Estimator, source: Source) -> Any:
    """The items of the systems that the source has labelled, in the contexts that all of those have."""
    sides = sides_of(estimator, source)
    return np.any(sides, axis=0) & estimator.in_contexts_of_all(sides)


def share_figures(estimator: Estimator) -> Iterator[Figure]:
    rated, groups = estimator.found.round, groups_of(estimator)
    compared = {source: compared_items(estimator, source) for source in estimator.sources}
    sides = {source: [each & own for each in sides_of(estimator, source)] for source, own in compared.items()}
    # Whoever labelled fewer systems may have other contexts, so their figures can't stand beside the rest.
    most = max(map(len, sides.values()), default=0)
    partial = [source for source, own in sides.items() if len(own) < most]
    for quantity in quantities(estimator):
        criterion, option, read, is_shown, span, measure = quantity
        usable = {
            source: estimator.comparable(source, read, own, paired=False) for source, own in sides.items()
        }
        for (by, name), group in groups.items():
            if is_shown or by in {"round", "system"}:
                subject = Subject(measure, by, name, criterion, option)
                figures = (
                    estimator.mean(subject, source, read, group & own, usable=usable[source], span=span)
                    for source, own in compared.items()
                )
                yield from ranked(figures, last=partial)
        for earlier, later in combinations(rated.systems, 2) if is_shown else []:
            subject = Subject(Measure.DIFFERENCE, "system", later, criterion, option, earlier)
            both = [groups["system", later], groups["system", earlier]]
            means = (
                estimator.means_side_by_side([subject] * 2, source, read, [each & own for each in both], span)
                for source, own in compared.items()
            )
            yield from ranked(combined(subject, each, difference) for each in means if each)


def win_rates(estimator: Estimator) -> Iterator[Figure]:
    """A tie is half a win."""
    rated = estimator.found.round
    for asked in (each for each in rated.asked if each.type == Type.PREFERENCE):
        read = estimator.reader(asked.key, {FIRST: 1, TIE: 0.5})
        for pair in combinations(rated.systems, 2):
            subject = Subject(Measure.WIN_RATE, "system", pair[0], asked.key, against=pair[1])
            group = estimator.having(system=pair[0], other_system=pair[1])
            rates = ranked(estimator.mean(subject, source, read, group) for source in estimator.sources)
            yield from (replace(each, p_value=p_of_even_chances(each.estimate)) for each in rates)


def kappas_with_original(estimator: Estimator) -> Iterator[Figure]:
    rated = estimator.found.round
    if not (rated.compares_with_original and ORIGINAL in rated.systems):
        return
    original = estimator.having(system=ORIGINAL)
    for system in (name for name in rated.systems if name != ORIGINAL):
        own = estimator.having(system=system)
        for key in (key for key in yes_or_no_keys(rated) if key != ALL):
            subject = Subject(Measure.COHEN_KAPPA, "system", system, key, against=ORIGINAL)
            yield from ranked(estimator.kappas(subject, estimator.reader(key, {YES: 1}), own, original))

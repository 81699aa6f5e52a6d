"""Turns labels into figures. It alone decides which labels a figure may rest on, and with what weights."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from evaluation.figures.coefficients import coefficient, kappa, tables_of_pairs
from evaluation.figures.design import Design, sizes_of
from evaluation.figures.intervals import SHARE, Estimate, Interval, Observed, corrected_mean, mean_of
from evaluation.figures.records import Counts, Figure, Source, Subject
from evaluation.ratings.labels import PEOPLE, Facts, RoundLabels

# What the rest could add to a share is then under one point.
NEARLY_ALL = 0.99
# A speaker with this many labelled turns, and none on a criterion, isn't what that criterion is about.
TURNS_TO_RULE_OUT_A_SPEAKER = 5
# Beyond this, a few items would swing a figure further than leaving the others out does.
MOST_STOOD_IN_FOR = 4


class Column(NamedTuple):
    """One labeller's value for each item, which is NaN where they have none or their votes give none."""

    values: Any
    is_answered: Any
    is_contested: Any = np.False_  # People's votes on it differ.


Reader = Callable[[str], Column]  # It takes the labeller's name.


class Scope(NamedTuple):
    """The items whose labels count, with their weights."""

    is_used: Any
    weights: Any
    is_sample: bool  # People's labels on a random sample stand for all of the items.
    random: bool
    missing: int


class Estimator:
    """A group of items is an array of booleans, in the order of the round's items."""

    def __init__(self, found: RoundLabels, known: Collection[int] = ()) -> None:
        self.found, self.design, self.labels = found, Design(found, known), found.by_labeller()
        self.facts, self.seed = list(found.items.values()), found.round.study.seed
        self.has_labelled = {
            name: self.design.among({pk for own in labels.values() for pk in own})
            for name, labels in (self.labels | {PEOPLE: found.votes}).items()
        }
        waiting = {
            pk
            for own in found.votes.values()
            for pk, votes in own.items()
            if len(votes) < found.votes_wanted(pk, votes)
        }
        self.awaits_votes = self.design.among(waiting)
        self.has_most_votes = self.design.among(
            {
                pk
                for own in found.votes.values()
                for pk in waiting
                if 2 * len(own.get(pk, ())) > found.round.raters
            }
        )
        models = [name for name in self.labels if name != PEOPLE]
        self.sources = [
            Source(name, corrected=True) for name in models if found.samples and PEOPLE in self.labels
        ]
        self.sources += map(Source, self.labels)

    def where(self, test: Callable[[Facts], object]) -> Any:
        return np.array([bool(test(each)) for each in self.facts], dtype=bool)

    def having(self, **facts: object) -> Any:
        return self.where(lambda each: all(getattr(each, name) == value for name, value in facts.items()))

    def reader(self, key: str, points: dict[str, float]) -> Reader:
        """Reads a criterion's labels as numbers. A label that `points` lacks is 0."""

        @cache
        def read(name: str) -> Column:
            own = self.labels[name][key]
            values = [points.get(own[pk], 0) if pk in own else np.nan for pk in self.found.items]
            if name != PEOPLE:
                return Column(np.array(values), self.design.among(own))
            votes = self.found.votes[key]
            contested = [pk for pk, each in votes.items() if len(set(each)) > 1]
            return Column(np.array(values), self.design.among(votes), self.design.among(contested))

        return read

    def scale_reader(self, key: str) -> Reader:
        """Every vote counts, since items on which people agree sooner are not like the rest."""

        @cache
        def read(name: str) -> Column:
            if name == PEOPLE:
                own = {pk: fmean(map(int, votes)) for pk, votes in self.found.votes[key].items()}
            else:
                own = {pk: int(label) for pk, label in self.labels[name][key].items()}
            values = np.array([own.get(pk, np.nan) for pk in self.found.items], dtype=float)
            return Column(values, ~np.isnan(values))

        return read

    def scope(self, name: str, group: Any) -> Scope:
        design, labelled = self.design, self.has_labelled[name] | self.design.is_known
        unfinished, asked = ~labelled | (self.awaits_votes & (name == PEOPLE)), group & ~design.is_known
        if name == PEOPLE and (design.is_checked & asked).any() and is_nearly_all(design.chance[asked] > 0):
            weights = design.weight / np.where(design.is_checked, design.chance, 1)
            missing = int((group & (design.sample > 0) & unfinished).sum())
            return Scope(group & design.is_checked, weights, True, True, missing)
        random, missing = is_nearly_all(labelled[asked]), int((group & unfinished).sum())
        return Scope(group & labelled, design.weight, False, random, missing)

    def applicable(self, name: str, column: Column) -> Any:
        """The items of the speakers whom the criterion is about."""
        speaker = self.design.speaker
        is_judged = sizes_of(speaker, self.has_labelled[name]) >= TURNS_TO_RULE_OUT_A_SPEAKER
        return ~is_judged | (sizes_of(speaker, column.is_answered) > 0)

    def in_contexts_of_all(self, groups: Iterable[Any]) -> Any:
        """The items of the contexts in which each of the groups has one."""
        having = [sizes_of(self.design.context, group) > 0 for group in groups]
        return np.all(having, axis=0) if having else np.zeros(len(self.facts), dtype=bool)

    def comparable(self, source: Source, read: Reader, groups: Sequence[Any], *, paired: bool) -> Any:
        """The items on which these groups can be compared: those whose context has a label in each.

        With `paired`, that label must be decided. A random sample of single items is comparable as it is.
        """
        name = PEOPLE if source.corrected else source.name
        column, scopes = read(name), [self.scope(name, group) for group in groups]
        answered = [scope.is_used & column.is_answered for scope in scopes]
        shared = self.in_contexts_of_all(answered)
        if all(scope.is_sample for scope in scopes) and not (
            paired and shared[np.any(answered, axis=0)].all()
        ):
            return np.ones(len(self.facts), dtype=bool)
        return (
            self.in_contexts_of_all(each & ~np.isnan(column.values) for each in answered)
            if paired
            else shared
        )

    def mean(
        self,
        subject: Subject,
        source: Source,
        read: Reader,
        group: Any,
        *,
        usable: Any = True,
        by_context: bool = False,
        span: Interval = SHARE,
    ) -> Figure | None:
        """The mean of a group's values, or None where this source can give none.

        Only the labels of `usable` items count. With `by_context`, each context counts once.
        """
        design, name = self.design, PEOPLE if source.corrected else source.name
        column = read(name)
        group = group & self.applicable(name, column)
        scope = self.scope(name, group)
        is_seen = scope.is_used & usable & ~np.isnan(column.values)
        asked = group & ~design.is_known
        undecided = int((scope.is_used & column.is_answered & np.isnan(column.values)).sum())
        missing = scope.missing + int((scope.is_used & ~column.is_answered & ~self.awaits_votes).sum())
        counts = Counts(0, 0, undecided, missing, scope.random)
        if not (is_seen & asked if asked.any() else is_seen).any():
            return (
                Figure(subject, source, counts=counts, tally=(0, 0, 0))
                if undecided and not source.corrected
                else None
            )
        within: Any = 1
        if by_context:
            totals = sizes_of(design.context, design.weight * (group if scope.is_sample else is_seen))
            within = 1 / np.where(totals, totals, 1)
        weights = scope.weights * within * (self.stand_ins(column, scope) if name == PEOPLE else 1)
        if (group & design.is_known).any() and asked.any():
            # The known items are all there, so the labelled ones must stand for all that need a label.
            needed = self.count(asked, by_context=True) / weights[is_seen & asked].sum()
            weights = np.where(design.is_known, 1, weights * needed)
        seen = self.observed(column.values, weights, is_seen)
        counts = counts._replace(items=self.count(is_seen, by_context))
        if not source.corrected:
            tally = tuple(int((seen.values == points).sum()) for points in (1, 0.5, 0))
            return Figure(subject, source, mean_of(seen, span), counts, tally=tally)
        guesses = read(source.name).values
        is_guessed = group & ~np.isnan(guesses)
        if not (scope.is_sample and (is_guessed & is_seen & asked).any()):
            return None
        # Any guess keeps the correction unbiased, so a missing one can be the model's usual one.
        guesses = np.where(is_guessed, guesses, guesses[is_guessed].mean())
        model = self.observed(guesses, design.weight * within, group)
        counts = counts._replace(
            items=self.count(group, by_context),
            checked=counts.items,
            missing=int((group & ~is_guessed).sum()) + counts.missing,
        )
        return Figure(subject, source, corrected_mean(seen, guesses[is_seen], model, span), counts)

    def stand_ins(self, column: Column, scope: Scope) -> Any:
        """Factors by which finished items with split votes stand in for those that wait for a deciding one.

        Clear items are decided sooner than doubtful ones, and would otherwise weigh too much.
        """
        finished = scope.is_used & column.is_contested & ~self.awaits_votes
        waiting = (scope.is_used & self.has_most_votes & np.isnan(column.values)).sum()
        if not 0 < waiting <= MOST_STOOD_IN_FOR * finished.sum():
            return 1
        return 1 + finished * waiting / finished.sum()

    def means_side_by_side(
        self,
        subjects: Sequence[Subject],
        source: Source,
        read: Reader,
        groups: Sequence[Any],
        span: Interval = SHARE,
    ) -> list[Figure]:
        """Each group's mean over the contexts that all have, or nothing if one of them has no mean."""
        shared = self.in_contexts_of_all(groups)
        groups = [group & shared for group in groups]
        usable = self.comparable(source, read, groups, paired=True)
        means = [
            self.mean(subject, source, read, group, usable=usable, by_context=True, span=span)
            for subject, group in zip(subjects, groups, strict=True)
        ]
        found = [each for each in means if each and each.counts.items]
        return found if len(found) == len(groups) else []

    def kappas(self, subject: Subject, read: Reader, one: Any, other: Any) -> Iterator[Figure]:
        """Cohen's kappa between each of the first group's items and the second's in the same context."""
        context, shared = self.design.context, self.in_contexts_of_all([one, other])
        for name in self.labels:
            values, scopes = read(name).values, [self.scope(name, each & shared) for each in (one, other)]
            own, theirs = (np.flatnonzero(scope.is_used & ~np.isnan(values)) for scope in scopes)
            partners = dict(zip(context[theirs].tolist(), values[theirs].tolist(), strict=True))
            if rows := [row for row in own.tolist() if context[row] in partners]:
                pairs = [(values[row], partners[context[row]]) for row in rows]
                tables, _ = tables_of_pairs(pairs, self.design.dialogue[rows], (1, 0))
                missing, random = sum(each.missing for each in scopes), all(each.random for each in scopes)
                counts = Counts(len(rows), missing=missing, random=random)
                yield Figure(subject, Source(name), coefficient(kappa, tables, self.seed), counts)

    def observed(self, values: Any, weights: Any, rows: Any) -> Observed:
        dialogues = self.design.dialogue
        return Observed(values[rows], weights[rows], dialogues[rows], int(dialogues.max()) + 1)

    def count(self, rows: Any, by_context: bool) -> int:
        return int(np.count_nonzero(np.bincount(self.design.context[rows])) if by_context else rows.sum())


def is_nearly_all(flags: Any) -> bool:
    return bool(flags.sum() >= NEARLY_ALL * len(flags))


def combined(subject: Subject, means: Sequence[Figure], how: Callable[..., Estimate]) -> Figure:
    """A figure that is made of two means by one source. Its count is the smaller of theirs."""
    (one, other), both = means, [each.counts for each in means]
    counts = Counts(
        min(each.items for each in both),
        min(each.checked for each in both),
        sum(each.undecided for each in both),
        sum(each.missing for each in both),
        all(each.random for each in both),
    )
    return Figure(subject, one.source, how(one.estimate, other.estimate), counts)


def passing_all(readers: Sequence[Reader]) -> Reader:
    """An item is decided once every criterion is. One failure settling it sooner would sink the share."""

    @cache
    def read(name: str) -> Column:
        columns = [each(name) for each in readers]
        return Column(
            np.prod([each.values for each in columns], axis=0),
            np.all([each.is_answered for each in columns], axis=0),
            np.any([each.is_contested for each in columns], axis=0),
        )

    return read

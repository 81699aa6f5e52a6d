"""A figure: what is measured, by whose labels, and how far it can be trusted."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple

from evaluation.figures.intervals import Estimate, Interval
from evaluation.ratings.labels import PEOPLE


class Measure(StrEnum):
    SHARE = "share"
    MEAN = "mean"
    WIN_RATE = "win_rate"
    DIFFERENCE = "difference"
    FLEISS_KAPPA = "fleiss_kappa"
    ALPHA = "krippendorff_alpha"
    ALPHA_WITH_PEOPLE = "alpha_with_people"  # A model's, where answers are no categories.
    COHEN_KAPPA = "cohen_kappa"
    MACRO_F1 = "macro_f1"
    ACT_RATE = "act_rate"
    RATIO = "ratio"
    CASCADE = "cascade"
    BASE_RATE = "base_rate"
    GAP = "gap"
    ACCURACY = "accuracy"
    AUROC = "auroc"
    SIMILARITY = "similarity"  # The cosine of two texts' sentence vectors.
    SIMILARITY_GAIN = "similarity_gain"


class Subject(NamedTuple):
    """What is measured, over which items. `by` says what kind of thing `group` names."""

    measure: Measure
    by: str = "round"
    group: str = ""
    criterion: str = ""
    option: str = ""
    against: str = ""  # The other side of a comparison.
    split: str = ""  # A benchmark's, or the turn of a live conversation.


class Source(NamedTuple):
    """Whose labels: people's, a model's, or a model's as people's random labels correct them."""

    name: str = PEOPLE
    corrected: bool = False

    @property
    def rests_on(self) -> str:
        """The labeller whose labels decide which items its figures are about."""
        return PEOPLE if self.corrected else self.name

    @property
    def labeller(self) -> str:
        return f"{self.name}+{PEOPLE}" if self.corrected else self.name


class Counts(NamedTuple):
    items: int = 0  # Those that the value rests on.
    checked: int = 0  # Of those, the ones that people labelled to correct it.
    undecided: int = 0  # People's votes on these give no label.
    missing: int = 0  # These still lack a vote, a label or a reply.
    random: bool = True  # The items are all that there are, or a random sample of them.


BY_PEOPLE, UNDEFINED, NO_ITEMS = Source(), Estimate(None, None), Counts()


@dataclass(frozen=True)
class Figure:
    subject: Subject
    source: Source = BY_PEOPLE
    estimate: Estimate = UNDEFINED
    counts: Counts = NO_ITEMS
    is_headline: bool = False  # It is the one to quote, of those about its subject.
    tally: tuple[int, ...] = ()  # A win rate's wins, ties and losses.
    adds_nothing: bool = False  # People have checked every item, so this corrected figure is their own.
    p_value: float | None = None  # A comparison's, two-sided, before any correction for others beside it.

    @property
    def value(self) -> float | None:
        return self.estimate.value

    @property
    def interval(self) -> Interval | None:
        return self.estimate.interval

    @property
    def is_complete(self) -> bool:
        return bool(self.counts.items) and not self.counts.missing

    @property
    def basis(self) -> dict[str, Any]:
        """The keys that go with every figure in JSON, beside its value, count and interval."""
        counts = {name: value for name, value in self.counts._asdict().items() if name != "items"}
        who = {"labeller": self.source.labeller, "corrected": self.source.corrected}
        if self.estimate.writers:
            counts["writers"] = [each.writers for each in self.estimate.writers]
        return who | counts | {"complete": self.is_complete, "headline": self.is_headline}

    @property
    def data(self) -> dict[str, Any]:
        own = {
            "value": self.value,
            "items": self.counts.items,
            "interval": self.interval,
            "p_value": self.p_value,
        }
        return self.subject._asdict() | own | self.basis


def unlabelled(subject: Subject, sources: Iterable[Source], items: int) -> list[Figure]:
    """Figures without a value, which say that the items still lack every source's labels."""
    return [Figure(subject, each, counts=Counts(missing=items)) for each in sources if not each.corrected]


def beside(part: Figure, whole: Figure) -> Figure:
    """A part is shown wherever its whole is, even if people have checked all of it."""
    return replace(part, adds_nothing=whole.adds_nothing)


def ranked(figures: Iterable[Figure | None], last: Collection[Source] = ()) -> list[Figure]:
    """One subject's figures, with the headline first: a corrected one, then people's, then a model's."""

    def rank(figure: Figure) -> tuple[int, ...]:
        source, counts = figure.source, figure.counts
        is_last = not counts.items or figure.adds_nothing
        return (
            is_last,
            source in last,
            not source.corrected,
            source.name != PEOPLE,
            -counts.items,
            counts.missing,
        )

    in_order = sorted(filter(None, figures), key=rank)
    return [replace(each, is_headline=not number) for number, each in enumerate(in_order)]


class Figures:
    """Figures in the order in which to show them, found by their subject."""

    def __init__(self, figures: Iterable[Figure] = ()) -> None:
        self.by_subject: dict[Subject, list[Figure]] = defaultdict(list)
        for figure in figures:
            self.by_subject[figure.subject].append(figure)

    def __iter__(self) -> Iterator[Figure]:
        return (each for own in self.by_subject.values() for each in own if not each.adds_nothing)

    def of(self, *measures: Measure) -> list[Figure]:
        return [each for each in self if each.subject.measure in measures]

    def find(self, subject: Subject, source: Source | None = None) -> Figure:
        """The source's, or else the headline. Where there is none, it has no value and no items."""
        own = (each for each in self.by_subject.get(subject, []) if source in {None, each.source})
        return next(own, Figure(subject, source or BY_PEOPLE))

"""Sizing a round for a difference, and saying what a round of a given size can detect."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from math import ceil, inf
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q

from collection.lib.errors import ReflectError, Remedy
from collection.lib.inputs import BadInput
from collection.lib.text import count_of
from evaluation.figures import crowds, power
from evaluation.models import ORIGINAL, Criterion, Item, Label, Rater, Rating, Round, Target
from evaluation.ratings.candidates import rows_of
from evaluation.ratings.facts import Facts, context_of
from evaluation.ratings.items import sides_in
from evaluation.ratings.labels import read_labels
from evaluation.ratings.matches import matches_for
from evaluation.ratings.plans import Plan, plan_round

MOST_POINTS_TO_ASK = 50
# Up to this many contexts are quickly drawn, only to say exactly how many a study lacks.
MOST_DRAWN_IN_VAIN = 1_000
# A larger pilot would take longer to read, and size a round no better.
MOST_PILOT_DIALOGUES, MOST_PILOT_ITEMS = 300, 2_000
ENDLESS = power.Size(10**12)
MOST_WRITERS = 1_000


class Detection(NamedTuple):
    round: Round
    contexts: int
    points: float | None  # None if the round is too small to detect any.
    pilot: Round | None
    corrected_points: float | None = None  # The same, once Holm's correction is made for all comparisons.
    writers: str = ""  # In a study with conditions, what its writers allow.

    @property
    def difference(self) -> str:
        if self.points is None:
            return "no difference reliably"
        if self.round.target == Target.PAIR:
            return f"a win rate of {50 + self.points:g}%, which is {self.points:g} points from even"
        ordered = {Criterion.Type.SCALE, Criterion.Type.RANKING}
        on_scales = (
            f" ({self.points / 100 * (high - low):.2f} on a scale from {low} to {high})"
            for low, high in sorted({each.span for each in self.round.asked if each.type in ordered})
        )
        return f"a difference of {self.points:g} percentage points{''.join(on_scales)}"

    def rows(self) -> list[tuple[str, str]]:
        """The lines of a quote."""
        chance = f", with {power.POWER:.0%} power" * bool(self.points)
        guess = f"a cautious guess, since there is no pilot of {power.LEAST_PILOT_DIALOGUES} dialogues"
        basis = f"the votes in {self.pilot}" if self.pilot else guess
        tests, corrected = power.comparisons_in(self.round), self._replace(points=self.corrected_points)
        after_holm = ("Once corrected", f"{corrected.difference}, as one of {tests} comparisons (Holm)")
        return [
            ("Can detect", f"{self.difference}{chance}"),
            *[after_holm] * bool(self.points and tests > 1),
            ("Going by", f"{count_of(self.contexts, 'context')}, and {basis}"),
            *[("Writers", self.writers)] * bool(self.writers),
        ]


class Sizer:
    """Goes by the largest round in which people compared the same systems on the same criteria."""

    def __init__(self, rated: Round) -> None:
        self.round, self.compares = (
            rated,
            len(rated.systems) > 1 and bool(rated.judged) and not rated.pass_mark,
        )
        self.pilot: Round | None = None
        self.of_contexts, self.between = power.guessed_spreads(rated), crowds.GUESSED_BETWEEN
        self.workloads = crowds.workloads_in(rated) if self.compares else {}
        for pilot, dialogues in pilots_for(rated) if self.compares else []:
            if dialogues and (
                spreads := power.piloted_spreads(rated, found := read_labels(pilot, dialogues))
            ):
                self.pilot, self.of_contexts = pilot, spreads
                self.between = crowds.piloted_between(found) if self.workloads else self.between
                break
        self.spreads = crowds.with_crowds(self.of_contexts, self.workloads, self.between)
        self.most_points = 50 if rated.target == Target.PAIR else 100

    def dialogues_of_contexts(self, items: Iterable[Item | Facts]) -> list[Any]:
        """The conversation of each context in which every system has one of the items, in their order."""
        rated, items = self.round, list(items)
        conversations = {context_of(rated, each): conversation_of(each) for each in items}
        found = dict.fromkeys((context_of(rated, each), each.system, each.other_system) for each in items)
        sides = len(sides_in(rated, rated.systems))
        return [
            conversations[context]
            for context, count in Counter(each[0] for each in found).items()
            if count == sides
        ]

    def detection(self, drawn: Sequence[Item]) -> Detection | None:
        """What the round can detect once people have labelled these items, and those they already had."""
        if not self.compares:
            return None
        size = power.Contexts(self.dialogues_of_contexts([*items_given_to_people(self.round), *drawn])).size
        return self.detection_at(size) if size.contexts else None

    def detection_at(self, size: power.Size) -> Detection:
        points, corrected = (
            power.detectable_points(self.spreads, size, self.most_points, tests)
            for tests in (1, power.comparisons_in(self.round))
        )
        return Detection(self.round, size.contexts, points, self.pilot, corrected, self.limit_of_writers)

    @cached_property
    def limit_of_writers(self) -> str:
        if not self.workloads:
            return ""
        counts = ", ".join(f"{len(own):,} in {name}" for name, own in self.workloads.items())
        if min(map(len, self.workloads.values())) < 2:
            return f"{counts}. With one writer, a condition has no interval"
        least = power.detectable_points(self.spreads, ENDLESS, self.most_points)
        limit = f"less than {least:g} points" if least else "a difference reliably"
        return f"{counts}. More contexts can't make up for few writers: with these, no round detects {limit}"

    def writers_needed(self, points: float, size: power.Size) -> str:
        """Says how many writers would do for this many contexts, if any number would."""

        def are_enough(count: int) -> bool:
            even = {name: [1] * count for name in self.workloads}
            return power.can_detect(crowds.with_crowds(self.of_contexts, even, self.between), size, points)

        count = bisect_left(range(most := min(MOST_WRITERS, size.contexts) + 1), True, lo=2, key=are_enough)
        if count >= most:
            return f" Even with more writers, {size.contexts:,} contexts would be too few."
        return (
            f" About {count:,} in each condition, with equal shares of {size.contexts:,} contexts, would do."
        )

    def plan_for(self, points: float, *, every_item: bool) -> Plan:
        """Draws the fewest dialogues, or questions about them, with which the round detects that much."""
        if not self.compares:
            problem = "A difference needs two systems to compare, and this round has one."
            problem = problem if self.round.judged else "Free text gives no difference to detect."
            raise BadInput(("detect",), problem, code="does_not_apply")
        rated, drawn = self.round, power.Contexts()
        least = max(power.contexts_needed(each, points / 100) for each in self.spreads)
        if least == inf:
            raise self.too_few_writers(points, power.Size(most_contexts(rated)))
        needed = ceil(least)
        if MOST_DRAWN_IN_VAIN < (most := most_contexts(rated)) < needed:
            raise self.too_few(points, needed, power.Size(most), "at most ")
        is_by_question = rated.target == Target.INFERENCE

        def until_enough(items: Iterable[Item]) -> list[Item]:
            taken: list[Item] = []
            for _, group in groupby(items, lambda each: (each.dialogue_id, each.dimension * is_by_question)):
                taken += (own := list(group))
                if power.can_detect(self.spreads, drawn.add(self.dialogues_of_contexts(own)), points):
                    break
            return taken

        # Questions are all drawn at once. This many do, even if those of one dialogue are wholly alike.
        limit = needed * rated.study.questions.count() if is_by_question else most
        plan = plan_round(rated, limit, every_item=every_item, take=until_enough)
        if not power.can_detect(self.spreads, drawn.size, points):
            raise self.too_few(points, needed, drawn.size)
        return plan

    def too_few_writers(self, points: float, size: power.Size) -> ReflectError:
        return ReflectError(
            f"The study has too few writers to detect {points:g} point{'s' * (points != 1)}: "
            f"{self.limit_of_writers}.{self.writers_needed(points, size)}",
            Remedy("To rate all contexts, in place of asking for a difference", limit=size.contexts),
            code="too_few_writers",
        )

    def too_few(self, points: float, needed: int, size: power.Size, at_most: str = "") -> ReflectError:
        alike = ", and more where several are in one dialogue" * bool(size.pairs)
        writers = (
            self.workloads and f" Its writers are {self.limit_of_writers}.{self.writers_needed(points, size)}"
        )
        return ReflectError(
            f"The study has too few contexts to detect {points:g} point{'s' * (points != 1)}. That takes "
            f"about {needed:,}{alike}. These systems share {at_most}{size.contexts:,}, which can detect "
            f"{self.detection_at(size).difference}{' at best' * bool(at_most)}.{writers or ''}",
            Remedy("To rate them all, in place of asking for a difference", limit=size.contexts),
            code="too_few_contexts",
        )


def conversation_of(item: Item | Facts) -> int:
    return item.conversation if isinstance(item, Facts) else item.dialogue.conversation_id


def most_contexts(rated: Round) -> int:
    """A bound on the contexts that the round's systems share, which takes no draw."""
    if rated.is_about_matches:
        return sum(map(len, matches_for(rated).values()))
    stored = (rows_of(rated.study, rated.target, name) for name in rated.systems if name != ORIGINAL)
    if rated.is_by_turn or rated.target == Target.INFERENCE:
        return min(each.rows.count() for each in stored)
    return min(each.rows.values(each.dialogue).distinct().count() for each in stored)


def pilots_for(rated: Round) -> list[tuple[Round, list[int]]]:
    """The rounds that could be its pilot, each with its labelled dialogues, the largest and latest first."""
    alike = rated.study.rounds.filter(rubric=rated.rubric, target=rated.target, pass_mark=None)
    pilots = [
        (each, labelled_dialogues(each))
        for each in alike.filter(speaker__iexact=rated.speaker).reverse()
        if each.definitions == rated.definitions and set(rated.systems) <= set(each.systems)
    ]
    return sorted(pilots, key=lambda each: -len(each[1]))


def labelled_dialogues(pilot: Round) -> list[int]:
    by_workers = Rating.objects.filter(item=OuterRef("pk"))
    loaded = Label.objects.filter(item=OuterRef("pk"), rater__kind=Rater.Kind.PERSON)
    labelled = pilot.items.filter(Exists(by_workers) | Exists(loaded), picked=False).order_by("dialogue")
    dialogues = dict.fromkeys(labelled.values_list("dialogue", flat=True)[:MOST_PILOT_ITEMS])
    return list(dialogues)[:MOST_PILOT_DIALOGUES]


def items_given_to_people(rated: Round) -> Iterator[Facts]:
    if rated.pk:
        given = rated.items.filter(Q(task__isnull=False) | Q(sample__isnull=False), state=Item.State.IN)
        columns = ["dialogue", "turn", "system", "other_system", "dimension"]
        rows = given.filter(dialogue__withdrawn=False).values_list("dialogue__cut_of", *columns)
        yield from (Facts(*row)._replace(cut_of=cut_of) for cut_of, *row in rows)

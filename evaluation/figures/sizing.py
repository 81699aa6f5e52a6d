"""Sizing a round for a difference, and saying what a round of a given size can detect."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from math import ceil
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q

from collection.lib.errors import ReflectError, Remedy
from collection.lib.inputs import BadInput
from collection.lib.text import count_of
from evaluation.figures import power
from evaluation.models import ORIGINAL, Criterion, Item, Label, Rater, Rating, Round, Target
from evaluation.ratings.candidates import rows_of
from evaluation.ratings.items import sides_in
from evaluation.ratings.labels import Facts, context_of, read_labels
from evaluation.ratings.plans import Plan, plan_round

MOST_POINTS_TO_ASK = 50
# Up to this many contexts are quickly drawn, only to say exactly how many a study lacks.
MOST_DRAWN_IN_VAIN = 1_000
# A larger pilot would take longer to read, and size a round no better.
MOST_PILOT_DIALOGUES, MOST_PILOT_ITEMS = 300, 2_000


class Detection(NamedTuple):
    round: Round
    contexts: int
    points: float | None  # None if the round is too small to detect any.
    pilot: Round | None
    corrected_points: float | None = None  # The same, once Holm's correction is made for all comparisons.

    @property
    def difference(self) -> str:
        if self.points is None:
            return "no difference reliably"
        if self.round.target == Target.PAIR:
            return f"a win rate of {50 + self.points:g}%, which is {self.points:g} points from even"
        tops = sorted({len(each.options) for each in self.round.asked if each.type == Criterion.Type.SCALE})
        on_scales = (f" ({self.points / 100 * (top - 1):.2f} on a scale from 1 to {top})" for top in tops)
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
        ]


class Sizer:
    """Goes by the largest round in which people compared the same systems on the same criteria."""

    def __init__(self, rated: Round) -> None:
        self.round, self.compares = rated, len(rated.systems) > 1 and not rated.pass_mark
        self.pilot: Round | None = None
        self.spreads = power.guessed_spreads(rated)
        for pilot, dialogues in pilots_for(rated) if self.compares else []:
            if dialogues and (spreads := power.piloted_spreads(rated, read_labels(pilot, dialogues))):
                self.pilot, self.spreads = pilot, spreads
                break

    def dialogues_of_contexts(self, items: Iterable[Item | Facts]) -> list[Any]:
        """The dialogue of each context in which every system has one of the items, in their order."""
        rated = self.round
        found = dict.fromkeys((context_of(rated, each), each.system, each.other_system) for each in items)
        sides = len(sides_in(rated, rated.systems))
        return [context[0] for context, count in Counter(each[0] for each in found).items() if count == sides]

    def detection(self, drawn: Sequence[Item]) -> Detection | None:
        """What the round can detect once people have labelled these items, and those they already had."""
        if not self.compares:
            return None
        size = power.Contexts(self.dialogues_of_contexts([*items_given_to_people(self.round), *drawn])).size
        return self.detection_at(size) if size.contexts else None

    def detection_at(self, size: power.Size) -> Detection:
        most = 50 if self.round.target == Target.PAIR else 100
        points, corrected = (
            power.detectable_points(self.spreads, size, most, tests)
            for tests in (1, power.comparisons_in(self.round))
        )
        return Detection(self.round, size.contexts, points, self.pilot, corrected)

    def plan_for(self, points: float, *, every_item: bool) -> Plan:
        """Draws the fewest dialogues, or questions about them, with which the round detects that much."""
        if not self.compares:
            problem = "A difference needs two systems to compare, and this round has one."
            raise BadInput(("detect",), problem, code="does_not_apply")
        rated, drawn = self.round, power.Contexts()
        needed = ceil(max(power.contexts_needed(each, points / 100) for each in self.spreads))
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

    def too_few(self, points: float, needed: int, size: power.Size, at_most: str = "") -> ReflectError:
        alike = ", and more where several are in one dialogue" * bool(size.pairs)
        return ReflectError(
            f"The study has too few contexts to detect {points:g} point{'s' * (points != 1)}. That takes "
            f"about {needed:,}{alike}. These systems share {at_most}{size.contexts:,}, which can detect "
            f"{self.detection_at(size).difference}{' at best' * bool(at_most)}.",
            Remedy("To rate them all, in place of asking for a difference", limit=size.contexts),
            code="too_few_contexts",
        )


def most_contexts(rated: Round) -> int:
    """A bound on the contexts that the round's systems share, which takes no draw."""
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
        yield from (Facts(*row) for row in given.filter(dialogue__withdrawn=False).values_list(*columns))

"""What the statistics need to know about a round's items, apart from their labels."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from django.db.models import QuerySet

from collection.models import Dialogue
from evaluation.models import (
    ORIGINAL,
    Item,
    Round,
    Sample,
)
from evaluation.models.matches import guesses_in_tasks

SOURCES = ["response", "inference", "output", "other_response", "other_output"]
WRITERS = ["response__assignment__worker", "other_response__assignment__worker"]
TURNS_TO_COMPARE_SPEAKERS, THIN_SHARE = 30, 2 / 3


class Facts(NamedTuple):
    """What the statistics need of an item."""

    dialogue: int
    turn: int
    system: str
    other_system: str = ""
    dimension: str = ""
    speaker: str = ""  # The name is in small letters. For a match, it is the condition.
    is_reply: bool = True  # The item follows the base turn.
    sample: int = 0  # The number of the sample that drew it.
    samples_before: int = 0  # How many were drawn before it joined the round.
    samples_before_text: int = 0  # How many were drawn before its text was stored.
    split: str = ""
    is_picked: bool = False  # A file chose it, and no draw has come to it.
    cut_of: int | None = None  # The first row of its conversation, where that has several base turns.
    # The keys of the workers who wrote it and a pair's other reply. Only a study with conditions has them.
    writer: int = 0
    other_writer: int = 0

    @property
    def conversation(self) -> int:
        return self.cut_of or self.dialogue


def context_of(rated: Round, item: Facts | Item) -> tuple[object, ...]:
    """What systems are compared on: a turn of a dialogue or, for inferences, a question about it."""
    dialogue = item.dialogue if isinstance(item, Facts) else item.dialogue_id
    return dialogue, item.turn, item.dimension if rated.is_by_question else ""


def facts_of(rated: Round, among: Collection[int] | None = None) -> tuple[dict[int, Facts], Counter[str]]:
    """Each item's facts, and how many turns each speaker has in the round's dialogues."""
    items = rated.items.filter(state=Item.State.IN, dialogue__withdrawn=False)
    items = items if among is None else items.filter(dialogue__in=among)
    samples = list(rated.samples.all())
    own = ["dialogue", "turn", "system", "other_system", "dimension"]
    writers = WRITERS if rated.study.conditions else []
    columns = ["pk", *own, "sample__number", "samples_before", "picked", *SOURCES, *writers]
    rows = items.order_by("dimension", "pk").values(*columns)
    by_dialogue, turns = defaultdict(set), Counter[str]()
    about: dict[tuple[int, int], dict[str, Any]] = {}
    for row in rows:
        by_dialogue[row["dialogue"]].add(row["turn"])
    for each in Dialogue.objects.filter(pk__in=items.values("dialogue")).defer("metadata").iterator(100):
        turns.update(name.casefold() for name in each.names)
        for turn in by_dialogue[each.pk]:
            about[each.pk, turn] = {
                "speaker": "" if rated.is_about_wholes else each.speaker_at(turn).casefold(),
                "is_reply": rated.is_about_wholes or turn == each.last_shown + 1,
                "split": each.split,
                "cut_of": each.cut_of_id,
            }

    for place, condition in conditions_of(items).items() if rated.is_about_matches else []:
        about.get(place, {}).update(speaker=condition, is_reply=True)

    def is_older(sample: Sample, row: dict[str, Any]) -> bool:
        newest = {name: sample.newest.get(name.removeprefix("other_")) for name in SOURCES if row[name]}
        return any(pk is not None and row[name] > pk for name, pk in newest.items())

    facts = {
        row["pk"]: Facts(
            **{name: row[name] for name in own},
            sample=row["sample__number"] or 0,
            samples_before=row["samples_before"],
            samples_before_text=sum(is_older(each, row) for each in samples),
            is_picked=row["picked"],
            writer=row.get(WRITERS[0]) or 0,
            other_writer=row.get(WRITERS[1]) or 0,
            **about[row["dialogue"], row["turn"]],
        )
        for row in rows
        if (row["dialogue"], row["turn"]) in about
    }
    return facts, turns


def conditions_of(items: QuerySet[Item]) -> dict[tuple[int, int], str]:
    """Says who guessed about whom at each of these matches' turns."""
    places = set(items.values_list("dialogue", "dialogue__spoken_in", "turn"))
    guesses = guesses_in_tasks({task for _, task, _ in places if task})
    conditions = {(each.task, each.turn): each.condition for each in guesses.values()}
    return {(pk, turn): conditions.get((task or 0, turn), "") for pk, task, turn in places}


def thin_speakers(items: Iterable[Facts], turns: Counter[str]) -> set[str]:
    held = Counter(each.speaker for each in items if each.system == ORIGINAL and not each.is_picked)
    shares = {name: held[name] / turns[name] for name in held if turns[name] >= TURNS_TO_COMPARE_SPEAKERS}
    return {name for name, share in shares.items() if share < THIN_SHARE * max(shares.values())}

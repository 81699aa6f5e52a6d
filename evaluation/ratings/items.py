"""Draws the items that a round is about: one from each system, for each context or turn."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import Any

from django.db.models import prefetch_related_objects

from collection.models import Dialogue, Study
from collection.studies.selection import mark_labelled, pin_base_turns
from evaluation.draws import drawn_ids, in_drawn_pages, lot, turns_of
from evaluation.models import ORIGINAL, REFLECT, Item, Output, Round, Rubric, Target
from quality.verdicts import exported_responses, kept_inferences

Candidate = tuple[str, str, dict[str, int]]  # A dimension, a text, and the item's field that points at it.
Place = tuple[int, int]  # A dialogue's key, and a turn's number.
ItemKey = tuple[int, int, str, str]


def candidates_by_turn(
    study: Study, target: str, system: str, dialogues: list[Dialogue]
) -> dict[Place, list[Candidate]]:
    """What the system has at each turn of these dialogues."""
    if system == ORIGINAL:
        return {
            (each.pk, number): [("", "", {})]
            for each in dialogues
            for number in range(1, len(each.turns) + 1)
        }
    rows: Iterable[tuple[Any, ...]]  # The dialogue, dimension, text, id and turn.
    if target == Target.INFERENCE:
        kept = kept_inferences(study).filter(dialogue__in=dialogues)
        field, rows = (
            "inference_id",
            ((*row, None) for row in kept.values_list("dialogue", "question__dimension", "text", "pk")),
        )
    elif system == REFLECT:
        responses = exported_responses(study).filter(inference__dialogue__in=dialogues)
        columns = ["inference__dialogue", "inference__question__dimension", "text", "pk"]
        field, rows = "response_id", ((*row, None) for row in responses.values_list(*columns))
    else:
        outputs = Output.objects.filter(
            system__study=study, system__name=system, state=Output.State.DONE, dialogue__in=dialogues
        )
        field, rows = (
            "output_id",
            outputs.values_list("dialogue", "question__dimension", "text", "pk", "turn"),
        )
    replies_at = {each.pk: each.last_shown + 1 for each in dialogues}
    found: dict[Place, list[Candidate]] = defaultdict(list)
    for dialogue_id, dimension, text, pk, turn in rows:
        found[dialogue_id, turn or replies_at[dialogue_id]].append((dimension or "", text, {field: pk}))
    return dict(found)


def candidates(
    study: Study, rubric: Rubric, system: str, dialogues: list[Dialogue]
) -> dict[int, list[Candidate]]:
    """What the system has in reply to each dialogue's base turn."""
    found = candidates_by_turn(study, rubric.target, system, dialogues)
    return {each.pk: found[place] for each in dialogues if (place := (each.pk, each.last_shown + 1)) in found}


def chosen(study: Study, dialogue: Dialogue, among: list[Candidate]) -> Candidate:
    """A random one. The dimension is drawn first, so that systems with dimensions meet on the same."""
    if len(among) == 1:
        return among[0]
    return min(among, key=lambda each: [lot(study, dialogue.fingerprint, part) for part in each[:2]])


def key_of(item: Item) -> ItemKey:
    return item.dialogue_id, item.turn, item.system, item.other_system


class Drawer:
    """Makes the items of a few dialogues. One that the round already has is the stored one."""

    def __init__(self, rated: Round, dialogues: list[Dialogue]) -> None:
        self.rated, self.dialogues = rated, dialogues
        self.found: dict[str, dict[Place, list[Candidate]]] = {}
        stored = rated.items.filter(dialogue__in=dialogues) if rated.pk else Item.objects.none()
        self.stored = {key_of(item): item for item in stored}

    def candidates_of(self, system: str) -> dict[Place, list[Candidate]]:
        if system not in self.found:
            self.found[system] = candidates_by_turn(
                self.rated.study, self.rated.target, system, self.dialogues
            )
        return self.found[system]

    def item(self, dialogue: Dialogue, turn: int, system: str, other: str = "") -> Item | None:
        """None where a system has nothing at that turn."""
        if (item := self.stored.get((dialogue.pk, turn, system, other))) is None:
            among = [
                self.candidates_of(name).get((dialogue.pk, turn)) for name in filter(None, [system, other])
            ]
            drawn = [chosen(self.rated.study, dialogue, each) for each in among if each]
            if len(drawn) < len(among):
                return None
            (dimension, _, source), *second = drawn
            source = source | {f"other_{name}": pk for _, _, each in second for name, pk in each.items()}
            item = Item(
                round=self.rated, turn=turn, system=system, other_system=other, dimension=dimension, **source
            )
        item.dialogue = dialogue
        self.stored[key_of(item)] = item
        return item

    def items(
        self, dialogue: Dialogue, systems: Sequence[str], speaker: str, *, from_every_system: bool
    ) -> list[Item]:
        rated, found = self.rated, []
        turns = turns_of(dialogue, speaker) if rated.is_by_turn or speaker else []
        reply = dialogue.last_shown + 1
        is_answered = rated.is_by_turn or ORIGINAL not in systems or dialogue.original_response
        if dialogue.base_turn and is_answered and not speaker and reply not in turns:
            turns.append(reply)
        sides = (
            list(combinations(systems, 2))
            if rated.target == Target.PAIR
            else [(name, "") for name in systems]
        )
        for turn in turns:
            items = [item for side in sides if (item := self.item(dialogue, turn, *side))]
            found += items if len(items) == len(sides) or not from_every_system else []
        return [item for item in found if item.state == Item.State.IN]


def drawn_items(
    rated: Round,
    *,
    systems: Sequence[str] = (),
    speaker: str = "",
    limit: int | None = None,
    from_every_system: bool = True,
    dialogue_ids: Sequence[int] | None = None,
) -> Iterator[list[Item]]:
    """The items of up to `limit` dialogues, a page of dialogues at a time. New ones aren't stored."""
    if dialogue_ids is None:
        dialogue_ids = drawn_ids(rated.study, split=rated.split, needs_base_turn=not rated.is_by_turn)
    systems, speaker, left = (
        list(systems or rated.systems),
        speaker or rated.speaker,
        limit or len(dialogue_ids),
    )
    for page in in_drawn_pages(dialogue_ids):
        drawer = Drawer(rated, page)
        drawn = (drawer.items(each, systems, speaker, from_every_system=from_every_system) for each in page)
        with_items = list(filter(None, drawn))[:left]
        yield [item for items in with_items for item in items]
        if not (left := left - len(with_items)):
            return


def store_items(items: Iterable[Item]) -> None:
    new = [item for item in items if item.pk is None]
    pin_base_turns(item.dialogue_id for item in new if not item.round.is_by_turn)
    mark_labelled(item.dialogue_id for item in new)
    Item.objects.bulk_create(new, batch_size=500)


def with_texts(items: list[Item]) -> list[Item]:
    prefetch_related_objects(items, *Item.SOURCES)
    return items

"""Makes the items that a round is about: all that its systems have, or one from each for each context."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import combinations

from django.db.models import prefetch_related_objects

from collection.db.bulk import save_many
from collection.db.staging import between_loads
from collection.lib.chunks import IDS_PER_QUERY, in_chunks
from collection.models import Dialogue, PendingLoad
from collection.studies.selection import mark_labelled, pin_base_turns
from evaluation.draws import drawn_ids, in_drawn_pages, lot, turns_of
from evaluation.models import ORIGINAL, Item, Round, Target
from evaluation.models.rounds import with_matches
from evaluation.ratings.candidates import Candidate, Place, candidates_by_turn, questions_of_all, shuffled
from evaluation.ratings.matches import Match, matches_for
from evaluation.ratings.systems import learned_dialogues

Side = tuple[str, ...]  # A system, or the two of a pair.


def side_of(item: Item) -> Side:
    return (item.system, item.other_system) if item.other_system else (item.system,)


def sources_of(item: Item) -> tuple[int | str | None, ...]:
    if item.told_in_id:  # A guess keeps the answer that it was first set beside, whatever comes in later.
        return (item.dimension,)
    return item.response_id, item.inference_id, item.output_id, item.other_response_id, item.other_output_id


def sides_in(rated: Round, systems: Sequence[str]) -> list[Side]:
    in_order = [name for name in rated.systems if name in systems] or systems
    return list(combinations(in_order, 2 if rated.target == Target.PAIR else 1))


class Drawer:
    """Makes the items of a few dialogues. One that the round already has is the stored one."""

    def __init__(self, rated: Round, dialogues: list[Dialogue]) -> None:
        self.rated, self.dialogues = rated, dialogues
        self.found: dict[str, dict[Place, list[Candidate]]] = {}
        self.known: dict[tuple[int, int, Side], dict[object, Item]] = defaultdict(dict)
        by_key = {each.pk: each for each in dialogues}
        for item in rated.items.filter(dialogue__in=dialogues).order_by("pk") if rated.pk else []:
            item.dialogue = by_key[item.dialogue_id]
            self.known[item.dialogue_id, item.turn, side_of(item)][sources_of(item)] = item

    def candidates(self, dialogue: Dialogue, turn: int, system: str) -> list[Candidate]:
        if self.rated.is_about_matches:
            return [
                Candidate(each.guess.dimension, each.guess.text, {"told_in_id": each.told_in(system)})
                for each in self.matches(dialogue)
                if each.guess.turn == turn
            ]
        if system not in self.found:
            rated = self.rated
            self.found[system] = candidates_by_turn(
                rated.study, rated.target, system, self.dialogues, with_cuts=not rated.rests_on_base_turns
            )
        return self.found[system].get((dialogue.pk, turn), [])

    def matches(self, dialogue: Dialogue) -> list[Match]:
        return matches_for(self.rated).get(dialogue.spoken_in_id or 0, [])

    def known_at(self, dialogue: Dialogue, turn: int, side: Side) -> list[Item]:
        return list(self.known[dialogue.pk, turn, side].values())

    def item(self, dialogue: Dialogue, turn: int, side: Side, chosen: Sequence[Candidate]) -> Item:
        """The item for a candidate of each of the side's systems: the stored one, or else a new one."""
        own, *others = chosen
        sources = own.source | {f"other_{name}": pk for each in others for name, pk in each.source.items()}
        item = Item(
            round=self.rated,
            dialogue=dialogue,
            turn=turn,
            system=side[0],
            other_system="".join(side[1:]),
            dimension=own.dimension,
            **sources,
        )
        return self.known[dialogue.pk, turn, side].setdefault(sources_of(item), item)

    def items_at(
        self, dialogue: Dialogue, turn: int, side: Side, *, every_item: bool, dimension: str = ""
    ) -> list[Item]:
        """Draws one item at random, or all. In pairs, each reply then meets one of the other system's.

        An item that a file picked comes along with the one at random, and never takes its place.
        """
        known = [] if every_item or dimension else self.known_at(dialogue, turn, side)
        if not all(item.picked for item in known):
            return known
        among = []
        for name in side:
            own = [
                each for each in self.candidates(dialogue, turn, name) if dimension in {"", each.dimension}
            ]
            among.append(shuffled(self.rated.study, dialogue, own))
        count = 0 if not all(among) else max(map(len, among)) if every_item else 1
        drawn = [
            self.item(dialogue, turn, side, [own[number % len(own)] for own in among])
            for number in range(count)
        ]
        for item in drawn:
            item.picked = False
        return drawn + [item for item in known if item.picked]

    def items(
        self, dialogue: Dialogue, systems: Sequence[str], speaker: str, *, every_item: bool, shared: bool
    ) -> list[Item]:
        """Draws a dialogue's items. With `shared`, only at turns where every system has something."""
        rated, found = self.rated, []
        if rated.is_about_wholes:
            return self.items_at(dialogue, rated.last_turn_of(dialogue), (ORIGINAL,), every_item=True)
        turns = turns_of(dialogue, speaker) if rated.is_by_turn or speaker else []
        reply = dialogue.last_shown + 1
        is_answered = rated.is_by_turn or ORIGINAL not in systems or dialogue.original_response
        if rated.is_about_matches:
            turns = sorted({each.guess.turn for each in self.matches(dialogue)})
        elif dialogue.base_turn and is_answered and not speaker and reply not in turns:
            turns.append(reply)
        for turn in turns:
            sides = sides_in(rated, systems)
            by_side = [self.items_at(dialogue, turn, side, every_item=every_item) for side in sides]
            found += [item for items in by_side for item in items] if all(by_side) or not shared else []
        return [item for item in found if item.state == Item.State.IN]


def round_ids(rated: Round) -> list[int]:
    """The dialogues of the round's split, in their drawn order."""
    return drawn_ids(rated.study, split=rated.split, needs_base_turn=rated.rests_on_base_turns)


def unlearned_ids(rated: Round, among: Sequence[int] | None = None) -> list[int]:
    """Keeps the dialogues, of these or of the round's, that none of its systems learned from."""
    among = round_ids(rated) if among is None else among
    learned = learned_dialogues(rated.study, rated.systems)
    return [pk for pk in among if pk not in learned]


def drawn_items(
    rated: Round,
    dialogue_ids: Sequence[int],
    *,
    every_item: bool,
    shared: bool,
    systems: Sequence[str] = (),
    speaker: str = "",
    limit: int | None = None,
) -> Iterator[list[Item]]:
    """The items of up to `limit` dialogues, a page of dialogues at a time. New ones aren't stored."""
    systems, speaker, left = systems or rated.systems, speaker or rated.speaker, limit or len(dialogue_ids)
    for page in in_drawn_pages(dialogue_ids):
        drawer = Drawer(rated, page)
        drawn = (drawer.items(each, systems, speaker, every_item=every_item, shared=shared) for each in page)
        with_items = list(filter(None, drawn))[:left]
        yield [item for items in with_items for item in items]
        if not (left := left - len(with_items)):
            return


def drawn_inferences(
    rated: Round, dialogue_ids: Sequence[int], *, every_item: bool, limit: int | None
) -> list[Item]:
    """Each system's answers to up to `limit` questions about dialogues, in a random order."""
    study, wanted = rated.study, set(dialogue_ids)
    fingerprints = dict(study.dialogues.values_list("pk", "fingerprint"))
    drawn = sorted(
        (each for each in questions_of_all(study, rated.systems) if each[0] in wanted),
        key=lambda each: lot(study, "inference", fingerprints[each[0]], each[1]),
    )[:limit]
    dimensions, found = defaultdict(list), defaultdict[tuple[int, str], list[Item]](list)
    for pk, dimension in drawn:
        dimensions[pk].append(dimension)
    for page in in_drawn_pages(dimensions):
        drawer = Drawer(rated, page)
        for dialogue, name in ((each, name) for each in page for name in rated.systems):
            for dimension in dimensions[dialogue.pk]:
                found[dialogue.pk, dimension] += drawer.items_at(
                    dialogue, dialogue.last_shown + 1, (name,), every_item=every_item, dimension=dimension
                )
    return [item for each in drawn for item in found[each]]


def drawn_matches(rated: Round, dialogue_ids: Sequence[int], *, limit: int | None) -> list[Item]:
    """Each system's items on up to `limit` guesses, in a random order."""

    def its_lot(item: Item) -> bytes:
        return lot(rated.study, "match", item.dialogue.fingerprint, item.turn, item.dimension)

    pages = drawn_items(rated, dialogue_ids, every_item=True, shared=True)
    items = sorted((item for page in pages for item in page), key=its_lot)
    return items[: limit and limit * len(rated.systems)]


def store_items(rated: Round, items: Collection[Item]) -> None:
    mark_drawn(item.pk for item in items if item.pk and not item.picked)
    new, samples = [item for item in items if item.pk is None], rated.samples.count()
    for item in new:
        item.round, item.samples_before = rated, samples
    pin_base_turns(item.dialogue_id for item in new if rated.rests_on_base_turns)
    mark_labelled(item.dialogue_id for item in new)
    save_many(new)


def stored_pages(rated: Round, pages: Iterator[list[Item]]) -> Iterator[list[Item]]:
    """Draws and stores each page while no labels are being loaded, whose hidden items could be the same."""
    while True:
        with between_loads(rated.study, PendingLoad.Kind.LABELS):
            if (items := next(pages, None)) is None:
                return
            store_items(rated, items)
        yield items


def mark_drawn(item_ids: Iterable[int]) -> None:
    for some in in_chunks(item_ids, IDS_PER_QUERY):
        Item.objects.filter(pk__in=some, picked=True).update(picked=False)


def with_texts(items: list[Item]) -> list[Item]:
    prefetch_related_objects(items, *Item.SOURCES)
    return with_matches(items)

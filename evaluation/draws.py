"""Seeded choices that depend on the data alone, so that every command draws the same contexts."""

import hashlib
import json
from collections.abc import Iterable, Iterator

from collection.lib.chunks import in_chunks
from collection.lib.errors import ReflectError
from collection.lib.text import first_few
from collection.models import Dialogue, Study
from collection.models.dialogues import same_name
from collection.studies.cuts import of_conversations
from collection.studies.topics import is_only_a_topic
from quality.export.splits import ALL, splits

DIALOGUES_PER_PAGE = 50


def lot(study: Study, *about: object) -> bytes:
    return hashlib.sha256(json.dumps([study.seed, *about]).encode()).digest()


def drawn_ids(
    study: Study, *, split: str = "", needs_base_turn: bool = True, every_cut: bool = False
) -> list[int]:
    """The ids of the dialogues that get work, in the order that the study's seed draws them.

    Work that needs no base turn is about all of a dialogue, so it gets one cut, unless `every_cut`.
    """
    dialogues = study.dialogues.filter(withdrawn=False)
    if study.has_talks:
        dialogues = dialogues.exclude(is_only_a_topic())
    if needs_base_turn:
        dialogues = dialogues.exclude(base_turn=None)
    split_of = splits(study).offered if split not in {"", ALL} else None
    rows = list(dialogues.order_by("pk").values_list("pk", "cut_of", "fingerprint", "public_id"))
    in_split = [row for row in rows if split_of is None or split_of.get(row[-1]) == split]
    if not (needs_base_turn or every_cut):
        # The same row stands for a dialogue in every round, whichever of its cuts have been answered.
        firsts = {row[1] or row[0]: row for row in reversed(rows)}
        in_split = list({firsts[first or pk] for pk, first, *_ in in_split})
    wanted = [(lot(study, "context", key), pk) for pk, _, key, _ in in_split]
    if not wanted and split_of is not None:
        raise ReflectError(f"The {split} split is empty. Only dialogues that have inferences are split.")
    return [pk for _, pk in sorted(wanted)]


def in_drawn_pages(ids: Iterable[int]) -> Iterator[list[Dialogue]]:
    for some in in_chunks(ids, DIALOGUES_PER_PAGE):
        found = Dialogue.objects.in_bulk(some)
        yield [found[pk] for pk in some if pk in found]


def replies_at(dialogues: list[Dialogue], *, with_cuts: bool) -> dict[int, tuple[int, int]]:
    """Where each row's replies to its base turn belong: the key of one of these dialogues, and a turn.

    A round about every turn has one row of a dialogue, which `with_cuts` gives its other cuts' replies too.
    """
    places = {each.pk: (each.pk, each.last_shown + 1) for each in dialogues}
    if not with_cuts:
        return places
    standing = {each.conversation_id: each.pk for each in dialogues}
    rows = Dialogue.objects.filter(of_conversations(standing.keys()), withdrawn=False)
    cuts = rows.exclude(base_turn=None).values_list("pk", "cut_of", "base_turn")
    return {pk: (standing[first or pk], (turn or 0) + 1) for pk, first, turn in cuts} | places


def is_spoken_by(name: str, speaker: str) -> bool:
    """Whether a turn under this name is the speaker's. Where no speaker is named, every turn is."""
    return not speaker or same_name(name, speaker)


def turns_of(dialogue: Dialogue, speaker: str) -> list[int]:
    """The numbers of that speaker's turns or, without a speaker, of all."""
    names = dialogue.names
    theirs = {name for name in set(names) if is_spoken_by(name, speaker)}
    return [number for number, name in enumerate(names, start=1) if name in theirs]


def check_speaker(study: Study, speaker: str) -> None:
    if not speaker:
        return
    seen: dict[str, None] = {}
    for dialogue in study.dialogues.filter(cut_of=None).iterator(DIALOGUES_PER_PAGE):
        if turns_of(dialogue, speaker):
            return
        seen |= dict.fromkeys(dialogue.names)
    names = ", ".join(first_few(list(seen)))
    raise ReflectError(f"Nobody called “{speaker}” speaks in {study.name}. There are: {names}.")

"""Seeded choices that depend on the data alone, so that every command draws the same contexts."""

import hashlib
import json
from collections.abc import Iterable, Iterator

from collection.lib.chunks import in_chunks
from collection.lib.errors import ReflectError
from collection.lib.text import first_few
from collection.models import Dialogue, Study
from collection.models.dialogues import same_name
from quality.export.splits import ALL, splits

DIALOGUES_PER_PAGE = 50


def lot(study: Study, *about: object) -> bytes:
    return hashlib.sha256(json.dumps([study.seed, *about]).encode()).digest()


def drawn_ids(study: Study, *, split: str = "", needs_base_turn: bool = True) -> list[int]:
    """The ids of the dialogues that get work, in the order that the study's seed draws them."""
    dialogues = study.dialogues.filter(withdrawn=False)
    if needs_base_turn:
        dialogues = dialogues.exclude(base_turn=None)
    split_of = splits(study).offered if split not in {"", ALL} else None
    wanted = [
        (lot(study, "context", key), pk)
        for pk, key, name in dialogues.values_list("pk", "fingerprint", "public_id")
        if split_of is None or split_of.get(name) == split
    ]
    if not wanted and split_of is not None:
        raise ReflectError(f"The {split} split is empty. Only dialogues that have inferences are split.")
    return [pk for _, pk in sorted(wanted)]


def in_drawn_pages(ids: Iterable[int]) -> Iterator[list[Dialogue]]:
    for some in in_chunks(ids, DIALOGUES_PER_PAGE):
        found = Dialogue.objects.in_bulk(some)
        yield [found[pk] for pk in some if pk in found]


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
    for dialogue in study.dialogues.iterator(DIALOGUES_PER_PAGE):
        if turns_of(dialogue, speaker):
            return
        seen |= dict.fromkeys(dialogue.names)
    names = ", ".join(first_few(list(seen)))
    raise ReflectError(f"Nobody called “{speaker}” speaks in {study.name}. There are: {names}.")

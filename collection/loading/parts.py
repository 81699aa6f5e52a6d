"""Splits a file of finished work into parts that can each be stored in a short transaction."""

from collections import defaultdict
from dataclasses import replace

from collection.lib.chunks import in_chunks
from collection.loading.record_lists import Records
from collection.loading.records import DialogueRecord
from collection.loading.work_records import Contents

DIALOGUES_IN_A_PART = 20


def key_of(dialogue: DialogueRecord | str) -> str:
    return dialogue if isinstance(dialogue, str) else dialogue.fingerprint


def parts_of(contents: Contents) -> list[Contents]:
    """Splits the contents, and keeps together all that is about one dialogue."""
    dialogues, work = defaultdict(list), defaultdict(list)
    for record in contents.dialogues:
        dialogues[key_of(record)].append(record)
    for each in contents.work:
        work[key_of(each.dialogue)].append(each)
    return [
        replace(
            contents,
            dialogues=Records(record for key in keys for record in dialogues[key]),
            work=[each for key in keys for each in work[key]],
        )
        for keys in in_chunks(dict.fromkeys([*dialogues, *work]), DIALOGUES_IN_A_PART)
    ]

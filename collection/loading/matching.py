"""Finds the stored dialogue that a file's work is about."""

from collections import defaultdict

from django.db.models import Q, TextField
from django.db.models.fields.json import KT
from django.db.models.functions import Cast

from collection.lib.errors import ReflectError
from collection.loading.records import DialogueRecord
from collection.loading.work_records import Contents, WorkRecord
from collection.models import Dialogue, Study
from collection.studies.awaited import stop_awaiting
from collection.studies.selection import lock_and_find_seen

Shown = tuple[str, ...]


class DialogueIndex:
    def __init__(self, study: Study, contents: Contents) -> None:
        """Indexes the dialogues that the contents could be about."""
        named = [*contents.dialogues, *(each.dialogue for each in contents.work)]
        records = [each for each in named if not isinstance(each, str)]
        rows = study.dialogues.alias(opening=Cast(KT("turns__0"), TextField())).filter(
            Q(public_id__in={each if isinstance(each, str) else each.id for each in named})
            | Q(fingerprint__in={each.fingerprint for each in records})
            | Q(opening__in={each.turns[0] for each in records})
        )
        dialogues = list(rows.order_by("-pk"))
        self.by_id = {each.public_id: each for each in dialogues}
        self.by_fingerprint = {each.fingerprint: each for each in dialogues}
        self.by_opening = defaultdict(list)
        for each in dialogues:
            self.by_opening[each.names[0], each.turns[0]].append(each)
        self.by_shown = {shown(each): each for each in dialogues if each.base_turn}

    def match(self, record: DialogueRecord) -> Dialogue | None:
        """Finds the record's dialogue. The turns that workers saw are enough, as a file often has no more."""
        if found := self.by_fingerprint.get(record.fingerprint):
            return found
        named = self.by_id.get(record.id)
        if named and shown(named)[: len(shown(record))] == shown(record):
            return named
        if record.identity:
            return None
        turns = record.turns[: record.base_turn]
        same_opening = self.by_opening.get((shown(record)[0], turns[0]), [])
        alike = [each for each in same_opening if each.turns[: len(turns)] == turns]
        only_one = alike[0] if len(alike) == 1 and not record.context else None
        return self.by_shown.get(shown(record)) or only_one

    def dialogue_of(self, work: WorkRecord) -> Dialogue:
        record = work.dialogue
        found = self.by_id.get(record) if isinstance(record, str) else self.match(record)
        if found is None:
            raise ReflectError(f"{work.place}: the study has no dialogue with the id {record}.")
        base_turn = found.base_turn if isinstance(record, str) else record.base_turn
        if base_turn is None:
            raise ReflectError(
                f"{work.place}: {found} has no base turn, and the file doesn't say what was shown."
            )
        if base_turn != found.base_turn:
            if lock_and_find_seen([found.pk]):
                raise ReflectError(f"{work.place}: other workers saw {found} up to another turn.")
            found.base_turn, found.score, found.origin = base_turn, None, Dialogue.Origin.FILE
            found.awaits_selection, found.skip_reason = False, ""
            found.save()
            stop_awaiting(Dialogue.objects.filter(pk=found.pk))
        return found


def shown(dialogue: Dialogue | DialogueRecord) -> Shown:
    return (next(iter(dialogue.speakers), dialogue.speaker), *dialogue.turns[: dialogue.base_turn])

"""Finds the stored dialogue that a file's work is about."""

from collections import defaultdict

from django.db.models import Q, QuerySet, TextField
from django.db.models.fields.json import KT
from django.db.models.functions import Cast

from collection.lib.errors import ReflectError
from collection.loading.records import DialogueRecord
from collection.loading.work_records import Contents, WorkRecord
from collection.models import Dialogue, Inference, Study, Upload
from collection.studies.awaited import stop_awaiting
from collection.studies.cuts import excess_of_cuts, new_cut, of_conversations, store_cuts
from collection.studies.selection import lock_and_find_seen

Shown = tuple[str, ...]
Sets = dict[int, dict[int, Inference]]  # A dialogue's inferences, by set and question.


class DialogueIndex:
    def __init__(self, study: Study, contents: Contents, upload: Upload | None = None) -> None:
        """Indexes the dialogues that the contents could be about."""
        named = [*contents.dialogues, *(each.dialogue for each in contents.work)]
        records = [each for each in named if not isinstance(each, str)]
        rows: QuerySet[Dialogue] = study.dialogues.alias(opening=Cast(KT("turns__0"), TextField())).filter(
            Q(public_id__in={each if isinstance(each, str) else each.id for each in named})
            | Q(fingerprint__in={each.fingerprint for each in records})
            | Q(opening__in={each.turns[0] for each in records})
        )
        if study.has_cuts:
            firsts = {first or pk for pk, first in rows.values_list("pk", "cut_of")}
            rows = study.dialogues.filter(of_conversations(firsts))
        dialogues = list(rows.order_by("-pk"))
        self.study, self.upload, self.worked_on = study, upload, set[int]()
        self.rows = defaultdict[int, list[Dialogue]](list)  # Of each dialogue, its first row first.
        for each in reversed(dialogues):
            self.rows[each.conversation_id].append(each)
        self.by_id = {each.public_id: each for each in dialogues}
        self.by_fingerprint = {each.fingerprint: each for each in dialogues}
        self.by_opening = defaultdict(list)
        for each in (each for each in dialogues if not each.cut_of_id):
            self.by_opening[each.names[0], each.turns[0]].append(each)
        self.by_shown = {shown(each): each for each in dialogues if each.base_turn}

    def match(self, record: DialogueRecord) -> Dialogue | None:
        """Finds the record's dialogue. The turns that workers saw are enough, as a file often has no more."""
        if found := self.by_fingerprint.get(record.fingerprint):
            return found
        named = self.by_id.get(record.id)
        for row in [named, *self.rows[named.conversation_id]] if named else []:
            if shown(row)[: len(shown(record))] == shown(record):
                return row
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
        rows = self.rows[found.conversation_id]
        beside_its_id = work.base_turn if rows[1:] and work.base_turn else found.base_turn
        base_turn = beside_its_id if isinstance(record, str) else record.base_turn
        if base_turn is None:
            raise ReflectError(
                f"{work.place}: {found} has no base turn, and the file doesn't say what was shown."
            )
        found = next((each for each in rows if each.base_turn == base_turn), found)
        if base_turn != found.base_turn and (rows[1:] or found.pk in self.worked_on):
            found = self.add_cut(rows, base_turn, work)
        elif base_turn != found.base_turn:
            if lock_and_find_seen([found.pk]):
                raise ReflectError(f"{work.place}: other workers saw {found} up to another turn.")
            found.base_turn, found.score, found.origin = base_turn, None, Dialogue.Origin.FILE
            found.awaits_selection, found.skip_reason = False, ""
            found.save()
            stop_awaiting(Dialogue.objects.filter(pk=found.pk))
        self.worked_on.add(found.pk)
        return found

    def add_cut(self, rows: list[Dialogue], turn: int, work: WorkRecord) -> Dialogue:
        if turn not in rows[0].possible_base_turns():
            raise ReflectError(f"{work.place}: turn {turn} of {rows[0]} can't be a base turn.")
        if excess := excess_of_cuts(rows[0], len(rows) + 1):
            raise ReflectError(f"{work.place}: {excess}.")
        rows.append(cut := new_cut(rows[0], turn, Dialogue.Origin.FILE))
        store_cuts(self.study, [cut], self.upload)
        return cut


def set_judged(dialogue: Dialogue, work: WorkRecord, sets: Sets) -> int:
    """Finds which of the dialogue's sets of inferences this Stage 2 work was shown."""

    def misfit(stored: dict[int, Inference]) -> int | None:
        texts = {number: each.text.split() for number, each in stored.items()}
        given = {number: text.split() for number, text in work.inferences.items()}
        return next((n for n in work.votes if n not in texts or given.get(n, texts[n]) != texts[n]), None)

    if not (possible := [number for number in sorted(sets) if work.set_number in {None, number}]):
        raise ReflectError(
            f"{work.place}: {dialogue} has no inferences. Load its Stage 1, or map `inference_1`."
        )
    if not (fitting := [number for number in possible if misfit(sets[number]) is None]):
        raise ReflectError(
            f"{work.place}: inference {misfit(sets[possible[0]])} is not the one that {dialogue} has."
        )
    if fitting[1:] and work.votes and not work.inferences:
        raise ReflectError(
            f"{work.place}: {dialogue} has several sets of inferences. Map `inference_1` to say which."
        )
    return fitting[0]


def shown(dialogue: Dialogue | DialogueRecord) -> Shown:
    return (next(iter(dialogue.speakers), dialogue.speaker), *dialogue.turns[: dialogue.base_turn])

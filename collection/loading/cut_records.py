"""Brings together the records that a file has for several base turns of one dialogue."""

from collections import defaultdict
from dataclasses import replace

from collection.lib.errors import ReflectError, Remedy
from collection.lib.text import count_of
from collection.loading.limits import MAX_BYTES, MAX_FILE_MEGABYTES, SPLIT_IT
from collection.loading.options import field_name
from collection.loading.record_lists import Records
from collection.loading.records import Cut, DialogueRecord
from collection.loading.work_records import Contents
from collection.models import Study
from collection.studies.base_turns import turns_by_rule
from collection.studies.cuts import ALL, BEST, excess_of_cuts, size_of
from collection.studies.selection import candidates


def complete_cuts(contents: Contents) -> None:
    """Gives the records that share a `cut_of` all of their dialogue's turns, as an export may hold fewer."""
    if "cut_of" not in map(field_name, contents.fields):
        return
    records, longest = contents.dialogues, dict[str, tuple[int, int]]()
    for index, record in enumerate(records):
        if record.cut_of:
            longest[record.cut_of] = max(longest.get(record.cut_of, (0, 0)), (len(record.turns), index))
    completed: dict[str, DialogueRecord] = {}

    def complete(record: DialogueRecord) -> DialogueRecord:
        if not record.cut_of:
            return record
        whole = records[longest[record.cut_of][1]]
        if (record.context, record.turns) != (whole.context, whole.turns[: len(record.turns)]):
            raise ReflectError(
                f"Nothing was stored. {record.place} and {whole.place} are cuts of {record.cut_of}, but have "
                "other text. Give them the same, or another `cut_of`."
            )
        text = {name: getattr(whole, name) for name in ("speaker", "speakers", "turns")}
        record = replace(record, identity=record.identity and record.cut_of, **text)
        if contents.work:
            completed[record.place] = record
        return record

    contents.dialogues = records.changed(complete)
    contents.work = [
        replace(each, dialogue=completed.get(each.place, each.dialogue)) for each in contents.work
    ]


def gathered(records: Records) -> Records:
    """Makes one record of those that differ in their base turns. Any that adds no turn stays a repeat."""
    firsts, groups = dict[str, int](), defaultdict[int, list[int]](list)
    for index, record in enumerate(records):
        if (first := firsts.setdefault(record.fingerprint, index)) != index:
            groups[first].append(index)
    if not groups:
        return records
    result, absorbed = Records(spool=records.spool), set[int]()
    for index, offset in enumerate(records.offsets):
        if index in groups:
            merged, parts = merge(records, [index, *groups[index]])
            if len(parts) > 1:
                result.append(merged)
                absorbed |= parts
        if index not in absorbed:
            result.offsets.append(offset)
    return result


def merge(records: Records, indexes: list[int]) -> tuple[DialogueRecord, set[int]]:
    """Returns one record with the base turns of these, and the indexes of those that gave it a turn."""
    first, cuts, parts = records[indexes[0]], dict[int, Cut](), set[int]()
    for index in indexes:
        record = records[index]
        metadata = None if record.metadata == first.metadata else record.metadata
        own = [Cut(record.base_turn, record.id, record.score), *record.cuts] if record.base_turn else []
        for cut in own:
            if cut.turn not in cuts:
                cuts[cut.turn] = cut._replace(metadata=metadata)
                parts.add(index)
    if not cuts:
        return first, parts
    # In an export, the row that has the dialogue's own id may have got a shorter cut later.
    head, *rest = sorted(cuts.values(), key=lambda cut: (not cut.id or cut.id != first.cut_of, cut.turn))
    if head.metadata is not None:
        rest = [cut._replace(metadata=first.metadata) if cut.metadata is None else cut for cut in rest]
    metadata = first.metadata if head.metadata is None else head.metadata
    own_fields = {"id": head.id, "base_turn": head.turn, "score": head.score, "metadata": metadata}
    return replace(first, cuts=tuple(rest), **own_fields), parts  # type: ignore[arg-type]


def count_base_turns(study: Study, record: DialogueRecord, rule: str) -> int:
    """Returns the most base turns that the file and the rule can give the record."""
    if not (rule == ALL or (not record.base_turn and (rule.startswith(BEST) or "," in rule))):
        return len(record.base_turns)
    dialogue = record.as_dialogue(responder=study.responder)
    if rule.startswith(BEST):
        return min(int(rule.removeprefix(BEST)), len(candidates(study, dialogue)))
    return len({*record.base_turns, *turns_by_rule(dialogue, rule, study.min_turns)})


def check_sizes(study: Study, records: Records, rule: str) -> None:
    """Refuses a file whose cuts, each with a copy of its dialogue, would take too much room."""
    size = rows = 0
    fewer = Remedy("To take the three best turns of each dialogue", base_turn=f"{BEST}3")
    for record in records:
        if (count := count_base_turns(study, record, rule)) > 1:
            if excess := excess_of_cuts(dialogue := record.as_dialogue(), count):
                raise ReflectError(
                    f"Nothing was stored. {record.place}: {excess}. List fewer, or divide the dialogue.",
                    *[fewer] * (rule == ALL and bool(record.context)),
                    code="too_many_cuts",
                )
            size, rows = size + count * size_of(dialogue), rows + count
    if size > MAX_BYTES:
        raise ReflectError(
            f"Nothing was stored, because the file's {count_of(rows, 'context')} would take more than "
            f"{MAX_FILE_MEGABYTES} MB.{SPLIT_IT}",
            code="too_many_cuts",
        )

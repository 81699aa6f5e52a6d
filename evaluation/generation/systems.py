"""Systems whose responses come from a file."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from django.db import transaction

from collection.db.locks import lock_study
from collection.lib.errors import ReflectError
from collection.loading.files import TABLE_SUFFIXES, check_size, decoded, refusal
from collection.loading.json_files import json_records
from collection.loading.layouts import MISSING
from collection.loading.options import ReadOptions
from collection.loading.records import BadRecord, Fields, named_fields, parse_id, parse_text
from collection.loading.sheets import csv_readings
from collection.loading.tables import find_table
from collection.models import Study
from collection.studies.selection import pin_base_turns
from evaluation.models import ORIGINAL, REFLECT, Output


def checked_name(name: str) -> str:
    if name in {ORIGINAL, REFLECT} or not re.fullmatch(r"[\w.+-]{1,60}", name):
        raise ReflectError(
            f"A system's name is up to 60 letters, digits and ._+-, and not {ORIGINAL} or {REFLECT}."
        )
    return name


def heads_responses(names: list[str]) -> bool:
    return "response" in names and bool({"id", "dialogue_id"} & set(names))


def records_in(path: Path, options: ReadOptions) -> Iterator[tuple[str, Fields]]:
    text = decoded(path.read_bytes(), options.encoding)
    if path.suffix.lower() in TABLE_SUFFIXES:
        table = find_table(csv_readings(text), options, heads_responses, "`dialogue_id` and `response`")
        yield from table.named_rows(options)
        return
    for raw in json_records(text):
        try:
            yield raw.place, {"id": raw.key} | named_fields(raw.value, options)
        except BadRecord as problem:
            raise ReflectError(
                f"{raw.place}: it must be an object with `dialogue_id` and `response`"
            ) from problem


def dimension_name(value: object) -> str:
    """In a column with blanks, pandas writes 1 as 1.0, and R writes a blank as NA."""
    name = "" if value is None else str(value).strip()
    return "" if name in MISSING else name.removesuffix(".0").casefold()


def read_outputs(study: Study, path: Path, options: ReadOptions) -> list[Output]:
    check_size(path.stat().st_size, str(path))
    dialogues = dict(study.dialogues.exclude(base_turn=None).values_list("public_id", "pk"))
    questions = {
        name: each
        for each in study.questions.all()
        for name in (str(each.position), each.dimension.casefold())
    }
    outputs, problems = [], []
    try:
        for place, fields in records_in(path, options):
            try:
                public_id = parse_id(fields.get("dialogue_id", fields.get("id")))
                dimension = dimension_name(fields.get("dimension"))
                if public_id not in dialogues:
                    raise BadRecord(f"the study has no context with the id “{public_id}”")
                if dimension and dimension not in questions:
                    raise BadRecord(f"`dimension` is “{dimension}”, which is not one of the study's")
                text = parse_text("response", fields.get("response"))
                outputs.append(
                    Output(dialogue_id=dialogues[public_id], question=questions.get(dimension), text=text)
                )
            except BadRecord as problem:
                problems.append(f"{place}: {problem}")
    except ReflectError as problem:
        problems.append(str(problem))
    if problems or not outputs:
        raise refusal(str(path), problems or ["it holds no responses"])
    return outputs


@transaction.atomic
def store_outputs(study: Study, name: str, outputs: list[Output]) -> int:
    """Adds those that the system doesn't have yet, and returns how many."""
    lock_study(study.pk)
    system, _ = study.systems.get_or_create(name=checked_name(name))
    if system.style:
        raise ReflectError(f"{name} is a generated system. Give the file's responses another name.")
    known: set[tuple[int, int | None, str]] = set(system.outputs.values_list("dialogue", "question", "text"))
    counts = Counter(system.outputs.values_list("dialogue", flat=True))
    new = []
    for output in outputs:
        if (key := (output.dialogue_id, output.question_id, output.text)) not in known:
            known.add(key)
            counts[output.dialogue_id] += 1
            output.system, output.number, output.state = system, counts[output.dialogue_id], Output.State.DONE
            new.append(output)
    pin_base_turns(output.dialogue_id for output in new)
    return len(Output.objects.bulk_create(new, batch_size=500))

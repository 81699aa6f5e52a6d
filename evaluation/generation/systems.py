"""Systems whose responses or inferences come from a file."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

from django.db import transaction

from collection.db.locks import lock_study
from collection.lib.errors import ReflectError, as_notes
from collection.lib.sources import Source
from collection.lib.text import comparable, count_of, first_few, short_hash
from collection.lib.watching import Outcome
from collection.loading import usual_names
from collection.loading.cells import list_in
from collection.loading.containers import Problems, bytes_of, records_of
from collection.loading.layouts import from_record
from collection.loading.options import ReadOptions, mapping_remedy
from collection.loading.records import BadRecord, Fields, parse_id, parse_number, parse_text, parse_turns
from collection.loading.tables import NoHeader
from collection.models import Study
from collection.studies.selection import mark_labelled, pin_base_turns
from evaluation.models import ORIGINAL, REFLECT, TIE, Output
from evaluation.ratings.candidates import question_in, questions_by_name

HISTORY = [*usual_names.TURNS, "history", "context", *usual_names.PROMPT]
INFERENCE = "inference"
TEXTS = ["response", INFERENCE]
LONGEST_NAME = 60


def checked_name(name: str) -> str:
    if name in {ORIGINAL, REFLECT, TIE} or not re.fullmatch(rf"[\w.+-]{{1,{LONGEST_NAME}}}", name):
        raise ReflectError(
            f"A system's name is up to 60 letters, digits and ._+-, and not {ORIGINAL}, {REFLECT} or {TIE}."
        )
    return name


def heads_responses(names: list[str]) -> bool:
    return bool({*TEXTS} & set(names)) and bool({"id", *usual_names.DIALOGUE_IDS, *HISTORY} & set(names))


def records_in(content: bytes, suffix: str, options: ReadOptions) -> Iterator[tuple[str, Fields]]:
    expected = "`dialogue_id` and `response`"
    try:
        for record in records_of(content, suffix, options, heads_responses, expected):
            if record.problem:
                raise ReflectError(f"{record.place}: {record.problem}")
            yield record.place, record.fields
    except NoHeader as error:
        remedy = mapping_remedy("To map your own names", dialogue_id="NAME")
        raise ReflectError(f"{error}.", remedy) from error


class Contexts:
    """Finds the dialogue that a response is to: by its id or, without one, by the turns before it."""

    def __init__(self, study: Study, options: ReadOptions) -> None:
        self.dialogues, self.options = study.dialogues.exclude(base_turn=None), options
        self.by_id = dict(study.dialogues.values_list("public_id", "pk"))
        self.base_turns = dict(self.dialogues.values_list("pk", "base_turn"))
        self.lengths = {
            pk: len(turns) for pk, turns in study.dialogues.values_list("pk", "turns").iterator(100)
        }

    @cached_property
    def by_turns(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for each in self.dialogues.iterator():
            named = "".join(f"{turn.name} {turn.text}" for turn in each.shown_turns)
            for text in {comparable("".join(each.utterances)), comparable(named)}:
                found[short_hash(text)].append(each.pk)
        return found

    def turn_in(self, fields: Fields, dialogue_id: int) -> int | None:
        """The turn that the response stands in for. None for a reply to the base turn."""
        turn, base_turn = parse_number("turn", fields.get("turn")), self.base_turns.get(dialogue_id)
        if turn is None and base_turn is None:
            raise BadRecord("its dialogue has no base turn, so it needs a `turn`")
        if turn is not None and not (turn.is_integer() and 1 <= turn <= self.lengths[dialogue_id] + 1):
            raise BadRecord(f"`turn` is {turn:g}, but the dialogue has {self.lengths[dialogue_id]} turns")
        return None if turn is None or (base_turn and turn == base_turn + 1) else int(turn)

    def find(self, fields: Fields) -> int:
        id_column = usual_names.first_of(["dialogue_id", "id", *usual_names.DIALOGUE_IDS], fields)
        if public_id := parse_id(fields.get(id_column)):
            if public_id not in self.by_id:
                raise BadRecord(f"the study has no context with the id “{public_id}”")
            return int(self.by_id[public_id])
        if not (history := fields.get(usual_names.first_of(HISTORY, fields))):
            raise BadRecord("it has neither a `dialogue_id` nor the `turns` that it responds to")
        listed = list_in(history) if isinstance(history, str) else None
        turns = from_record({"turns": listed or history}, self.options, one_line_is_a_turn=True)["turns"]
        found = self.by_turns.get(short_hash(comparable("".join(parse_turns(turns)))), [])
        if len(found) != 1:
            raise BadRecord(
                f"{len(found) or 'no'} contexts of the study have these turns; give a `dialogue_id`"
            )
        return found[0]


class SystemReader:
    """Reads a file's rows as outputs. An empty reply is an output without text."""

    def __init__(self, study: Study, options: ReadOptions) -> None:
        self.options, self.contexts = options, Contexts(study, options)
        self.questions = questions_by_name(study)
        self.columns: set[str] = set()  # The columns that held the texts.

    def output_in(self, fields: Fields) -> Output:
        dialogue_id = self.contexts.find(fields)
        question = question_in(fields.get("dimension"), self.questions)
        if not (column := usual_names.first_of(TEXTS, fields)):
            raise BadRecord("`response` is missing", mapping_remedy("To map it", response="NAME"))
        if column == INFERENCE and not question:
            raise BadRecord("an inference needs its `dimension`")
        self.columns.add(column)
        turn = self.contexts.turn_in(fields, dialogue_id)
        text = parse_text(column, fields[column], required=False)
        return Output(dialogue_id=dialogue_id, turn=turn, question=question, text=text)

    def read(self, source: Source, name: str) -> tuple[list[Output], int]:
        """Returns the named system's outputs, and how many rows are other systems'."""
        outputs, problems, records = [], Problems(), list[tuple[str, Fields]]()
        content = bytes_of(source)
        try:
            records.extend(records_in(content, source.suffix, self.options))
        except ReflectError as problem:
            problems.add(problem)
        own = rows_of_system(records, name)
        for place, fields in own:
            try:
                outputs.append(self.output_in(fields))
            except BadRecord as problem:
                problems.add(problem, f"{place}: ")
        if len(self.columns) > 1:
            problems.append("it holds both responses and inferences")
        if problems or not outputs:
            raise (problems or Problems("it holds no responses")).refusal(source.name)
        return outputs, len(records) - len(own)


def rows_of_system(records: list[tuple[str, Fields]], name: str) -> list[tuple[str, Fields]]:
    """The system's rows: all, unless the `system` column names several systems and holds no prompt."""
    named = [str(fields.get("system") or "").strip() for _, fields in records]
    systems, wanted = {each.casefold(): each for each in named if each}, name.casefold()
    if len(systems) < 2 or all(len(each) > LONGEST_NAME for each in systems.values()):
        return records
    if wanted not in systems:
        listed = ", ".join(first_few([each[:LONGEST_NAME] for each in systems.values()]))
        raise ReflectError(
            f"The file holds several systems, and none is called “{name}”. There are: {listed}."
        )
    return [record for record, system in zip(records, named, strict=True) if system.casefold() == wanted]


def load_system(study: Study, name: str, source: Source, options: ReadOptions) -> Outcome:
    reader = SystemReader(study, options)
    outputs, others = reader.read(source, checked_name(name))
    holds_inferences = INFERENCE in reader.columns
    added, notes = store_outputs(study, name, outputs, holds_inferences=holds_inferences), []
    if others:
        notes.append(f"Left out, as they are other systems': {count_of(others, 'row')}.")
    if empty := [each.dialogue.public_id for each in outputs if not each.text]:
        listed = ", ".join(first_few(empty))
        notes.append(f"Empty, and so not rated: {count_of(len(empty), 'reply', 'replies')} ({listed}).")
    noun = INFERENCE if holds_inferences else "response"
    summary = f"Added {count_of(added, noun)} to the system {name}."
    return Outcome(summary, {"added": added}, as_notes(notes, "left_out"))


@transaction.atomic
def store_outputs(study: Study, name: str, outputs: list[Output], *, holds_inferences: bool) -> int:
    """Adds the outputs that the system doesn't have yet, and returns how many.

    A reply that a file repeats is kept each time, since that is how often the model gave it.
    """
    lock_study(study.pk)
    system, _ = study.systems.get_or_create(name=name, defaults={"holds_inferences": holds_inferences})
    if system.style:
        raise ReflectError(f"{name} is a generated system. Give the file's responses another name.")
    if system.holds_inferences != holds_inferences:
        raise ReflectError("A system holds responses or inferences, and not both. Choose another name.")
    stored = Counter[object](system.outputs.values_list("dialogue", "turn", "question", "text"))
    counts = Counter(system.outputs.values_list("dialogue", flat=True))
    new = []
    for output in outputs:
        stored[key := (output.dialogue_id, output.turn, output.question_id, output.text)] -= 1
        if stored[key] < 0:
            counts[output.dialogue_id] += 1
            output.system, output.number = system, counts[output.dialogue_id]
            output.state = Output.State.DONE if output.text else Output.State.EMPTY
            new.append(output)
    pin_base_turns(output.dialogue_id for output in new if output.turn is None)
    mark_labelled(output.dialogue_id for output in new)
    return sum(bool(each.text) for each in Output.objects.bulk_create(new, batch_size=500))

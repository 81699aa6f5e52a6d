"""Systems whose responses come from a file."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from django.db import transaction

from collection.db.locks import lock_study
from collection.lib.errors import ReflectError
from collection.lib.text import comparable, short_hash
from collection.loading import usual_names
from collection.loading.cells import list_in
from collection.loading.containers import bytes_of, records_of, refusal
from collection.loading.layouts import MISSING, from_record
from collection.loading.options import ReadOptions
from collection.loading.records import BadRecord, Fields, parse_id, parse_number, parse_text, parse_turns
from collection.loading.tables import NoHeader
from collection.models import Study
from collection.studies.selection import mark_labelled, pin_base_turns
from evaluation.models import ORIGINAL, REFLECT, TIE, Output

HISTORY = [*usual_names.TURNS, "history", "context", *usual_names.PROMPT]


def checked_name(name: str) -> str:
    if name in {ORIGINAL, REFLECT, TIE} or not re.fullmatch(r"[\w.+-]{1,60}", name):
        raise ReflectError(
            f"A system's name is up to 60 letters, digits and ._+-, and not {ORIGINAL}, {REFLECT} or {TIE}."
        )
    return name


def heads_responses(names: list[str]) -> bool:
    return "response" in names and bool({"id", *usual_names.DIALOGUE_IDS, *HISTORY} & set(names))


def records_in(path: Path, options: ReadOptions) -> Iterator[tuple[str, Fields]]:
    expected = "`dialogue_id` and `response`"
    try:
        for record in records_of(bytes_of(path), path.suffix.lower(), options, heads_responses, expected):
            if record.problem:
                raise ReflectError(f"{record.place}: {record.problem}")
            yield record.place, record.fields
    except NoHeader as error:
        raise ReflectError(
            f"{error}. Map your own, as with {options.mapping_advice('dialogue_id', 'NAME')}"
        ) from error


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
        if public_id := parse_id(
            fields.get(usual_names.first_of(["dialogue_id", "id", *usual_names.DIALOGUE_IDS], fields))
        ):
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


def dimension_name(value: object) -> str:
    """In a column with blanks, pandas writes 1 as 1.0, and R writes a blank as NA."""
    name = "" if value is None else str(value).strip()
    return "" if name in MISSING else name.removesuffix(".0").casefold()


def read_outputs(study: Study, path: Path, options: ReadOptions) -> list[Output]:
    """An empty reply is an output without text."""
    contexts = Contexts(study, options)
    questions = {
        name: each
        for each in study.questions.all()
        for name in (str(each.position), each.dimension.casefold())
    }
    outputs, problems = [], []
    try:
        for place, fields in records_in(path, options):
            try:
                dialogue_id, dimension = contexts.find(fields), dimension_name(fields.get("dimension"))
                if "response" not in fields:
                    raise BadRecord(
                        f"`response` is missing; map it, as with {options.mapping_advice('response', 'NAME')}"
                    )
                if dimension and dimension not in questions:
                    raise BadRecord(f"`dimension` is “{dimension}”, which is not one of the study's")
                text = parse_text("response", fields["response"], required=False)
                outputs.append(
                    Output(
                        dialogue_id=dialogue_id,
                        turn=contexts.turn_in(fields, dialogue_id),
                        question=questions.get(dimension),
                        text=text,
                    )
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
    known: set[tuple[int, int | None, int | None, str]] = set(
        system.outputs.values_list("dialogue", "turn", "question", "text")
    )
    counts = Counter(system.outputs.values_list("dialogue", flat=True))
    new = []
    for output in outputs:
        if (key := (output.dialogue_id, output.turn, output.question_id, output.text)) not in known:
            known.add(key)
            counts[output.dialogue_id] += 1
            output.system, output.number = system, counts[output.dialogue_id]
            output.state = Output.State.DONE if output.text else Output.State.EMPTY
            new.append(output)
    pin_base_turns(output.dialogue_id for output in new if output.turn is None)
    mark_labelled(output.dialogue_id for output in new)
    return sum(bool(each.text) for each in Output.objects.bulk_create(new, batch_size=500))

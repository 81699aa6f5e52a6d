"""Reads a file's rows as a system's responses or inferences."""

from collections.abc import Sequence
from contextlib import suppress

from collection.lib.errors import Note, ReflectError, as_notes
from collection.lib.text import count_of, first_few
from collection.loading import usual_names as usual
from collection.loading.cells import list_in
from collection.loading.containers import Record
from collection.loading.json_files import JsonObject
from collection.loading.layouts import MISSING
from collection.loading.options import field_name
from collection.loading.records import BadRecord, number_as_text, parse_text
from collection.loading.row_files import RowFile, as_text
from collection.loading.row_options import RowOptions
from collection.loading.row_places import COLUMNS, HISTORY, IDS, Claim, Place, Places, turns_reading
from collection.models import Study
from evaluation.models import Output
from evaluation.ratings.candidates import question_in, questions_by_name

INFERENCE = "inference"
TEXTS = [*usual.RESPONSE, INFERENCE]
SYSTEM = [*usual.SYSTEM, "model"]
KNOWN = [*TEXTS, *SYSTEM, "dimension"]
NEEDED = [[*IDS, *HISTORY], TEXTS]
LONGEST_NAME = 60


class SystemFile:
    """The outputs of the named system. An empty reply is an output without text."""

    def __init__(self, study: Study, name: str, file: RowFile, options: RowOptions) -> None:
        self.file, self.questions = file, questions_by_name(study)
        self.places = Places(study, file, options, of_replies=True)
        if not file.columns(TEXTS):
            raise file.lacking("response", "the response", self.worded_columns())
        self.places.require_turns_named(KNOWN)
        self.outputs: list[Output] = []
        self.kinds: set[bool] = set()  # For each row, whether it is an inference.
        self.empty: list[str] = []
        self.moved = 0  # Rows whose turns, and no number, put them elsewhere than after the base turn.
        self.has_extras = False
        self.listing_columns = set(filter(self.holds_lists, file.columns(TEXTS)))
        own = self.records_of_system(name)
        self.others = len(file.records) - len(own)
        for claim in self.places.claims(own):
            with file.at(claim.record.place):
                self.add(claim)
        if len(self.kinds) > 1:
            file.problems.append("it holds both responses and inferences")
        if file.problems:
            raise file.refusal()

    def worded_columns(self) -> list[str]:
        """The columns that may hold responses: those with words, which differ between the rows."""
        texts = {name: self.file.texts(name) for name in self.file.spare([*COLUMNS, *KNOWN])}
        return [
            name
            for name, own in texts.items()
            if len(set(own)) >= min(2, len(self.file.records))
            and any(2 * sum(map(str.isalpha, each)) > len(each) for each in own)
        ] or [name for name in texts if self.holds_lists(name)]

    def holds_lists(self, name: str) -> bool:
        """Whether every cell is a list of texts, as pandas writes one. A lone one may be a reply's text."""
        with suppress(BadRecord):
            lists = [list_in(each) for each in self.file.texts(name)]
            return all(each is not None and not any(map(is_number, each[:1])) for each in lists)
        return False

    def records_of_system(self, name: str) -> list[Record]:
        """All the rows, unless a column names several systems. One of long texts holds their prompts."""
        file, wanted = self.file, name.casefold()
        for column in file.columns(SYSTEM):
            systems = {each.casefold(): each for each in file.texts(column)}
            if all(len(each) > LONGEST_NAME for each in systems):
                continue
            file.used.add(column)
            if len(systems) < 2:
                continue
            if wanted not in systems:
                listed = ", ".join(first_few([each[:LONGEST_NAME] for each in systems.values()]))
                raise ReflectError(
                    f"The file holds several systems, and none is called “{name}”. There are: {listed}.",
                    file.setting_aside(column, "the names of systems"),
                )
            return [each for each in file.records if as_text(each.fields.get(column)).casefold() == wanted]
        return file.records

    def add(self, claim: Claim) -> None:
        record, file = claim.record, self.file
        present = [name for name in file.columns(TEXTS) if name in record.fields]
        column = next(iter(present), "")
        place = self.places.find(claim, by_speaker=column != INFERENCE)
        question = question_in(file.take(record, ["dimension"]), self.questions)
        if not column:
            raise BadRecord("`response` is missing")
        if column == INFERENCE and not question:
            raise BadRecord("an inference needs its `dimension`")
        dialogue = place.dialogue
        if place.turn is None and dialogue.base_turn is None:
            raise BadRecord("its dialogue has no base turn, so it needs a `turn`")
        self.check_quote(record, place)
        file.used.add(column)
        self.kinds.add(column == INFERENCE)
        turn = None if place.number - 1 == dialogue.base_turn else place.turn
        is_numbered = as_text(file.peek(record, [*usual.TURN_NUMBER, "base_turn"])[1])
        self.moved += bool(turn and dialogue.base_turn and not is_numbered)
        for text in self.texts_in(record, column):
            self.outputs.append(Output(dialogue=dialogue, turn=turn, question=question, text=text))
            self.empty += [dialogue.public_id] * (not text)

    def check_quote(self, record: Record, place: Place) -> None:
        """A row may quote the turn that it stands in for, or the one that it replies to."""
        name, value = self.file.peek(record, usual.TEXT)
        if not (quoted := turns_reading(as_text(value), place.dialogue) if name else None):
            return
        if not quoted & {place.number - 1, place.number}:
            raise BadRecord(
                f"`{self.file.heading(name)}` is turn {min(quoted)} of {place.dialogue}, but the row would "
                f"land on turn {place.number}",
                *self.places.renumberings(),
            )
        self.file.used.add(name)

    def texts_in(self, record: Record, column: str) -> list[str]:
        """One text, or several candidates. Each may be a message, or have scores beside it."""
        value = record.fields[column]
        if record.is_row and value in MISSING:
            value = ""
        if isinstance(value, str) and column in self.listing_columns:
            value = list_in(value)
        candidates = value if isinstance(value, list) and not is_scored(value) else [value]
        texts = [parse_text(column, self.text_of(each), required=False) for each in candidates]
        if len(texts) > 2 and all(each.isascii() and " " not in each for each in texts):
            raise BadRecord(f"`{column}` is a list of single words; join them, or give each its own row")
        return texts or [""]

    def text_of(self, candidate: object) -> object:
        if isinstance(candidate, list | tuple) and is_scored(candidate):
            self.has_extras = True
            return candidate[0]
        if isinstance(candidate, dict | JsonObject):
            fields = {field_name(str(key)): value for key, value in dict(candidate).items()}
            if as_text(fields.get("role")).casefold() in {"user", "system"}:
                raise BadRecord("the response holds a message that is not the assistant's")
            if name := usual.first_of([*usual.RESPONSE, *usual.TEXT, "generated_text"], fields):
                self.has_extras |= bool(fields.keys() - {name, "role"})
                return fields[name]
        return number_as_text(candidate)

    def notes(self) -> list[Note]:
        empty = f"{count_of(len(self.empty), 'reply', 'replies')} ({', '.join(first_few(self.empty))})"
        texts = [
            f"Left out, as they are other systems': {count_of(self.others, 'row')}." * bool(self.others),
            f"Empty, and so not rated: {empty}." * bool(self.empty),
            "Left out: the scores and other values beside each text." * self.has_extras,
        ]
        moved = (
            f"Stored after their own last turn, and not after the base turn: {count_of(self.moved, 'row')}."
        )
        notes = as_notes(texts, "left_out") + as_notes([moved] * bool(self.moved), "other_turn")
        return notes + self.file.unread()


def is_number(value: object) -> bool:
    return isinstance(value, int | float)


def is_scored(value: Sequence[object]) -> bool:
    """Whether it is a text and its scores, as ParlAI writes a candidate."""
    return len(value) > 1 and isinstance(value[0], str) and all(map(is_number, value[1:]))

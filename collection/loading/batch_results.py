"""A row of MTurk's `Batch_…_batch_results.csv`: one assignment of either stage."""

import json
import re
from datetime import UTC, datetime
from typing import Any

from dateutil import parser

from collection.loading.layouts import from_cells
from collection.loading.options import FIELD, ReadOptions
from collection.loading.records import BadRecord, DialogueRecord, dialogue_record, parse_text
from collection.loading.work_records import Contents, Vote, WorkRecord
from collection.models import StageNumber
from collection.models.studies import MOST_QUESTIONS

ZONES = {"PST": -8 * 3600, "PDT": -7 * 3600}
YES, NO = {"yes", "y", "true", "1", "on", "valid"}, {"no", "n", "false", "0", "invalid"}
NUMBERED = re.compile(r"(answer|response)_(\d{1,2})")
# After `answer_`: a mapped answer's number, or a field that needs no mapping.
READ_ANSWER = re.compile(rf"\d+|{FIELD.pattern}|plausible_\d+_(yes|no)|comment|taskanswers")
VOTE_FIELD = re.compile(r"(plausible|reaction)_\d")


def add_batch_result(contents: Contents, place: str, row: dict[str, str], options: ReadOptions) -> None:
    row = row | {options.name_of(f"answer {key}"): cell for key, cell in crowd_answers(row).items()}
    cells = by_our_names(row, options)
    contents.unread_columns += [name for name in unread_answers(row) if name not in contents.unread_columns]
    kind = "answer" if options.stage == StageNumber.INFERENCES else "response"
    numbers = sorted(
        int(found[2]) for name in cells if (found := NUMBERED.fullmatch(name)) and found[1] == kind
    )
    if not numbers or not 1 <= numbers[0] <= numbers[-1] <= MOST_QUESTIONS:
        raise BadRecord(
            f"no columns hold `{kind}_1` to at most `{kind}_{MOST_QUESTIONS}`; "
            f"map them, as in --column {kind}_1=Answer.q1"
        )

    if kind == "response" and not contents.work and not any(VOTE_FIELD.match(name) for name in cells):
        contents.warnings.append(
            "No column holds `plausible_N` or `reaction_N`, so every vote is taken as a yes."
        )

    def texts(prefix: str) -> dict[int, str]:
        found = {n: parse_text(f"{prefix}_{n}", cells.get(f"{prefix}_{n}"), required=False) for n in numbers}
        return {number: text for number, text in found.items() if text}

    written = texts(kind)
    if blank := [f"`{kind}_{number}`" for number in numbers if number not in written]:
        votes_too = ", with any vote beside it" if kind == "response" else ""
        contents.warnings.append(f"{place}: blank, and so not stored{votes_too}: {', '.join(blank)}.")
    replacements = texts("reaction")
    votes = {
        n: vote(n, text, replacements.get(n, ""), cells) for n, text in written.items() if kind == "response"
    }
    dialogue = dialogue_of(place, cells)
    if isinstance(dialogue, DialogueRecord):
        contents.dialogues.append(dialogue)
    contents.questions = max(contents.questions, *numbers)
    contents.work.append(
        WorkRecord(
            place=place,
            dialogue=dialogue,
            stage=options.stage or 0,
            worker_id=parse_text("WorkerId", row.get("workerid"), limit=128),
            inferences=written if kind == "answer" else texts("inference"),
            votes=votes,
            visit_id=parse_text("AssignmentId", row.get("assignmentid"), limit=128),
            started_at=parse_time("AcceptTime", row.get("accepttime")),
            submitted_at=parse_time("SubmitTime", row.get("submittime")),
            rejected=row.get("assignmentstatus", "").lower() == "rejected" or not written,
            comment=parse_text("comment", cells.get("comment"), required=False),
        )
    )


def by_our_names(row: dict[str, str], options: ReadOptions) -> dict[str, str]:
    """`Input.speaker` and `Answer.answer_1` need no mapping. `Input.reaction_1` is what was shown."""
    mapped = {name: row[name] for name in options.columns.values() if name in row}
    for theirs, ours in options.columns.items():
        # A form may leave out a replacement's box, which stays hidden after a yes.
        if ours not in mapped and not (ours.startswith("reaction_") and theirs.startswith("answer_")):
            raise BadRecord(f"it has no `{theirs}` to map to `{ours}`; an answer's name begins with Answer.")
    inputs = {
        name[6:].replace("reaction_", "inference_"): row[name] for name in row if name.startswith("input_")
    }
    answers = {name[7:]: row[name] for name in row if name.startswith("answer_") and name not in mapped}
    return {name: "" if cell == "{}" else cell for name, cell in (inputs | answers | mapped).items()}


def unread_answers(row: dict[str, str]) -> list[str]:
    answers = (
        name[7:] for name, cell in row.items() if name.startswith("answer_") and cell not in {"", "{}"}
    )
    return [f"Answer.{name}" for name in answers if not READ_ANSWER.fullmatch(name)]


def crowd_answers(row: dict[str, str]) -> dict[str, str]:
    """The fields inside `Answer.taskAnswers`, where Crowd HTML forms put them."""
    try:
        [answers] = json.loads(row.get("answer_taskanswers") or "[{}]")
        return {key: chosen(value) for key, value in answers.items()}
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise BadRecord("`Answer.taskAnswers` must be a JSON list with one object") from None


def chosen(value: Any) -> str:
    """A group of radio buttons comes as {"yes": true, "no": false}."""
    if isinstance(value, dict):
        return next((str(key) for key, ticked in value.items() if ticked is True), "")
    return "" if value is None else str(value).strip()


def vote(number: int, text: str, replacement: str, cells: dict[str, str]) -> Vote:
    name = f"plausible_{number}"
    said = (cells.get(name) or cells.get(f"{name}_yes") or "").lower()
    if said and said not in YES | NO:
        raise BadRecord(f"`{name}` is “{said[:30]}”, which is neither yes nor no")
    if said in NO and not replacement:
        return Vote("(none given)", text)
    return Vote("" if said in YES else replacement, text)


def dialogue_of(place: str, cells: dict[str, str]) -> DialogueRecord | str:
    fields = from_cells(cells)
    if turns := fields.get("turns"):
        # Unless the file says otherwise, workers saw all the turns that it has.
        return dialogue_record(place, {"base_turn": len(turns)} | fields)
    if fields["id"]:
        return str(fields["id"])
    raise BadRecord(
        "no column gives the dialogue; map `dialogue`, `turn_1` and so on, or the `id` of a loaded one"
    )


def parse_time(name: str, cell: str | None) -> datetime | None:
    if not cell:
        return None
    try:
        moment = parser.parse(cell, tzinfos=ZONES)
    except (ValueError, OverflowError):
        raise BadRecord(f"`{name}` is “{cell[:40]}”, which is not a time") from None
    if moment.tzinfo is None:
        raise BadRecord(f"`{name}` is “{cell[:40]}”, which has no time zone that MTurk uses")
    return moment.astimezone(UTC)

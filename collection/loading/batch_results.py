"""One assignment of either stage: a row of MTurk's or Turkle's batch results, or of a plain table."""

import json
import re
from typing import Any

from collection.lib.text import first_few
from collection.loading import usual_names
from collection.loading.layouts import from_cells, values_in
from collection.loading.options import FIELD, ReadOptions, mapping_remedy
from collection.loading.parts import key_of
from collection.loading.reading import Reading
from collection.loading.records import (
    MAX_TURNS,
    BadRecord,
    DialogueRecord,
    dialogue_record,
    listed_base_turns,
    parse_text,
)
from collection.loading.times import parse_time
from collection.loading.work_records import UNIDENTIFIED, UNIDENTIFIED_WRITER, Contents, Vote, WorkRecord
from collection.models import StageNumber
from collection.models.dialogues import UNNAMED_SPEAKER
from collection.models.studies import MOST_QUESTIONS
from collection.stages.responses import NO_REPLACEMENT

YES, NO = {"yes", "y", "true", "1", "on", "valid"}, {"no", "n", "false", "0", "invalid"}
NUMBERED = re.compile(r"(answer|response)_(\d{1,2})")
# After `answer_`: a mapped answer's number, or a field that needs no mapping.
READ_ANSWER = re.compile(rf"\d+|{FIELD.pattern}|plausible_\d+_(yes|no)|comment|taskanswers")
VOTE_FIELD = re.compile(r"(plausible|reaction)_\d")


def add_batch_result(contents: Contents, place: str, row: dict[str, str], reading: Reading) -> None:
    options = reading.options
    row = row | {options.name_of(f"answer {key}"): cell for key, cell in crowd_answers(row).items()}
    cells = by_our_names(row, options)
    contents.unread_columns += [name for name in unread_answers(row) if name not in contents.unread_columns]
    kind = "answer" if options.stage == StageNumber.INFERENCES else "response"
    matches = filter(None, map(NUMBERED.fullmatch, cells))
    numbers = sorted(int(found[2]) for found in matches if found[1] == kind)
    if not numbers or not 1 <= numbers[0] <= numbers[-1] <= MOST_QUESTIONS:
        unread = unread_answers(row)
        raise BadRecord(
            f"no columns hold `{kind}_1` to at most `{kind}_{MOST_QUESTIONS}` "
            f"(its answers are: {', '.join(first_few(unread)) or 'none'})",
            *(mapping_remedy(f"If {name} is the first", **{f"{kind}_1": name}) for name in unread[:1]),
        )

    if kind == "response" and not contents.work and not any(VOTE_FIELD.match(name) for name in cells):
        warning = "No column holds `plausible_N` or `reaction_N`, so every vote is taken as a yes."
        contents.warnings.append(warning)

    def texts(prefix: str) -> dict[int, str]:
        found = {n: parse_text(f"{prefix}_{n}", cells.get(f"{prefix}_{n}"), required=False) for n in numbers}
        return {number: text for number, text in found.items() if text}

    written = texts(kind)
    if blank := [f"`{kind}_{number}`" for number in numbers if number not in written]:
        votes_too = ", with any vote beside it" if kind == "response" else ""
        contents.warnings.append(f"{place}: blank, and so not stored{votes_too}: {', '.join(blank)}.")
    replacements, judged = texts("reaction"), written if kind == "response" else {}
    votes = {n: vote(n, text, replacements.get(n, ""), cells) for n, text in judged.items()}
    dialogue = dialogue_of(place, cells, reading)
    if isinstance(dialogue, DialogueRecord):
        contents.dialogues.append(dialogue)
    contents.questions = max(contents.questions, *numbers)
    work = WorkRecord(
        place=place,
        dialogue=dialogue,
        stage=options.stage or 0,
        worker_id=worker_of(contents, row, dialogue, options),
        inferences=written if kind == "answer" else texts("inference"),
        votes=votes,
        visit_id=parse_text("AssignmentId", row["assignmentid"], limit=128) if "assignmentid" in row else "",
        started_at=parse_time("AcceptTime", row.get("accepttime"), options),
        submitted_at=parse_time("SubmitTime", row.get("submittime"), options),
        rejected=row.get("assignmentstatus", "").lower() == "rejected" or not written,
        comment=parse_text("comment", cells.get("comment"), required=False),
        base_turn=one_base_turn(cells),
    )
    contents.work.append(work)


def one_base_turn(cells: dict[str, str]) -> int | None:
    turns = listed_base_turns(
        values_in({"base_turn": cells.get("base_turn", "")}).get("base_turn"), MAX_TURNS
    )
    if turns[1:]:
        raise BadRecord("`base_turn` lists several turns, but a worker was shown one")
    return int(turns[0]) if turns else None


def worker_of(
    contents: Contents, row: dict[str, str], dialogue: DialogueRecord | str, options: ReadOptions
) -> str:
    """Returns the row's worker id. In a table that names no workers, a dialogue's rows get different ones."""
    if name := usual_names.first_of(["worker", "workerid"], row):
        return parse_text("WorkerId", row[name], limit=128)
    if options.stage == StageNumber.INFERENCES:
        return UNIDENTIFIED_WRITER
    key = key_of(dialogue)
    contents.rows_by_dialogue[key] += 1
    return f"{UNIDENTIFIED}responder-{contents.rows_by_dialogue[key]}"


def by_our_names(row: dict[str, str], options: ReadOptions) -> dict[str, str]:
    """Renames the cells. `Answer.answer_1` needs no mapping, and `Input.reaction_1` is what was shown."""
    mapped = {name: row[name] for name in options.renames.values() if name in row}
    for theirs, ours in options.renames.items():
        # A form may leave out a replacement's box, which stays hidden after a yes.
        if ours not in mapped and not (ours.startswith("reaction_") and theirs.startswith("answer_")):
            raise BadRecord(f"it has no `{theirs}` to map to `{ours}`; an answer's name begins with Answer.")
    inputs = {
        name[6:].replace("reaction_", "inference_"): row[name] for name in row if name.startswith("input_")
    }
    answers = {name[7:]: row[name] for name in row if name.startswith("answer_") and name not in mapped}
    plain = {name: row[name] for name in row if FIELD.fullmatch(name) or name in usual_names.ALL}
    return {name: "" if cell == "{}" else cell for name, cell in (plain | inputs | answers | mapped).items()}


def unread_answers(row: dict[str, str]) -> list[str]:
    filled = (name for name, cell in row.items() if cell not in {"", "{}"})
    answers = (name.removeprefix("answer_") for name in filled if name.startswith("answer_"))
    return [f"Answer.{name}" for name in answers if not READ_ANSWER.fullmatch(name)]


def crowd_answers(row: dict[str, str]) -> dict[str, str]:
    """Returns the fields inside `Answer.taskAnswers`, where Crowd HTML forms put them."""
    try:
        [answers] = json.loads(row.get("answer_taskanswers") or "[{}]")
        return {key: chosen(value) for key, value in answers.items()}
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise BadRecord("`Answer.taskAnswers` must be a JSON list with one object") from None


def chosen(value: Any) -> str:
    """Returns a Crowd HTML answer as text. A group of radio buttons comes as {"yes": true, "no": false}."""
    if isinstance(value, dict):
        return next((str(key) for key, ticked in value.items() if ticked is True), "")
    return "" if value is None else str(value).strip()


def vote(number: int, text: str, replacement: str, cells: dict[str, str]) -> Vote:
    name = f"plausible_{number}"
    said = (cells.get(name) or cells.get(f"{name}_yes") or "").lower()
    if said and said not in YES | NO:
        raise BadRecord(f"`{name}` is “{said[:30]}”, which is neither yes nor no")
    if said in NO and not replacement:
        return Vote(NO_REPLACEMENT, text)
    return Vote("" if said in YES else replacement, text)


def dialogue_of(place: str, cells: dict[str, str], reading: Reading) -> DialogueRecord | str:
    fields = from_cells(cells, reading)
    if turns := fields.get("turns"):
        fields["speaker"] = fields.get("speaker") or (None if fields.get("speakers") else UNNAMED_SPEAKER)
        # Unless the file says otherwise, workers saw all the turns that it has.
        return dialogue_record(place, {"base_turn": len(turns)} | fields)
    if fields["id"]:
        return str(fields["id"])
    raise BadRecord(
        "no column gives the dialogue; map `dialogue`, `turn_1` and so on, or the `id` of a loaded one"
    )

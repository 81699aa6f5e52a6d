"""Records of the published Reflect file, and of our own `reflect` export."""

import re
from dataclasses import replace

from collection.lib.errors import Note
from collection.loading.json_files import JsonObject, top_level_values
from collection.loading.records import (
    BadRecord,
    Fields,
    dialogue_record,
    parse_number,
    parse_text,
    parse_turns,
)
from collection.loading.work_records import (
    MODEL_WRITER,
    UNIDENTIFIED,
    UNIDENTIFIED_WRITER,
    Contents,
    Vote,
    WorkRecord,
)
from collection.models import StageNumber
from collection.models.studies import MOST_QUESTIONS

OBJECTION = re.compile(r"New reaction:(.*?)\|\| Response based on new reaction:(.*)", re.DOTALL)
CONDITIONS = re.compile(r"conditions_\d+")
MOST_RESPONSES = 100
MOST_SETS = 9
DRAFTS_LEFT_OUT = Note("Left out: the drafts that Stage 1 corrected, and how they were used.", "left_out")


def is_finished_record(fields: Fields) -> bool:
    return "utterances" in fields and "reaction_1" in fields


def add_finished_record(contents: Contents, place: str, fields: Fields) -> None:
    # Our export holds only what was kept, and no objections, whatever a response may look like.
    is_ours = "original_response" in fields
    if fields.get("control_responses") or any(CONDITIONS.fullmatch(name) for name in fields):
        raise BadRecord(
            "it is from a study with conditions, whose replies can't be loaded without their workers; "
            "to reuse its contexts, load that study's `dialogues` export"
        )
    utterances = parse_turns(fields["utterances"], "utterances")
    reply = parse_text("original_response", fields.get("original_response"), required=False)
    turns: Fields = {"turns": [*utterances, reply] if reply else utterances, "base_turn": len(utterances)}
    if isinstance(speakers := fields.get("speakers"), list):
        turns |= {"speakers": [*speakers, fields.get("responder")] if reply else speakers, "speaker": None}
    metadata = fields.get("metadata")
    if isinstance(metadata, str):  # A release holds it as JSON.
        metadata = next((value for _, value in top_level_values(metadata)), None)
    turns["metadata"] = metadata if isinstance(metadata, JsonObject | dict) else None
    dialogue = dialogue_record(place, fields | turns)
    # Our export lacks the later turns, so two of its dialogues may differ in nothing but their ids.
    dialogue = replace(dialogue, identity=dialogue.id) if is_ours else dialogue

    numbers = [number for number in range(1, MOST_QUESTIONS + 1) if f"reaction_{number}" in fields]
    inferences, votes = {}, {}
    for number in numbers:
        text = parse_text(f"reaction_{number}", fields[f"reaction_{number}"], required=False)
        found = parse_votes(f"responses_{number}", fields.get(f"responses_{number}"), is_ours)
        if found and not text:
            raise BadRecord(f"`responses_{number}` has responses, but `reaction_{number}` is blank")
        if text:
            inferences[number], votes[number] = text, found

    judges = max(map(len, votes.values()), default=0)
    stage, writer = StageNumber.INFERENCES, writer_of(fields, numbers)
    set_number = parse_set(fields.get("set")) if is_ours else None
    written = WorkRecord(
        place, dialogue, stage, writer, inferences, judges=judges, all_kept=is_ours, set_number=set_number
    )
    contents.dialogues.append(dialogue)
    contents.work.append(written)
    for index in range(judges):
        theirs = {number: found[index] for number, found in votes.items() if index < len(found)}
        worker_id = f"{UNIDENTIFIED}responder-{index + 1}" + (
            f"-of-set-{set_number + 1}" if set_number else ""
        )
        contents.work.append(replace(written, stage=StageNumber.RESPONSES, worker_id=worker_id, votes=theirs))
    contents.questions = max(contents.questions, *numbers)
    contents.sets = max(contents.sets, (set_number or 0) + 1)
    if any(fields.get(f"draft_{number}") for number in numbers) and DRAFTS_LEFT_OUT not in contents.advice:
        contents.advice.append(DRAFTS_LEFT_OUT)
    contents.is_finished_study = True
    contents.simulated |= fields.get("simulated") is True


def parse_set(value: object) -> int | None:
    number = parse_number("set", value)
    if number is not None and number not in range(1, MOST_SETS + 1):
        raise BadRecord(f"`set` is {number:g}, but sets count from 1 to {MOST_SETS}")
    return None if number is None else int(number) - 1


def writer_of(fields: Fields, numbers: list[int]) -> str:
    """Returns the record's one writer: a model if it wrote any of the inferences, or else a person."""
    names = (f"author_{number}" for number in numbers)
    authors = (parse_text(name, fields.get(name), required=False, limit=106) for name in names)
    models = [each.removeprefix("model:") for each in authors if each.startswith("model:")]
    return MODEL_WRITER + models[0] if models else UNIDENTIFIED_WRITER


def parse_votes(name: str, value: object, is_ours: bool) -> list[Vote]:
    if value is None:
        return []
    if not isinstance(value, list) or len(value) > MOST_RESPONSES:
        raise BadRecord(f"`{name}` must be a list of at most {MOST_RESPONSES} texts")
    votes = []
    for text in (parse_text(name, each) for each in value):
        objection = None if is_ours else OBJECTION.fullmatch(text)
        parts = (parse_text(name, part) for part in objection.groups()) if objection else ("", text)
        votes.append(Vote(*parts))
    return votes

"""Work that was done elsewhere, as a file describes it."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from collection.lib.errors import Note
from collection.loading.options import ReadOptions
from collection.loading.record_lists import Records
from collection.loading.records import DialogueRecord

UNIDENTIFIED = "unidentified-"
MODEL_WRITER = f"{UNIDENTIFIED}model:"  # The model's name follows.
UNIDENTIFIED_WRITER = f"{UNIDENTIFIED}writer"


class Vote(NamedTuple):
    replacement: str  # Empty for a yes.
    text: str


@dataclass(frozen=True, slots=True)
class WorkRecord:
    """One assignment. Its dialogue is given in full, or by the id of one that the study has."""

    place: str
    dialogue: DialogueRecord | str
    stage: int
    worker_id: str
    inferences: dict[int, str]  # By question: what was written in Stage 1, or shown in Stage 2.
    votes: dict[int, Vote] = field(default_factory=dict)
    visit_id: str = ""
    started_at: datetime | None = None
    submitted_at: datetime | None = None
    rejected: bool = False
    comment: str = ""
    # In a finished record, how many workers its Stage 2 has; and whether its inferences are known to be kept.
    judges: int = 0
    all_kept: bool = False
    set_number: int | None = None  # From 0, if the file says which of the dialogue's sets it is about.
    base_turn: int | None = None  # Beside a dialogue's id, it tells the cuts apart.


@dataclass
class Contents:
    """Everything that a file holds."""

    dialogues: Records = field(default_factory=Records)
    work: list[WorkRecord] = field(default_factory=list)
    questions: int = 0
    sets: int = 1
    is_finished_study: bool = False
    simulated: bool = False
    warnings: list[str] = field(default_factory=list)
    advice: list[Note] = field(default_factory=list)  # Warnings that an option would mend.
    fields: list[str] = field(default_factory=list)  # The file's own names.
    remarks: list[Note] = field(default_factory=list)  # What was left out, or read in an unexpected way.
    metadata_names: dict[str, None] = field(default_factory=dict)
    rows_by_dialogue: Counter[str] = field(default_factory=Counter)  # Of work that names no worker.
    unnamed: int = 0  # How many dialogues name no speaker.
    skipped: list[str] = field(default_factory=list)  # What is wrong with each record that was left out.
    options: ReadOptions = field(default_factory=ReadOptions)
    unread_columns: list[str] = field(default_factory=list)  # Batch results' columns of answers.

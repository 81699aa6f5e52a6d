"""What a load tells the researcher."""

from dataclasses import dataclass, field

from django.utils.text import Truncator

from collection.lib.errors import Note
from collection.lib.shown_fields import plain_name
from collection.lib.text import count_of, first_few, storable
from collection.loading.fitting import (
    unread_note,
)
from collection.loading.records import DialogueRecord
from collection.loading.replacing import is_shown
from collection.loading.work_records import Contents
from collection.models import (
    Dialogue,
    Study,
)
from collection.models.dialogues import RESPONDER, UNNAMED_SPEAKER
from conversation.scenes import ROLES, SITUATIONS


@dataclass(frozen=True)
class Loaded:
    added: int
    summary: str
    notes: list[Note]
    first: list[Dialogue] = field(default_factory=list, kw_only=True)  # The first few that it added.
    replaced: int = 0  # The new rows that took an old one's place.
    cuts: int = field(default=0, kw_only=True)  # The rows that it added beyond each dialogue's first.

    @property
    def counts(self) -> dict[str, int]:
        return {"added": self.added} | ({"contexts": self.added + self.cuts} if self.cuts else {})


def notes_on(contents: Contents, study: Study) -> list[Note]:
    for_talks = [name for name in contents.metadata_names if plain_name(name) in {*ROLES, *SITUATIONS}]
    hidden = [name for name in contents.metadata_names if not (is_shown(study, name) or name in for_talks)]
    kept, unnamed = ", ".join(first_few(hidden)), count_of(contents.unnamed, "dialogue")
    skipped = [
        f"Skipped {count_of(len(contents.skipped), 'bad record')}:",
        *first_few(contents.skipped, 1000),
    ]
    texts = {
        "unread_columns": contents.unread_columns and unread_note(contents),
        "metadata": kept and f"Kept as metadata, and not shown unless you map them: {kept}.",
        "scenes": for_talks and f"Kept for live conversations: {', '.join(for_talks)}.",
        "no_speakers": contents.unnamed
        and f"No speakers are named in {unnamed}, so {UNNAMED_SPEAKER} and {RESPONDER} take turns.",
        "skipped": contents.skipped and "\n  ".join(skipped),
    }
    notes = [Note(storable(str(text)), code) for code, text in texts.items() if text]
    return notes + contents.remarks + contents.advice


def sample(record: DialogueRecord | Dialogue) -> str:
    """The dialogue as workers will see it, in plain text."""
    dialogue = record if isinstance(record, Dialogue) else record.as_dialogue(public_id=record.id)
    turns = [f"  {turn.name}: {Truncator(turn.text).chars(300)}" for turn in dialogue.shown_turns]
    if len(turns) > 10:
        turns = [*turns[:4], f"  … {len(turns) - 8:,} more turns", *turns[-4:]]
    if dialogue.base_turn:
        state = f"base turn {dialogue.base_turn}, to which {dialogue.responder_name} replies"
    else:
        state = "no base turn" if dialogue.skip_reason else "base turn to be selected"
    return "\n".join(
        [f"{dialogue}, {state}", f"  Context: {Truncator(dialogue.context).chars(300) or '(none)'}", *turns]
    )

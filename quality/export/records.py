"""What exports say of a dialogue. Every format keeps the order in which the dialogues were loaded."""

from collections.abc import Iterator
from html import escape

from django.db.models import QuerySet

from collection.models import Dialogue, Study

Record = dict[str, object]
Columns = dict[str, str]  # Each one's type: string, list (of strings), bool, int, float or time.
DIALOGUES_PER_QUERY = 200


def in_pages(dialogues: QuerySet[Dialogue]) -> Iterator[list[Dialogue]]:
    """Reads dialogues a page at a time, which keeps memory flat and no cursor open during a download."""
    last_id, dialogues = 0, dialogues.filter(left_out=False).prefetch_related("cut_of")
    while page := list(dialogues.filter(pk__gt=last_id).order_by("pk")[:DIALOGUES_PER_QUERY]):
        yield page
        last_id = page[-1].pk


def cut_of(dialogue: Dialogue) -> str:
    """The id that all cuts of a conversation share, which is its first one's."""
    return (dialogue.cut_of or dialogue).public_id


def dialogue_records(study: Study) -> Iterator[Record]:
    for page in in_pages(study.dialogues.all()):
        for dialogue in page:
            yield {
                "id": dialogue.public_id,
                "context": dialogue.context,
                "speaker": dialogue.speaker,
                "turns": dialogue.turns,
                "speakers": dialogue.names,
                **({"authors": dialogue.authors} if dialogue.authors else {}),
                "base_turn": dialogue.base_turn,
                "score": dialogue.score,
                **({"cut_of": cut_of(dialogue)} if study.has_cuts else {}),
                **({"metadata": dialogue.metadata} if dialogue.metadata else {}),
            }


def dialogue_fields(dialogue: Dialogue) -> Record:
    """A record's fields about its dialogue, with `speakers` and `metadata` only where they add something."""
    names, utterances = dialogue.names, dialogue.utterances
    lines = (
        escape(f"{name}: {text}", quote=False) + "<br>" for name, text in zip(names, utterances, strict=False)
    )
    record: Record = {
        "id": dialogue.public_id,
        "context": dialogue.context,
        "speaker": dialogue.base_speaker,
        "dialogue": "<br>" + "".join(lines),
        "utterances": utterances,
        "original_response": dialogue.original_response,
    }
    if dialogue.speakers or dialogue.responder:
        record["speakers"] = names[: len(utterances)]
        record["responder"] = dialogue.responder_after(len(utterances))
    if dialogue.authors:
        record["authors"] = dialogue.authors[: len(utterances)]
        record["original_author"] = dialogue.original_response and dialogue.author_of(len(utterances) + 1)
    return record | ({"metadata": dialogue.metadata} if dialogue.metadata else {})

"""The seeded split, and examples for fine-tuning."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from collection.lib.text import comparable
from collection.models import Dialogue, Study
from collection.models.dialogues import Turn
from quality.export.records import Record, in_pages
from quality.export.rows import by_inference
from quality.reports.authors import has_drafts
from quality.verdicts import answered_dialogues, exported_responses

PERCENT_IN_SPLIT = {"train": 60, "validation": 10, "test": 30}


def event_of(context: str, turns: list[str]) -> str:
    return comparable(context) or context or "\n".join(turns)


def splits(study: Study) -> dict[str, str]:
    """Each dialogue's split, by its id. Those about one event go together, or one would give away another."""
    groups = defaultdict(list)
    for public_id, context, turns in (
        answered_dialogues(study).values_list("public_id", "context", "turns").iterator()
    ):
        groups[hashlib.sha256(f"{study.seed}\n{event_of(context, turns)}".encode()).digest()].append(
            public_id
        )
    total, placed = sum(map(len, groups.values())), 0
    train, validation, _ = PERCENT_IN_SPLIT.values()
    chosen: dict[str, str] = {}
    for key in sorted(groups):
        middle = 100 * (placed + len(groups[key]) / 2) / total
        split = "train" if middle < train else "validation" if middle < train + validation else "test"
        chosen |= dict.fromkeys(groups[key], split)
        placed += len(groups[key])
    return chosen


def speaker_number(turn: Turn) -> int:
    """The responder is 2, as in the paper. A third person is 3."""
    return (turn.colour + 2 if turn.colour else 1) if turn.by_speaker else 2


def chat_messages(turns: list[Turn]) -> list[dict[str, str]]:
    """The responder is the assistant. Many chat templates want the roles to alternate, so runs are joined."""
    is_group = len({turn.name for turn in turns if turn.by_speaker}) > 1
    return [
        {
            "role": "user" if by_others else "assistant",
            "content": "\n".join(
                f"{each.name}: {each.text}" if is_group and by_others else each.text for each in run
            ),
        }
        for by_others, run in groupby(turns, key=lambda turn: turn.by_speaker)
    ]


def model_input(dialogue: Dialogue, question: str = "") -> str:
    history = " ".join(f"<speaker{speaker_number(turn)}> {turn.text}" for turn in dialogue.shown_turns)
    return f"{history} <infq> {question}" if question else history


def training_examples(study: Study, *, inferences: bool = True, split: str = "") -> Iterator[Record]:
    split_of, exported, names_authors = splits(study), exported_responses(study), has_drafts(study)
    for page in in_pages(answered_dialogues(study)):
        # A dialogue that was answered after the export began has no split.
        page = [
            each for each in page if split_of.get(each.public_id) in ([split] if split else PERCENT_IN_SPLIT)
        ]
        histories = {each.pk: (model_input(each), chat_messages(each.shown_turns)) for each in page}
        for dialogue, inference, rows in by_inference(exported, page, "text"):
            (history, turns), question = histories[dialogue.pk], inference.question.asked_in(dialogue)
            hint = {
                "role": "system",
                "content": f"Think about this when responding: {question} {inference.text}",
            }
            prompt = [hint, *turns] if inferences else turns
            for (text,) in rows:
                completion = [{"role": "assistant", "content": text}]
                yield {
                    "split": split_of[dialogue.public_id],
                    "dialogue_id": dialogue.public_id,
                    "dimension": inference.question.dimension,
                    "input": f"{history} <infq> {question}" if inferences else history,
                    "target": f"<infa> {inference.text} <speaker2> {text}"
                    if inferences
                    else f"<speaker2> {text}",
                    "messages": prompt + completion,
                    "prompt": prompt,
                    "completion": completion,
                    **({"author": inference.author} if names_authors else {}),
                }

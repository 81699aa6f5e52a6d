"""Examples for fine-tuning."""

from collections.abc import Iterator
from itertools import groupby

from collection.models import Dialogue, Study
from collection.models.dialogues import Turn
from quality.export.answers import by_inference
from quality.export.extras import Extras
from quality.export.records import Record, in_pages
from quality.export.splits import ALL, Splits
from quality.verdicts import answered_dialogues, exported_responses

# Each format, with whether it has the inferences.
TRAINING_FORMATS = {"training": True, "training_plain": False}


def speaker_number(turn: Turn) -> int:
    """The number in a turn's marker. The responder is 2, as in the paper, and a third person is 3."""
    return (turn.colour + 2 if turn.colour else 1) if turn.by_speaker else 2


def chat_messages(turns: list[Turn]) -> list[dict[str, str]]:
    """Makes messages with the responder as assistant. Runs are joined, as many chat templates need."""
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


def training_examples(study: Study, splits: Splits, split: str, *, inferences: bool) -> Iterator[Record]:
    """The examples that one split offers, or all that there are.

    Each has its `condition`, if the study has any. A control's has no inference, so it is always plain.
    """
    exported, extras = exported_responses(study), Extras(study)
    wanted = splits.stored if split == ALL else {name for name, own in splits.offered.items() if own == split}
    marks_set_aside = split == ALL and bool(splits.set_aside)
    for page in in_pages(answered_dialogues(study)):
        page = [each for each in page if each.public_id in wanted]
        histories = {each.pk: (model_input(each), chat_messages(each.shown_turns)) for each in page}
        for dialogue, inference, rows in by_inference(exported, page, extras, "text"):
            (history, prompt), opening = histories[dialogue.pk], ""
            if inference and inferences:
                question = inference.question.asked_in(dialogue)
                hint = f"Think about this when responding: {question} {inference.text}"
                prompt = [{"role": "system", "content": hint}, *prompt]
                history, opening = f"{history} <infq> {question}", f"<infa> {inference.text} "
            for (text,), own in rows:
                completion = [{"role": "assistant", "content": text}]
                yield {
                    "split": splits.stored[dialogue.public_id],
                    "dialogue_id": dialogue.public_id,
                    "dimension": inference and inference.question.dimension,
                    "input": history,
                    "target": f"{opening}<speaker2> {text}",
                    "messages": prompt + completion,
                    "prompt": prompt,
                    "completion": completion,
                    **own,
                    **({"set_aside": dialogue.public_id in splits.set_aside} if marks_set_aside else {}),
                }

"""Which replies a system learns from: a few-shot prompt's examples, and the condition that they come from."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple, cast

from collection.lib.inputs import BadInput
from collection.models import Dialogue, Inference, Question, Study
from evaluation.draws import drawn_ids, in_drawn_pages
from quality.export.splits import splits, twin_keys
from quality.verdicts import exported_responses

EXAMPLES = 3
RESPONSES_WITHOUT_A_QUESTION = 5
Keys = frozenset[bytes]


class Example(NamedTuple):
    dialogue: Dialogue
    reply: str
    inference: str = ""
    turns: int | None = None  # How many turns stand before the reply, if not all that workers see.


def condition_to_learn(study: Study, name: str, *, needs_inferences: bool) -> str:
    """Names the one condition whose responses a system learns from, or "" in a study without any."""
    fitting = [each.name for each in study.arms if each.inferences or (name and not needs_inferences)]
    if name and name not in fitting:
        if not study.shows_inferences_in(name):
            raise BadInput(("condition",), f"The replies of {name} have no inferences to learn from.")
        names = ", ".join(each.name for each in study.arms) or "none"
        raise BadInput(("condition",), f"{study.name} has no condition of that name. There are: {names}.")
    return name or next(iter(fitting), "")


def original_reply(dialogue: Dialogue) -> Example | None:
    return Example(dialogue, dialogue.original_response) if dialogue.original_response else None


def earlier_reply(dialogue: Dialogue) -> Example | None:
    """The responder's last turn before the base turn, with the turns before it."""
    theirs = [turn for turn in dialogue.shown_turns[1:] if not turn.by_speaker]
    return Example(dialogue, theirs[-1].text, turns=theirs[-1].number - 1) if theirs else None


def source_examples(study: Study, example_in: Callable[[Dialogue], Example | None]) -> dict[Keys, Example]:
    """Picks training dialogues' own replies, with no twins among them. A spare replaces the target's."""
    found: dict[Keys, Example] = {}
    for page in in_drawn_pages(drawn_ids(study, split="train")):
        for dialogue in page:
            if (example := example_in(dialogue)) and is_unlike(keys := twin_keys(dialogue), found):
                found[keys] = example
        if len(found) > EXAMPLES * RESPONSES_WITHOUT_A_QUESTION:
            break
    return found


def collected_examples(
    study: Study, questions: list[Question], condition: str
) -> dict[int, dict[Keys, Example]]:
    """Picks responses to each question, from dialogues that are no twins. A spare replaces the target's."""
    training = {public_id for public_id, split in splits(study).offered.items() if split == "train"}
    pool: dict[int, dict[Keys, Example]] = defaultdict(dict)
    responses = exported_responses(study).select_related("inference__dialogue", "inference__question")
    if condition:
        responses = responses.filter(assignment__task__condition=condition)
    for response in responses.order_by("lot").iterator():
        inference = cast(Inference, response.inference)  # The condition is never a control.
        dialogue, found = inference.dialogue, pool[inference.question_id]
        is_needed = dialogue.public_id in training and len(found) <= EXAMPLES
        if is_needed and is_unlike(keys := twin_keys(dialogue), found):
            found[keys] = Example(dialogue, response.text, inference.text)
        if all(len(pool[question.pk]) > EXAMPLES for question in questions):
            break
    return pool


def is_unlike(keys: Keys, others: Iterable[Keys]) -> bool:
    return all(map(keys.isdisjoint, others))

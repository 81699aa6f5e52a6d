"""The paper's three few-shot prompts. Examples come only from the training split."""

from collections import defaultdict
from collections.abc import Iterator

from collection.lib.errors import ReflectError
from collection.models import Dialogue, Question, Response, Study
from quality.export.training import event_of, splits
from quality.verdicts import exported_responses, kept_inferences

STYLES = ["fs", "fs-infq", "fs-infqa"]
EXAMPLES = 3
RESPONSES_WITHOUT_A_QUESTION = 5
OPENING = "Continue the last conversation with {responder}'s next line. Write that one line and nothing else."
Prompt = tuple[int, Question | None, str]  # Its number among the dialogue's, its question, and its text.


class Prompter:
    def __init__(self, study: Study, style: str) -> None:
        self.study, self.style = study, style
        self.fewest_examples = EXAMPLES  # In any prompt so far.
        self.questions = list(study.questions.all())
        kept = kept_inferences(study).order_by("-pk").values_list("dialogue", "question", "text")
        self.answers = {(dialogue_id, question_id): text for dialogue_id, question_id, text in kept}
        training = {public_id for public_id, split in splits(study).items() if split == "train"}
        # For each question, responses from a few events: one more than needed, to spare the target's.
        self.pool: dict[int, dict[str, Response]] = defaultdict(dict)
        responses = exported_responses(study).select_related("inference__dialogue", "inference__question")
        for response in responses.order_by("lot").iterator():
            dialogue, events = response.inference.dialogue, self.pool[response.inference.question_id]
            if dialogue.public_id in training and len(events) <= EXAMPLES:
                events.setdefault(event_of(dialogue.context, dialogue.turns), response)
            if all(len(self.pool[question.pk]) > EXAMPLES for question in self.questions):
                break

    def prompts(self, target: Dialogue) -> Iterator[Prompt]:
        if self.style == "fs":
            for index in range(RESPONSES_WITHOUT_A_QUESTION):
                question = self.questions[index % len(self.questions)]  # It only varies the examples.
                yield index + 1, None, self.prompt(target, question, "")
            return
        for question in self.questions:
            answer = self.answers.get((target.pk, question.pk), "")
            if answer or self.style == "fs-infq":
                yield question.position, question, self.prompt(target, question, answer)

    def prompt(self, target: Dialogue, question: Question, answer: str) -> str:
        own_event = event_of(target.context, target.turns)
        examples = [each for event, each in self.pool[question.pk].items() if event != own_event][:EXAMPLES]
        if not examples:
            raise ReflectError(
                f"A prompt needs another training dialogue with a response on “{question}”. "
                "Collect more data first."
            )
        self.fewest_examples = min(self.fewest_examples, len(examples))
        shown = [
            f"{self.block(each.inference.dialogue, question, each.inference.text)} {one_line(each.text)}"
            for each in examples
        ]
        return "\n\n".join(
            [OPENING.format(responder=target.responder_name), *shown, self.block(target, question, answer)]
        )

    def block(self, dialogue: Dialogue, question: Question, answer: str) -> str:
        lines = [f"{turn.name}: {one_line(turn.text)}" for turn in dialogue.shown_turns]
        if self.style != "fs":
            hint = question.asked_in(dialogue) + (f" {one_line(answer)}" if self.style == "fs-infqa" else "")
            lines.append(f"Think about this when responding: {hint}")
        return "\n".join([*lines, f"{dialogue.responder_name}:"])


def one_line(text: str) -> str:
    return " ".join(text.split())

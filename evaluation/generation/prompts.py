"""What a model is asked for each context, and which part of its reply is the response."""

import json
import re
from collections.abc import Iterator
from itertools import product
from typing import Any

from collection.lib.errors import ReflectError
from collection.lib.shown_fields import described
from collection.models import Dialogue, Question, Study
from collection.models.dialogues import same_name, shown_name
from collection.models.studies import MOST_QUESTIONS
from evaluation.draws import turns_of
from evaluation.generation.examples import (
    EXAMPLES,
    RESPONSES_WITHOUT_A_QUESTION,
    Example,
    Keys,
    collected_examples,
    condition_to_learn,
    earlier_reply,
    original_reply,
    source_examples,
)
from evaluation.llm.base import Messages, Reply
from evaluation.models import Output
from quality.export.splits import twin_keys
from quality.export.training import chat_messages
from quality.verdicts import kept_inferences

PLAIN = "plain"
STYLES = {
    "fs": "fs: three examples, and no inference",
    "fs-infq": "fs-infq: examples, and a question",
    "fs-infqa": "fs-infqa: a question and its answer too",
    PLAIN: "plain: the dialogue alone",
}
OPENING = "Continue the last conversation with {responder}'s next line. Write that one line and nothing else."
HINT = "Think about this when responding"
ANY_NAME = r"\**[A-ZÀ-Þ][\w.'’-]{0,30}(?: [A-ZÀ-Þ\d][\w.'’-]{0,30}){0,2}\**:\**[ \t]+\S"
# A model can't answer an empty list of messages.
BEGINNING = "(The conversation begins.)"
Prompt = tuple[int, Question | None, str]  # A prompt's number in its dialogue, its question and its text.


def number_in_set(question: Question, set_number: int) -> int:
    """Numbers a dialogue's outputs where it has one for each question in each set of inferences."""
    return set_number * MOST_QUESTIONS + question.position


class Asker:
    """One way of asking a model. It makes prompts for a few dialogues at a time."""

    style: str

    def __init__(self, study: Study) -> None:
        self.study, self.details = study, dict[str, Any]()

    def learn_from(self, condition: str, *, needs_inferences: bool) -> str:
        """Settles the condition whose responses the system rests on, and notes it among its details."""
        if condition := condition_to_learn(self.study, condition, needs_inferences=needs_inferences):
            self.details["condition"] = condition
        return condition

    def outputs(self, dialogues: list[Dialogue]) -> Iterator[Output]:
        """Makes the dialogues' outputs, unsaved, each with its prompt."""
        raise NotImplementedError

    def messages(self, output: Output) -> Messages:
        return [{"role": "user", "content": output.prompt}]

    def prompt_of(self, messages: Messages) -> str:
        """The reverse of `messages`."""
        return messages[0]["content"]

    def shorter(self, output: Output) -> Iterator[Messages]:
        """Versions of the messages with ever less history, for a model whose context is too small."""
        return iter([])

    def response_in(self, reply: Reply, output: Output) -> tuple[str, bool]:
        """The response, and whether the model got to its end."""
        dialogue, turn = output.dialogue, output.turn or output.dialogue.last_shown + 1
        own = name_label([dialogue.speaker_at(turn)])
        text = re.sub(rf"\A([^\n]*:[ \t]*\n+)?{own}", "", reply.answer)
        label = self.label_of_a_turn(dialogue, turn)
        response, *rest = re.split(rf"(?:\A|\n)(?={label})", text, maxsplit=1)
        if not reply.cut_off:
            return response.strip(), True
        # A model that was cut off in its reasoning may quote turns too, but has prose between them.
        lines = [line for line in "".join(rest).split("\n") if line.strip()]
        if lines and (" " not in lines[-1] or HINT.startswith(lines[-1])) and lines[1:]:
            lines.pop()  # The cut may fall inside the next label.
        return response.strip(), bool(lines) and all(re.match(label, line) for line in lines)

    def label_of_a_turn(self, dialogue: Dialogue, turn: int) -> str:
        """A pattern for what begins a turn that is not the response."""
        return name_label(set(dialogue.names) - {dialogue.speaker_at(turn)} | {HINT})


def name_label(names: Any) -> str:
    spellings = {re.escape(each) for name in names for each in (name, shown_name(name))}
    return rf"[ \t]*\**(?i:{'|'.join(sorted(spellings))})\**[:：]\**[ \t]*"


class PlainAsker(Asker):
    """The true history as chat messages, with no examples."""

    style, takes_whole_replies = PLAIN, False

    def __init__(self, study: Study, speaker: str = "", system_prompt: str = "") -> None:
        super().__init__(study)
        self.speaker, self.system_prompt = speaker, system_prompt
        self.details = {"speaker": speaker.casefold(), "system_prompt": system_prompt}

    def outputs(self, dialogues: list[Dialogue]) -> Iterator[Output]:
        for dialogue in dialogues:
            for turn in turns_of(dialogue, self.speaker) if self.speaker else [None]:
                prompt = self.prompt_of(self.history(dialogue, turn or dialogue.last_shown + 1))
                yield Output(dialogue=dialogue, number=turn or 1, turn=turn, prompt=prompt)

    def history(self, dialogue: Dialogue, turn: int) -> Messages:
        messages = chat_messages(dialogue.turns_up_to(turn - 1, shown_name(dialogue.speaker_at(turn))))
        told = "\n".join(filter(None, [self.system_prompt, *described(self.study.show, dialogue)]))
        system = [{"role": "system", "content": told}] if told else []
        return [*system, *(messages or [{"role": "user", "content": BEGINNING}])]

    def messages(self, output: Output) -> Messages:
        return list(json.loads(output.prompt))

    def prompt_of(self, messages: Messages) -> str:
        return json.dumps(messages, ensure_ascii=False)

    def shorter(self, output: Output) -> Iterator[Messages]:
        messages = self.messages(output)
        system = [each for each in messages if each["role"] == "system"]
        for start in range(len(system) + 1, len(messages)):
            if messages[start]["role"] == "user":
                yield [*system, *messages[start:]]

    def response_in(self, reply: Reply, output: Output) -> tuple[str, bool]:
        """Takes an assistant's reply whole. It may quote a chat, where “User:” starts no real turn."""
        speaker = output.dialogue.speaker_at(output.turn or output.dialogue.last_shown + 1)
        if self.takes_whole_replies or same_name(speaker, "assistant"):
            return reply.answer, not reply.cut_off
        return super().response_in(reply, output)


class Prompter(Asker):
    """The paper's three few-shot prompts. Examples come only from the training split."""

    def __init__(self, study: Study, style: str, condition: str = "") -> None:
        super().__init__(study)
        self.style = style
        self.fewest_examples = EXAMPLES  # The fewest that any prompt has had so far.
        self.questions = list(study.questions.all())
        self.originals = source_examples(study, original_reply) if style == "fs" else {}
        if style == "fs" and not self.originals:
            self.originals, self.details = source_examples(study, earlier_reply), {"earlier_turns": True}
            if not self.originals:
                raise ReflectError(
                    "The control's examples must be the source's own replies, but no training dialogue has "
                    "an original reply, or an earlier turn by the responder. Use the plain style instead."
                )
        self.pool: dict[int, dict[Keys, Example]] = {}
        if not self.originals:
            condition = self.learn_from(condition, needs_inferences=True)
            self.pool = collected_examples(study, self.questions, condition)

    def outputs(self, dialogues: list[Dialogue]) -> Iterator[Output]:
        for dialogue in dialogues:
            for number, question, prompt in self.prompts(dialogue):
                yield Output(dialogue=dialogue, number=number, question=question, prompt=prompt)

    def shorter(self, output: Output) -> Iterator[Messages]:
        opening, *examples, target = output.prompt.split("\n\n")
        for start in range(1, len(examples)):
            yield [{"role": "user", "content": "\n\n".join([opening, *examples[start:], target])}]

    def label_of_a_turn(self, dialogue: Dialogue, turn: int) -> str:
        """After examples, a model goes on with their speakers, or with ones that it makes up."""
        return f"(?:{name_label({*dialogue.names, HINT})}|{ANY_NAME})"

    def prompts(self, target: Dialogue) -> Iterator[Prompt]:
        if self.style == "fs":
            for index in range(RESPONSES_WITHOUT_A_QUESTION):
                question = self.questions[index % len(self.questions)]  # The question is not shown.
                yield index + 1, None, self.prompt(target, question, "", index)
            return
        answers = {(0, question.pk): "" for question in self.questions}
        if self.style == "fs-infqa":  # Where a gap was filled for nothing, a set's oldest answer stands.
            kept = kept_inferences(self.study).filter(dialogue=target).order_by("-pk")
            rows = kept.values_list("assignment__set_number", "question", "text")
            answers = {(set_number, question): text for set_number, question, text in rows}
        for set_number, question in product(range(self.study.inferences_per_question), self.questions):
            if (answer := answers.get((set_number, question.pk))) is not None:
                yield number_in_set(question, set_number), question, self.prompt(target, question, answer)

    def prompt(self, target: Dialogue, question: Question, answer: str, variant: int = 0) -> str:
        own = twin_keys(target)
        if self.originals:
            others = [each for keys, each in self.originals.items() if keys.isdisjoint(own)]
            first = variant * EXAMPLES % max(1, len(others))
            examples = (others[first:] + others[:first])[:EXAMPLES]
        else:
            examples = [each for keys, each in self.pool[question.pk].items() if keys.isdisjoint(own)][
                :EXAMPLES
            ]
        if not examples:
            raise ReflectError(
                "A prompt needs another training dialogue with a response on "
                f"“{question}”. Collect more data first."
            )
        self.fewest_examples = min(self.fewest_examples, len(examples))
        shown = [
            f"{self.block(each.dialogue, question, each.inference, each.turns)} {one_line(each.reply)}"
            for each in examples
        ]
        opening = OPENING.format(responder=target.responder_name)
        return "\n\n".join([opening, *shown, self.block(target, question, answer)])

    def block(self, dialogue: Dialogue, question: Question, answer: str, turns: int | None = None) -> str:
        lines = described(self.study.show, dialogue)
        lines += [f"{turn.name}: {one_line(turn.text)}" for turn in dialogue.shown_turns[:turns]]
        if self.style != "fs":
            given = f" {one_line(answer)}" if self.style == "fs-infqa" else ""
            lines.append(f"{HINT}: {question.asked_in(dialogue)}{given}")
        return "\n".join([*lines, f"{dialogue.responder_name}:"])


def one_line(text: str) -> str:
    return " ".join(text.split())

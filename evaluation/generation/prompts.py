"""What a model is asked for each context, and which part of its reply is the response."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from typing import Any, NamedTuple, cast

from collection.lib.errors import ReflectError
from collection.lib.inputs import BadInput
from collection.lib.shown_fields import described
from collection.models import Dialogue, Inference, Question, Study
from collection.models.dialogues import same_name, shown_name
from collection.models.studies import MOST_QUESTIONS
from evaluation.draws import drawn_ids, in_drawn_pages, turns_of
from evaluation.llm.base import Messages, Reply
from evaluation.models import Output
from quality.export.splits import splits, twin_keys
from quality.export.training import chat_messages
from quality.verdicts import exported_responses, kept_inferences

PLAIN = "plain"
STYLES = {
    "fs": "fs: three examples, and no inference",
    "fs-infq": "fs-infq: examples, and a question",
    "fs-infqa": "fs-infqa: a question and its answer too",
    PLAIN: "plain: the dialogue alone",
}
EXAMPLES = 3
RESPONSES_WITHOUT_A_QUESTION = 5
OPENING = "Continue the last conversation with {responder}'s next line. Write that one line and nothing else."
HINT = "Think about this when responding"
ANY_NAME = r"\**[A-ZÀ-Þ][\w.'’-]{0,30}(?: [A-ZÀ-Þ\d][\w.'’-]{0,30}){0,2}\**:\**[ \t]+\S"
# A model can't answer an empty list of messages.
BEGINNING = "(The conversation begins.)"
Keys = frozenset[bytes]
Prompt = tuple[int, Question | None, str]  # A prompt's number in its dialogue, its question and its text.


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


def one_line(text: str) -> str:
    return " ".join(text.split())

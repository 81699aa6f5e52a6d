"""What a model is asked for each context, and which part of its reply is the response."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from collection.lib.errors import ReflectError
from collection.models import Dialogue, Question, Response, Study
from collection.models.dialogues import shown_name
from evaluation.draws import drawn_ids, in_drawn_pages, turns_of
from evaluation.llm.base import Messages, Reply
from evaluation.models import Output
from quality.export.splits import splits, twin_keys
from quality.export.training import chat_messages
from quality.verdicts import exported_responses, kept_inferences

STYLES = ["fs", "fs-infq", "fs-infqa"]
PLAIN = "plain"
EXAMPLES = 3
RESPONSES_WITHOUT_A_QUESTION = 5
OPENING = "Continue the last conversation with {responder}'s next line. Write that one line and nothing else."
HINT = "Think about this when responding"
# A model can't answer an empty list of messages.
BEGINNING = "(The conversation begins.)"
Keys = frozenset[bytes]
Prompt = tuple[int, Question | None, str]  # Its number among the dialogue's, its question, and its text.


class Asker:
    """One way of asking a model. It makes prompts for a few dialogues at a time."""

    style: str

    def __init__(self, study: Study) -> None:
        self.study, self.details = study, dict[str, Any]()

    def outputs(self, dialogues: list[Dialogue]) -> Iterator[Output]:
        """Unsaved, each with its prompt."""
        raise NotImplementedError

    def messages(self, output: Output) -> Messages:
        return [{"role": "user", "content": output.prompt}]

    def response_in(self, reply: Reply, output: Output) -> tuple[str, bool]:
        """The response, and whether the model got to its end."""
        dialogue, turn = output.dialogue, output.turn or output.dialogue.last_shown + 1
        own = name_label([dialogue.speaker_at(turn)])
        text = re.sub(rf"\A([^\n]*:[ \t]*\n+)?{own}", "", reply.answer, flags=re.IGNORECASE)
        others = {*dialogue.names, HINT} - ({dialogue.speaker_at(turn)} if self.style == PLAIN else set())
        response, *rest = re.split(rf"\n{name_label(others)}", text, maxsplit=1, flags=re.IGNORECASE)
        return response.strip(), bool(rest) or not reply.cut_off


def name_label(names: Any) -> str:
    spellings = {re.escape(each) for name in names for each in (name, shown_name(name))}
    return rf"[ \t]*\**(?:{'|'.join(sorted(spellings))})\**[:：]\**[ \t]*"


class PlainAsker(Asker):
    """The true history as chat messages, with no examples."""

    style = PLAIN

    def __init__(self, study: Study, speaker: str = "", system_prompt: str = "") -> None:
        super().__init__(study)
        self.speaker, self.system_prompt = speaker, system_prompt
        self.details = {"speaker": speaker.casefold(), "system_prompt": system_prompt}

    def outputs(self, dialogues: list[Dialogue]) -> Iterator[Output]:
        for dialogue in dialogues:
            for turn in turns_of(dialogue, self.speaker) if self.speaker else [None]:
                messages = self.history(dialogue, turn or dialogue.last_shown + 1)
                yield Output(
                    dialogue=dialogue,
                    number=turn or 1,
                    turn=turn,
                    prompt=json.dumps(messages, ensure_ascii=False),
                )

    def history(self, dialogue: Dialogue, turn: int) -> Messages:
        messages = chat_messages(dialogue.turns_up_to(turn - 1, shown_name(dialogue.speaker_at(turn))))
        system = [{"role": "system", "content": self.system_prompt}] if self.system_prompt else []
        return [*system, *(messages or [{"role": "user", "content": BEGINNING}])]

    def messages(self, output: Output) -> Messages:
        return list(json.loads(output.prompt))


class Prompter(Asker):
    """The paper's three few-shot prompts. Examples come only from the training split."""

    def __init__(self, study: Study, style: str) -> None:
        super().__init__(study)
        self.style = style
        self.fewest_examples = EXAMPLES  # In any prompt so far.
        self.questions = list(study.questions.all())
        self.originals = original_examples(study) if style == "fs" else {}
        self.pool = {} if self.originals else collected_examples(study, self.questions)
        self.details = {"saw_collected": True} if style == "fs" and not self.originals else {}

    def outputs(self, dialogues: list[Dialogue]) -> Iterator[Output]:
        for dialogue in dialogues:
            for number, question, prompt in self.prompts(dialogue):
                yield Output(dialogue=dialogue, number=number, question=question, prompt=prompt)

    def prompts(self, target: Dialogue) -> Iterator[Prompt]:
        if self.style == "fs":
            for index in range(RESPONSES_WITHOUT_A_QUESTION):
                question = self.questions[index % len(self.questions)]  # It only varies the examples.
                yield index + 1, None, self.prompt(target, question, "", index)
            return
        kept = (
            kept_inferences(self.study)
            .filter(dialogue=target)
            .order_by("-pk")
            .values_list("question", "text")
        )
        answers = dict(kept) if self.style == "fs-infqa" else {}
        for question in self.questions:
            if question.pk in answers or self.style == "fs-infq":
                yield question.position, question, self.prompt(target, question, answers.get(question.pk, ""))

    def prompt(self, target: Dialogue, question: Question, answer: str, variant: int = 0) -> str:
        own = twin_keys(target)
        if self.originals:
            others = [
                (each, "", each.original_response or "")
                for keys, each in self.originals.items()
                if keys.isdisjoint(own)
            ]
            first = variant * EXAMPLES % max(1, len(others))
            examples = (others[first:] + others[:first])[:EXAMPLES]
        else:
            responses = [each for keys, each in self.pool[question.pk].items() if keys.isdisjoint(own)]
            examples = [
                (each.inference.dialogue, each.inference.text, each.text) for each in responses[:EXAMPLES]
            ]
        if not examples:
            raise ReflectError(
                "A prompt needs another training dialogue with a response on "
                f"“{question}”. Collect more data first."
            )
        self.fewest_examples = min(self.fewest_examples, len(examples))
        shown = [
            f"{self.block(dialogue, question, inference)} {one_line(text)}"
            for dialogue, inference, text in examples
        ]
        return "\n\n".join(
            [OPENING.format(responder=target.responder_name), *shown, self.block(target, question, answer)]
        )

    def block(self, dialogue: Dialogue, question: Question, answer: str) -> str:
        lines = [f"{turn.name}: {one_line(turn.text)}" for turn in dialogue.shown_turns]
        if self.style != "fs":
            lines.append(
                f"{HINT}: {question.asked_in(dialogue)}"
                + (f" {one_line(answer)}" if self.style == "fs-infqa" else "")
            )
        return "\n".join([*lines, f"{dialogue.responder_name}:"])


def original_examples(study: Study) -> dict[Keys, Dialogue]:
    """Training dialogues with their own replies, of which no two are twins. One more spares the target's."""
    found: dict[Keys, Dialogue] = {}
    for page in in_drawn_pages(drawn_ids(study, split="train")):
        for dialogue in page:
            if dialogue.original_response and is_unlike(keys := twin_keys(dialogue), found):
                found[keys] = dialogue
        if len(found) > EXAMPLES * RESPONSES_WITHOUT_A_QUESTION:
            break
    return found


def collected_examples(study: Study, questions: list[Question]) -> dict[int, dict[Keys, Response]]:
    """For each question, responses from a few dialogues that are no twins. One more spares the target's."""
    training = {public_id for public_id, split in splits(study).offered.items() if split == "train"}
    pool: dict[int, dict[Keys, Response]] = defaultdict(dict)
    responses = exported_responses(study).select_related("inference__dialogue", "inference__question")
    for response in responses.order_by("lot").iterator():
        dialogue, found = response.inference.dialogue, pool[response.inference.question_id]
        is_needed = dialogue.public_id in training and len(found) <= EXAMPLES
        if is_needed and is_unlike(keys := twin_keys(dialogue), found):
            found[keys] = response
        if all(len(pool[question.pk]) > EXAMPLES for question in questions):
            break
    return pool


def is_unlike(keys: Keys, others: Iterable[Keys]) -> bool:
    return all(map(keys.isdisjoint, others))


def one_line(text: str) -> str:
    return " ".join(text.split())

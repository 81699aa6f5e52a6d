"""What a model is told. A `Brief` holds all of it, so the person's situation and answers can't get in."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from babel import Locale

from collection.lib.languages import speaking
from collection.lib.text import comparable
from collection.models.dialogues import shown_name
from conversation.models import Partner, Talk
from conversation.models.talks import MODEL_SIDE
from conversation.questions import questions_in
from evaluation.generation.prompts import one_line
from evaluation.llm.base import Messages

# A cap rests on the longest prompt, so what has been said gets a fixed room, of several times the usual.
HISTORY_BYTES, MORE_BYTES_A_TURN = 4000, 1000
BYTES_AROUND_A_MESSAGE = 40
LONGEST_ROLE = 60
SHORTEST_COPY = 25  # A shorter line may be said by chance.
# A tokenizer would read these as its own markers, such as <|im_end|>, </s> or [INST].
STARTS_A_MARKER = re.compile(r"<(?=[|｜/A-Za-z])|\[(?=/?[A-Z_]+\])")

SCENE = "You are {own}, in a text chat with {other}.\nThe topic: {topic}"
SITUATION = "Your own situation, which {other} doesn't know: {situation}"
THOUGHTS = "Your private thoughts, which guide your reply. Never quote or mention them:"
REPLY = "Write only your next message to {other}, without your name."
SHORT = "Keep it to one to three sentences."
AGAIN = "Answer in your own words, in one or two short sentences."
SO_FAR = "The chat so far:"
QUESTION = "Don't reply to {other} yet. Answer this question for yourself, in one short sentence."
LANGUAGE = "Write in {language}."


def bytes_of(text: str) -> int:
    """Returns the size of the text as it is sent."""
    return len(json.dumps(as_text(text), ensure_ascii=False).encode())


def as_text(text: str) -> str:
    return STARTS_A_MARKER.sub(r"\g<0> ", text)


def cut_to(text: str, size: int) -> str:
    while (whole := bytes_of(text)) > size:
        text = text[: len(text) * size // whole]
    return text


def room_for_history(turn: int) -> int:
    return HISTORY_BYTES + MORE_BYTES_A_TURN * (turn - 1)


def message(role: str, *lines: str) -> dict[str, str]:
    return {"role": role, "content": as_text("\n".join(filter(None, lines)))}


@dataclass(frozen=True)
class Brief:
    own: str
    other: str
    topic: str
    situation: str
    instructions: str
    language: str
    said: Sequence[str] = ()  # It starts and ends with a message of the person's.
    questions: Sequence[str] = ()

    def scene(self) -> list[str]:
        return [SCENE.format(**vars(self)), self.situation and SITUATION.format(**vars(self))]

    def for_inference(self, question: str) -> Messages:
        names = [self.other, self.own]
        turns = [f"{names[n % 2]}: {one_line(text)}" for n, text in enumerate(self.said)]
        return [
            message("system", *self.scene(), self.instructions, LANGUAGE.format(**vars(self))),
            message("user", SO_FAR, *turns, f"\n{QUESTION.format(**vars(self))}", question),
        ]

    def for_reply(self, inferences: Sequence[str] = (), *, again: bool = False) -> Messages:
        thoughts = [
            f"- {asked} {text}" for asked, text in zip(self.questions, inferences, strict=False) if text
        ]
        if again:  # A small model is apt to copy out a list.
            thoughts = list(filter(None, [" ".join(inferences).strip()]))
        length = AGAIN if again else "" if self.instructions else SHORT
        rules = " ".join(filter(None, [REPLY, length, LANGUAGE])).format(**vars(self))
        told = [*self.scene(), self.instructions, *([THOUGHTS, *thoughts] if thoughts else []), rules]
        turns = [message("assistant" if n % 2 else "user", text) for n, text in enumerate(self.said)]
        return [message("system", *told), *turns]

    def is_given_away_by(self, reply: str, inferences: Sequence[str]) -> bool:
        """Whether the reply copies from what the model was told, which would show the person its secrets."""
        told = self.for_reply(inferences)[0]["content"].splitlines()
        lines = [*told, THOUGHTS, *self.situation.splitlines()]
        public = {comparable(each) for each in self.topic.splitlines()}
        copied = (
            each for each in map(comparable, lines) if len(each) >= SHORTEST_COPY and each not in public
        )
        written = comparable(reply)
        return any(each in written for each in copied)

    def shorter(self) -> Iterator["Brief"]:
        """Yields versions with ever less of what was said."""
        return (replace(self, said=self.said[start:]) for start in range(2, len(self.said), 2))

    def within(self, room: int) -> "Brief":
        around = BYTES_AROUND_A_MESSAGE + max(bytes_of(self.own), bytes_of(self.other))
        for each in [self, *self.shorter()]:
            if sum(bytes_of(text) + around for text in each.said) <= room:
                return each
        return replace(self, said=[cut_to(self.said[-1], room - around)])


def language_name(code: str) -> str:
    return Locale.parse(code).english_name or code


def brief_of(talk: Talk) -> Brief:
    """Gathers what the model may know for its next reply."""
    partner, language = talk.partner, talk.study.language
    reflects = partner.style == Partner.Style.REFLECT
    with speaking(language):
        questions = [each.asked_of(talk, MODEL_SIDE) for each in questions_in(talk.setup) if reflects]
    return Brief(
        own=shown_name(talk.roles[MODEL_SIDE])[:LONGEST_ROLE],
        other=shown_name(talk.roles[1 - MODEL_SIDE])[:LONGEST_ROLE],
        topic=talk.topic,
        situation=talk.situations[MODEL_SIDE],
        instructions=partner.prompt,
        language=language_name(language),
        said=list(talk.utterances.values_list("text", flat=True)),
        questions=questions,
    ).within(room_for_history(talk.turn))


def trial_brief(partner: Partner) -> Brief:
    """Makes a chat of nobody's, by which to see that the model answers."""
    return Brief("Sam", "Alex", "Two friends meet.", "", partner.prompt, "English", ["Hello! How are you?"])


def templates_of(partner: Partner) -> dict[str, str]:
    """Gives the partner's prompts by their titles, with placeholders for what each talk fills in."""
    reflects = partner.style == Partner.Style.REFLECT
    language = language_name(partner.study.language)
    brief = Brief("{role}", "{person's role}", "{topic}", "{situation}", partner.prompt, language)
    brief = replace(brief, said=["{message}"], questions=["{question}"])
    prompts = {"For each inference": brief.for_inference("{question}")} if reflects else {}
    prompts["For the reply"] = brief.for_reply(["{inference}"] * reflects)
    return {
        title: "\n\n".join(f"{each['role']}: {each['content']}" for each in messages)
        for title, messages in prompts.items()
    }

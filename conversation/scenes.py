"""What a talk is about, who its sides are, and what each of them alone knows.

A setup's roles and situations are texts with placeholders for a dialogue's fields. An empty one stands for
the dialogue's own field, such as `role_a`.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from collection.lib.placeholders import PLACEHOLDER, fill
from collection.lib.shown_fields import CONTEXT, described, joined, lines_in, plain_name
from collection.models import Dialogue
from collection.models.dialogues import RESPONDER, UNNAMED_SPEAKER, same_name
from conversation.models import Setup

ROLES, SITUATIONS = ("role_a", "role_b"), ("situation_a", "situation_b")
LONGEST_ROLE = 90  # A talk's dialogue stores it as a speaker's name.
LONGEST_SCENE = 4000  # A slow reader can take this in before their first turn is over.


class Scene(NamedTuple):
    topic: str
    roles: list[str]
    situations: list[str]

    @property
    def characters(self) -> int:
        """How much the side with more to read has."""
        return len(self.topic) + max(map(len, self.situations))

    @property
    def is_too_long(self) -> bool:
        return self.characters > LONGEST_SCENE or max(map(len, self.roles)) > LONGEST_ROLE


def fields_in(text: str) -> list[str]:
    plain = (re.fullmatch(r"\{([^{}]+)\}", each) for each in PLACEHOLDER.findall(text))
    return [found[1] for found in plain if found]


def private_fields(setup: Setup) -> set[str]:
    """Names the fields that at most one side may read."""
    texts = setup.situations or ["", ""]
    first, second = (
        set(map(plain_name, fields_in(text) if text else [own]))
        for text, own in zip(texts, SITUATIONS, strict=True)
    )
    return (first | second | set(SITUATIONS)) - (first & second)


def private_among(names: Iterable[str], setup: Setup) -> list[str]:
    """Finds the fields that are private, that hold a private one, or that are part of one."""
    private = [f"{each}." for each in private_fields(setup)]
    paths = {name: f"{plain_name(name)}." for name in names}
    return [
        name
        for name, path in paths.items()
        if any(path.startswith(each) or each.startswith(path) for each in private)
    ]


def text_of(dialogue: Dialogue, field: str) -> str:
    return joined(lines_in(dialogue, field))


def filled(texts: list[str], own_fields: tuple[str, str], dialogue: Dialogue) -> list[str]:
    return [
        fill(text, {f"{{{name}}}": text_of(dialogue, name) for name in fields_in(text)})
        if fields_in(text)
        else text or text_of(dialogue, own)
        for text, own in zip(texts or ["", ""], own_fields, strict=True)
    ]


def topic_of(dialogue: Dialogue, setup: Setup, shown: Iterable[str]) -> str:
    """Gives the context, a prompt or else a first line, and the shown fields that both sides may read."""
    hidden = private_among([CONTEXT, *shown], setup)
    context = "" if CONTEXT in hidden else dialogue.context
    opening = dialogue.turns[:1] if len(dialogue.turns) == 1 or not context else []
    others = [name for name in shown if name not in hidden and plain_name(name) != CONTEXT]
    return "\n\n".join(dict.fromkeys(filter(None, [context, *opening, *described(others, dialogue)])))


def roles_of(dialogue: Dialogue, setup: Setup) -> list[str]:
    own = [dialogue.speaker or UNNAMED_SPEAKER, dialogue.responder or RESPONDER]
    if dialogue.turns:
        own = [dialogue.names[0] or UNNAMED_SPEAKER, dialogue.responder_after(1)]
    given = filled(setup.roles, ROLES, dialogue)
    first, second = (" ".join((role or name).split()) for role, name in zip(given, own, strict=True))
    return [f"{first} 1", f"{second} 2"] if same_name(first, second) else [first, second]


def scene_of(dialogue: Dialogue, setup: Setup) -> Scene:
    topic = topic_of(dialogue, setup, dialogue.study.show)
    return Scene(topic, roles_of(dialogue, setup), filled(setup.situations, SITUATIONS, dialogue))

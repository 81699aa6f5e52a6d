"""Turns that carry their speaker's name, as in `Sam: Hello`."""

import html
import re
from typing import Any

from collection.lib.text import comparable
from collection.loading.records import BadRecord

# After a plain colon, a digit or a slash means a time or an address, and no label.
LABEL = re.compile(
    r"\s*([^:：﹕꞉︓፦\n,!?。，！？\"“]{1,100}?)\s*(?::(?![\d/()])|[：﹕꞉︓፦])\s*(.*)", re.DOTALL
)
LINE_BREAK = re.compile(r"\r\n|[\r\n]|<br\s*/?>", re.IGNORECASE)
MOST_WORDS_IN_A_NAME = 4
# An assistant's answer is full of lines such as `Step 1: …`, so in a chat log only these are labels.
CHAT_ROLES = {"human", "user", "assistant", "system", "ai", "bot", "gpt"}

Said = list[tuple[str, Any]]


def label_of(line: object) -> re.Match[str] | None:
    found = LABEL.fullmatch(line) if isinstance(line, str) else None
    return found if found and len(found[1].split()) <= MOST_WORDS_IN_A_NAME else None


def lines_of(text: str) -> list[str]:
    """The text's lines. Those of an export's `dialogue` field, which is HTML, are unescaped."""
    lines = LINE_BREAK.split(text)
    if not (text.startswith("<br>") and text.endswith("<br>")):
        return lines
    plain = list(map(html.unescape, lines))
    return plain if [html.escape(line, quote=False) for line in plain] == lines else lines


def said_in(lines: list[Any], speaker: str = "") -> Said | None:
    """Each turn's name and text, or None if the lines aren't labelled.

    A line without a label goes on with the turn above.
    """
    filled = [line for line in lines if not isinstance(line, str) or line.strip()]
    labels = [label_of(line) for line in filled]
    names = [comparable(found[1]) for found in labels if found]
    if not names or not all(isinstance(line, str) for line in lines):
        return None
    are_people = len(set(names)) < len(names) or all(len(name) == 1 for name in names)
    if labels[0] is None:
        if are_people and 2 * len(names) > len(filled):
            raise BadRecord(
                "its first line has no name, though most others have; take it out, or name its speaker"
            )
        return None
    # Beside a speaker of another name, `Note: …` and `PS: …` are part of what is said.
    if not (
        are_people or (comparable(speaker) in names if speaker else len(names) > 1 or names[0] in CHAT_ROLES)
    ):
        return None
    is_chat = names[0] in CHAT_ROLES and len(CHAT_ROLES.intersection(names)) > 1
    said: list[tuple[str, list[str]]] = []
    for line in lines:
        if (found := label_of(line)) and (not is_chat or comparable(found[1]) in CHAT_ROLES):
            said.append((found[1], [found[2]]))
        elif said:
            said[-1][1].append(line)
    return [(name, "\n".join(parts)) for name, parts in said]

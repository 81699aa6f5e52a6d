"""Fills in placeholders, and refuses one that nothing fills in, since workers would read it as it stands."""

import re
from collections.abc import Collection, Mapping

from collection.lib.errors import ReflectError

# Other tools write ${name} or {{name}}, whose extra signs would be left over here.
PLACEHOLDER = re.compile(r"\$?\{{1,3}[ %]{0,3}[^\W\d][\w.-]{0,50}(?: \w{1,20})?[ %]{0,3}\}{1,3}")
# In Markdown, code and an escaped brace are meant to be read as they stand.
LITERAL = re.compile(r"`[^`]*`|\\\{")
ADDRESS = re.compile(r"(?:\]\(|\]:|<https?:) ?[^\s)>]{1,2000}")  # Of a link or an image, in Markdown.


def refuse_placeholders(text: str, known: Collection[str] = (), *, markdown: bool = False) -> str:
    """Returns the text if it has no placeholders but those that `known` names."""
    filled = [f"{{{name}}}" for name in known]
    for address in ADDRESS.findall(LITERAL.sub(" ", text)) if markdown else []:
        if any(each in address for each in filled):
            raise ReflectError("A field is shown as text, so it can't be part of a link's address.")
    for found in PLACEHOLDER.findall(LITERAL.sub(" ", text) if markdown else text):
        if found not in filled:
            advice = f"Only {' and '.join(filled)} can be used here." if filled else "Write the words out."
            escape = " To show the braces, put a backslash before the first." * markdown
            raise ReflectError(
                f"Nothing fills in {found}, so workers would see it as it is. {advice}{escape}",
                code="unknown_placeholder",
            )
    return text


def fill(text: str, fillings: Mapping[str, str], *, markdown: bool = False) -> str:
    """Replaces each key by its text. It takes one pass, so nothing inside such a text is replaced."""
    keys = [LITERAL.pattern] * markdown + [re.escape(key) for key in fillings]
    return re.sub("|".join(keys), lambda found: fillings.get(found[0], found[0]), text)

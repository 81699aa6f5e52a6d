"""What an answer must pass to be stored. These catch non-answers only; people judge quality."""

import unicodedata
from collections.abc import Iterable

from django.utils.translation import gettext as _

from collection.lib.languages import local_number
from collection.lib.text import comparable, words
from collection.models import Dialogue

MAX_ANSWER_LENGTH = 1_000
# Two answers may honestly match ("happy" for both people), so repeats count only from three boxes on.
FEWEST_BOXES_FOR_REPEAT_CHECK = 3


def is_real_word(word: str) -> bool:
    letters = {char for char in word if char.isalpha()}
    # In scripts without case, such as Chinese, one character can be a word.
    return len(letters) > 1 or any(unicodedata.category(letter) == "Lo" for letter in letters)


def copies_of(dialogue: Dialogue) -> set[str]:
    """What a copied turn, or the copied dialogue, looks like with and without the names."""
    bare = [turn.text for turn in dialogue.shown_turns]
    named = [f"{turn.name} {turn.text}" for turn in dialogue.shown_turns]
    return {comparable(text) for text in [*bare, *named, " ".join(bare), " ".join(named)]}


def too_long(answer: str) -> str | None:
    if len(answer) <= MAX_ANSWER_LENGTH:
        return None
    return _("Please shorten this to %(limit)s characters. It has %(length)s.") % {
        "limit": local_number(MAX_ANSWER_LENGTH),
        "length": local_number(len(answer)),
    }


def problem_with(answer: str, copies: set[str]) -> str | None:
    if problem := too_long(answer):
        return problem
    if not any(is_real_word(word) for word in words(answer)):
        return _("Please write at least one real word.")
    if comparable(answer) in copies:
        return _("This repeats the conversation. Please write something that it doesn't already say.")
    return None


def all_the_same(answers: Iterable[str]) -> bool:
    compared = [comparable(answer) for answer in answers]
    return len(compared) >= FEWEST_BOXES_FOR_REPEAT_CHECK and len(set(compared)) == 1 and all(compared)

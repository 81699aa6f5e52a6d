"""The private answers' sentence vectors. This loads a model, so no web request may call it."""

import re
from collections.abc import Sequence
from functools import lru_cache

from collection.lib.chunks import in_chunks
from collection.models import Study
from collection.models.dialogues import shown_name
from collection.studies.embeddings import VECTORS_PER_STEP, Vector, embed, keeping_no_erased_text
from conversation.pairs import Pair

Vectors = dict[Pair, tuple[Vector, Vector]]
ANY_ROLE = "X"
# Chinese and Japanese put no spaces between words, so their letters never carry a name on.
LETTER = r"[^\W\u2e80-\U0010ffff]"
LONGEST_INITIALS = 2


@lru_cache(maxsize=1_000)
def names_of(*roles: str) -> re.Pattern[str]:
    """Matches the roles as words. A role "A" must not take every "a" with it."""
    names = {name.strip() for each in roles for name in (each, shown_name(each))} - {""}
    spellings = [
        f"(?i:{re.escape(each)})" if len(each) > LONGEST_INITIALS else re.escape(each)
        for each in sorted(names, key=lambda each: (-len(each), each))
    ]
    return re.compile(f"(?<!{LETTER})(?:{'|'.join(spellings) or '(?!)'})(?!{LETTER})")


def texts_of(pair: Pair) -> tuple[str, str]:
    """The two answers without the roles' names, which would match in a pair and not in a shuffled one."""
    names = names_of(pair.guess.role, pair.own.role)
    return names.sub(ANY_ROLE, pair.guess.text), names.sub(ANY_ROLE, pair.own.text)


def vectors_of(study: Study, pairs: Sequence[Pair]) -> Vectors:
    """Gives each pair the vectors of its guess and of its own answer."""
    found: Vectors = {}
    with keeping_no_erased_text(study):
        for some in in_chunks(pairs, VECTORS_PER_STEP):
            texts = {each: texts_of(each) for each in some}
            by_text, _ = embed(study, (text for both in texts.values() for text in both))
            found |= {each: (by_text[guess], by_text[own]) for each, (guess, own) in texts.items()}
    return found

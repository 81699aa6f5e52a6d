"""The private answers' sentence vectors. Only `embed_answers` loads a model, so no request may call it."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from django.db.models import QuerySet

from collection.lib.chunks import in_chunks
from collection.models import Study
from collection.models.dialogues import shown_name
from collection.studies.embeddings import (
    DIGESTS_PER_QUERY,
    VECTORS_PER_STEP,
    Vector,
    digest_of,
    embed,
    keeping_no_erased_text,
)
from conversation.models import Talk
from conversation.pairs import Pair, pairs_in, pairs_of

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


def embed_answers(study: Study) -> None:
    with keeping_no_erased_text(study):
        for some in in_chunks(pairs_of(study), VECTORS_PER_STEP):
            embed(study, (text for each in some for text in texts_of(each)))


def stored_vectors(study: Study, pairs: Iterable[Pair]) -> dict[Pair, tuple[Vector, Vector]]:
    """The vectors of those pairs whose answers have both been embedded."""
    digests = {each: [digest_of(study, text) for text in texts_of(each)] for each in pairs}
    rows = study.embeddings.values_list("digest", "vector")
    found = {
        digest: np.frombuffer(vector, dtype=np.float32)
        for some in in_chunks({each for own in digests.values() for each in own}, DIGESTS_PER_QUERY)
        for digest, vector in rows.filter(digest__in=some)
    }
    return {pair: (found[a], found[b]) for pair, (a, b) in digests.items() if a in found and b in found}


def scored_pairs(study: Study, talks: QuerySet[Talk]) -> Sequence[tuple[Pair, float | None]]:
    """These talks' pairs, each with its cosine similarity, or None until its answers are embedded."""
    pairs = list(pairs_in(talks))
    scores = {pair: float(guess @ own) for pair, (guess, own) in stored_vectors(study, pairs).items()}
    return [(each, scores.get(each)) for each in pairs]

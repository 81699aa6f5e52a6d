"""Automatic measures of a system's responses. They describe the text, and are not its quality."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from math import hypot
from statistics import fmean
from typing import NamedTuple

import numpy as np

from collection.lib.text import word_count, words
from collection.models import Study
from evaluation.draws import drawn_ids, in_drawn_pages
from evaluation.figures.intervals import Estimate, Interval, Observed, unbounded_mean_of
from evaluation.figures.tables import Table, coefficient, with_interval
from evaluation.models import ORIGINAL, Target
from evaluation.ratings.candidates import Candidate, Place, candidates_by_turn, dialogues_of_all, shuffled
from evaluation.ratings.systems import origins, system_names

MOST_CONTEXTS = 300
MOST_COMPARED = 20


class Context(NamedTuple):
    conversation: int
    responses: list[Candidate]  # In a random order.


Contexts = dict[Place, Context]


@dataclass(frozen=True)
class Measures:
    contexts: int
    responses: int
    mean_words: float | None
    mean_words_interval: Interval | None
    distinct_1: float | None
    distinct_2: float | None
    sampled_words: int
    self_similarity: float | None
    self_similarity_interval: Interval | None


def shared_contexts(
    study: Study, systems: Sequence[str], ids: list[int], most: int = MOST_CONTEXTS
) -> dict[str, Contexts]:
    """Each system's responses in the first contexts drawn that all of them have."""
    found: dict[str, Contexts] = {name: {} for name in systems}
    answered = dialogues_of_all(study, Target.RESPONSE, systems, ids)
    for page in in_drawn_pages(answered[: MOST_CONTEXTS * 10]):
        own = {name: candidates_by_turn(study, Target.RESPONSE, name, page) for name in systems}
        for dialogue in page:
            turns = range(1, len(dialogue.turns) + 2) if systems != [ORIGINAL] else [dialogue.last_shown + 1]
            for place in ((dialogue.pk, turn) for turn in turns):
                for name in systems if all(place in each for each in own.values()) else []:
                    drawn = shuffled(study, dialogue, own[name][place])
                    found[name][place] = Context(dialogue.conversation_id, drawn)
                if len(found[systems[0]]) == most:
                    return found
    return found


def cosine(one: Counter[str], other: Counter[str]) -> float:
    return sum(count * other[word] for word, count in one.items()) / (
        hypot(*one.values()) * hypot(*other.values()) or 1
    )


def grams_of(contexts: Contexts) -> tuple[list[object], list[object]]:
    """The words and word pairs of one response for each context."""
    texts = [words(each.responses[0].text) for each in contexts.values()]
    return [word for text in texts for word in text], [pair for text in texts for pair in pairwise(text)]


def distinct(grams: list[object], size: int) -> float | None:
    """The expected share of distinct ones in a random sample of that size, which is called rarefaction."""
    from scipy.stats import hypergeom

    if not size:
        return None
    counts, kinds = np.unique(list(Counter(grams).values()), return_counts=True)
    return float((1 - hypergeom.pmf(0, len(grams), counts, size)) @ kinds / size)


def mean_over(rows: list[tuple[int, int, float]]) -> Estimate:
    """Takes each value after its conversation and its writer."""
    if not rows:
        return Estimate(None, None)
    conversations, writers, values = map(np.array, zip(*rows, strict=True))
    dialogues = np.unique(conversations, return_inverse=True)[1]
    seen = Observed(values, np.ones(len(rows)), dialogues, dialogues.max() + 1)
    return unbounded_mean_of(seen._replace(writers=(writers,)) if writers.any() else seen)


def measures_of(contexts: Contexts, sizes: list[int]) -> Measures:
    similarities, lengths = [], list[tuple[int, int, float]]()
    for conversation, responses in contexts.values():
        lengths += [(conversation, each.writer, word_count(each.text)) for each in responses]
        bags = [Counter(words(each.text)) for each in responses[:MOST_COMPARED]]
        if len(bags) > 1:
            similarities.append((conversation, 0, fmean(cosine(*pair) for pair in combinations(bags, 2))))
    alike, length = mean_over(similarities), mean_over(lengths)
    # Similarity belongs to several writers at once, so no interval can allow for who they were.
    has_writers = any(writer for _, writer, _ in lengths)
    single, double = map(distinct, grams_of(contexts), sizes)
    return Measures(
        len(contexts),
        len(lengths),
        length.value,
        length.interval,
        single,
        double,
        sizes[0],
        alike.value,
        None if has_writers else alike.interval,
    )


def measures(study: Study) -> dict[str, Measures]:
    """Measures each system. Distinct shares fall as a text grows, so all are of samples of one size."""
    ids = drawn_ids(study, needs_base_turn=False, every_cut=True)
    of_inferences = set(study.systems.filter(holds_inferences=True).values_list("name", flat=True))
    names = [
        name
        for name in system_names(study)
        if name not in of_inferences and shared_contexts(study, [name], ids, most=1)[name]
    ]
    found = shared_contexts(study, names, ids) if names else {}
    if not all(found.values()):
        found = {name: shared_contexts(study, [name], ids)[name] for name in names}
    sizes = [min(map(len, own)) for own in zip(*map(grams_of, found.values()), strict=True)]
    return {name: measures_of(contexts, sizes) for name, contexts in found.items()}


def measures_table(study: Study) -> Table:
    origin, found = origins(study), measures(study)
    size = max((each.sampled_words for each in found.values()), default=0)
    return Table(
        f"Automatic measures, which are not quality. Distinct shares are of {size:,} words of each system",
        [
            "System",
            "Contexts",
            "Responses",
            "Mean words",
            "Distinct words",
            "Distinct word pairs",
            "Similarity within a context",
            "Source",
        ],
        [
            [
                name,
                f"{each.contexts:,}",
                f"{each.responses:,}",
                with_interval(each.mean_words, each.mean_words_interval, ".1f"),
                *map(coefficient, (each.distinct_1, each.distinct_2)),
                with_interval(each.self_similarity, each.self_similarity_interval, ".2f"),
                origin[name],
            ]
            for name, each in found.items()
        ],
    )

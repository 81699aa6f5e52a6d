"""Automatic measures of a system's responses. They describe the text, and are not its quality."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, islice, pairwise
from math import hypot
from statistics import fmean

from collection.lib.text import word_count, words
from collection.models import Study
from evaluation.draws import drawn_ids, in_drawn_pages
from evaluation.models import ORIGINAL, REFLECT, Output, Target
from evaluation.ratings.items import candidates_by_turn
from evaluation.ratings.presentation import Table, coefficient
from evaluation.ratings.results import origins
from evaluation.ratings.rounds import system_names

MOST_CONTEXTS = 300
MOST_COMPARED = 20


@dataclass(frozen=True)
class Measures:
    responses: int
    mean_words: float
    distinct_1: float | None
    distinct_2: float | None
    self_similarity: float | None


def responses_by_context(study: Study, system: str, ids: list[int]) -> Iterator[list[str]]:
    if system not in {ORIGINAL, REFLECT}:
        answered = set(
            Output.objects.filter(system__study=study, system__name=system).values_list("dialogue", flat=True)
        )
        ids = [pk for pk in ids if pk in answered]
    for page in in_drawn_pages(ids[: MOST_CONTEXTS * 10]):
        if system == ORIGINAL:
            yield from ([each.original_response] for each in page if each.original_response)
        else:
            found = candidates_by_turn(study, Target.RESPONSE, system, page)
            yield from ([text for _, text, _ in found[place]] for place in sorted(found))


def cosine(one: Counter[str], other: Counter[str]) -> float:
    return sum(count * other[word] for word, count in one.items()) / (
        hypot(*one.values()) * hypot(*other.values()) or 1
    )


def distinct(grams: list[object]) -> float | None:
    return len(set(grams)) / len(grams) if grams else None


def measures_of(contexts: list[list[str]]) -> Measures:
    texts = [text for each in contexts for text in each]
    bags = ([Counter(words(text)) for text in each[:MOST_COMPARED]] for each in contexts if len(each) > 1)
    alike = [fmean(cosine(*pair) for pair in combinations(each, 2)) for each in bags]
    return Measures(
        len(texts),
        fmean(map(word_count, texts)),
        distinct([word for text in texts for word in words(text)]),
        distinct([pair for text in texts for pair in pairwise(words(text))]),
        fmean(alike) if alike else None,
    )


def measures(study: Study) -> dict[str, Measures]:
    ids = drawn_ids(study, needs_base_turn=False)
    found = {
        name: list(islice(responses_by_context(study, name, ids), MOST_CONTEXTS))
        for name in system_names(study)
    }
    return {name: measures_of(contexts) for name, contexts in found.items() if contexts}


def measures_table(study: Study) -> Table:
    origin = origins(study)
    return Table(
        f"Automatic measures, over up to {MOST_CONTEXTS} contexts. They are not quality, and distinct "
        "shares fall as responses grow in number",
        [
            "System",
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
                f"{each.responses:,}",
                f"{each.mean_words:.1f}",
                *map(coefficient, (each.distinct_1, each.distinct_2, each.self_similarity)),
                origin[name],
            ]
            for name, each in measures(study).items()
        ],
    )

"""Flags on words from fixed English lists, and on the study's own abusive terms."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from collection.lib.text import words
from collection.models import Study
from quality.flags.answers import Answer, quoted
from quality.models import Flag


def spaced(text: str) -> str:
    """Puts a space on both sides of every word, so that a substring can only match whole words."""
    return f" {' '.join(words(text))} "


@cache
def listed_terms(file_name: str) -> dict[str, str]:
    """Reads a word list, keyed by the form in which each term is compared."""
    lines = Path(__file__).with_name(file_name).read_text(encoding="utf-8").splitlines()
    return {
        spaced(term): term for line in lines if not line.startswith("#") for term in line.split(",") if term
    }


def chatbot_flags(study: Study, answers: list[Answer]) -> Iterator[Flag]:
    phrases = listed_terms("chatbot_phrases.txt")
    for answer in answers:
        text = spaced(answer.text) + spaced(answer.replacement)
        if found := next((phrase for compared, phrase in phrases.items() if compared in text), None):
            yield answer.flag(study, Flag.Kind.CHATBOT, f"It contains {quoted(found)}.", 0.95)


def abuse_flags(study: Study, answers: list[Answer]) -> Iterator[Flag]:
    own = {spaced(term): term for term in study.abusive_terms.splitlines() if words(term)}
    terms = {term: term for term in listed_terms("abusive_words.txt")} | own
    for answer in answers:
        parts = {
            "The response" if answer.is_response else "The inference": spaced(answer.text),
            "The worker's replacement inference": spaced(answer.replacement),
        }
        sentences = [
            f"{part} contains {', '.join(found[:3])}."
            for part, text in parts.items()
            if (found := [quoted(term) for compared, term in terms.items() if compared in text])
        ]
        if sentences:
            yield answer.flag(study, Flag.Kind.ABUSIVE, " ".join(sentences), 1.0)

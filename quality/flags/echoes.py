"""Flags on an answer that only repeats what its worker was shown."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import chain

from collection.lib.shown_fields import shown_fields
from collection.lib.text import word_count, words
from collection.models import Dialogue, Study
from collection.models.dialogues import TURNS_IN_VIEW
from quality.flags.answers import Answer, quoted, response_vectors, vectors_of
from quality.flags.scoring import priority
from quality.models import Flag

# "Happy" or "Sam is tired" can't help resembling what it describes.
FEWEST_WORDS = 4
SAME_MEANING = 0.85
# Turning "I" into a name moves a sentence's vector a long way, so borrowed words count too.
FEWEST_TOPIC_WORDS = 3
BORROWED_SHARE = 0.75
SAME_TOPIC = 0.5
WORDS_CHANGED_IN_A_COPY = 2
FUNCTION_WORDS = frozenset(
    words(
        "a an the this that these those i me my you your he him his she her it its we us our they them their "
        "am is are was were be been being has have had do does did I'm I've I'd you're it's "
        "and or but so as at by for from in of on to with about just really very friend"
    )
)


def topic_words(text: str, dialogue: Dialogue) -> set[str]:
    return set(words(text)) - FUNCTION_WORDS - set(words(dialogue.speaker_name))


def echo_strength(text: str, source: str, similarity: float, dialogue: Dialogue) -> float:
    """How closely a text echoes its source, up to 1. It is 0 where the text says something of its own."""
    own = topic_words(text, dialogue)
    borrowed = len(own & topic_words(source, dialogue)) / max(1, len(own))
    same_words = len(own) >= FEWEST_TOPIC_WORDS and borrowed >= BORROWED_SHARE and similarity >= SAME_TOPIC
    return (similarity + borrowed) / 2 if same_words or similarity >= SAME_MEANING else 0.0


def long_enough(answers: list[Answer]) -> list[Answer]:
    return [answer for answer in answers if word_count(answer.text) >= FEWEST_WORDS]


def texts_in_view(study: Study, dialogue: Dialogue) -> list[str]:
    """The latest turns, and any fields that the study shows beside them."""
    fields = (line for field in shown_fields(study.show, dialogue) for line in field.lines)
    return [*dialogue.utterances[-TURNS_IN_VIEW:], *fields]


def restating_flags(study: Study, inferences: list[Answer], dialogues: dict[int, Dialogue]) -> Iterator[Flag]:
    inferences = long_enough(inferences)
    shown = {pk: texts_in_view(study, dialogues[pk]) for pk in {each.dialogue_id for each in inferences}}
    vectors = vectors_of(study, [*chain(*shown.values()), *(answer.text for answer in inferences)])
    for answer in inferences:
        dialogue = dialogues[answer.dialogue_id]
        strength, turn = max(
            (echo_strength(answer.text, turn, float(vectors[answer.text] @ vectors[turn]), dialogue), turn)
            for turn in shown[dialogue.pk]
        )
        if strength:
            reason = f"The inference adds little to what the dialogue already says: {quoted(turn)}"
            yield answer.flag(study, Flag.Kind.RESTATES, reason, priority(strength, 0.6, 1, (0.2, 0.6)))


def paraphrase_flags(study: Study, responses: list[Answer], dialogues: dict[int, Dialogue]) -> Iterator[Flag]:
    responses = [each for each in long_enough(responses) if not each.is_control]
    vectors = response_vectors(study, responses)
    for answer in responses:
        similarity = float(vectors[answer.text] @ vectors[answer.basis])
        if strength := echo_strength(answer.text, answer.basis, similarity, dialogues[answer.dialogue_id]):
            reason = f"The response says little more than {answer.basis_name}: {quoted(answer.basis)}"
            rank = priority(strength, 0.6, 1, (0.2, 0.6))
            yield answer.flag(study, Flag.Kind.PARAPHRASES, reason, rank, answer.basis_worker_id)


def is_near_copy(text: list[str], turn: list[str]) -> bool:
    longer = max(len(text), len(turn))
    needed = max(FEWEST_WORDS, min(longer - WORDS_CHANGED_IN_A_COPY, BORROWED_SHARE * longer))
    # The first test is a quick upper bound of the second.
    in_turn = set(turn)
    return (
        sum(word in in_turn for word in text) >= needed
        and sum(each.size for each in SequenceMatcher(None, text, turn).get_matching_blocks()) >= needed
    )


def copy_flags(study: Study, responses: list[Answer], dialogues: dict[int, Dialogue]) -> Iterator[Flag]:
    turns = {
        pk: [(turn, words(turn)) for turn in each.utterances[-TURNS_IN_VIEW:]]
        for pk, each in dialogues.items()
    }
    for answer in long_enough(responses):
        own = words(answer.text)
        if turn := next((text for text, each in turns[answer.dialogue_id] if is_near_copy(own, each)), None):
            reason = f"The response is nearly a turn of the dialogue: {quoted(turn)}"
            yield answer.flag(study, Flag.Kind.COPIES, reason, 0.75)

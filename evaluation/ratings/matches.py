"""What a round on the match rates: each guess beside the answer that it is about, and a stranger's."""

from collections import defaultdict
from typing import NamedTuple

from collection.models import Study
from evaluation.draws import lot
from evaluation.models import Round
from evaluation.models.matches import PAIRED, SHUFFLED, Guess, guesses_in_data_set

TRIES_FOR_A_STRANGER = 20


class Match(NamedTuple):
    guess: Guess
    other: Guess  # The like guess of another conversation, whose own answer is the baseline's.

    def told_in(self, system: str) -> int:
        """The dialogue whose own answer the system sets the guess beside."""
        return (self.guess if system == PAIRED else self.other).dialogue or 0


def matches_in(study: Study) -> dict[int, list[Match]]:
    """Lists each conversation's guesses by its task, without those that no other has the like of.

    Answers are shuffled within a condition, question and turn, so the baseline differs in nothing else.
    """
    alike, found = defaultdict(list), defaultdict(list)
    fingerprints = dict(study.dialogues.exclude(spoken_in=None).values_list("pk", "fingerprint"))
    for guess in guesses_in_data_set(study.pk):
        if guess.dialogue in fingerprints:
            alike[guess.condition, guess.turn, guess.dimension].append(guess)
    for key, guesses in alike.items():
        guesses.sort(key=lambda each: lot(study, "shuffle", *key, fingerprints[each.dialogue or 0]))
        for place, guess in enumerate(guesses if len(guesses) > 1 else []):
            steps = range(1, min(len(guesses), TRIES_FOR_A_STRANGER))
            others = [guesses[(place + step) % len(guesses)] for step in steps]
            # Someone who was in both conversations would make the baseline too good.
            other = next((each for each in others if guess.speakers.isdisjoint(each.speakers)), others[0])
            found[guess.task].append(Match(guess, other))
    return dict(found)


def matches_for(rated: Round) -> dict[int, list[Match]]:
    """Reads them once for a `Round` object, whose items are drawn a page of dialogues at a time."""
    if "matches" not in vars(rated):
        vars(rated)["matches"] = matches_in(rated.study)
    found: dict[int, list[Match]] = vars(rated)["matches"]
    return found


def match_origins(study: Study) -> dict[str, str]:
    if not study.has_talks:
        return {}
    by_models = study.dialogues.exclude(spoken_in=None).filter(spoken_in__places=1).exists()
    mark = "; some answers may be a model's, as their condition says" * by_models
    return {
        PAIRED: f"a guess in a conversation, and the partner's own answer{mark}",
        SHUFFLED: f"the same guess, and the own answer of someone in another conversation{mark}",
    }

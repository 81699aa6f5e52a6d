"""What a forecaster learns from: a speaker's messages, each with the class of their next turn."""

from itertools import zip_longest
from typing import NamedTuple

from collection.lib.errors import ReflectError
from collection.models import Dialogue
from collection.models.dialogues import same_name
from evaluation.draws import turns_of
from evaluation.grounding import acts
from evaluation.models import ORIGINAL, Rater
from evaluation.ratings.candidates import Place
from evaluation.ratings.labels import PEOPLE, RoundLabels

NO_TURN = "none"


class Example(NamedTuple):
    dialogue: int
    message: str
    following: str
    is_first: bool  # Only a speaker's first message can stand alone as a prompt.


def usual_labeller(found: RoundLabels, criterion: str) -> str:
    """Whoever has labelled most real turns. People count double, and a classifier only repeats them."""

    def weight(name: str) -> int:
        if found.round.has_the_acts and not criterion:
            turns = len(acts.acts_by_turn(found, name))
        else:
            labels = (own for key, own in found.by_labeller()[name].items() if criterion in {"", key})
            turns = sum(found.items[pk].system == ORIGINAL for pk in set[int]().union(*labels))
        return turns * (2 if name == PEOPLE else 1)

    classifiers = {name for name, each in found.model_raters.items() if each.kind == Rater.Kind.CLASSIFIER}
    return max((name for name in found.by_labeller() if name not in classifiers), key=weight, default="")


def class_of(found: set[str]) -> str | None:
    """A turn that mends something says most about how the one before it went."""
    groups = {"addressing": acts.ADDRESSING, "ambiguous": acts.DISAMBIGUATING, "advancing": acts.ADVANCING}
    return next((name for name, own in groups.items() if found.intersection(own)), None)


def criterion_to_predict(found: RoundLabels, labeller: str, speaker: str, named: str) -> str:
    """Empty for the classes of the `rifts` rubric's acts."""
    if found.round.has_the_acts and not named:
        return ""
    theirs = {
        pk for pk, item in found.items.items() if item.system == ORIGINAL and same_name(item.speaker, speaker)
    }
    labelled = [key for key, own in found.by_labeller()[labeller].items() if theirs & own.keys()]
    if not labelled:
        raise ReflectError(f"{found.round} has no labels on the turns of {speaker}.")
    if len(keys := [key for key in labelled if named in {"", key}]) != 1:
        raise ReflectError(
            f"Name the criterion to predict, from those that {speaker} has labels on: {', '.join(labelled)}."
        )
    return keys[0]


def classes_by_turn(found: RoundLabels, labeller: str, criterion: str) -> dict[Place, str | None]:
    if not criterion:
        return {place: class_of(own or set()) for place, own in acts.acts_by_turn(found, labeller).items()}
    labels = found.by_labeller()[labeller][criterion]
    return {
        (each.dialogue, each.turn): labels[pk]
        for pk in labels
        if (each := found.items[pk]).system == ORIGINAL
    }


def examples_in(found: RoundLabels, labeller: str, speaker: str, criterion: str) -> list[Example]:
    """That no turn comes is known without a label, so it counts only in the labelled dialogues."""
    classes, examples = classes_by_turn(found, labeller, criterion), []
    labelled = {dialogue for dialogue, _ in classes}
    dialogues = Dialogue.objects.filter(pk__in=found.round.items.values("dialogue")).order_by("pk")
    for dialogue in (each for each in dialogues.iterator(100) if each.pk in labelled):
        turns = turns_of(dialogue, speaker)
        for turn, following in zip_longest(turns, turns[1:]):
            if name := classes.get((dialogue.pk, following)) if following else not criterion and NO_TURN:
                examples.append(Example(dialogue.pk, dialogue.turns[turn - 1], name, turn == turns[0]))
    return examples

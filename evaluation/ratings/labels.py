"""Every label of a round, from workers, files and models. Models' are never mixed with people's."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import median_low
from typing import NamedTuple

from collection.lib.errors import ReflectError
from collection.models import Dialogue
from evaluation.models import Asked, Criterion, Item, Label, Rater, Rating, Round, answer_of
from quality.verdicts import COUNTED

PEOPLE = "people"
Labels = dict[str, dict[int, str]]  # By criterion, each item's label.


class Facts(NamedTuple):
    """What the statistics need of an item."""

    dialogue: int
    turn: int
    system: str
    other_system: str
    dimension: str
    speaker: str


class RoundLabels:
    def __init__(self, rated: Round) -> None:
        self.round, self.asked = rated, rated.asked
        self.items = facts_of(rated)
        others = rated.other_raters.order_by("pk")
        if rated.pass_mark:  # Its right answers are nobody's votes.
            others = others.exclude(kind=Rater.Kind.PERSON)
        self.raters = {each.pk: each for each in others}
        self.model_raters = {
            each.name: each for each in self.raters.values() if each.kind != Rater.Kind.PERSON
        }
        self.votes: dict[str, dict[int, list[str]]] = {each.key: defaultdict(list) for each in self.asked}
        self.models: dict[str, Labels] = {name: {key: {} for key in self.votes} for name in self.model_raters}
        ratings = Rating.objects.filter(COUNTED, item__round=rated, item__state=Item.State.IN)
        for item, key, passed, value in ratings.values_list(
            "item", "criterion", "passed", "value"
        ).iterator():
            self.votes[key][item].append(answer_of(passed, value))
        self.loaded: set[int] = set()  # The items that have people's labels from a file.
        labels = Label.objects.filter(rater__in=self.raters, item__state=Item.State.IN)
        for rater, item, key, value in labels.values_list("rater", "item", "criterion", "value").iterator():
            if self.raters[rater].kind == Rater.Kind.PERSON:
                self.votes[key][item].append(value)
                self.loaded.add(item)
            else:
                self.models[self.raters[rater].name][key][item] = value
        self.people: Labels = {each.key: self.majorities(each) for each in self.asked}

    def majorities(self, asked: Asked) -> dict[int, str]:
        found = {
            item: majority_of(votes, len(votes) if item in self.loaded else self.round.raters, asked)
            for item, votes in self.votes[asked.key].items()
        }
        return {item: label for item, label in found.items() if label is not None}

    def full_number(self, key: str) -> int:
        """How many people an item has when it has all."""
        return max(map(len, self.votes[key].values()), default=0) if self.loaded else self.round.raters

    def by_labeller(self) -> dict[str, Labels]:
        """People come first, if any have labelled."""
        return ({PEOPLE: self.people} if any(self.votes.values()) else {}) | self.models


def majority_of(votes: list[str], wanted: int, asked: Asked) -> str | None:
    """More than half of the votes wanted decide. Once all are in, so do the most, or a scale's median."""
    (top, count), *others = Counter(votes).most_common(2)
    if 2 * count > wanted:
        return top
    if len(votes) < wanted:
        return None
    if asked.type == Criterion.Type.SCALE:
        return str(median_low(map(int, votes)))
    return top if count > others[0][1] else None


def has_peoples_labels(rated: Round) -> bool:
    loaded = Label.objects.filter(rater__round=rated, rater__kind=Rater.Kind.PERSON)
    return loaded.exists() or Rating.objects.filter(COUNTED, item__round=rated).exists()


def facts_of(rated: Round) -> dict[int, Facts]:
    items = rated.items.filter(state=Item.State.IN)
    rows = items.order_by("dimension", "pk").values_list(
        "pk", "dialogue", "turn", "system", "other_system", "dimension"
    )
    by_dialogue = defaultdict(list)
    for row in rows:
        by_dialogue[row[1]].append(row[2])
    speakers = {
        (dialogue.pk, turn): dialogue.speaker_at(turn)
        for dialogue in Dialogue.objects.filter(pk__in=items.values("dialogue"))
        .defer("metadata")
        .iterator(100)
        for turn in by_dialogue[dialogue.pk]
    }
    return {
        pk: Facts(dialogue, turn, system, other, dimension, speakers[dialogue, turn])
        for pk, dialogue, turn, system, other, dimension in rows
        if (dialogue, turn) in speakers
    }


def rater_named(rated: Round, name: str, kind: str) -> Rater:
    if name == PEOPLE and kind != Rater.Kind.PERSON:
        raise ReflectError(f"A model can't be called “{PEOPLE}”.")
    rater, _ = rated.other_raters.get_or_create(name=name, defaults={"kind": kind})
    if rater.kind != kind:
        raise ReflectError(
            f"In {rated}, “{name}” is already {rater.get_kind_display()}. Choose another name."
        )
    return rater


def store_labels(labels: Iterable[Label]) -> None:
    """A rater's new label takes the place of their earlier one."""
    Label.objects.bulk_create(
        labels,
        batch_size=500,
        update_conflicts=True,
        unique_fields=["rater", "item", "criterion"],
        update_fields=["value"],
    )

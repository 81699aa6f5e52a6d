"""How people rated their partners, by condition."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from collection.lib.questions import YES, Asked, Kind, questions_in
from collection.models import Study
from conversation.counting import sound_talks
from conversation.figures.dependence import NOBODY, rated_mean
from conversation.models import Seat, Setup
from evaluation.figures.intervals import SHARE, Estimate, Interval, difference
from evaluation.figures.readers import MEAN, MEAN_PLACE
from evaluation.figures.records import BY_PEOPLE, Counts, Figure, Measure, Subject
from evaluation.figures.significance import p_of_equal_means

PARTNER = "partner"


class Given(NamedTuple):
    """One person's answer to one question. People are numbered from 1."""

    setup_id: int
    rater: int
    rated: int
    answer: str


class Reading(NamedTuple):
    """One way to read a question's answers as numbers."""

    option: str
    value_of: Callable[[str], float]
    span: Interval = SHARE


def readings_of(asked: Asked) -> list[Reading]:
    def share(option: str) -> Reading:
        return Reading(option, lambda answer: option in asked.parts(answer))

    def place(option: str) -> Reading:
        return Reading(MEAN_PLACE + option, lambda answer: asked.parts(answer).index(option) + 1, asked.span)

    if asked.type == Kind.SCALE:
        return [Reading(MEAN, float, asked.span)]
    if asked.type == Kind.YES_NO:
        return [share(YES)._replace(option="")]
    return list(map(place if asked.type == Kind.RANKING else share, asked.options))


class PartnerRatings:
    """Holds the ratings of sound talks, finished or not, since people may leave a partner they dislike."""

    def __init__(self, study: Study) -> None:
        seats = Seat.objects.filter(talk__in=sound_talks(study)).order_by("pk")
        rows = list(seats.values_list("setup", "talk", "talk__partner__name", "worker", "side", "ratings"))
        numbers = {worker: n for n, worker in enumerate(dict.fromkeys(row[3] for row in rows), start=1)}
        seated = {(talk, side): numbers[worker] for _, talk, _, worker, side, _ in rows}
        self.size, self.asked = len(numbers) + 1, dict[str, Asked]()
        self.conditions = list(dict.fromkeys(study.partners.values_list("name", flat=True)))
        self.given: dict[tuple[str, str], list[Given]] = defaultdict(list)
        names = {
            each.pk: self.names_in(each) for each in Setup.objects.filter(batch__study=study).order_by("pk")
        }
        for setup, talk, condition, worker, side, ratings in rows:
            rated = seated.get((talk, 1 - side), NOBODY)
            for key, answer in (ratings or {}).items():
                self.given[names[setup][key], condition].append(Given(setup, numbers[worker], rated, answer))

    def names_in(self, setup: Setup) -> dict[str, str]:
        """Names the setup's questions by key. One that another batch asked differently stays apart."""
        names = {}
        for asked in questions_in(setup.rubric):
            is_as_before = self.asked.setdefault(asked.key, asked) == asked
            name = names[asked.key] = (
                asked.key if is_as_before else f"{asked.key} (batch {setup.batch.export_id})"
            )
            self.asked[name] = asked
        return names

    def mean(self, given: list[Given], reading: Reading) -> Estimate:
        values = np.array([reading.value_of(each.answer) for each in given], dtype=float)
        return rated_mean(
            values, np.array([[each.rater, each.rated] for each in given]), self.size, reading.span
        )

    def figures(self) -> Iterator[Figure]:
        for name, asked in self.asked.items():
            by_condition = {each: own for each in self.conditions if (own := self.given[name, each])}
            for reading in readings_of(asked):
                measure = Measure.SHARE if reading.span is SHARE else Measure.MEAN
                subject = Subject(measure, PARTNER, "", name, reading.option)
                for condition, given in by_condition.items():
                    own_subject = subject._replace(group=condition)
                    yield Figure(own_subject, BY_PEOPLE, self.mean(given, reading), Counts(len(given)), True)
                for earlier, later in combinations(by_condition, 2):
                    compared = subject._replace(measure=Measure.DIFFERENCE, group=later, against=earlier)
                    yield from self.compared(compared, by_condition[later], by_condition[earlier], reading)

    def compared(
        self, subject: Subject, one: list[Given], other: list[Given], reading: Reading
    ) -> Iterator[Figure]:
        """Compares two conditions in the batches that drew between them. Other batches had other people."""
        if shared := {each.setup_id for each in one} & {each.setup_id for each in other}:
            sides = [[each for each in side if each.setup_id in shared] for side in (one, other)]
            means = [self.mean(side, reading) for side in sides]
            gap = difference(*means)
            if not all(each.interval for each in means):
                gap = Estimate(gap.value, None)
            counts = Counts(sum(map(len, sides)))
            yield Figure(subject, BY_PEOPLE, gap, counts, True, p_value=p_of_equal_means(*means))

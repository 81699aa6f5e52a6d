"""Totals of the questionnaire and of writers' labels. Free text is only counted."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from django.db.models import Exists, OuterRef, QuerySet

from collection.lib.questions import NONE, Asked, Kind, questions_in
from collection.lib.text import count_of
from collection.models import Assignment, Study, Visit, Worker
from collection.studies.rubric_copies import RubricCopy
from quality.verdicts import exported_responses


class Totals(NamedTuple):
    title: str
    answers: list[tuple[str, list[str]]]  # Each question, with a total for each of its answers.

    @property
    def rows(self) -> list[tuple[str, str]]:
        return [(question, "; ".join(parts)) for question, parts in self.answers]


class Tally:
    """Counts answers to a rubric, one person's or one reply's at a time."""

    def __init__(self, rubric: RubricCopy) -> None:
        self.questions, self.count = questions_in(rubric), 0
        self.answers: dict[str, Counter[str]] = {each.key: Counter() for each in self.questions}

    def add(self, answers: Mapping[str, str]) -> None:
        self.count += 1
        for each in self.questions:
            if each.key in answers:
                self.answers[each.key]["" if each.type == Kind.TEXT else answers[each.key]] += 1

    def rows(self, left_open: str) -> list[tuple[str, list[str]]]:
        rows = []
        for each in self.questions:
            answers = self.answers[each.key]
            parts = in_words(each, answers) if answers else []
            if missing := self.count - answers.total():
                parts.append(f"{left_open}: {missing:,}")
            rows.append((each.question, parts))
        return rows


def in_words(asked: Asked, answers: Counter[str]) -> list[str]:
    """Words one question's totals. Shares are of those who answered it."""
    total = answers.total()
    if asked.type == Kind.TEXT:
        return [f"answered: {total:,}"]
    if asked.type == Kind.RANKING:
        places = {
            option: sum((asked.parts(answer).index(option) + 1) * n for answer, n in answers.items())
            for option in asked.options
        }
        return [
            f"{option}: mean place {places[option] / total:.1f}"
            for option in sorted(places, key=places.__getitem__)
        ]
    mean = []
    if asked.type == Kind.SCALE:
        mean = [f"mean: {sum(int(answer) * n for answer, n in answers.items()) / total:.1f}"]
    if asked.is_long_scale:
        return [*mean, f"answered: {total:,}"]
    chosen = Counter[str]()
    for answer, n in answers.items():
        chosen.update(dict.fromkeys(asked.parts(answer) or [NONE], n))
    options = [*asked.options, *[NONE] * asked.has_parts]
    return [*(f"{each}: {chosen[each]:,} ({chosen[each] / total:.0%})" for each in options), *mean]


def respondents(study: Study) -> QuerySet[Worker]:
    """Finds who answered the questionnaire, but for those who returned the study or were never confirmed."""
    visits = Visit.objects.filter(worker=OuterRef("pk"))
    stayed = visits.exclude(state__in=[Visit.State.RETURNED, Visit.State.UNCONFIRMED])
    return study.workers.filter(Exists(stayed), questionnaire__isnull=False, erased_at=None)


def questionnaire_totals(study: Study) -> list[Totals]:
    """Describes the people who submitted work, as the report's other counts of workers do."""
    if not study.questionnaire:
        return []
    tally = Tally(study.questionnaire)
    work = Assignment.objects.filter(worker=OuterRef("pk")).exclude(submitted_at=None)
    for answers in respondents(study).filter(Exists(work)).values_list("questionnaire", flat=True).iterator():
        tally.add(answers or {})
    title = f"The questionnaire, as answered by {count_of(tally.count, 'worker')} who submitted work"
    return [Totals(title, tally.rows("declined"))] if tally.count else []


def label_totals(study: Study) -> list[Totals]:
    """Totals the labels on the data set's replies, for each condition."""
    if not study.response_rubric:
        return []
    tallies: dict[str, Tally] = defaultdict(lambda: Tally(study.response_rubric))
    # A reply that was loaded from a file was never asked about.
    asked = exported_responses(study).filter(assignment__visit__batch__imported=False)
    for condition, labels in asked.values_list("assignment__task__condition", "labels").iterator():
        tallies[condition].add(labels)
    return [
        Totals(
            f"Writers' own labels on {count_of(tally.count, 'response')}{condition and f' in {condition}'}",
            tally.rows("left empty"),
        )
        for condition, tally in sorted(tallies.items())
    ]


def own_answer_totals(study: Study) -> list[Totals]:
    return questionnaire_totals(study) + label_totals(study)

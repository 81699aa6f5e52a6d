"""A worker's answers as a reviewer reads them: each with its flags, and its vote beside the others'."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any

from django.core.paginator import Paginator
from django.db.models import QuerySet, prefetch_related_objects

from collection.models import Assignment, Inference, Response
from collection.stages import STAGES

TASKS_ON_A_PAGE = 5
IN_WORDS = {"True": "yes", "False": "no"}
SHOWN_WITH_A_TASK = [
    "task__dialogue",
    "inferences__question",
    "inferences__dialogue",
    "responses__inference",
    "ratings__item__dialogue",
    "flags",
]


@dataclass(frozen=True)
class Vote:
    """A vote or a rating, and what other workers answered about the same thing."""

    answer: str
    others: Counter[str]
    is_compared: bool = True  # Free text and the like can't be set beside others' answers.

    @property
    def others_in_words(self) -> str:
        return ", ".join(f"{count} {answer}" for answer, count in self.others.most_common())

    @property
    def is_outvoted(self) -> bool:
        """Whether most of the others gave another answer."""
        return 2 * self.others[self.answer] < self.others.total()


@dataclass(frozen=True)
class ShownAnswer:
    answer: Inference | Response
    vote: Vote | None
    flags: list[Any]

    @property
    def kind(self) -> str:
        return "response" if isinstance(self.answer, Response) else "inference"


@dataclass(frozen=True)
class ShownTask:
    assignment: Assignment
    answers: list[ShownAnswer]
    rated: list[tuple[Any, list[tuple[str, Vote]]]]  # Each item, with a vote for each criterion.
    flags: list[Any]  # Those on the task as a whole.

    @property
    def is_live(self) -> bool:
        return STAGES[self.assignment.task.stage].is_live

    @property
    def votes(self) -> list[Vote]:
        ratings = [vote for _, votes in self.rated for _, vote in votes if vote.is_compared]
        return [each.vote for each in self.answers if each.vote] + ratings

    @property
    def outvoted(self) -> int:
        return sum(each.is_outvoted for each in self.votes)


def page_of_work(work: QuerySet[Assignment], number: str | None) -> dict[str, Any]:
    """Gives a template one page of the submitted work, newest first."""
    page = Paginator(work.exclude(submitted_at=None).order_by("-pk"), TASKS_ON_A_PAGE).get_page(number)
    return {"page": page, "tasks": shown_tasks(page)}


def shown_tasks(work: Iterable[Assignment]) -> list[ShownTask]:
    work = list(work)
    prefetch_related_objects(work, *SHOWN_WITH_A_TASK)
    votes = votes_in(work)
    return [shown_task(each, votes[each.pk]) for each in work]


def shown_task(work: Assignment, votes: dict[Hashable, Vote]) -> ShownTask:
    flags = sorted(work.flags.all(), key=lambda flag: (-flag.priority, flag.pk))
    answers = [
        ShownAnswer(each, None, [flag for flag in flags if flag.inference_id == each.pk])
        for each in sorted(work.inferences.all(), key=attrgetter("question.position"))
    ]
    answers += [
        ShownAnswer(
            each, votes.get(each.inference_id), [flag for flag in flags if flag.response_id == each.pk]
        )
        for each in sorted(work.responses.all(), key=attrgetter("pk"))
    ]
    ratings = sorted(work.ratings.all(), key=attrgetter("item_id", "pk"))
    rated = [
        (item, [(each.criterion, vote_of(each, votes)) for each in given])
        for item, given in groupby(ratings, key=attrgetter("item"))
    ]
    return ShownTask(work, answers, rated, [flag for flag in flags if flag.is_on_whole_task])


def vote_of(rating: Any, votes: dict[Hashable, Vote]) -> Vote:
    return votes.get((rating.item_id, rating.criterion)) or Vote(rating.answer, Counter(), is_compared=False)


def votes_in(work: Sequence[Assignment]) -> dict[int, dict[Hashable, Vote]]:
    """Finds each assignment's votes by item. They are the ones that the concerns about agreement count."""
    votes: dict[int, dict[Hashable, Vote]] = {each.pk: {} for each in work}
    for stage in {each.task.stage for each in work}:
        answers: dict[Hashable, dict[int, str]] = defaultdict(dict)
        for choice in STAGES[stage].choices_beside([each.pk for each in work if each.task.stage == stage]):
            answers[choice.item][choice.assignment] = IN_WORDS.get(choice.answer, choice.answer)
        for item, given in answers.items():
            for pk in given.keys() & votes.keys():
                votes[pk][item] = Vote(given[pk], Counter(given.values()) - Counter([given[pk]]))
    return votes

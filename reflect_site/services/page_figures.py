"""What the admin's pages count, as plain data that can be stored."""

import statistics
from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from collection.batches.pace import Period, activity, recent_pace, stages_in
from collection.db.sizes import are_more_than
from collection.models import Assignment, Study
from collection.pay.fair import earnings
from collection.stages import STAGES
from conversation.figures.results import talk_tables
from evaluation.adjudication.splits import Split, splits_in
from evaluation.figures.answers import Answer
from evaluation.figures.presentation import Sections
from evaluation.figures.tables import Table
from evaluation.models import Item, Label, Output, Rating
from evaluation.ratings.labels import read_labels
from evaluation.ratings.rounds import find_round
from quality.controls import responses_in
from quality.export.omissions import omissions
from quality.reports.figures import Bar, funnel, objections
from quality.reports.status import Status, study_status
from quality.reports.tallies import vote_tallies
from reflect_site.services.overview import has_only_talks
from reflect_site.services.results import DrawnChart, RoundView, study_tables, view_of
from reflect_site.services.stored_figures import Subject

# Up to these sizes, a page counts for itself in a fraction of a second.
MOST_DIALOGUES_AND_TASKS, MOST_ITEMS, MOST_LABELS, MOST_REPLIES = 6_000, 2_500, 30_000, 15_000
COMMENTS_SHOWN = 5


@dataclass(frozen=True)
class Overview:
    status: Status
    funnel: list[Bar]
    objections: list[Bar]
    stages: dict[int, str]
    periods: list[Period]
    pace: timedelta | None
    median_hourly: int | None
    below_target: int
    commented: list[int]  # The latest assignments that have a comment.
    omitted: list[str]

    @property
    def busiest(self) -> int:
        return max((period.total for period in self.periods), default=0)


def count_overview(study: Study) -> Overview:
    status = study_status(study, tallies := vote_tallies(study))
    earned, stages = earnings(list(study.batches.all())), stages_in(study)
    if has_only_talks(study):
        stages = {number: label for number, label in stages.items() if not STAGES[number].has_cohort}
    rates = [rate for each in earned.values() if (rate := each.hourly_cents) is not None]
    excluded = set(study.workers.filter(excluded=True).values_list("pk", flat=True))
    commented = Assignment.objects.filter(task__study=study).exclude(comment="").order_by("-pk")
    return Overview(
        status=status,
        funnel=funnel(study, status),
        objections=objections(study, tallies),
        stages=stages,
        periods=activity(study, stages),
        pace=recent_pace(study),
        median_hourly=round(statistics.median(rates)) if rates else None,
        below_target=sum(
            each.shortfall_cents(study.target_hourly_cents) > 0
            for pk, each in earned.items()
            if pk not in excluded
        ),
        commented=list(commented.values_list("pk", flat=True)[:COMMENTS_SHOWN]),
        omitted=omissions(study, "reflect"),
    )


@dataclass(frozen=True)
class RoundResults:
    answer: Answer
    sections: Sections
    charts: list[DrawnChart]
    models_to_compare: list[str]
    lists: dict[str, str]
    runs_to_finish: list[dict[str, Any]]

    @property
    def main_chart(self) -> DrawnChart | None:
        return next((each for each in self.charts if each.is_main), None)

    @property
    def other_charts(self) -> list[DrawnChart]:
        return [each for each in self.charts if not each.is_main]


def count_round(study: Study, number: int) -> RoundResults:
    view = view_of(find_round(study, number, even_deleted=True))
    return RoundResults(
        view.answer, view.sections, view.charts, view.models_to_compare, view.lists, view.runs_to_finish
    )


@dataclass(frozen=True)
class ReadingList:
    heading: str
    items_by_dialogue: list[tuple[int, list[int]]]


def list_items(study: Study, number: int, show: str, model: str) -> ReadingList:
    view, by_dialogue = RoundView(find_round(study, number, even_deleted=True)), defaultdict(list)
    heading, wanted = view.items_to_read(show, model)
    for pk in wanted:
        by_dialogue[view.labels.items[pk].dialogue].append(pk)
    return ReadingList(heading, sorted(by_dialogue.items()))


def list_splits(study: Study, number: int) -> list[Split]:
    return splits_in(read_labels(find_round(study, number, even_deleted=True)))


def has_many_tasks(study: Study) -> bool:
    return are_more_than(MOST_DIALOGUES_AND_TASKS, study.dialogues.all(), study.tasks.all())


def has_many_labels(study: Study, number: int, *_: str) -> bool:
    rated = find_round(study, number, even_deleted=True)
    given = [Label.objects.filter(rater__round=rated), Rating.objects.filter(item__round=rated)]
    return are_more_than(MOST_ITEMS, Item.objects.filter(round=rated)) or are_more_than(MOST_LABELS, *given)


def has_many_replies(study: Study) -> bool:
    replies = [
        Output.objects.filter(system__study=study),
        responses_in(study),
    ]
    return has_many_tasks(study) or are_more_than(MOST_REPLIES, *replies)


OVERVIEW = Subject("overview", Overview, count_overview, has_many_tasks)
ROUND = Subject("round", RoundResults, count_round, has_many_labels)
READING_LIST = Subject("reading list", ReadingList, list_items, has_many_labels)
SPLITS = Subject("splits", list[Split], list_splits, has_many_labels)
SYSTEM_TABLES = Subject("systems", list[Table], study_tables, has_many_replies)
# These load the sentence model, which no request may, however small the study.
TALK_TABLES = Subject("conversations", list[Table], talk_tables, lambda study: True)
SUBJECTS: dict[str, Subject[Any]] = {
    each.name: each for each in (OVERVIEW, ROUND, READING_LIST, SPLITS, SYSTEM_TABLES, TALK_TABLES)
}

"""One page, and one decision, for all of a worker's flags. It shows no platform id."""

from collections import Counter
from dataclasses import replace
from typing import Any

from django.contrib import admin
from django.contrib.auth.models import User
from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.http import HttpRequest

from collection.admin.base import ShowFilter
from collection.lib.text import count_of
from collection.models import Assignment, Decided, Decision, Inference, Response, Study, Worker
from collection.studies import audit
from collection.workers.evidence import ShownTask, shown_tasks
from quality.admin.deciding import Outcome, unknown_decision
from quality.admin.flags import CHANGED_SINCE, decisions_on
from quality.admin.queue import QueueAdmin
from quality.models import Flag, Step
from quality.review.flag_decisions import DECIDED_TOGETHER, decide_workers_flags
from quality.review.flag_groups import in_groups, to_decide

TASKS_SHOWN = 20
FLAGS = Flag.objects.filter(assignment__worker=OuterRef("pk"))
OPEN_FLAGS = FLAGS.filter(state=Flag.State.OPEN)
HAS_WAITING_FLAGS = Q(Exists(OPEN_FLAGS), excluded=False)
OPEN_COUNT = Coalesce(
    Subquery(OPEN_FLAGS.values("assignment__worker").annotate(n=Count("pk")).values("n")), 0
)


def flags_of(worker: Worker) -> QuerySet[Flag]:
    return Flag.objects.filter(assignment__worker=worker)


def work_shown(flags: list[Flag]) -> list[int]:
    """The tasks that fit on the page, in the order of their first flags."""
    return list(dict.fromkeys(each.assignment_id for each in flags))[:TASKS_SHOWN]


def flags_shown(flags: list[Flag]) -> list[Flag]:
    shown = set(work_shown(flags))
    return [each for each in flags if each.assignment_id in shown]


def flagged_part(task: ShownTask) -> ShownTask:
    return task if task.flags else replace(task, answers=[each for each in task.answers if each.flags])


def targets_in_words(flags: list[Flag]) -> str:
    whole = Counter(group[0].is_on_whole_task for group in in_groups(flags))
    counts = [(whole[False], "answer"), (whole[True], "whole task")]
    return " and ".join(count_of(count, noun) for count, noun in counts if count)


class FlaggedWorkerFilter(ShowFilter):
    views = {
        "waiting": ("With flags that wait", HAS_WAITING_FLAGS),
        "all": ("With any flag", Q(Exists(FLAGS))),
    }


class FlaggedWorkerAdmin(QueueAdmin):
    list_display = ["pseudonym", "study", "open_flags"]
    list_filter = [FlaggedWorkerFilter, "study"]
    list_select_related = ["study"]
    search_fields = ["pseudonym"]
    ordering = [OPEN_COUNT.desc(), "pk"]  # type: ignore[list-item]
    page_title = "Review a worker's flags"
    review_template = "admin/review/flagged_worker.html"
    changed_since = CHANGED_SINCE
    step_kinds = [Step.Kind.WORKER]
    study_path = "study"
    waiting = HAS_WAITING_FLAGS

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        workers: QuerySet[Any] = super().get_queryset(request).annotate(open_count=OPEN_COUNT)
        return workers

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Django lets an address filter by any column, which would give platform ids and pay details away."""
        return lookup in {"study__id__exact", FlaggedWorkerFilter.parameter_name}

    @admin.display(ordering="open_count")
    def open_flags(self, worker: Any) -> int:
        return int(worker.open_count)

    def study_of(self, item: Worker) -> Study:
        return item.study

    def answers_of(self, item: Worker) -> list[Inference | Response]:
        return []

    def history_of(self, item: Worker) -> QuerySet[Decision]:
        return audit.history(item).filter(action__in=[*DECIDED_TOGETHER.values(), Decided.FLAGS_REOPENED])

    def version_of(self, item: Worker) -> int:
        return flags_of(item).count() + decisions_on(flags_of(item)).count()

    def details_of(self, item: Worker) -> dict[str, Any]:
        flags = to_decide(flags_of(item))
        ids = work_shown(flags)
        work = Assignment.objects.in_bulk(ids)
        return {
            "flag_count": len(flags),
            "is_open": any(each.state == Flag.State.OPEN for each in flags),
            "kinds": Counter(map(str, flags)).most_common(),
            "targets": targets_in_words(flags),
            "targets_shown": targets_in_words(flags_shown(flags)),
            "flagged_tasks": len({each.assignment_id for each in flags}),
            "tasks_done": item.assignments.exclude(submitted_at=None).count(),
            "tasks": [flagged_part(each) for each in shown_tasks(work[pk] for pk in ids)],
        }

    def decide(self, item: Worker, choice: dict[str, Any], reviewer: User) -> Outcome:
        if (state := choice["decision"]) not in DECIDED_TOGETHER:
            raise unknown_decision()
        flags = to_decide(flags_of(item).filter(state=Flag.State.OPEN))
        if state == Flag.State.DROPPED:  # Nobody drops work that they were not shown.
            flags = flags_shown(flags)
        decide_workers_flags(item, flags, state, actor=reviewer, reason=choice["reason"])
        return Outcome(f"{self.history_of(item)[0]}.", stays=True)

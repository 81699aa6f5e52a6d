from functools import partial
from typing import Any

from django.contrib import admin
from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest

from collection.admin.base import ShowFilter, actor, for_each
from collection.models import Assignment, Dialogue, Inference, Task
from collection.workers.unreviewed_work import AWAITS_REVIEW, IS_STAGE_1_WORK
from quality.admin.answers import details_of_answers
from quality.admin.deciding import Outcome, unknown_decision
from quality.admin.queue import QueueAdmin
from quality.models import Step
from quality.review.work_decisions import drop_work, release_work, restore_work


class UnreviewedWorkFilter(ShowFilter):
    views = {
        "waiting": ("Waiting", AWAITS_REVIEW),
        "released": ("In Stage 2", Q(Exists(Task.objects.filter(source=OuterRef("pk"))))),
        "left-out": ("Left out", Q(status=Assignment.Status.EXCLUDED)),
    }


class UnreviewedWorkAdmin(QueueAdmin):
    list_display = ["dialogue_of", "answers", "worker", "submitted_at"]
    list_filter = [UnreviewedWorkFilter, "task__study"]
    actions = ["release_selected"]
    page_title = "Review Stage 1 work"
    review_template = "admin/review/unreviewed_work.html"
    step_kinds = [Step.Kind.RELEASE, Step.Kind.WORK]
    study_path = "task__study"
    waiting = AWAITS_REVIEW

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        work = super().get_queryset(request).filter(IS_STAGE_1_WORK).exclude(submitted_at=None)
        return work.select_related("task__dialogue", "worker").prefetch_related("inferences")

    @admin.display(description="dialogue")
    def dialogue_of(self, item: Assignment) -> Dialogue:
        return item.task.dialogue

    def answers(self, item: Assignment) -> str:
        return " · ".join(inference.text for inference in item.inferences.all())

    def answers_of(self, item: Assignment) -> list[Inference]:
        return list(item.inferences.select_related("question", "dialogue").order_by("question__position"))

    def details_of(self, item: Assignment) -> dict[str, Any]:
        return details_of_answers(self.answers_of(item), item)

    def decide(self, item: Assignment, choice: dict[str, Any], reviewer: User) -> Outcome:
        match choice["decision"]:
            case "release":
                release_work(item, actor=reviewer, reason=choice["reason"])
                return Outcome("Released to Stage 2.")
            case "leave-out":
                drop_work(item, actor=reviewer, reason=choice["reason"])
                return Outcome("Left out. The dialogue goes to another worker, as far as the budget allows.")
            case "take-back":
                restore_work(item, actor=reviewer)
                return Outcome("Taken back in.", stays=True)
        raise unknown_decision()

    @admin.action(description="Release the selected work to Stage 2", permissions=["change"])
    def release_selected(self, request: HttpRequest, work: QuerySet[Assignment]) -> None:
        for_each(request, work, partial(release_work, actor=actor(request)), "Released to Stage 2")

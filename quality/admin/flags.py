"""The queue of flags. An item is an answer or a task, with all the flags on it."""

from typing import Any

from django.contrib import admin
from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest

from collection.admin.base import ShowFilter
from collection.models import Decision, Dialogue, Inference, Response
from collection.studies import audit
from quality.admin.answers import details_of_answers
from quality.admin.deciding import Outcome, ground_in, unknown_decision
from quality.admin.queue import QueueAdmin
from quality.models import Flag, Step
from quality.review.flag_decisions import DECIDED_TOGETHER, decide_flags
from quality.review.flag_groups import (
    LEADS_ITS_GROUP,
    MOST_URGENT_FIRST,
    ground_suggested_by,
    group_of,
    has_work_to_drop,
    shares_a_row_with,
    to_decide,
)

CHANGED_SINCE = "Someone decided on this, or a flag was added, after you opened it. Nothing was changed."


def decisions_on(flags: QuerySet[Flag]) -> QuerySet[Decision]:
    kind = ContentType.objects.get_for_model(Flag)
    return Decision.objects.filter(subject_type=kind, subject_id__in=flags.values("pk"))


class FlagFilter(ShowFilter):
    views = {
        "open": ("Waiting", Flag.WAITING),
        "excluded": ("Open, but the worker is excluded", Q(state=Flag.State.OPEN) & ~Flag.WAITING),
        **{state.value: (state.label, Q(state=state)) for state in Flag.State if state != Flag.State.OPEN},
        "all": ("All", Q()),
    }

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return super().queryset(request, queryset).filter(LEADS_ITS_GROUP)


class KindFilter(admin.SimpleListFilter):
    title = parameter_name = "kind"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return Flag.Kind.choices

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(shares_a_row_with(Q(kind=self.value()))) if self.value() else queryset


class FlagAdmin(QueueAdmin):
    list_display = ["text", "flags", "worker", "state"]
    list_filter = [FlagFilter, "study", KindFilter]
    search_fields = ["assignment__worker__pseudonym"]
    search_hint = "Search by a worker's pseudonym."
    ordering = MOST_URGENT_FIRST
    page_title = "Review flagged work"
    review_template = "admin/review/flag.html"
    changed_since = CHANGED_SINCE
    study_path = "study"
    waiting = Q(Flag.WAITING, LEADS_ITS_GROUP)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        related = ["inference", "response", "assignment__worker", "assignment__flags"]
        return super().get_queryset(request).prefetch_related(*related)

    @admin.display(description="answer")
    def text(self, flag: Flag) -> str:
        if flag.is_report:
            return "A conversation"
        return "The whole task" if flag.is_on_whole_task else str(self.flagged(flag)) or "A vote"

    def flags(self, flag: Flag) -> str:
        row = (flag.target, flag.state)
        return ", ".join(
            sorted(str(each) for each in flag.assignment.flags.all() if (each.target, each.state) == row)
        )

    def worker(self, flag: Flag) -> str:
        return flag.assignment.worker.pseudonym

    def flagged(self, flag: Flag) -> Model:
        return flag.response or flag.inference or flag.assignment

    def item_for(self, request: HttpRequest, object_id: str) -> Flag:
        """Any flag's address opens its group, as the flag that stands for it in the queue."""
        return to_decide(group_of(super().item_for(request, object_id)))[0]

    def dialogue_of(self, item: Flag) -> Dialogue:
        return item.assignment.task.dialogue

    def answers_of(self, item: Flag) -> list[Inference | Response]:
        if answer := item.response or item.inference:
            return [answer]
        return [*item.assignment.inferences.order_by("pk"), *item.assignment.responses.order_by("pk")]

    def history_of(self, item: Flag) -> QuerySet[Decision]:
        decisions = audit.history(self.flagged(item)) | decisions_on(group_of(item))
        return decisions.prefetch_related("subject")

    def version_of(self, item: Flag) -> int:
        return self.history_of(item).count() + group_of(item).count()

    def steps_of(self, item: Flag) -> QuerySet[Step]:
        return Step.objects.filter(kind=Step.Kind.FLAG, item_id__in=group_of(item).values("pk")).order_by(
            "pk"
        )

    def details_of(self, item: Flag) -> dict[str, Any]:
        group = list(group_of(item))
        theirs = Flag.objects.filter(assignment__worker=item.assignment.worker_id).count()
        return details_of_answers(self.answers_of(item), item.assignment) | {
            "flags": group,
            "has_report": any(each.is_report for each in group),
            "may_drop": has_work_to_drop([each for each in group if each.state == item.state]),
            "ground": ground_suggested_by(item),
            "workers_flags": theirs if theirs > len(group) else 0,
        }

    def decide(self, item: Flag, choice: dict[str, Any], reviewer: User) -> Outcome:
        ground = ground_in(choice["decision"]) if item.response_id else None
        state = Flag.State.DROPPED if ground else choice["decision"]
        if state not in DECIDED_TOGETHER:
            raise unknown_decision()
        decide_flags(to_decide(group_of(item)), state, actor=reviewer, reason=choice["reason"], ground=ground)
        return Outcome(f"{Flag.State(state).label}.")

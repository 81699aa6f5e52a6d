from typing import Any

from django.contrib.auth.models import User
from django.db.models import Q

from collection.admin.base import ShowFilter
from collection.models import Dialogue, Inference, Response
from quality.admin.deciding import Outcome, unknown_decision
from quality.admin.queue import QueueAdmin
from quality.models import Flag, Step
from quality.review.flag_decisions import decide_flag


class FlagFilter(ShowFilter):
    views = {**{state.value: (state.label, Q(state=state)) for state in Flag.State}, "all": ("All", Q())}


class FlagAdmin(QueueAdmin):
    list_display = ["kind", "answer", "reason", "worker", "state"]
    list_filter = [FlagFilter, "study", "kind"]
    list_select_related = ["inference", "response", "assignment__worker"]
    search_fields = ["assignment__worker__pseudonym"]
    ordering = ["-priority", "pk"]
    review_template = "admin/review/flag.html"
    step_kinds = [Step.Kind.FLAG]
    study_path = "study"
    waiting = Q(state=Flag.State.OPEN)

    def answer(self, flag: Flag) -> str:
        return str(flag.response or flag.inference or "The whole task")

    def worker(self, flag: Flag) -> str:
        return flag.assignment.worker.pseudonym

    def dialogue_of(self, item: Flag) -> Dialogue:
        return item.assignment.task.dialogue

    def answers_of(self, item: Flag) -> list[Inference | Response]:
        if answer := item.response or item.inference:
            return [answer]
        inferences = item.assignment.inferences.select_related("question", "dialogue").order_by("pk")
        return [*inferences, *item.assignment.responses.select_related("inference").order_by("pk")]

    def decide(self, item: Flag, choice: dict[str, Any], reviewer: User) -> Outcome:
        if choice["decision"] not in {Flag.State.DISMISSED, Flag.State.UPHELD, Flag.State.DROPPED}:
            raise unknown_decision()
        decide_flag(item, choice["decision"], actor=reviewer, reason=choice["reason"])
        return Outcome(f"{item.get_state_display()}.")

from typing import Any

from django.contrib.auth.models import User
from django.db.models import Q

from collection.admin.base import ShowFilter
from collection.models import Assignment, Inference, Response, Study
from collection.workers.evidence import shown_tasks
from quality.admin.deciding import Outcome, unknown_decision
from quality.admin.queue import QueueAdmin
from quality.concerns.ranking import worst_first
from quality.models import Concern, Step
from quality.review.concern_decisions import decide_concern


class ConcernFilter(ShowFilter):
    views = {
        "open": ("Waiting", Concern.WAITING),
        "excluded": ("Open, but the worker is excluded", Q(state=Concern.State.OPEN) & ~Concern.WAITING),
        "dismissed": ("Dismissed", Q(state=Concern.State.DISMISSED)),
        "upheld": ("Upheld", Q(state=Concern.State.UPHELD)),
        "all": ("All", Q()),
    }


class ConcernAdmin(QueueAdmin):
    list_display = ["kind", "worker", "evidence", "state"]
    list_filter = [ConcernFilter, "study", "kind"]
    list_select_related = ["worker"]
    search_fields = ["worker__pseudonym"]
    ordering = [worst_first("worker"), "worker", "-priority", "pk"]  # type: ignore[list-item]
    page_title = "Review a concern"
    review_template = "admin/review/concern.html"
    step_kinds = [Step.Kind.CONCERN]
    study_path = "study"
    waiting = Concern.WAITING

    def work_of(self, item: Concern) -> list[Assignment]:
        work = Assignment.objects.filter(pk__in=item.work).select_related("score")
        return sorted(work, key=lambda each: item.work.index(each.pk))

    def study_of(self, item: Concern) -> Study:
        return item.study

    def answers_of(self, item: Concern) -> list[Inference | Response]:
        first = self.work_of(item)[0]
        return [*first.inferences.all(), *(each for each in first.responses.all() if each.text)]

    def details_of(self, item: Concern) -> dict[str, Any]:
        return {"tasks": shown_tasks(self.work_of(item))}

    def decide(self, item: Concern, choice: dict[str, Any], reviewer: User) -> Outcome:
        if choice["decision"] not in {Concern.State.DISMISSED, Concern.State.UPHELD}:
            raise unknown_decision()
        decide_concern(item, choice["decision"], actor=reviewer, reason=choice["reason"])
        return Outcome(f"{item.get_state_display()}.")

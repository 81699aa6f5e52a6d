from typing import Any

from django.contrib import admin
from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from collection.admin.base import ShowFilter
from collection.models import Dialogue, Response
from quality.admin.deciding import Outcome, unknown_decision
from quality.admin.queue import QueueAdmin
from quality.models import SpotCheck, Step
from quality.review.decisions import answer_spot_check, drop_response, restore_response
from quality.review.steps import steps_on
from quality.verdicts import CHECKS_COUNTED_WORK

AWAITS_CHECK = Q(sensible=None) & CHECKS_COUNTED_WORK


def decide_on_harm(response: Response, choice: dict[str, Any], reviewer: User) -> Outcome:
    match choice["decision"]:
        case "drop":
            drop_response(response, actor=reviewer, reason=choice["reason"])
            return Outcome("Response dropped.", stays=True)
        case "restore":
            restore_response(response, actor=reviewer, reason=choice["reason"])
            return Outcome("Response restored.", stays=True)
    raise unknown_decision()


class ResponseFilter(ShowFilter):
    views = {
        "all": ("All", Q()),
        "objections": ("Objections", Q(plausible=False)),
        "dropped": ("Dropped", Q(removal__isnull=False)),
    }


class ResponseAdmin(QueueAdmin):
    list_display = ["text", "inference", "plausible"]
    list_filter = [ResponseFilter, "inference__dialogue__study"]
    list_select_related = ["inference"]
    search_fields = ["text"]
    review_template = "admin/review/response.html"
    step_kinds = [Step.Kind.REMOVAL]
    study_path = "inference__dialogue__study"
    waiting = Q(pk=None)  # Nothing waits here: the list is for finding a response.

    def dialogue_of(self, item: Response) -> Dialogue:
        return item.inference.dialogue

    def answers_of(self, item: Response) -> list[Response]:
        return [item]

    def details_of(self, item: Response) -> dict[str, Any]:
        return {"response": item}

    def decide(self, item: Response, choice: dict[str, Any], reviewer: User) -> Outcome:
        return decide_on_harm(item, choice, reviewer)


class SpotCheckFilter(ShowFilter):
    views = {
        "all": ("All", Q()),
        "waiting": ("Waiting", AWAITS_CHECK),
        "failed": ("Failed a question", Q(sensible=False) | Q(based_on_inference=False)),
    }


class SpotCheckAdmin(QueueAdmin):
    list_display = ["response", "dimension", "sensible", "based_on_inference", "reviewer"]
    list_filter = [SpotCheckFilter, "study"]
    list_select_related = ["response__inference__question", "reviewer"]
    review_template = "admin/review/spot_check.html"
    study_path = "study"
    waiting = AWAITS_CHECK
    # In the order of their draw, so that an unfinished check is still a random one.
    ordering = ["response__lot", "pk"]

    @admin.display(ordering="response__inference__question__position")
    def dimension(self, check: SpotCheck) -> str:
        return check.response.inference.question.dimension

    def dialogue_of(self, item: SpotCheck) -> Dialogue:
        return item.response.inference.dialogue

    def answers_of(self, item: SpotCheck) -> list[Response]:
        return [item.response]

    def subject_of(self, item: SpotCheck) -> Response:
        return item.response

    def details_of(self, item: SpotCheck) -> dict[str, Any]:
        return {"response": item.response}

    def steps_of(self, item: SpotCheck) -> QuerySet[Step]:
        return steps_on(item, Step.Kind.CHECK) | steps_on(item.response, Step.Kind.REMOVAL)

    def decide(self, item: SpotCheck, choice: dict[str, Any], reviewer: User) -> Outcome:
        match choice["decision"].split("-"):
            case ["yes" | "no" as sensible, "yes" | "no" as based]:
                answers = {"sensible": sensible == "yes", "based_on_inference": based == "yes"}
                answer_spot_check(item, actor=reviewer, reason=choice["reason"], **answers)
                return Outcome("Check saved.")
        return decide_on_harm(item.response, choice, reviewer)

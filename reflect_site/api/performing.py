"""Takes a request for an action to its answer: an outcome, a plan to confirm, or a job."""

import json
from functools import partial
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpResponse, JsonResponse
from django.utils import timezone

from collection.access.acting import acting
from collection.access.rights import Forbidden
from collection.db.kept_files import KEPT_FOR, drop_files
from collection.lib.errors import ReflectError
from collection.lib.watching import Outcome
from collection.models import ApiRequest, Job
from collection.models.decisions import Via
from reflect_site.actions import ACTIONS
from reflect_site.actions.api_caller import ApiCaller, Order
from reflect_site.actions.api_files import files_in, uploads_in
from reflect_site.actions.base import Action, Plan, StudyAction
from reflect_site.actions.confirming import refuse_before_its_turn
from reflect_site.actions.options import options_of
from reflect_site.actions.runs import RUNS, Run
from reflect_site.actions.tokens import Token
from reflect_site.actions.workers import WorkerAction
from reflect_site.api import repeats
from reflect_site.api.errors import status_of
from reflect_site.background.job_process import start_soon
from reflect_site.services.page_figures import has_many_tasks

# These can take over two seconds, or work in many transactions.
LONG = {"load", "select", "load_labels", "unload_labels", "load_system", "ask_team", "pack", "unpack", *RUNS}
LONG |= {"erase", "exclude", "delete"}
# These are long only with one of these options, which bring many rows or call another server.
LONG_WITH = {"roster": ("file", "study"), "notify": ("trial",)}
# These are long only in a large study, where planning them is the longer part.
LONG_IN_A_LARGE_STUDY = {"rate", "converse"}
# A job of any other action is of the kind ACTION.
OWN_KINDS = {*Job.BY_API_ONLY, Job.Kind.LOAD_LABELS, Job.Kind.LOAD_SYSTEM, *RUNS}


def may_leave_a_job(name: str) -> bool:
    return name in {*LONG, *LONG_WITH, *LONG_IN_A_LARGE_STUDY}


def is_long(order: Order) -> bool:
    return order.action in LONG or any(map(order.options.get, LONG_WITH.get(order.action, ())))


class InRequest(ApiCaller):
    def __init__(self, user: User, order: Order, stored: ApiRequest) -> None:
        super().__init__(user, order)
        self.stored, self.kind = stored, ACTIONS[order.action]

    def answer(self) -> HttpResponse:
        # Planning reads the file, which takes as long as the file is large. So the job plans, too.
        job_reads = is_long(self.order) and bool(files_in(self.kind, self.order.options))
        try:
            with self.order.read(self.user, with_files=not job_reads) as action:
                action.authorize(self.user)
                refuse_before_its_turn(action)
                self.study = study = acting().study
                job_plans = job_reads or (
                    self.order.action in LONG_IN_A_LARGE_STUDY and study and has_many_tasks(study)
                )
                outcome = self.leave_job(action, None) if job_plans else self.perform(action)
        except (ReflectError, Forbidden) as error:
            return JsonResponse(self.error_as_json(error), status=status_of(error))
        if self.stored.job:
            return JsonResponse({"job": self.stored.job.pk}, status=202)
        return JsonResponse(self.outcome_as_json(outcome))

    def apply(self, action: Action, plan: Plan[Any]) -> Outcome:
        if is_long(self.order):
            return self.leave_job(action, plan)
        is_repeatable = self.stored.key_hash or self.stored.confirm_hash
        with transaction.atomic():
            if is_repeatable:
                repeats.store(self.stored)
            outcome = super().apply(action, plan)
            for note in outcome.notes:
                self.tell(note)
            drop_files(uploads_in(self.kind, self.order.options, self.user))
            if is_repeatable:
                self.stored.study, self.stored.shared = self.study, self.shared
                if not isinstance(action, Token):  # Only a token's hash may be stored.
                    self.stored.answer = json.dumps(self.outcome_as_json(outcome))
                repeats.store(self.stored)
        return outcome

    @transaction.atomic
    def leave_job(self, action: Action, plan: Plan[Any] | None) -> Outcome:
        order, study = self.order, self.study
        if plan and isinstance(action, WorkerAction):  # An erased id must not live on in a job.
            order.options = order.options | {"worker": plan.subject.pseudonym}
        order.study_key = study.key if study else ""
        deletes_it = order.action == Job.Kind.DELETE and plan is not None and plan.subject == study
        job = Job.objects.create(
            study=None if deletes_it else study,
            kind=order.action if order.action in OWN_KINDS else Job.Kind.ACTION,
            arguments=self.arguments(action, plan),
            actor=self.user,
            via=Via.API,
        )
        uploads_in(self.kind, order.options, self.user).update(expires_at=timezone.now() + KEPT_FOR)
        self.stored.study, self.stored.job, self.stored.order = study, job, json.dumps(vars(order))
        repeats.store(self.stored)
        transaction.on_commit(partial(start_soon, job))
        return Outcome("", code="started")

    def arguments(self, action: Action, plan: Plan[Any] | None) -> dict[str, Any]:
        """What pages and other jobs need to know of the job. Its options are in its request's order."""
        if plan and isinstance(action, Run):
            return action.arguments(plan)
        facts = {
            Job.HANDLES_FILES: any(each.format in {"file", "server_path"} for each in options_of(self.kind)),
            Job.DRY_RUN: self.dry_run,
            Job.MAKES_STUDY: isinstance(action, StudyAction) and self.study is None and action.study,
        }
        return {name: value for name, value in facts.items() if value}


def perform(user: User, name: str, options: dict[str, Any], how: Any, key: str | None) -> HttpResponse:
    order = Order(name, options, repeats.digest(user.pk, name, options), how.dry_run, how.answers)
    stored = ApiRequest(
        user=user,
        action=name,
        key_hash=repeats.digest(user.pk, key) if key else None,
        confirm_hash=repeats.digest(user.pk, how.confirm) if how.confirm else None,
        body_hash=repeats.digest(order.digest, how.model_dump()),
    )
    order.accept(how.confirm)
    if not (key or how.confirm):
        return InRequest(user, order, stored).answer()
    with repeats.one_at_a_time(stored):
        return repeats.first_answer(stored) or InRequest(user, order, stored).answer()

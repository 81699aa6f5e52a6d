"""Runs the jobs that the REST API leaves. Each does what a shell would, and stores what that would print."""

import json
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from collection.access.acting import acting_as
from collection.access.rights import Forbidden
from collection.db.kept_files import drop_files
from collection.lib.errors import Note, ReflectError
from collection.lib.text import storable
from collection.lib.watching import Outcome
from collection.models import ApiRequest, Job, KeptFile
from collection.models.decisions import Via
from collection.studies.catalog import study_named
from collection.studies.jobs import Interrupted
from reflect_site.actions import ACTIONS
from reflect_site.actions.api_caller import ApiCaller, Order
from reflect_site.actions.api_files import UPLOAD_KEPT_FOR, uploads_in
from reflect_site.actions.base import Action, Plan
from reflect_site.actions.remedies import as_field, worded
from reflect_site.background.progress import JobWatcher
from reflect_site.services.api_requests import kept_until

# After a crash, a job of any other action goes on where it was. These would act a second time.
CANNOT_RESUME = {"ask_team", "converse", "notify", "rate"}


class ApiJob(JobWatcher, ApiCaller):
    def __init__(self, job: Job, stored: ApiRequest) -> None:
        super().__init__(stored.user, Order(**json.loads(stored.order)))
        self.follow(job, ACTIONS[stored.action])
        self.stored, self.row, self.title = stored, ApiRequest.objects.filter(pk=stored.pk), ""

    def apply(self, action: Action, plan: Plan[Any]) -> Outcome:
        if self.order.action in CANNOT_RESUME:
            if self.order.has_begun:
                raise ReflectError(
                    "It broke off. See what was done before you send it again.", code="broke_off"
                )
            self.row.update(order=json.dumps(vars(self.order) | {"has_begun": True}))
        return super().apply(action, plan)

    def start(self, title: str, total: int) -> None:
        super().start(title, total)
        self.title = title
        self.join_new_study()
        self.store_what_is_shown()

    def tell(self, note: Note) -> None:
        is_new = note not in self.notes
        super().tell(note)
        if is_new:
            self.store_what_is_shown()

    def store_what_is_shown(self) -> None:
        self.row.filter(job__state=Job.State.RUNNING).update(answer=self.answer())

    def answer(self, **result: Any) -> str:
        shown = self.shown()
        return json.dumps({"title": self.title, "facts": shown["facts"], "notes": shown["notes"], **result})

    def run(self) -> None:
        try:
            with acting_as(self.user, Via.API, self.stored.study), self.order.read(self.user) as action:
                # A study that is gone must not be taken for one that has its name now.
                if self.order.study_key and not self.stored.study:
                    raise ReflectError("The study has been deleted.", code="no_study")
                outcome = self.perform(action)
        except (ReflectError, Forbidden) as error:
            note = error.note if isinstance(error, ReflectError) else Note(str(error), "forbidden")
            words = storable(worded(note, self.action, as_field))
            self.end(self.answer(error=self.error_as_json(error)), Job.State.FAILED, error=words)
        else:
            self.succeed(outcome)

    def uploads(self) -> QuerySet[KeptFile]:
        return uploads_in(self.action, self.order.options, self.user)

    def succeed(self, outcome: Outcome) -> None:
        state = Job.State.DONE if outcome.is_complete else Job.State.INCOMPLETE
        words = storable("\n".join([outcome.summary, *self.told()]))
        with transaction.atomic():
            if not (self.file or self.dry_run):  # The work is stored, so a late cancel has not stopped it.
                Job.objects.filter(pk=self.job.pk, state=Job.State.CANCELLED).update(state=Job.State.RUNNING)
                drop_files(self.uploads())
            self.end(self.answer(outcome=self.outcome_as_json(outcome)), state, outcome=words)

    def end(self, answer: str, state: str, *, outcome: str = "", error: str = "") -> None:
        """Ends the job together with storing its answer, so that one that an erasure stopped gets none."""
        with transaction.atomic():
            running = Job.objects.filter(pk=self.job.pk, state=Job.State.RUNNING)
            if not running.update(state=state, outcome=outcome, error=error):
                raise Interrupted
            self.row.update(answer=answer, order="", shared=self.shared, expires_at=kept_until())
            self.uploads().update(expires_at=timezone.now() + UPLOAD_KEPT_FOR)  # Its user may try again.
            self.join_new_study()

    def join_new_study(self) -> None:
        """Makes the job one of the study that it has made, once a failure would no longer delete that."""
        if self.order.study_key:
            return
        if self.study is None and (name := self.job.arguments.get(Job.MAKES_STUDY)):
            with acting_as(self.user, Via.API):
                found = study_named(name)
            self.study = found if found and found.dialogues.exists() else None
        if self.study:
            self.row.update(study=self.study)
            Job.objects.filter(pk=self.job.pk).update(study=self.study)


def run_api_job(job: Job) -> bool:
    """Returns False for any other job. That includes a model's run that a page has started again."""
    if (stored := ApiRequest.objects.filter(job=job).first()) is None:
        return False
    if job.via != Via.API or not stored.order:
        ApiRequest.objects.filter(pk=stored.pk).update(order="", answer="")
        return False
    caller = ApiJob(job, stored)
    try:
        caller.run()
    except Interrupted:
        drop_files(KeptFile.objects.filter(pk=caller.file.pk if caller.file else 0))
        raise
    return True

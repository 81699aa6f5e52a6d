"""Steering the batches that run."""

from collections.abc import Callable
from typing import ClassVar

from django.db.models import Model, Q

from collection.batches.lifecycle import close_batch, pause_batch, publish_batch, resume_batch
from collection.lib.errors import Note, ReflectError
from collection.lib.inputs import option
from collection.lib.watching import Outcome, Watcher
from collection.models import Batch
from reflect_site.actions.base import Actor, Plan, StudyAction

RUNNING = ~Q(status=Batch.Status.CLOSED)


class BatchAction(StudyAction):
    permission = "collection.change_batch"
    change: ClassVar[Callable[..., None]]
    fits: ClassVar[Q] = RUNNING
    fitting: ClassVar[str] = "running"

    stage: int | None = option(None, "only this stage's batches", ge=1, le=9)
    batch: int | None = option(None, "only the batch with this id, as status prints it", ge=1, le=10**9)

    def acts_on(self) -> list[Model]:
        named = {key: value for key, value in {"stage": self.stage, "pk": self.batch}.items() if value}
        return list(self.found().batches.filter(**named))

    def plan(self, actor: Actor) -> Plan[list[Batch]]:
        batches = Batch.objects.filter(self.fits, pk__in=[each.pk for each in self.acts_on()]).order_by("pk")
        if not batches:
            raise ReflectError(f"No such batch of {self.study} is {self.fitting}.", code="no_batch")
        return Plan(actor, list(batches))

    def apply(self, plan: Plan[list[Batch]], watcher: Watcher) -> Outcome:
        for batch in plan.subject:
            type(self).change(batch, actor=plan.actor)
        if any(batch.channel_traits.is_published for batch in plan.subject):
            watcher.tell(Note("Background work now tells the platform.", "platform_is_told"))
        summary = "\n".join(f"{batch} is {batch.state}." for batch in plan.subject)
        return Outcome(summary, {"batches": [batch.pk for batch in plan.subject]})


class Pause(BatchAction):
    """Stop recruiting for a while."""

    change = pause_batch


class Resume(BatchAction):
    """Go on after a pause, or after mending what stopped a batch."""

    change = resume_batch
    fitting = "paused, stopped or open"
    # A closed batch may have stopped paying. An unpublished one needs publishing.
    fits = (RUNNING & ~Q(status=Batch.Status.OPEN, platform_state__is_draft=True)) | Q(
        platform_state__stop_reason__gt=""
    )


class Close(BatchAction):
    """Stop recruiting for good. Work under way is still taken and paid."""

    change = close_batch


class Publish(BatchAction):
    """Let a batch that was launched unpublished go out."""

    change, fits, fitting = publish_batch, RUNNING & Q(platform_state__is_draft=True), "unpublished"


ACTIONS = [Pause, Resume, Close, Publish]

"""Live talks as a stage, on the same tasks, channels and pay as the others. One task is one talk."""

from collections.abc import Collection, Iterable
from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet, Sum
from django.utils.translation import gettext_lazy

from collection.db.after_commit import once_after_commit
from collection.models import Assignment, Batch, Study, Visit
from collection.models.batches import TaskKind
from collection.stages.base import Stage, Wait
from conversation.dialogues import follow_talks, make_dialogues
from conversation.forms import ExampleForm
from conversation.live.waiting_room import tend_room
from conversation.models import TALK_STAGE, Seat
from conversation.partners.stops import awaits_trial, try_again


class TalkStage(Stage):
    number, label = TALK_STAGE, "Conversations"
    has_own_command = is_live = True
    has_text_boxes = False  # How its text was typed is not recorded.
    task_noun = "conversation"
    title = gettext_lazy("Have a conversation")
    summary = gettext_lazy("Take turns in a short chat, and say what you can tell about each other.")
    instructions = "conversation"
    template, form_class = "work/talk_example.jinja", ExampleForm
    usual_minutes = 10

    def sources_of_tasks_to_come(self, kind: TaskKind) -> QuerySet[Any]:
        return super().sources_of_tasks_to_come(kind).none()

    def waits_in(self, batch_ids: Collection[int], worker_ids: Collection[int] | None) -> Iterable[Wait]:
        seats = Seat.objects.filter(setup__batch__in=batch_ids, waited_seconds__gt=0)
        seats = seats if worker_ids is None else seats.filter(worker__in=worker_ids)
        return seats.values_list("worker", "waited_seconds")

    def people_beside_tasks(self, study: Study) -> tuple[int, int]:
        worked = Assignment.objects.filter(task__study=study).exclude(submitted_at=None)
        seats = Seat.objects.filter(worker__study=study).exclude(state=Seat.State.WAITING)
        others = seats.exclude(worker__in=worked.values("worker"))
        cents = others.aggregate(cents=Sum("wait_cents", default=0))["cents"]
        on_platforms = others.filter(visit__state__in=[Visit.State.SUBMITTED, Visit.State.APPROVED])
        cents += sum(each.visit.batch.unit_reward_cents for each in on_platforms.filter(talk=None))
        return others.values("worker").distinct().count(), cents

    def count_changed(self, assignment: Assignment) -> None:
        once_after_commit(make_dialogues, assignment.task.study_id, robust=True)

    def data_set_changed(self, study_id: int) -> None:
        follow_talks(study_id)

    def is_ready(self, batch: Batch) -> bool:
        return not awaits_trial(batch)

    def batch_resumed(self, batch: Batch, actor: User | None) -> None:
        try_again(batch, actor)

    def batch_closed(self, batch: Batch) -> None:
        """Pays those who wait, before the batch's money for that is freed."""
        tend_room(batch.talk_setup.pk)

"""Ratings as a third stage, on the same tasks, channels and pay as the other two."""

from collections.abc import Mapping
from typing import Any

from django.db.models import Q
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from collection.models import Assignment, Batch, Study, Task, Wording, Worker
from collection.models.studies import RATING_STAGE
from collection.stages.base import Stage, TaskForm, YesNoField
from evaluation.models import RATERS, Item, Output, Rating
from evaluation.ratings.withdrawals import follow_the_data_set, withdraw_contexts

ERASED_PROMPT = "(Erased, because a worker whose text it may have quoted withdrew.)"


class RatingForm(TaskForm):
    """Its fields are named by position, so nothing on the page tells the systems apart."""

    def __init__(
        self, task: Task, data: Mapping[str, Any] | None = None, draft: dict[str, str] | None = None
    ) -> None:
        super().__init__(task, data, draft)
        self.criteria = dict(task.study.rounds.get(number=task.round or 0).criteria)
        if task.pk:
            items = list(
                task.items.select_related("response", "inference__question", "output").order_by("position")
            )
        else:
            items = [Item(position=1, output=Output(text=_("(A line to rate stands here.)")))]
        self.items = [(item, [self.add_field(item, key) for key in self.criteria]) for item in items]

    def add_field(self, item: Item, key: str) -> str:
        name = f"{key}_{item.position}"
        self.fields[name] = YesNoField(label=self.criteria[key])
        return name

    def places(self) -> dict[str, str]:
        return {name: f"{place} ({self.fields[name].label})" for name, place in super().places().items()}

    def store(self, assignment: Assignment) -> None:
        Rating.objects.bulk_create(
            Rating(assignment=assignment, item=item, criterion=key, passed=self.cleaned_data[name])
            for item, names in self.items
            for key, name in zip(self.criteria, names, strict=True)
        )


class RatingStage(Stage):
    number = RATING_STAGE
    title = gettext_lazy("Rate what was written")
    summary = gettext_lazy("Read a conversation, and answer questions about lines in it or written for it.")
    instructions = Wording.RATING
    template = "work/ratings.jinja"
    form_class = RatingForm
    usual_minutes = 1
    has_cohort = False
    is_flagged = False

    def tasks_to_come(self, draft: Batch) -> int:
        return 0

    def example_form(self, task: Task) -> TaskForm:
        return RatingForm(task)

    def places(self, study: Study) -> int:
        return RATERS

    def prepare_tasks(self, study: Study, count: int) -> None:
        """A round makes all its tasks when it is drawn."""

    def count_changed(self, assignment: Assignment) -> None:
        """Results are worked out from the counted ratings whenever they are read."""

    def is_blank(self, task: Task) -> bool:
        return task.items.count() < len(task.study.rounds.get(number=task.round or 0).systems)

    def data_set_changed(self, study_id: int) -> None:
        follow_the_data_set(study_id)

    def erase(self, worker: Worker) -> None:
        Rating.objects.filter(assignment__worker=worker).delete()
        theirs = Item.objects.filter(
            Q(inference__assignment__worker=worker) | Q(response__assignment__worker=worker)
        )
        withdraw_contexts(Task.objects.filter(pk__in=theirs.values("task")))
        theirs.delete()
        # Prompts quote collected text, as examples or as the answer.
        if worker.cohort:
            Output.objects.filter(system__study=worker.study, state=Output.State.WAITING).delete()
            Output.objects.filter(system__study=worker.study).exclude(prompt="").update(prompt=ERASED_PROMPT)

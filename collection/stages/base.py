"""The stage seam: what a task shows, its form, and what it stores."""

import zlib
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db.models import QuerySet, Value
from django_stubs_ext import StrOrPromise

from collection.db.prepared import first
from collection.db.queries import latest_wording_in
from collection.lib.languages import speaking
from collection.models import Assignment, Batch, Study, Task, Visit, Wording, Worker
from collection.models.batches import TaskKind
from collection.models.stages import StageTraits
from collection.models.studies import OVERVIEW
from collection.models.terms import Terms
from collection.places import offer_new_tasks
from collection.stages.forms import TaskForm
from collection.tasks.offering import dialogues_without_task

Wait = tuple[int, int]


class Choice(NamedTuple):
    """A vote or a rating."""

    assignment: int
    item: Hashable
    answer: str


class Stage(StageTraits):
    """A kind of task. A subclass gives its traits, its texts, its template and its form."""

    title: StrOrPromise
    summary: StrOrPromise
    default_instructions = ""  # In Markdown, for a study that has no wording of the stage's kind yet.
    template: str
    form_class: type[TaskForm]
    usual_minutes: int  # A guess at a task's length, until the study has timings of its own.
    # What to call each kind of numbered text box when the database, and so the question, is out of reach.
    box_labels: Mapping[str, StrOrPromise] = {}
    # The share of choices that differ from a worker's usual one, where nobody else made the same choices.
    usual_variety = 0.2
    own_terms: tuple[str, ...] = ()  # The `StageTerms` that a launch of this stage may give.

    def instructions_for(self, batch: Batch, condition: str = "") -> Wording:
        """Returns the instructions to show. The default ones are unsaved until a task needs them.

        Whoever is yet to be drawn into a condition gets the overview, which is the same for all.
        """
        kind = OVERVIEW if self.conditions_in(batch.study) and not condition else self.instructions
        stored = batch.instructions or first(latest_wording_in(batch.study_id, kind, condition))
        return stored or Wording(study_id=batch.study_id, kind=kind, text=self.default_instructions)

    def summary_in(self, study: Study) -> str:
        return str(self.summary)

    def listing(self, study: Study) -> tuple[str, str]:
        """Returns the title and summary that a platform shows, in the study's language."""
        with speaking(study.language):
            return str(self.title), self.summary_in(study)

    def form_for(self, assignment: Assignment, data: Mapping[str, Any] | None = None) -> TaskForm:
        form = self.form_in(assignment.visit.batch, assignment.task)(assignment.task, data, assignment.draft)
        if assignment.planted:
            form.plant(assignment.planted, zlib.crc32(str(assignment.pk).encode()))
        return form

    def prepare_hold(self, assignment: Assignment) -> None:
        """Gives a new, unsaved assignment the text that its boxes start with, if any."""

    def added_minutes(self, study: Study, terms: Terms) -> int:
        """Estimates what the study's own settings add to `usual_minutes`."""
        return 0

    def planted_percent(self, study: Study, round_number: int | None) -> int:
        """Returns how many tasks in a hundred may show a planted check."""
        return 0

    def rounds_set_aside(self, study: Study) -> Iterable[tuple[int, str]]:
        """Lists the rounds whose work is in no result, each with its kind, such as "a deleted round"."""
        return ()

    def waits_in(self, batch_ids: Collection[int], worker_ids: Collection[int] | None) -> Iterable[Wait]:
        """Lists workers with the seconds that they were paid to wait, outside their tasks."""
        return ()

    def people_beside_tasks(self, study: Study) -> tuple[int, int]:
        """Counts the people who took part and submitted no task, and the cents that they earned."""
        return 0, 0

    def check_for(self, task: Task, visit: Visit) -> int | None:
        """Picks the planted check that the visit's next task shows, if any."""
        return None

    def choices_beside(self, work: Collection[int]) -> Iterable[Choice]:
        """Lists the choices in these assignments, and all that others made on the same items."""
        return ()

    def form_in(self, batch: Batch, task: Task) -> type[TaskForm]:
        return self.form_class

    def erase(self, worker: Worker) -> None:
        """Deletes what the stage keeps of a worker outside this app's tables."""

    def is_blank(self, task: Task) -> bool:
        """Whether what this withdrawn task showed has been erased."""
        return task.dialogue.left_out

    def stopped_counting(self, work_ids: Collection[int]) -> None:
        """Runs inside the transaction in which a decision left these assignments out."""

    def data_set_changed(self, study_id: int) -> None:
        """Runs after a decision has taken answers out of the data set, or put them back."""

    def sources_of_tasks_to_come(self, kind: TaskKind) -> QuerySet[Any]:
        """Finds the rows that are sure to give tasks of this kind later. `to_come` is how many each gives."""
        sources = dialogues_without_task(kind.study_id, self.number).annotate(to_come=Value(1))
        return sources.none() if kind.fills_gaps else sources

    def example_form(self, batch: Batch, task: Task, data: Mapping[str, Any] | None = None) -> TaskForm:
        """Returns the form for an unsaved example task, as previews show it."""
        return self.form_in(batch, task)(task, data)

    def places(self, study: Study) -> int:
        """Returns how many different workers each task wants."""
        return 1

    def prepare_tasks(self, batch: Batch, count: int) -> None:
        """Offers up to `count` new tasks in the batch, one for each dialogue that has none."""
        ids = dialogues_without_task(batch.study_id, self.number).order_by("pk").values_list("pk")
        offer_new_tasks(batch, ids[:count], self.places(batch.study))

    def is_ready(self, batch: Batch) -> bool:
        """Whether a platform may recruit for the batch yet."""
        return True

    def batch_resumed(self, batch: Batch, actor: User | None) -> None:
        """Runs inside the transaction that resumes the batch, and may refuse that."""

    def batch_closed(self, batch: Batch) -> None:
        """Runs inside the transaction that closes the batch, while it still has its tasks."""

    def count_changed(self, assignment: Assignment) -> None:
        """Runs inside the transaction in which this work started or stopped counting."""

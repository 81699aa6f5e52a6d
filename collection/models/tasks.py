from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Coalesce

from collection.models.batches import Batch
from collection.models.dialogues import Dialogue
from collection.models.stages import stage_choices
from collection.models.studies import Question, Study, condition_field

UNFINISHED = Q(counted__lt=F("places"), withdrawn=False)
SEEN = Q(assignments__isnull=False) | Q(hits__isnull=False)  # Anyone can preview a published HIT.
IS_A_CONTROLS = Q(condition__gt="", source=None, adds_to=None)  # Leaves out the tasks that fill its gaps.


class Task(models.Model):
    """One dialogue in one stage, wanting `places` different workers. Without a batch it waits for one."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="tasks")
    dialogue = models.ForeignKey(Dialogue, models.CASCADE, related_name="tasks")
    stage = models.PositiveSmallIntegerField(choices=stage_choices)
    batch = models.ForeignKey(Batch, models.SET_NULL, null=True, blank=True, related_name="tasks")
    condition = condition_field("Only that condition's workers get it.")
    source = models.ForeignKey(
        "Assignment",
        models.RESTRICT,
        null=True,
        blank=True,
        related_name="next_tasks",
        related_query_name="next_task",
        db_index=False,
        help_text="The Stage 1 work that a Stage 2 task shows. A control's task shows none.",
    )
    # A task that fills a gap asks only some of the questions.
    positions = models.JSONField(default=list, blank=True, help_text="Its questions; empty for all.")
    gap_number = models.PositiveSmallIntegerField(
        default=0, help_text="0 for a dialogue's first task. Those that fill its gaps count from 1."
    )
    round = models.PositiveSmallIntegerField(
        null=True, blank=True, help_text="The rating round that it is in."
    )
    part = models.PositiveIntegerField(
        default=0, help_text="Tells apart a round's tasks on one dialogue, or its sets of inferences."
    )
    adds_to = models.ForeignKey(
        "self",
        models.RESTRICT,
        null=True,
        blank=True,
        related_name="+",
        db_column="tops_up_id",
        help_text="The Stage 2 task whose inferences it gets more responses for.",
    )
    places = models.PositiveSmallIntegerField()
    free_places = models.PositiveSmallIntegerField()
    counted = models.PositiveSmallIntegerField(default=0)
    withheld = models.PositiveSmallIntegerField(
        default=0, help_text="Reopened places that wait for money, or for surplus work to take them."
    )
    withdrawn = models.BooleanField(default=False, help_text="Its source no longer counts.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                "dialogue",
                "stage",
                "gap_number",
                Coalesce("round", 0),
                "part",
                "condition",
                condition=Q(withdrawn=False, adds_to=None),
                name="one_task_of_a_kind_per_dialogue",
            ),
            models.UniqueConstraint(fields=["source", "condition"], name="work_is_judged_once_per_condition"),
            models.CheckConstraint(
                condition=Q(places__gte=F("counted") + F("free_places") + F("withheld")),
                name="task_is_never_overfilled",
            ),
        ]
        indexes = [
            models.Index(
                fields=["batch", "condition", "free_places", "id"],
                condition=Q(free_places__gt=0),
                name="tasks_to_claim",
            ),
            models.Index(fields=["study", "stage", "batch"], condition=UNFINISHED, name="unfinished_tasks"),
            models.Index(fields=["batch"], condition=Q(withheld__gt=0), name="tasks_with_withheld_places"),
        ]

    def __str__(self) -> str:
        return f"{self.get_stage_display()} task {self.pk}"

    @property
    def first_task_id(self) -> int:
        """A task and those that add to it are one task to a worker, who may do it once."""
        return self.adds_to_id or self.pk

    @property
    def shown_work_id(self) -> int:
        """The Stage 1 assignment whose inferences the task shows, or 0."""
        return (self.adds_to or self).source_id or 0

    @property
    def is_control(self) -> bool:
        return not self.study.shows_inferences_in(self.condition)

    def asks(self, question: Question) -> bool:
        return not self.positions or question.position in self.positions

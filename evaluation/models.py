from django.core.validators import RegexValidator
from django.db import models
from django.db.models import Q

from collection.models import Assignment, Dialogue, Inference, Question, Response, Study, Task, Wording

RATERS = 3
ORIGINAL, REFLECT = "original", "reflect"


class Rubric(models.Model):
    name = models.SlugField(unique=True, help_text="What `reflect rate --rubric` calls it.")
    introduction = models.TextField(help_text="What raters read first, in Markdown.")
    rates_inferences = models.BooleanField(default=False, help_text="In place of responses.")
    compares_with_original = models.BooleanField(
        default=False, help_text="Also gives Cohen's kappa between each system and the original reply."
    )

    def __str__(self) -> str:
        return self.name


class Criterion(models.Model):
    rubric = models.ForeignKey(Rubric, models.CASCADE, related_name="criteria")
    key = models.CharField(
        max_length=30,
        validators=[RegexValidator(r"^(?!all\Z)[a-z][a-z_]*\Z", "Use small letters and _, but not “all”.")],
        help_text="Its name in the results, such as makes_sense.",
    )
    question = models.CharField(max_length=200, help_text="One that is answered yes or no.")
    definition = models.TextField()
    yes_example = models.CharField(max_length=300, blank=True)
    no_example = models.CharField(max_length=300, blank=True)

    class Meta:
        ordering = ["pk"]
        verbose_name_plural = "criteria"
        constraints = [models.UniqueConstraint(fields=["rubric", "key"], name="criterion_key_is_unique")]

    def __str__(self) -> str:
        return self.key


class System(models.Model):
    """A named set of responses that were loaded or generated. `original` and `reflect` need no row."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="systems")
    name = models.CharField(max_length=60)
    style = models.CharField(max_length=10, blank=True, help_text="Empty if it was loaded from a file.")
    settings = models.JSONField(default=dict, blank=True, help_text="Sent with each prompt.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="system_name_is_unique")]

    def __str__(self) -> str:
        return self.name


class Output(models.Model):
    """One response of a system. A generated one is stored with its prompt before the call is made."""

    class State(models.TextChoices):
        WAITING = "waiting"
        DONE = "done"
        EMPTY = "empty"
        CUT_OFF = "cut_off"

    system = models.ForeignKey(System, models.CASCADE, related_name="outputs", db_index=False)
    dialogue = models.ForeignKey(Dialogue, models.RESTRICT, related_name="outputs")
    number = models.PositiveIntegerField(help_text="Among the system's responses to this dialogue.")
    question = models.ForeignKey(Question, models.RESTRICT, null=True, blank=True, related_name="+")
    prompt = models.TextField(blank=True)
    raw_reply = models.TextField(blank=True)
    text = models.TextField(blank=True)
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["system", "dialogue", "number"], name="output_is_made_once"),
            models.CheckConstraint(condition=~Q(state="done", text=""), name="finished_output_has_text"),
        ]

    def __str__(self) -> str:
        return self.text


class Round(models.Model):
    """One comparison. It keeps its own copy of the rubric, which can then be edited freely."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="rounds")
    number = models.PositiveSmallIntegerField()
    rubric = models.CharField(max_length=50)
    criteria = models.JSONField(help_text="Pairs of a key and a question.")
    compares_with_original = models.BooleanField(default=False)
    systems = models.JSONField()
    instructions = models.ForeignKey(Wording, models.RESTRICT, related_name="+")

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["study", "number"], name="round_number_is_unique")]

    def __str__(self) -> str:
        return f"Round {self.number} ({self.rubric})"


class Item(models.Model):
    """One thing to rate. It points at workers' text and doesn't copy it, so that erasing reaches it."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="items")
    task = models.ForeignKey(Task, models.CASCADE, related_name="items", db_index=False)
    position = models.PositiveSmallIntegerField()
    system = models.CharField(max_length=60)
    dimension = models.CharField(max_length=100, blank=True)
    response = models.ForeignKey(Response, models.CASCADE, null=True, blank=True, related_name="+")
    inference = models.ForeignKey(Inference, models.CASCADE, null=True, blank=True, related_name="+")
    output = models.ForeignKey(Output, models.RESTRICT, null=True, blank=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "position"], name="one_item_per_position")]

    def __str__(self) -> str:
        return self.text

    @property
    def text(self) -> str:
        source = self.response or self.inference or self.output
        return source.text if source else self.task.dialogue.original_response or ""


class Rating(models.Model):
    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="ratings", db_index=False)
    item = models.ForeignKey(Item, models.CASCADE, related_name="ratings")
    criterion = models.CharField(max_length=30)
    passed = models.BooleanField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["assignment", "item", "criterion"], name="one_rating_per_criterion"
            )
        ]

    def __str__(self) -> str:
        return f"{self.criterion}: {'yes' if self.passed else 'no'}"

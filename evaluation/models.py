from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.db.models import Q
from django.db.models.functions import Coalesce

from collection.models import (
    Assignment,
    Dialogue,
    Inference,
    Question,
    Response,
    Roster,
    Study,
    Task,
    Wording,
)

RATERS = 3
MOST_RATERS = 20
USUAL_CANDIDATES, MOST_CANDIDATES = 50, 1000
YES, NO = "yes", "no"
# A preference is for an item's own system, or for its other one.
FIRST, SECOND, TIE = "first", "second", "tie"
ORIGINAL, REFLECT = "original", "reflect"


class Target(models.TextChoices):
    RESPONSE = "response", "A reply to the base turn"
    INFERENCE = "inference", "A kept inference"
    TURN = "turn", "Every turn of a dialogue"
    PAIR = "pair", "Two replies side by side"


class Rubric(models.Model):
    name = models.SlugField(unique=True, help_text="What `reflect rate --rubric` calls it.")
    target = models.CharField(max_length=10, choices=Target, default=Target.RESPONSE, blank=True)
    introduction = models.TextField(blank=True, help_text="What raters read first, in Markdown.")
    raters = models.PositiveSmallIntegerField(
        default=RATERS,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(MOST_RATERS)],
        help_text="How many people label each item, unless a round says otherwise.",
    )
    rates_inferences = models.BooleanField(default=False, editable=False, help_text="It follows the target.")
    compares_with_original = models.BooleanField(
        default=False, help_text="Also gives Cohen's kappa between each system and the original reply."
    )
    shows_all = models.BooleanField(
        "show the share that passes all", default=True, help_text="Only where every yes is a good thing."
    )

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        if self.rates_inferences and self.pk is None:
            self.target = Target.INFERENCE
        self.target, self.raters = self.target or Target.RESPONSE, self.raters or RATERS
        self.rates_inferences = self.target == Target.INFERENCE
        super().save(*args, **kwargs)


class Criterion(models.Model):
    class Type(models.TextChoices):
        YES_NO = "yes_no", "Yes or no"
        CHOICE = "choice", "One of several options"
        SCALE = "scale", "A scale from 1"
        PREFERENCE = "preference", "Which of two replies"

    rubric = models.ForeignKey(Rubric, models.CASCADE, related_name="criteria")
    key = models.CharField(
        max_length=30,
        validators=[
            RegexValidator(r"^(?!all\Z)[a-z][a-z0-9_]*\Z", "Use small letters, digits and _, but not “all”.")
        ],
        help_text="Its name in the results, such as makes_sense.",
    )
    question = models.CharField(max_length=200)
    type = models.CharField(
        max_length=10,
        choices=Type,
        blank=True,
        help_text="Left empty, it is a choice if it has options, a scale if it has points, or yes or no.",
    )
    options = models.TextField(
        blank=True, help_text="For a choice: one on each line, as `name` or `name: meaning`."
    )
    points = models.PositiveSmallIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(2), MaxValueValidator(10)],
        help_text="For a scale. It has 5 unless you say otherwise.",
    )
    definition = models.TextField(blank=True)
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
    holds_inferences = models.BooleanField(default=False, help_text="Its file had those, and no responses.")
    settings = models.JSONField(default=dict, blank=True, help_text="Sent with each prompt.")
    details = models.JSONField(
        default=dict, blank=True, help_text="How else it was made, such as its speaker."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="system_name_is_unique")]

    def __str__(self) -> str:
        return self.name

    @property
    def learned_splits(self) -> set[str]:
        """The splits that its examples or weights come from, or that chose its checkpoint."""
        if self.style == "finetune":
            return {Dialogue.Split.TRAIN, Dialogue.Split.VALIDATION}
        return {Dialogue.Split.TRAIN} if self.style.startswith("fs") else set()


class Output(models.Model):
    """One response of a system. A generated one is stored with its prompt before the call is made."""

    class State(models.TextChoices):
        WAITING = "waiting"
        DONE = "done"
        EMPTY = "empty"
        CUT_OFF = "cut_off"
        REFUSED = "refused"
        FAILED = "failed"

    system = models.ForeignKey(System, models.CASCADE, related_name="outputs", db_index=False)
    dialogue = models.ForeignKey(Dialogue, models.RESTRICT, related_name="outputs")
    number = models.PositiveIntegerField(help_text="Among the system's responses to this dialogue.")
    question = models.ForeignKey(Question, models.RESTRICT, null=True, blank=True, related_name="+")
    turn = models.PositiveSmallIntegerField(
        null=True, blank=True, help_text="The turn that it stands in for. Empty for a reply to the base turn."
    )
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
    definitions = models.JSONField(default=list, help_text="Each criterion's type and options, by its key.")
    target = models.CharField(max_length=10, choices=Target, default=Target.RESPONSE)
    speaker = models.CharField(max_length=100, blank=True, help_text="It is about each turn of theirs.")
    split = models.CharField(max_length=10, blank=True)
    raters = models.PositiveSmallIntegerField(default=RATERS)
    shows_all = models.BooleanField(default=True)
    pass_mark = models.PositiveSmallIntegerField(
        null=True,
        blank=True,
        help_text="In a qualification round, the percentage of answers that must be right.",
    )
    roster = models.ForeignKey(
        Roster, models.SET_NULL, null=True, blank=True, related_name="+", help_text="Whoever passes joins it."
    )
    instructions = models.ForeignKey(Wording, models.RESTRICT, related_name="+")

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["study", "number"], name="round_number_is_unique")]

    def __str__(self) -> str:
        return f"Round {self.number} ({self.rubric})"

    @property
    def is_by_turn(self) -> bool:
        return self.target == Target.TURN or bool(self.speaker)

    @property
    def most_raters(self) -> int:
        return MOST_CANDIDATES if self.pass_mark else MOST_RATERS

    @cached_property
    def asked(self) -> list["Asked"]:
        kinds = dict(self.definitions)
        return [Asked(key, question, **kinds.get(key, {})) for key, question in self.criteria]


@dataclass(frozen=True)
class Asked:
    """A criterion as a round keeps it."""

    key: str
    question: str
    type: str = Criterion.Type.YES_NO
    options: Sequence[str] = (YES, NO)


class Sample(models.Model):
    """A random draw of items for people to label. Only such labels can correct a model's figures."""

    class Kind(models.TextChoices):
        CONTEXTS = "contexts", "Contexts, with one item of each system"
        DIALOGUES = "dialogues", "Dialogues, with all of their items"
        ITEMS = "items", "Items of the round"
        UNSHUFFLED = "unshuffled", "Items that were served in the dialogues' order"
        FILE = "file", "A file that its loader vouched for"

    round = models.ForeignKey(Round, models.CASCADE, related_name="samples", db_index=False)
    number = models.PositiveSmallIntegerField()
    kind = models.CharField(max_length=10, choices=Kind)
    dialogues = models.ManyToManyField(
        Dialogue, blank=True, related_name="+", help_text="What it was drawn from, unless that is the round."
    )
    newest = models.JSONField(
        default=dict,
        blank=True,
        help_text="The keys of the newest response, inference and output at its draw.",
    )

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["round", "number"], name="sample_number_is_unique")]

    def __str__(self) -> str:
        return f"Sample {self.number}"


class Item(models.Model):
    """One particular reply, inference, pair or turn.

    It points at workers' text and doesn't copy it, so that erasing reaches it.
    """

    class State(models.TextChoices):
        IN = ""
        OUT = "out", "It, or another of its task, has left the data set"
        ERASED = "erased", "Another of its task was erased"

    round = models.ForeignKey(Round, models.CASCADE, related_name="items", db_index=False)
    dialogue = models.ForeignKey(Dialogue, models.CASCADE, related_name="+")
    turn = models.PositiveSmallIntegerField(default=0, help_text="The turn that it is, or stands in for.")
    task = models.ForeignKey(
        Task,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="items",
        db_index=False,
        help_text="Empty until people are asked.",
    )
    position = models.PositiveSmallIntegerField(default=0)
    state = models.CharField(max_length=10, choices=State, default=State.IN, blank=True)
    system = models.CharField(max_length=60)
    dimension = models.CharField(max_length=100, blank=True)
    response = models.ForeignKey(Response, models.CASCADE, null=True, blank=True, related_name="+")
    inference = models.ForeignKey(Inference, models.CASCADE, null=True, blank=True, related_name="+")
    output = models.ForeignKey(Output, models.RESTRICT, null=True, blank=True, related_name="+")
    other_system = models.CharField(max_length=60, blank=True, help_text="The second of a pair.")
    other_response = models.ForeignKey(Response, models.CASCADE, null=True, blank=True, related_name="+")
    other_output = models.ForeignKey(Output, models.RESTRICT, null=True, blank=True, related_name="+")

    sample = models.ForeignKey(Sample, models.SET_NULL, null=True, blank=True, related_name="items")
    samples_before = models.PositiveSmallIntegerField(
        default=0, help_text="How many samples the round had when it joined. They could not draw it."
    )

    SOURCES = ["response", "inference__question", "output__question", "other_response", "other_output"]

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["task", "position"], name="one_item_per_position"),
            models.UniqueConstraint(
                "round",
                "dialogue",
                "turn",
                "system",
                "other_system",
                Coalesce("response", "inference", "output", 0, output_field=models.BigIntegerField()),
                Coalesce("other_response", "other_output", 0, output_field=models.BigIntegerField()),
                name="item_is_in_a_round_once",
            ),
        ]

    def __str__(self) -> str:
        return self.text

    def save(self, *args: Any, **kwargs: Any) -> None:
        if self.task and not self.turn:
            self.dialogue, self.turn = self.task.dialogue, self.task.dialogue.last_shown + 1
        super().save(*args, **kwargs)

    @property
    def original_text(self) -> str:
        return str(self.dialogue.turns[self.turn - 1]) if self.turn <= len(self.dialogue.turns) else ""

    @property
    def text(self) -> str:
        source = self.response or self.inference or self.output
        return source.text if source else self.original_text

    @property
    def other_text(self) -> str:
        source = self.other_response or self.other_output
        return source.text if source else self.original_text if self.other_system else ""

    @property
    def speaker(self) -> str:
        return self.dialogue.speaker_at(self.turn)

    @property
    def question(self) -> Question | None:
        """The question that it answers, if it is an inference."""
        source = self.inference or self.output
        return source.question if source else None


def answer_of(passed: bool | None, value: str) -> str:
    """A rating's two columns as one label."""
    return value or (YES if passed else NO)


class Rating(models.Model):
    """A worker's answer on one criterion."""

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="ratings", db_index=False)
    item = models.ForeignKey(Item, models.CASCADE, related_name="ratings")
    criterion = models.CharField(max_length=30)
    passed = models.BooleanField(null=True, help_text="The answer, if it is yes or no.")
    value = models.CharField(max_length=100, blank=True, help_text="Any other answer.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["assignment", "item", "criterion"], name="one_rating_per_criterion"
            )
        ]

    def __str__(self) -> str:
        return f"{self.criterion}: {self.answer}"

    @property
    def answer(self) -> str:
        return answer_of(self.passed, self.value)


class Rater(models.Model):
    """Someone or something that labels a round's items outside the workers' pages."""

    class Kind(models.TextChoices):
        PERSON = "person", "a person, from a file"
        LOADED_MODEL = "loaded_model", "a model, from a file"
        MODEL = "model", "a language model"
        CLASSIFIER = "classifier", "a classifier that learned from people's labels"

    round = models.ForeignKey(Round, models.CASCADE, related_name="other_raters", db_index=False)
    name = models.CharField(max_length=200)
    kind = models.CharField(max_length=12, choices=Kind)
    settings = models.JSONField(default=dict, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["round", "name"], name="rater_name_is_unique")]

    def __str__(self) -> str:
        return self.name


class Label(models.Model):
    rater = models.ForeignKey(Rater, models.CASCADE, related_name="labels", db_index=False)
    item = models.ForeignKey(Item, models.CASCADE, related_name="labels")
    criterion = models.CharField(max_length=30)
    value = models.CharField(max_length=100)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["rater", "item", "criterion"], name="one_label_per_criterion")
        ]

    def __str__(self) -> str:
        return f"{self.criterion}: {self.value}"


class Call(models.Model):
    """What a model was asked about an item, and what it said. Without answers, its label is missing."""

    rater = models.ForeignKey(Rater, models.CASCADE, related_name="calls", db_index=False)
    item = models.ForeignKey(Item, models.CASCADE, related_name="calls")
    swapped = models.BooleanField(default=False, help_text="It showed a pair in the other order.")
    prompt = models.TextField(help_text="It followed the system message in its rater's settings.")
    raw_reply = models.TextField(blank=True)
    answers = models.JSONField(default=dict, blank=True)

    class Meta:
        verbose_name = "labelling call"
        constraints = [models.UniqueConstraint(fields=["rater", "item", "swapped"], name="call_is_made_once")]

    def __str__(self) -> str:
        return f"Call {self.pk}"


class Forecaster(models.Model):
    """How well a speaker's next act could be told from their message. The classifier itself isn't kept."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="forecasters")
    speaker = models.CharField(max_length=100)
    labeller = models.CharField(max_length=200, default="")
    criterion = models.CharField(max_length=30, blank=True, help_text="Empty for the classes of acts.")
    result = models.JSONField()
    exported = models.JSONField(
        default=list, blank=True, help_text="Hashes of the prompts that it chose for benchmark files."
    )

    def __str__(self) -> str:
        return f"Forecaster of {self.speaker}"


class Forecast(models.Model):
    """The class of act that is expected to follow a dialogue's prompt."""

    dialogue = models.OneToOneField(Dialogue, models.CASCADE, related_name="forecast")
    label = models.CharField(max_length=100)
    probability = models.FloatField(null=True, blank=True)

    def __str__(self) -> str:
        return self.label

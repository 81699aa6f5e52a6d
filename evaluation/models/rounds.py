from collections.abc import Iterable
from datetime import datetime
from functools import cached_property
from typing import Any, ClassVar, Self

from django.conf import settings
from django.db import models
from django.db.models.functions import Coalesce

from collection.lib.chunks import IDS_PER_QUERY, in_chunks
from collection.lib.questions import Asked, Kind
from collection.models import Dialogue, Inference, Question, Response, Roster, Study, Task, Wording
from collection.models.staging import Revealed, Staged
from evaluation.models.matches import ERASED_MATCH, ShownMatch, guesses_in_tasks
from evaluation.models.rubrics import MOST_RATERS, RATERS, WHOLES, Rubric, Target
from evaluation.models.systems import Output

USUAL_CANDIDATES, MOST_CANDIDATES = 50, 1000
RATING_STAGE = 3
ROUND_INSTRUCTIONS = "rating"  # A kind of Wording, which is made from a rubric for one round.
LONGEST_ROUND_NAME = 80
# Each says how a turn responds to the one before it.
GROUNDING_ACTS = {"next_turn", "follow_up", "acknowledgment", "clarification", "overresponse"}
GROUNDING_ACTS |= {"reformulation", "repair", "restart"}


class NotDeleted(Revealed["Round"]):
    def get_queryset(self) -> models.QuerySet["Round"]:
        return super().get_queryset().filter(deleted=False)


class Round(Staged):
    """One comparison. It keeps its own copy of the rubric, which can then be edited freely."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="rounds")
    number = models.PositiveSmallIntegerField()
    name = models.CharField(max_length=LONGEST_ROUND_NAME, blank=True)
    deleted = models.BooleanField(default=False, help_text="It keeps its number and its work, out of sight.")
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
    roster_writer = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        db_index=False,
        help_text="Who named the roster. The round changes it only while they may. Empty for a shell.",
    )
    instructions = models.ForeignKey(Wording, models.RESTRICT, related_name="+")
    copied_from: Rubric | None = None  # A new round's rubric, which saving lends to the study.

    # `study.rounds` follows `objects`, so no list, report or export has a deleted round unless it asks.
    objects: ClassVar[NotDeleted] = NotDeleted()
    with_deleted: ClassVar[Revealed[Self]] = Revealed()

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["study", "number"], name="round_number_is_unique")]

    def __str__(self) -> str:
        return f"Round {self.number} ({self.name or self.rubric})"

    def save(self, *args: Any, **kwargs: Any) -> None:
        super().save(*args, **kwargs)
        if self.copied_from:  # It may have been deleted since the round was planned.
            self.study.rubrics.add(*Rubric.objects.filter(pk=self.copied_from.pk))

    @property
    def title(self) -> str:
        return f"Round {self.number}: {self.name}" if self.name else f"Round {self.number}"

    @property
    def opened_at(self) -> datetime:
        """A round's instructions are its own, and are stored when it opens."""
        return self.instructions.created_at

    @property
    def description(self) -> str:
        """Tells rounds apart that have no name, by their systems, rubric and date."""
        parts = [
            "Qualification" * bool(self.pass_mark),
            ", ".join(self.systems),
            self.speaker and f"turns of {self.speaker}",
            self.split and f"{self.split} split",
            f"rubric {self.rubric}",
            f"{self.opened_at.day} {self.opened_at:%b %Y}",
        ]
        return " · ".join(filter(None, parts))

    @property
    def is_by_turn(self) -> bool:
        return self.target == Target.TURN or bool(self.speaker)

    @property
    def is_about_wholes(self) -> bool:
        return self.target in WHOLES

    @property
    def is_about_matches(self) -> bool:
        return self.target == Target.MATCH

    @property
    def is_by_question(self) -> bool:
        """Whether systems are compared on each question about a turn, and not on the turn."""
        return self.target in {Target.INFERENCE, Target.MATCH}

    @property
    def rests_on_base_turns(self) -> bool:
        return not (self.is_by_turn or self.target in {Target.DIALOGUE, Target.MATCH})

    def last_turn_of(self, dialogue: Dialogue) -> int:
        """Where a whole dialogue, or a context, ends. Its one item stands at that turn."""
        return len(dialogue.turns) if self.target == Target.DIALOGUE else dialogue.last_shown

    @property
    def has_the_acts(self) -> bool:
        return {key for key, _ in self.criteria} >= GROUNDING_ACTS

    @property
    def judged(self) -> list[Asked]:
        """The questions whose answers are labels. Free text has no majority, share or agreement."""
        return [each for each in self.asked if each.type != Kind.TEXT]

    @property
    def text_keys(self) -> list[str]:
        return [each.key for each in self.asked if each.type == Kind.TEXT]

    @property
    def most_raters(self) -> int:
        return MOST_CANDIDATES if self.pass_mark else MOST_RATERS

    @cached_property
    def asked(self) -> list[Asked]:
        kinds = dict(self.definitions)
        return [Asked(key, question, **kinds.get(key, {})) for key, question in self.criteria]


class Sample(Staged):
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
        Dialogue,
        blank=True,
        related_name="+",
        help_text="What it was drawn from, unless that is the whole round.",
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


class Item(Staged):
    """One particular reply, inference, pair, turn, dialogue or match.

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
    told_in = models.ForeignKey(
        Dialogue,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="+",
        help_text="For a match, the conversation whose own answer stands beside the guess.",
    )

    sample = models.ForeignKey(Sample, models.SET_NULL, null=True, blank=True, related_name="items")
    samples_before = models.PositiveSmallIntegerField(
        default=0, help_text="How many samples the round had when it joined. They could not draw it."
    )
    picked = models.BooleanField(
        default=False,
        help_text="A file brought it into the round, perhaps by choice, and no draw has come to it.",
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
                models.Case(models.When(told_in=None, then=models.Value("")), default="dimension"),
                name="item_is_in_a_round_once",
            ),
        ]

    def __str__(self) -> str:
        return self.text

    @property
    def original_text(self) -> str:
        return str(self.dialogue.turns[self.turn - 1]) if self.turn <= len(self.dialogue.turns) else ""

    @cached_property
    def match(self) -> ShownMatch | None:
        """The question and the two answers, if the item is a match."""
        return with_matches([self])[0].match if self.told_in_id else None

    @property
    def text(self) -> str:
        if self.match:
            return self.match.guess
        source = self.response or self.inference or self.output
        return source.text if source else self.original_text

    @property
    def other_text(self) -> str:
        if self.match:
            return self.match.own_answer
        source = self.other_response or self.other_output
        return source.text if source else self.original_text if self.other_system else ""

    @property
    def speaker(self) -> str:
        return self.dialogue.speaker_at(self.turn)

    @property
    def question(self) -> Question | None:
        """The question that the item answers, if it is an inference."""
        source = self.inference or self.output
        return source.question if source else None


def with_matches(items: Iterable[Item]) -> list[Item]:
    """Looks up the texts of those items that are matches, all at once."""
    items = list(items)
    matches = [each for each in items if each.told_in_id]
    tasks: dict[int | None, int | None] = {}
    for some in in_chunks(
        {pk for each in matches for pk in (each.dialogue_id, each.told_in_id)}, IDS_PER_QUERY
    ):
        tasks.update(Dialogue.objects.filter(pk__in=some).values_list("pk", "spoken_in"))
    guesses = guesses_in_tasks(set(filter(None, tasks.values())))
    for item in matches:
        guess, told = (
            guesses.get((tasks.get(pk), item.turn, item.dimension))
            for pk in (item.dialogue_id, item.told_in_id)
        )
        item.match = (
            ShownMatch(guess.question, guess.text, told.own_answer, guess.condition)
            if guess and told
            else ERASED_MATCH
        )
    return items

import re
import secrets
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from django.db import models
from django.db.models import Q
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt

from collection.lib.languages import language_choices
from collection.lib.placeholders import fill
from collection.lib.shown_fields import fillings
from collection.models.owned import Owned
from collection.models.stages import REGISTERED, cohort_choices

if TYPE_CHECKING:
    from collection.models.dialogues import Dialogue

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MOST_QUESTIONS = 10
LONGEST_CONDITION_NAME = 40
OVERVIEW = "overview"  # A kind of Wording: what Stage 2 workers read before they are drawn into a condition.
CURRENCIES = {"USD": "US dollars", "GBP": "Pounds", "EUR": "Euros"}
# Questions that were written before speakers had names of their own call the responder Friend.
OLD_RESPONDER = re.compile(r"(?<!\{)\bFriend\b(?!\})")
MARKDOWN = MarkdownIt("js-default")  # This preset escapes HTML and refuses script links.


@lru_cache
def rendered(markdown: str) -> SafeString:
    return SafeString(MARKDOWN.render(markdown))


def new_key() -> str:
    return secrets.token_hex(12)


class Condition(NamedTuple):
    """One way of doing Stage 2. A study without conditions has just the unnamed one."""

    name: str = ""
    inferences: bool = True


def condition_field(help_text: str) -> "models.CharField[str, str]":
    """A condition's name. Conditions freeze before any work rests on them, so the name is their key."""
    return models.CharField(max_length=LONGEST_CONDITION_NAME, blank=True, help_text=help_text)


class Study(Owned):
    """One data set in the making."""

    name = models.CharField(max_length=100)
    key = models.CharField(max_length=24, default=new_key, editable=False, help_text="Its name on platforms.")
    # The limits and help of these settings are declared in `reflect_site.services.study_settings`.
    votes_required = models.PositiveSmallIntegerField(default=3)
    language = models.CharField(max_length=10, default="en", choices=language_choices)
    responder = models.CharField(max_length=100, blank=True)
    abusive_terms = models.TextField(blank=True)
    hold_for_review = models.BooleanField(default=False)
    model = models.CharField(max_length=500, default=DEFAULT_MODEL)
    min_score = models.FloatField(null=True, blank=True)
    min_turns = models.PositiveSmallIntegerField(default=1)
    spot_check_percent = models.PositiveSmallIntegerField(default=5)
    seed = models.PositiveIntegerField(default=2022)
    currency = models.CharField(max_length=3, default="USD", choices=CURRENCIES)
    budget_cents = models.PositiveIntegerField(null=True, blank=True)
    target_hourly_cents = models.PositiveIntegerField(default=1500)
    block_paste = models.BooleanField(default=False)
    planted_percent = models.PositiveSmallIntegerField(default=30)
    hold_back_on_concern = models.BooleanField(default=False)
    inferences_per_question = models.PositiveSmallIntegerField(default=1)
    conditions = models.JSONField(default=list, blank=True)
    show = models.JSONField(default=list, blank=True)
    # Each is the study's own copy of a rubric, which can then be edited freely.
    questionnaire = models.JSONField(default=dict, blank=True)
    response_rubric = models.JSONField(default=dict, blank=True)

    judging_conditions = models.PositiveSmallIntegerField(
        default=1, editable=False, help_text="How many conditions show inferences, for queries. At least 1."
    )
    has_cuts = models.BooleanField(
        default=False, editable=False, help_text="One of its dialogues has several base turns."
    )
    has_talks = models.BooleanField(
        default=False, editable=False, help_text="Live conversations have been opened in it."
    )
    has_model_drafts = models.BooleanField(
        default=False, editable=False, help_text="Some of its Stage 1 tasks start from a model's answers."
    )
    simulated = models.BooleanField(default=False, help_text="Holds answers that people did not write.")
    archived = models.BooleanField(default=False, help_text="It is left out of lists, and can't be launched.")
    being_deleted = models.BooleanField(default=False, editable=False)

    # The next five are set by packing and unpacking.
    being_unpacked = models.BooleanField(default=False, editable=False)
    moved_away = models.BooleanField(default=False, editable=False)
    without_ids = models.BooleanField(
        default=False, editable=False, help_text="Its pack left out real ids and pay details."
    )
    guest_key = models.CharField(
        max_length=24,
        blank=True,
        editable=False,
        help_text="If it has moved, the key that guests know it by.",
    )
    last_given_id = models.PositiveBigIntegerField(
        default=0, editable=False, help_text="Exports add it to the keys of inferences that came in no pack."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name_plural = "studies"
        constraints = [
            *Owned.Meta.constraints,
            models.CheckConstraint(condition=Q(votes_required__gte=1), name="study_needs_a_vote"),
        ]

    def __str__(self) -> str:
        return f"{self.name} (simulated)" if self.simulated else self.name

    @property
    def model_error(self) -> str:
        """Why selection or flagging failed, if one has."""
        failed = self.jobs.filter(kind__in=self.jobs.model.USE_THE_SENTENCE_MODEL, state="failed").first()
        return failed.error if failed else ""

    @property
    def arms(self) -> list[Condition]:
        """The study's conditions, which an ordinary study has none of."""
        return [Condition(**each) for each in self.conditions]

    @property
    def has_control(self) -> bool:
        return not all(each.inferences for each in self.arms)

    def shows_inferences_in(self, condition: str) -> bool:
        return Condition(condition, inferences=False) not in self.arms

    @property
    def votes_per_inference(self) -> int:
        """The votes that an inference gets in all, since each condition that shows it judges it."""
        return self.votes_required * self.judging_conditions

    @property
    def stage_2_tasks_per_context(self) -> int:
        return self.inferences_per_question * (len(self.conditions) or 1)

    def wording(self, kind: str) -> "Wording":
        return self.wordings.filter(kind=kind, condition="").latest("pk")


class Question(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="questions")
    position = models.PositiveSmallIntegerField()
    dimension = models.CharField(max_length=100)
    text = models.CharField(max_length=300, help_text="{speaker} and {responder} stand for their names.")
    fields = models.JSONField(
        default=list, blank=True, help_text="The dialogue's fields that its text names."
    )

    class Meta:
        ordering = ["position"]
        constraints = [
            models.UniqueConstraint(fields=["study", "position"], name="one_question_per_position")
        ]

    def __str__(self) -> str:
        return self.dimension

    def asked_in(self, dialogue: "Dialogue") -> str:
        """Returns the question with the names of this dialogue's people, and its fields, in it."""
        names = {"{speaker}": dialogue.speaker_name, "{responder}": dialogue.responder_name}
        return fill(OLD_RESPONDER.sub("{responder}", self.text), names | fillings(self.fields, dialogue))


def wording_kinds() -> list[tuple[str, str]]:
    instructions = ((stage.instructions, f"{stage.label} instructions") for stage in REGISTERED.values())
    return [(Wording.Kind.CONSENT, Wording.Kind.CONSENT.label), (OVERVIEW, "Stage 2 overview"), *instructions]


class Wording(models.Model):
    """One version of a text that workers read. An edit adds a row, so work points at what was shown."""

    class Kind(models.TextChoices):
        """The texts that are among a study's settings. A stage may add a kind of its own."""

        CONSENT = "consent", "Consent text"
        STAGE_1 = "stage_1", "Stage 1 instructions"
        STAGE_2 = "stage_2", "Stage 2 instructions"

    study = models.ForeignKey(Study, models.CASCADE, related_name="wordings")
    kind = models.CharField(max_length=20, choices=wording_kinds)
    condition = condition_field("Set where the text is one condition's own.")
    text = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.title} of {self.created_at:%Y-%m-%d %H:%M}"

    @property
    def title(self) -> str:
        return f"{self.get_kind_display()} ({self.condition})" if self.condition else self.get_kind_display()

    @property
    def html(self) -> SafeString:
        return rendered(self.text)


class CheckQuestion(models.Model):
    """A question on the instructions, which a worker must get right before their first task."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="check_questions")
    stage = models.PositiveSmallIntegerField(choices=cohort_choices)
    condition = condition_field("Set where it asks about one condition's own instructions.")
    text = models.CharField("question", max_length=300)
    right_answer = models.CharField(max_length=300)
    wrong_answers = models.TextField(help_text="One on each line.")

    class Meta:
        ordering = ["pk"]
        verbose_name = "comprehension question"

    def __str__(self) -> str:
        return self.text

    @property
    def wrong_options(self) -> list[str]:
        return list(filter(None, map(str.strip, self.wrong_answers.splitlines())))

    @property
    def options(self) -> list[str]:
        return sorted({self.right_answer, *self.wrong_options}, key=str.casefold)

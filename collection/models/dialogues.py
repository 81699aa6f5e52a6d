from typing import NamedTuple

from django.db import models
from django.db.models import Q

from collection.lib.text import direction_of
from collection.models.studies import Study

RESPONDER = "Friend"


class Turn(NamedTuple):
    name: str
    text: str
    by_speaker: bool

    @property
    def direction(self) -> str:
        return direction_of(self.text)


class Dialogue(models.Model):
    class Origin(models.TextChoices):
        FILE = "file", "Given in the file"
        MODEL = "model", "Picked by the model"
        RESEARCHER = "researcher", "Set by a researcher"

    study = models.ForeignKey(Study, models.CASCADE, related_name="dialogues")
    public_id = models.CharField("id", max_length=220, help_text="Unique in the study; exports carry it.")
    given_id = models.CharField(max_length=200, blank=True, help_text="Its file's id, where that was taken.")
    upload = models.ForeignKey("Upload", models.SET_NULL, null=True, blank=True, related_name="dialogues")
    withdrawn = models.BooleanField(default=False, help_text="It gets no further work.")
    fingerprint = models.CharField(max_length=64)
    context = models.TextField(blank=True)
    speaker = models.CharField(max_length=100)
    turns = models.JSONField()

    base_turn = models.PositiveSmallIntegerField(null=True, blank=True)
    origin = models.CharField("base turn's origin", max_length=20, choices=Origin, default=Origin.MODEL)
    pinned = models.BooleanField(default=False, help_text="Responses or ratings rest on its base turn.")
    awaits_selection = models.BooleanField(default=False)
    score = models.FloatField(null=True, blank=True)
    candidate_scores = models.JSONField(default=dict, blank=True)
    scored_by = models.CharField(max_length=500, blank=True)
    skip_reason = models.CharField(max_length=200, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "public_id"], name="dialogue_id_is_unique"),
            models.UniqueConstraint(fields=["study", "fingerprint"], name="dialogue_is_stored_once"),
            models.CheckConstraint(condition=Q(base_turn__gte=1), name="base_turn_counts_from_one"),
        ]

    def __str__(self) -> str:
        return f"Dialogue {self.public_id}"

    @property
    def speaker_name(self) -> str:
        """The name as workers read it: real files hold names such as "Bailey,"."""
        return self.speaker.rstrip(",;: ") or self.speaker

    @property
    def responder_name(self) -> str:
        return RESPONDER

    @property
    def utterances(self) -> list[str]:
        return list(self.turns[: self.base_turn])

    @property
    def shown_turns(self) -> list[Turn]:
        names = (self.speaker_name, RESPONDER)
        return [Turn(names[index % 2], text, index % 2 == 0) for index, text in enumerate(self.utterances)]

    @property
    def original_response(self) -> str | None:
        return self.turns[self.base_turn] if self.base_turn and self.base_turn < len(self.turns) else None


class Embedding(models.Model):
    """A text's unit vector under the study's sentence model."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="embeddings", db_index=False)
    digest = models.CharField(max_length=64)
    vector = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "digest"], name="text_is_embedded_once")]

    def __str__(self) -> str:
        return self.digest


class Upload(models.Model):
    """One loaded file. From the admin, its content is kept until its job has read it."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="uploads")
    name = models.CharField(max_length=255)
    content = models.BinaryField()
    options = models.JSONField(default=dict)
    replace = models.BooleanField(default=False)
    dry_run = models.BooleanField(default=False)
    job = models.OneToOneField("Job", models.CASCADE, null=True, blank=True, related_name="upload")

    def __str__(self) -> str:
        return self.name

    @property
    def outcome(self) -> str:
        return (self.job.error or self.job.outcome) if self.job else ""

    @property
    def failed(self) -> bool:
        return self.job is not None and self.job.state == self.job.State.FAILED

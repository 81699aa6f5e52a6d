from itertools import chain, pairwise
from typing import NamedTuple

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from collection.lib.text import comparable, direction_of
from collection.models.ordered_json import OrderedJSONField
from collection.models.staging import Staged
from collection.models.studies import Study

RESPONDER = gettext_noop("Friend")
UNNAMED_SPEAKER = gettext_noop("Speaker")
BY_A_PERSON, BY_A_MODEL = "person", "model:"  # A model's name follows the colon.
COLOURS = 5
TURNS_IN_VIEW = 30


class Turn(NamedTuple):
    name: str
    text: str
    by_speaker: bool  # Anyone's but the responder's.
    number: int = 0
    colour: int = 0  # Tells apart the people who aren't the responder.

    @property
    def direction(self) -> str:
        return direction_of(self.text)


def shown_name(name: str) -> str:
    """Returns the name as workers read it. Real files hold names such as "Bailey,"."""
    return _(name) if name in {RESPONDER, UNNAMED_SPEAKER} else name.rstrip(",;: ") or name


def same_name(one: str, other: str) -> bool:
    return one == other or (comparable(one) or one) == (comparable(other) or other)


def folded(turns: list[Turn]) -> list[tuple[bool, list[Turn]]]:
    """Splits the turns into parts, each with whether it is folded away, as a long dialogue's start is."""
    parts = [(True, turns[:-TURNS_IN_VIEW]), (False, turns[-TURNS_IN_VIEW:])]
    return [(is_folded, part) for is_folded, part in parts if part]


class Dialogue(Staged):
    class Origin(models.TextChoices):
        FILE = "file", "Given in the file"
        MODEL = "model", "Picked by the model"
        RULE = "rule", "Set by a rule, such as the last turn"
        RESEARCHER = "researcher", "Set by a researcher"

    class Split(models.TextChoices):
        TRAIN = "train"
        VALIDATION = "validation"
        TEST = "test"
        NONE = "none"  # A dialogue with twins in two splits would give either away.

    study = models.ForeignKey(Study, models.CASCADE, related_name="dialogues")
    public_id = models.CharField("id", max_length=220, help_text="Unique in the study; exports carry it.")
    given_id = models.CharField(max_length=200, blank=True, help_text="Its file's id, where that was taken.")
    replaces = models.ForeignKey(
        "self",
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        help_text="The withdrawn dialogue that it is a later version of.",
    )
    cut_of = models.ForeignKey(
        "self",
        models.RESTRICT,
        null=True,
        blank=True,
        related_name="cuts",
        help_text="The first row of its conversation, where that has several base turns.",
    )
    split = models.CharField(
        max_length=10,
        choices=Split,
        blank=True,
        help_text="Empty until it is first asked for. It then never changes.",
    )
    withdrawn = models.BooleanField(default=False, help_text="It gets no further work.")
    left_out = models.BooleanField(
        default=False, help_text="A speaker's work doesn't count, so it is withdrawn and in no export."
    )
    stays_withdrawn = models.BooleanField(
        default=False, help_text="It is left out, and a researcher has withdrawn it as well."
    )
    spoken_in = models.ForeignKey(
        "Task",
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="spoken_dialogues",
        help_text="The live task whose workers spoke it. That task's dialogue gave them their topic.",
    )
    fingerprint = models.CharField(max_length=64)
    context = models.TextField(blank=True)
    speaker = models.CharField(max_length=100)
    turns = models.JSONField()
    speakers = models.JSONField(
        default=list,
        blank=True,
        help_text="A name for each turn. Empty where the speaker and Friend alternate.",
    )
    authors = models.JSONField(
        default=list, blank=True, help_text="For each turn, `person` or `model:` and a name, where known."
    )
    responder = models.CharField(
        max_length=100, blank=True, help_text="The role that its study names, if any."
    )
    metadata = OrderedJSONField(default=dict, blank=True, help_text="The other fields of its record.")

    base_turn = models.PositiveSmallIntegerField(null=True, blank=True)
    origin = models.CharField("base turn's origin", max_length=20, choices=Origin, default=Origin.MODEL)
    cut_rule = models.CharField(
        max_length=10, blank=True, help_text="`all` or `best:N`, by which its cuts are chosen again."
    )
    pinned = models.BooleanField(default=False, help_text="Responses or ratings rest on its base turn.")
    labelled = models.BooleanField(default=False, help_text="Labels or replies rest on its turns.")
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
    def conversation_id(self) -> int:
        """The key that all cuts of one conversation share."""
        return self.cut_of_id or self.pk

    @property
    def names(self) -> list[str]:
        """Who speaks each turn."""
        pair = (self.speaker, self.responder or RESPONDER)
        return list(self.speakers) or [pair[index % 2] for index in range(len(self.turns))]

    def author_of(self, turn: int) -> str:
        """Returns that turn's author, or "" where the dialogue doesn't say."""
        return str(self.authors[turn - 1]) if turn <= len(self.authors) else ""

    def is_by_a_model(self, turn: int) -> bool:
        return self.author_of(turn).startswith(BY_A_MODEL)

    def responder_after(self, turn: int) -> str:
        """Names who replies: the study's role, or else who speaks next, or else the last other speaker."""
        if not self.speakers:
            return self.speaker if turn % 2 == 0 else self.responder or RESPONDER
        speaking = self.speakers[turn - 1]
        if self.responder and not same_name(self.responder, speaking):
            return next((name for name in self.speakers if same_name(name, self.responder)), self.responder)
        nearest = chain(self.speakers[turn:], reversed(self.speakers[:turn]))
        return next((name for name in nearest if name != speaking), RESPONDER)

    def speaker_at(self, turn: int) -> str:
        """Names who speaks that turn or, past the end, would."""
        if turn > len(self.turns):
            return self.responder_after(len(self.turns))
        return str(self.speakers[turn - 1]) if self.speakers else self.responder_after(turn - 1)

    def replied_turns(self) -> list[int]:
        """Lists the turns that the responder, if there is one, or else someone else, replies to."""
        if not self.speakers:
            return list(range(1, len(self.turns), 2))
        return [
            number
            for number, (one, following) in enumerate(pairwise(self.speakers), start=1)
            if one != following and (not self.responder or same_name(following, self.responder))
        ]

    def possible_base_turns(self) -> list[int]:
        """Lists the turns with a reply, and the last turn unless it is the responder's own."""
        is_responders = same_name(self.names[-1], self.responder or RESPONDER)
        return self.replied_turns() + ([] if is_responders else [len(self.turns)])

    @property
    def last_shown(self) -> int:
        return self.base_turn or len(self.turns)

    @property
    def base_speaker(self) -> str:
        return str(self.speakers[self.last_shown - 1]) if self.speakers else self.speaker

    @property
    def speaker_name(self) -> str:
        return shown_name(self.base_speaker)

    @property
    def responder_name(self) -> str:
        name = self.responder_after(self.last_shown) if self.speakers else self.responder or RESPONDER
        return shown_name(name)

    @property
    def utterances(self) -> list[str]:
        return list(self.turns[: self.base_turn])

    def turns_up_to(self, last: int, responder: str) -> list[Turn]:
        names = self.names[:last]
        people = {name: shown_name(name) for name in names}
        others = [name for name in people if people[name] != responder]
        colours = {name: number % COLOURS for number, name in enumerate(others)}
        return [
            Turn(people[name], text, name in colours, number, colours.get(name, 0))
            for number, (name, text) in enumerate(zip(names, self.turns, strict=False), start=1)
        ]

    @property
    def shown_turns(self) -> list[Turn]:
        return self.turns_up_to(self.last_shown, self.responder_name)

    @property
    def shown_parts(self) -> list[tuple[bool, list[Turn]]]:
        return folded(self.shown_turns)

    @property
    def original_response(self) -> str | None:
        if not self.base_turn or self.base_turn >= len(self.turns):
            return None
        if self.speakers and self.speakers[self.base_turn] != self.responder_after(self.base_turn):
            return None
        return str(self.turns[self.base_turn])


class KeptRoom(models.Model):
    """The room that a batch keeps for a replacement dialogue until that has a base turn."""

    dialogue = models.ForeignKey(Dialogue, models.CASCADE, related_name="kept_rooms")
    batch = models.ForeignKey("Batch", models.CASCADE, related_name="kept_rooms")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dialogue", "batch"], name="room_is_kept_once")]

    def __str__(self) -> str:
        return f"Room for {self.dialogue}"


class Embedding(models.Model):
    """A text's unit vector under the study's sentence model."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="embeddings", db_index=False)
    digest = models.CharField(max_length=64)
    vector = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "digest"], name="text_is_embedded_once")]

    def __str__(self) -> str:
        return self.digest


class Upload(Staged):
    """One loaded file. From the admin, its job keeps it until it is stored, or another is uploaded."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="uploads")
    name = models.CharField(max_length=255)
    dialogues = models.ManyToManyField(Dialogue, blank=True, related_name="uploads")
    options = models.JSONField(default=dict, help_text="The options of its load.")
    dry_run = models.BooleanField(default=False)
    fields = models.JSONField(default=list, blank=True, help_text="The names in the file, for mapping them.")
    preview = models.JSONField(default=list, blank=True, help_text="The first dialogues of a dry run.")
    job = models.OneToOneField("Job", models.CASCADE, null=True, blank=True, related_name="upload")

    def __str__(self) -> str:
        return self.name

    @property
    def outcome(self) -> str:
        return (self.job.error or self.job.outcome) if self.job else ""

    @property
    def failed(self) -> bool:
        return self.job is not None and self.job.state == self.job.State.FAILED

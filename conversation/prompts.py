"""Which of a study's dialogues still want a talk of some design, and whether they can give one."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from django.db.models import F, Model, Q, QuerySet

from collection.lib.chunks import IDS_PER_QUERY, in_chunks
from collection.lib.errors import Note, ReflectError
from collection.lib.inputs import BadInput
from collection.lib.text import count_of, first_few
from collection.models import Dialogue, Study, Task
from conversation.models import TALK_STAGE, Partner, Setup, Talk
from conversation.questions import questions_in
from conversation.scenes import (
    LONGEST_ROLE,
    LONGEST_SCENE,
    ROLES,
    SITUATIONS,
    fields_in,
    private_among,
    scene_of,
    text_of,
)

# What makes two talks the same experiment. A setup's other columns are terms, like a batch's reward.
DESIGN = ["with_model", "turns", "ask_before", "questions", "rubric", "roles", "situations"]
CONDITION = ["model", "local", "style", "prompt", "settings"]


def values_of(row: Model, names: list[str]) -> list[Any]:
    return [getattr(row, name) for name in names]


@dataclass(frozen=True)
class Design:
    """The talks that a researcher asks for. Its rows are unsaved until a new batch needs them."""

    study: Study
    setup: Setup
    partners: list[Partner]
    instructions: str

    def index_of(self, partner: Partner) -> int | None:
        own = [values_of(each, CONDITION) for each in self.partners]
        return own.index(values) if (values := values_of(partner, CONDITION)) in own else None

    def earlier_setups(self) -> list[Setup]:
        """Lists the study's setups with this design and these very partners, oldest first."""
        setups = Setup.objects.filter(batch__study=self.study).select_related("batch__instructions")
        return [
            each
            for each in setups.prefetch_related("partners").order_by("pk")
            if values_of(each, DESIGN) == values_of(self.setup, DESIGN)
            and (each.batch.instructions and each.batch.instructions.text) == self.instructions
            and len(indices := [self.index_of(own) for own in each.partners.all()]) == len(self.partners)
            and None not in indices
        ]

    def launched(self) -> set[tuple[int, int | None]]:
        """Finds the dialogues, each with a partner's index, whose talk is on offer, under way or done."""
        index = {own.number: self.index_of(own) for x in self.earlier_setups() for own in x.partners.all()}
        tasks = Task.objects.filter(study=self.study, stage=TALK_STAGE, part__in=index, withdrawn=False)
        is_done = Q(talk__ending=Talk.Ending.FINISHED, counted=F("places"))
        is_done |= Q(talk__ending=Talk.Ending.FINISHED, free_places=0, withheld=0)  # Or awaits a platform.
        standing = tasks.filter(is_done | Q(batch__isnull=False) | Q(talk__ending=Talk.Ending.NOT_YET))
        return {(dialogue, index[part]) for dialogue, part in standing.values_list("dialogue", "part")}


@dataclass
class Wanted:
    """The talks to open, each as a dialogue's key and a partner's index."""

    talks: list[tuple[int, int]] = field(default_factory=list)
    characters: list[int] = field(default_factory=list)  # For each prompt, what there is to read.
    too_long: list[str] = field(default_factory=list)
    blank: list[str] = field(default_factory=list)

    def dialogues(self) -> Iterator[Dialogue]:
        for some in in_chunks(sorted({pk for pk, _ in self.talks}), IDS_PER_QUERY):
            yield from Dialogue.objects.filter(pk__in=some).prefetch_related("study")

    def notes(self) -> Iterator[Note]:
        limits = f"over {LONGEST_SCENE:,} characters to read, or over {LONGEST_ROLE} in a role"
        for ids, why in [(self.too_long, f"with {limits}"), (self.blank, "with nothing to talk about")]:
            if ids:
                text = f"This leaves out {count_of(len(ids), 'prompt')} {why}: {', '.join(first_few(ids))}."
                yield Note(text, "left_out")


def prompts_of(study: Study) -> QuerySet[Dialogue]:
    """Finds one row for each loaded conversation, prompt or scene. What a talk became is none."""
    return study.dialogues.filter(withdrawn=False, cut_of=None, spoken_in=None).order_by("pk")


def wanted_talks(design: Design, limit: int | None) -> Wanted:
    """Lists the talks that the first `limit` prompts lack, so that each has every partner."""
    refuse_leaks(design.setup)
    setup, launched, wanted = design.setup, design.launched(), Wanted()
    texts = dict(zip(ROLES, setup.roles, strict=False)) | dict(
        zip(SITUATIONS, setup.situations, strict=False)
    )
    needed = {name: option for option, text in texts.items() for name in fields_in(text)}
    for dialogue in prompts_of(design.study).iterator(500):
        if len(wanted.characters) == limit:
            break
        talks = [(dialogue.pk, index) for index in range(len(design.partners))]
        if not (talks := [each for each in talks if each not in launched]):
            continue
        require_fields(dialogue, needed)
        scene = scene_of(dialogue, setup)
        if scene.is_too_long or not scene.characters:
            (wanted.too_long if scene.is_too_long else wanted.blank).append(dialogue.public_id)
        else:
            wanted.talks += talks
            wanted.characters.append(scene.characters)
    return wanted


def require_fields(dialogue: Dialogue, options_by_field: dict[str, str]) -> None:
    for name, option in options_by_field.items():
        if not text_of(dialogue, name):
            has = [each for each in ["context", *dialogue.metadata] if text_of(dialogue, each)]
            others = f"It has: {', '.join(first_few(has))}." if has else "It has only turns."
            problem = f"{dialogue} has no “{name}”, so nothing would fill that in. {others}"
            raise BadInput((option,), problem, code="no_such_field")


def refuse_leaks(setup: Setup) -> None:
    """Refuses a private field in a role or a question, since both sides read those."""
    for option, text in zip(ROLES, setup.roles or ["", ""], strict=True):
        for name in private_among(fields_in(text) if text else [option], setup):
            problem = f"Both sides read the roles, so “{name}” would not stay private."
            raise BadInput((option,), problem, code="not_private")
    for question in questions_in(setup):
        for name in private_among(question.fields, setup):
            raise ReflectError(
                f"The question “{question.dimension}” shows “{name}” to both sides, but only one may read "
                "that. Take it out of the question, or give it to both sides.",
                code="not_private",
            )

"""Inferences and responses in the one shape that the checks read, fetched a set at a time."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from collection.db.open_tasks import conversation_of
from collection.lib.chunks import in_chunks
from collection.models import Inference, Response, Study
from collection.studies.embeddings import Vector, embed
from quality.controls import CONDITION, dialogue_path
from quality.models import KEEPS_DRAFT, Flag

TEXTS_PER_EMBED = 1_000
LONGEST_QUOTE = 200
DIALOGUES_IN_A_LARGE_STUDY = 1_000


class Place(NamedTuple):
    """What an answer was written for."""

    conversation: int
    dialogue: int
    set_number: int
    condition: str = ""


@dataclass(frozen=True)
class Answer:
    pk: int
    assignment_id: int
    worker_id: int
    place: Place
    text: str
    is_response: bool = False
    inference: str = ""
    replacement: str = ""
    inference_worker_id: int | None = None
    draft: str = ""  # The model's text, if the worker accepted or edited it.

    @property
    def dialogue_id(self) -> int:
        return self.place.dialogue

    @property
    def is_control(self) -> bool:
        return self.is_response and self.inference_worker_id is None

    @property
    def basis(self) -> str:
        """What a response was meant to build on."""
        return self.replacement or self.inference

    @property
    def basis_name(self) -> str:
        return "the worker's replacement inference" if self.replacement else "its inference"

    @property
    def basis_worker_id(self) -> int | None:
        return self.worker_id if self.replacement else self.inference_worker_id

    def flag(
        self, study: Study, kind: Flag.Kind, reason: str, priority: float, quotes: int | None = None
    ) -> Flag:
        """Makes a flag on the answer. `quotes` is the worker whom its reason quotes, for erasure to find."""
        return Flag(
            study=study,
            assignment_id=self.assignment_id,
            inference_id=None if self.is_response else self.pk,
            response_id=self.pk if self.is_response else None,
            kind=kind,
            reason=reason,
            quoted_worker_id=quotes,
            priority=priority,
        )


def of_study(study: Study, dialogue: str) -> Q:
    """Rows whose dialogue, at this path, is the study's.

    SQLite starts a join at the study, and sorts all of its answers to find the first few. That is right for
    a small study among others. For a large one, a subquery makes it walk the answers' own index.
    """
    if study.dialogues.values("pk")[DIALOGUES_IN_A_LARGE_STUDY:].exists():
        return Q(Exists(study.dialogues.filter(pk=OuterRef(dialogue))))
    return Q(**{f"{dialogue}__study": study})


def inferences_in(study: Study) -> QuerySet[Inference]:
    return Inference.objects.filter(of_study(study, "dialogue"))


def responses_of(study: Study) -> QuerySet[Response]:
    return Response.objects.filter(of_study(study, dialogue_path(study)))


def read_inferences(rows: QuerySet[Inference]) -> list[Answer]:
    place: list[Any] = [conversation_of("dialogue"), "dialogue", "assignment__set_number"]
    fields = rows.values_list("pk", "assignment", "assignment__worker", "text", "draft", "draft_use", *place)
    return [
        Answer(pk, work, worker, Place(*where), text, draft=draft if use in KEEPS_DRAFT else "")
        for pk, work, worker, text, draft, use, *where in fields
    ]


def read_responses(rows: QuerySet[Response]) -> list[Answer]:
    """Reads responses as answers, without the votes that came with no reply."""
    dialogue = "assignment__task__dialogue"
    place: list[Any] = [conversation_of(dialogue), dialogue, "assignment__task__part", CONDITION]
    basis = ["inference__text", "replacement", "inference__assignment__worker"]
    fields = rows.values_list("pk", "assignment", "assignment__worker", "text", *basis, *place)
    return [
        Answer(pk, work, worker, Place(*where), text, True, inference or "", replacement, writer)
        for pk, work, worker, text, inference, replacement, writer, *where in fields
        if text
    ]


def vectors_of(study: Study, texts: Iterable[str]) -> dict[str, Vector]:
    vectors: dict[str, Vector] = {}
    for some in in_chunks(dict.fromkeys(texts), TEXTS_PER_EMBED):
        vectors.update(embed(study, some)[0])
    return vectors


def response_vectors(study: Study, responses: list[Answer]) -> dict[str, Vector]:
    """The vectors of the responses, and of what each was meant to build on."""
    bases = (each.basis for each in responses if not each.is_control)
    return vectors_of(study, [*(each.text for each in responses), *bases])


def quoted(text: str) -> str:
    line = " ".join(text.split())
    return f"“{line if len(line) <= LONGEST_QUOTE else line[:LONGEST_QUOTE] + '…'}”"

"""What a pack's rows must look like. A pack is a user's file, and SQLite would store almost anything."""

from functools import cache
from typing import Annotated, Any, Literal, NotRequired

from django.db import models
from django.db.backends.base.operations import BaseDatabaseOperations
from pydantic import AwareDatetime, ConfigDict, Field, TypeAdapter, with_config
from typing_extensions import TypedDict

from collection.models.terms import Terms
from reflect_site.packs.tables import Row, fields_of

# This leaves room in the column for what later rows add to an id.
Key = Annotated[int, Field(ge=0, le=2**53)]
Anything = dict[str, Any]
ForEachSide = Annotated[list[str], Field(min_length=2, max_length=2)]


class ConditionShape(TypedDict):
    name: str
    inferences: NotRequired[bool]


def term_shape(default: object) -> object:
    return int | None if default is None else list[str] if isinstance(default, tuple) else type(default)


TERMS = {name: term_shape(field.default) for name, field in Terms.model_fields.items()}
# Every JSON column. Those that hold a row's key are also in `keys.HIDDEN_KEYS`.
JSON_SHAPES: dict[str, Any] = {
    "collection.study.conditions": list[ConditionShape],
    "collection.study.show": list[str],
    "collection.study.questionnaire": Anything,
    "collection.study.response_rubric": Anything,
    "collection.question.fields": list[str],
    "collection.batch.terms": TypedDict("TermsShape", TERMS, total=False),  # type: ignore[operator]
    "collection.platformstate.filters": list[Anything],
    "collection.dialogue.turns": Annotated[list[str], Field(min_length=1)],
    "collection.dialogue.speakers": list[str],
    "collection.dialogue.authors": list[str],
    "collection.dialogue.metadata": Anything,
    "collection.dialogue.candidate_scores": Anything,
    "collection.modeldraft.answers": dict[str, str],  # By a question's position, like the next.
    "collection.task.positions": list[int],
    "collection.job.arguments": Anything,
    "collection.job.result": Anything,
    "collection.upload.options": Anything,
    "collection.upload.fields": list[Any],
    "collection.upload.preview": list[Any],
    "collection.worker.questionnaire": dict[str, str | None],
    "collection.assignment.draft": Anything,  # By a box's name, which has its position, like the next two.
    "collection.assignment.draft_times": Anything,
    "collection.assignment.writing": dict[str, dict[str, int]],
    "collection.response.labels": dict[str, str | None],
    "collection.plantedcheck.answers": Anything,
    "collection.payout.lines": list[Annotated[list[int], Field(min_length=5, max_length=6)]],
    "collection.payout.rewards": list[tuple[Key, int]],
    "collection.payout.bonuses": list[Key],
    "collection.decision.details": Anything,  # Numbers within the study, and names.
    "collection.member.only": list[str],
    "conversation.setup.ask_before": list[int],
    "conversation.setup.questions": list[Anything],
    "conversation.setup.rubric": Anything,
    "conversation.setup.roles": list[str],
    "conversation.setup.situations": list[str],
    "conversation.partner.settings": Anything,
    "conversation.modelrun.thinking_aloud": list[int],
    "conversation.modelrun.left_out": dict[str, list[str]],
    "conversation.talk.roles": ForEachSide,
    "conversation.talk.situations": ForEachSide,
    "conversation.seat.draft": Anything,
    "conversation.seat.ratings": dict[str, str | None],
    "quality.concern.work": list[Key],
    "quality.step.before": Any,
    "evaluation.system.settings": Anything,
    "evaluation.system.details": Anything,
    "evaluation.round.criteria": list[tuple[str, str]],
    "evaluation.round.systems": list[str],
    "evaluation.round.definitions": list[tuple[str, Anything]],
    "evaluation.sample.newest": dict[Literal["response", "inference", "output"], Key],
    "evaluation.rater.settings": Anything,
    "evaluation.call.answers": Anything,
    "evaluation.forecaster.result": Anything,
    "evaluation.forecaster.exported": list[str],
    "evaluation.labelload.systems_added": list[str],
}
PLAIN_SHAPES = {models.BooleanField: bool, models.FloatField: float, models.DateTimeField: AwareDatetime}
# An installation adds languages of its own, and a platform's account may pay in any currency.
OPEN_CHOICES = {"collection.study.language", "collection.study.currency"}


def shape_of(column: str, field: Any) -> Any:
    if isinstance(field, models.JSONField):
        return JSON_SHAPES[column]
    if field.is_relation or field.primary_key or (field.name == "given_id" and field.null):
        return Key
    if field.choices and column not in OPEN_CHOICES:
        values = [value for value, _ in field.flatchoices] + [""] * (field.blank and not field.null)
        return Literal[tuple(values)]
    if isinstance(field, models.CharField | models.TextField):
        return Annotated[str, Field(max_length=field.max_length)]
    if isinstance(field, models.IntegerField):
        # These are PostgreSQL's ranges, so that a pack which opens in one database opens in both.
        lowest, highest = BaseDatabaseOperations.integer_field_ranges[field.get_internal_type()]
        return Annotated[int, Field(ge=lowest, le=highest)]
    return PLAIN_SHAPES[type(field)]


@cache
def adapter_for(table: str) -> TypeAdapter[Row]:
    shapes = {name: shape_of(f"{table}.{name}", field) for name, field in fields_of(table).items()}
    nullable = {name: shapes[name] | None for name, field in fields_of(table).items() if field.null}
    config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)
    return TypeAdapter(with_config(config)(TypedDict(table, shapes | nullable)))  # type: ignore[operator]


def checked_row(table: str, line: bytes) -> Row:
    """Raises ValueError for a line that is no row of the table."""
    row = adapter_for(table).validate_json(line)
    if b"\\u0000" in line.replace(b"\\\\", b""):
        raise ValueError("A text holds a character that is not text.")
    return row

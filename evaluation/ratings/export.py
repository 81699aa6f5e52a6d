"""A study's votes, labels and systems, as rows."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db.models import F
from django.db.models.functions import Coalesce

from collection.lib.chunks import in_chunks
from collection.models import Study, Visit
from evaluation.models import FIRST, SECOND, Criterion, Item, Label, Output, Rater, Rating, Round
from evaluation.ratings.systems import origins
from quality.export.records import Columns, Record
from quality.export.rows import pseudonym
from quality.verdicts import COUNTED

COLUMNS = [
    "round", "rubric", "dialogue_id", "system", "origin", "dimension", "text", "rater", "criterion", "vote",
    "status", "simulated", "turn", "other_system", "other_text",
]  # fmt: skip


SYSTEM_COLUMNS = {
    "system": "string", "dialogue_id": "string", "turn": "int", "response": "string", "dimension": "string",
    "origin": "string",
}  # fmt: skip
LABEL_TYPES = {"turn": "int", "model": "bool", "round": "int", "qualification": "bool"}  # The rest are text.


def rating_rows(study: Study, round_number: int | None = None) -> Iterator[list[object]]:
    """A header, then every vote of a worker's, counted or not."""
    yield list(COLUMNS)
    origin, numbers = origins(study), number_keys(study)
    related = ["item__round", "item__dialogue", *(f"item__{name}" for name in Item.SOURCES)]
    ratings = Rating.objects.filter(item__round__study=study).select_related(*related, "assignment__worker")
    ratings = ratings.exclude(assignment__visit__state=Visit.State.RETURNED)
    if round_number is not None:
        ratings = ratings.filter(item__round__number=round_number)
    for rating in ratings.order_by("item", "pk").iterator():
        item, work = rating.item, rating.assignment
        is_line, vote = not item.round.is_about_wholes, shown_value(item, rating.answer)
        yield [
            item.round.number,
            item.round.rubric,
            item.dialogue.public_id,
            item.system,
            origin[item.system],
            item.dimension,
            item.text if is_line else "",
            pseudonym(work),
            rating.criterion,
            int(vote) if rating.criterion in numbers else vote,
            "withdrawn" if (item.state or item.round.deleted) and work.status == "counted" else work.status,
            study.simulated,
            item.turn if is_line else None,
            item.other_system,
            item.other_text,
        ]


def shown_value(item: Item, value: str) -> str:
    """A label as files have it, where a preference is the name of the system that was preferred."""
    return {FIRST: item.system, SECOND: item.other_system}.get(value, value) if item.other_system else value


def number_keys(study: Study) -> set[str]:
    """The criteria whose answers are written as numbers: all scales, once one is not a short one from 1.

    As text, "-2" would be taken for a formula. Short scales from 1 alone are text, like every other label.
    """
    asked = [each for rated in Round.with_deleted.filter(study=study) for each in rated.asked]
    scales = [each for each in asked if each.type == Criterion.Type.SCALE]
    if all(each.span[0] == 1 and not each.is_long_scale for each in scales):
        return set()
    return {each.key for each in scales} - {each.key for each in asked if each.type != Criterion.Type.SCALE}


def label_columns(study: Study) -> Columns:
    keys = dict.fromkeys(key for rated in study.rounds.all() for key, _ in rated.criteria)
    qualification = ["qualification"] * study.rounds.exclude(pass_mark=None).exists()
    about = ["dialogue_id", "turn", "system", "other_system", "rater", "model", "round", "rubric"]
    names = [*about, *keys, "dimension", "text", "other_text", *qualification]
    types = LABEL_TYPES | dict.fromkeys(number_keys(study), "int")
    return {name: types.get(name, "string") for name in names}


def answers_on(item_ids: list[int]) -> dict[int, dict[tuple[str, bool], dict[str, str]]]:
    """Each item's answers, by the rater's name and whether that is a model, and then by criterion."""
    answers: dict[int, Any] = defaultdict(lambda: defaultdict(dict))
    ratings = Rating.objects.filter(COUNTED, item__in=item_ids).select_related("assignment__worker")
    for rating in ratings.order_by("pk"):
        answers[rating.item_id][pseudonym(rating.assignment), False][rating.criterion] = rating.answer
    labels = Label.objects.filter(item__in=item_ids).order_by("rater")
    rows = labels.values_list("item", "rater__name", "rater__kind", "criterion", "value")
    for pk, name, kind, key, value in rows:
        answers[pk][name, kind != Rater.Kind.PERSON][key] = value
    return answers


def label_rows(study: Study) -> Iterator[Record]:
    """A row for each item and rater, of the labels that count."""
    columns, numbers = dict.fromkeys(label_columns(study)), number_keys(study)
    for rated in study.rounds.all():
        items = rated.items.filter(state=Item.State.IN)
        for some in in_chunks(items.order_by("dialogue", "turn", "pk").values_list("pk", flat=True), 500):
            answers = answers_on(some)
            chunk = items.filter(pk__in=some).select_related(*Item.SOURCES).prefetch_related("dialogue")
            for item in chunk.order_by("dialogue", "turn", "pk"):
                # A criterion of the same name keeps its column.
                texts = {"dimension": item.dimension, "text": item.text, "other_text": item.other_text}
                texts = {} if rated.is_about_wholes else texts
                about = {
                    "dialogue_id": item.dialogue.public_id,
                    "turn": None if rated.is_about_wholes else item.turn,
                    "system": item.system,
                    "other_system": item.other_system or None,
                    "round": rated.number,
                    "rubric": rated.rubric,
                } | {name: text or None for name, text in texts.items() if name not in dict(rated.criteria)}
                about |= {"qualification": bool(rated.pass_mark)} if "qualification" in columns else {}
                for (name, is_model), values in answers[item.pk].items():
                    shown = {
                        key: int(value) if key in numbers else shown_value(item, value)
                        for key, value in values.items()
                    }
                    yield columns | about | {"rater": name, "model": is_model} | shown


def system_rows(study: Study) -> Iterator[Record]:
    """A row for each response of a system, whose `turn` is the turn that it stands in for."""
    outputs = Output.objects.filter(system__study=study, state=Output.State.DONE)
    outputs = outputs.exclude(system__style="draft").order_by("system", "dialogue", "number")
    origin, turn = origins(study), Coalesce("turn", F("dialogue__base_turn") + 1)
    rows = outputs.values_list("system__name", "dialogue__public_id", turn, "text", "question__dimension")
    for row in rows.iterator():
        yield dict(zip(SYSTEM_COLUMNS, [*row, origin[row[0]]], strict=True))

"""A study's votes, labels and systems, as rows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from django.db.models import F, Q
from django.db.models.functions import Coalesce

from collection.lib.chunks import in_chunks
from collection.models import Study, Visit
from evaluation.models import FIRST, SECOND, Criterion, Item, Label, Output, Rater, Rating, Round, Target
from evaluation.models.rounds import with_matches
from evaluation.ratings.final_labels import FINAL, IS_FINAL, standing_finals
from evaluation.ratings.same_person import second_votes
from evaluation.ratings.systems import origins
from quality.export.records import Columns, Record
from quality.export.rows import pseudonym
from quality.verdicts import COUNTED

Vote = tuple[Item, str, str, str, str]  # An item, a rater, a criterion, an answer and its status.
COLUMNS = [
    "round", "rubric", "dialogue_id", "system", "origin", "dimension", "text", "rater", "criterion", "vote",
    "status", "simulated", "turn", "other_system", "other_text",
]  # fmt: skip


SYSTEM_COLUMNS = {
    "system": "string", "dialogue_id": "string", "turn": "int", "response": "string", "dimension": "string",
    "origin": "string",
}  # fmt: skip
# The other columns are text.
LABEL_TYPES = {"turn": "int", "round": "int"} | dict.fromkeys(["model", "qualification", IS_FINAL], "bool")


def rating_rows(study: Study, round_number: int | None = None) -> Iterator[list[object]]:
    """A header, then every vote of a worker's, counted or not, and then the final labels."""
    yield list(COLUMNS)
    origin, numbers = origins(study), number_keys(study)
    related = ["item__round", "item__dialogue", *(f"item__{name}" for name in Item.SOURCES)]
    ratings = Rating.objects.filter(item__round__study=study).select_related(*related, "assignment__worker")
    ratings = ratings.exclude(assignment__visit__state=Visit.State.RETURNED)
    finals = standing_finals().filter(item__round__study=study).select_related(*related)
    of_round = Q() if round_number is None else Q(item__round__number=round_number)
    votes = (
        (each.item, pseudonym(each.assignment), each.criterion, each.answer, each.assignment.status)
        for each in ratings.filter(of_round).order_by("item", "pk").iterator()
    )
    rulings = (
        (each.item, FINAL, each.criterion, each.value, FINAL)
        for each in finals.filter(of_round).order_by("item", "criterion").iterator()
    )
    for item, rater, key, answer, status in with_their_matches(chain(votes, rulings)):
        is_line, vote = not item.round.is_about_wholes, shown_value(item, answer)
        yield [
            item.round.number,
            item.round.rubric,
            item.dialogue.public_id,
            item.system,
            origin[item.system] + (f" ({item.match.condition})" if item.match else ""),
            item.dimension,
            item.text if is_line else "",
            rater,
            key,
            int(vote) if key in numbers else vote,
            "withdrawn" if (item.state or item.round.deleted) and status in {"counted", FINAL} else status,
            study.simulated,
            item.turn if is_line else None,
            item.other_system,
            item.other_text,
        ]


def with_their_matches(votes: Iterable[Vote]) -> Iterator[Vote]:
    for some in in_chunks(votes, 500):
        with_matches(item for item, *_ in some)
        yield from some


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
    final = [IS_FINAL] * standing_finals().filter(item__round__in=study.rounds.all()).exists()
    condition = ["condition"] * (study.has_talks and study.rounds.filter(target=Target.MATCH).exists())
    names = [*about, *keys, "dimension", "text", "other_text", *condition, *qualification, *final]
    types = LABEL_TYPES | dict.fromkeys(number_keys(study), "int")
    return {name: types.get(name, "string") for name in names}


def answers_on(item_ids: list[int], twice: Q) -> dict[int, dict[tuple[str, str], dict[str, str]]]:
    """Each item's answers, by the rater's name and kind, and then by criterion. Final labels come last."""
    answers: dict[int, Any] = defaultdict(lambda: defaultdict(dict))
    ratings = Rating.objects.filter(COUNTED, item__in=item_ids).select_related("assignment__worker")
    for rating in ratings.order_by("pk"):
        answers[rating.item_id][pseudonym(rating.assignment), Rater.Kind.PERSON][rating.criterion] = (
            rating.answer
        )
    labels = Label.objects.filter(item__in=item_ids).exclude(twice).order_by("rater")
    rows = labels.values_list("item", "rater__name", "rater__kind", "criterion", "value")
    for pk, name, kind, key, value in rows:
        answers[pk][name, kind][key] = value
    for pk, key, value in (
        standing_finals().filter(item__in=item_ids).values_list("item", "criterion", "value")
    ):
        answers[pk][FINAL, FINAL][key] = value
    return answers


def label_rows(study: Study) -> Iterator[Record]:
    """A row for each item and rater, of the labels that count."""
    columns, numbers = dict.fromkeys(label_columns(study)), number_keys(study)
    for rated in study.rounds.all():
        items, twice = rated.items.filter(state=Item.State.IN), second_votes(rated)
        for some in in_chunks(items.order_by("dialogue", "turn", "pk").values_list("pk", flat=True), 500):
            answers = answers_on(some, twice)
            chunk = items.filter(pk__in=some).select_related(*Item.SOURCES).prefetch_related("dialogue")
            for item in with_matches(chunk.order_by("dialogue", "turn", "pk")):
                # A criterion of the same name keeps its column.
                texts = {"dimension": item.dimension, "text": item.text, "other_text": item.other_text}
                texts |= {"condition": item.match.condition} if item.match else {}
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
                for (name, kind), values in answers[item.pk].items():
                    shown = {
                        key: int(value) if key in numbers else shown_value(item, value)
                        for key, value in values.items()
                    }
                    who = {"rater": name, "model": kind not in {Rater.Kind.PERSON, FINAL}}
                    who |= {IS_FINAL: kind == FINAL} if IS_FINAL in columns else {}
                    yield columns | about | who | shown


def system_rows(study: Study) -> Iterator[Record]:
    """A row for each response of a system, whose `turn` is the turn that it stands in for."""
    outputs = Output.objects.filter(system__study=study, state=Output.State.DONE)
    outputs = outputs.exclude(system__style="draft").order_by("system", "dialogue", "number")
    origin, turn = origins(study), Coalesce("turn", F("dialogue__base_turn") + 1)
    rows = outputs.values_list("system__name", "dialogue__public_id", turn, "text", "question__dimension")
    for row in rows.iterator():
        yield dict(zip(SYSTEM_COLUMNS, [*row, origin[row[0]]], strict=True))

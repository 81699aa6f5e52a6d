"""Rubrics: reading and storing them, and the words in which raters and models get them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from django.db import transaction
from django.utils.translation import gettext

from collection.lib import shapes
from collection.lib.errors import ReflectError
from collection.lib.shapes import BadSetting, SettingPath
from collection.lib.text import listed
from collection.lib.yaml_files import reading_yaml
from collection.studies.settings import check_fields
from evaluation.models import FIRST, NO, SECOND, TIE, YES, Asked, Criterion, Rubric, Target

Type = Criterion.Type
MOST_CRITERIA, MOST_OPTIONS = 10, 20
USUAL_POINTS = 5
RUBRIC_KEYS = ["name", "target", "introduction", "raters", "compares_with_original", "shows_all", "criteria"]
CRITERION_TEXTS = {
    "key": 30,
    "question": 200,
    "type": 20,
    "definition": 5000,
    "yes_example": 300,
    "no_example": 300,
}
# A labels file has these columns beside one for each criterion.
RESERVED_KEYS = {
    "id",
    "dialogue_id",
    "turn",
    "rater",
    "system",
    "other_system",
    "model",
    "round",
    "rubric",
    "simulated",
    "qualification",
}


def ensure_shipped_rubrics(**signal_arguments: Any) -> None:
    """Adds those that are missing, and leaves a researcher's edits alone."""
    stored = set(Rubric.objects.values_list("name", flat=True))
    for path in sorted(Path(__file__).with_name("shipped_rubrics").glob("*.yaml")):
        if path.stem not in stored:
            store_rubric_file(path.read_bytes(), path.name)


def store_rubric_file(content: bytes, file_name: str) -> Rubric:
    with reading_yaml(content, file_name) as given:
        return store_rubric(given)


@transaction.atomic
def store_rubric(data: object) -> Rubric:
    """Adds the rubric, or replaces the one of that name. Rounds keep their own copies."""
    given = shapes.mapping(data, (), RUBRIC_KEYS, required=["name", "criteria"])
    listed_criteria = shapes.items(given["criteria"], ("criteria",), least=1, most=MOST_CRITERIA)
    criteria = [criterion_from(each, path) for path, each in listed_criteria]
    texts = {
        key: shapes.text(given.get(key), (key,), longest=20_000, required=False) for key in RUBRIC_KEYS[:4]
    }
    usual_target = Target.PAIR if criteria[0].type == Type.PREFERENCE else Target.RESPONSE
    rubric = Rubric(
        name=texts["name"],
        target=texts["target"].lower() or usual_target,
        introduction=texts["introduction"],
        raters=texts["raters"] or Rubric().raters,
        compares_with_original=shapes.boolean(
            given.get("compares_with_original", False), ("compares_with_original",)
        ),
        shows_all=shapes.boolean(given.get("shows_all", True), ("shows_all",)),
    )
    if rubric.target not in Target.values:
        raise BadSetting(("target",), f"Give one of {', '.join(Target.values)}.")
    check_fields(rubric, RUBRIC_KEYS)
    check_criteria(rubric.target, criteria)
    rubric.pk = Rubric.objects.filter(name=rubric.name).values_list("pk", flat=True).first()
    rubric.save()
    rubric.criteria.all().delete()
    for criterion in criteria:
        criterion.rubric = rubric
    Criterion.objects.bulk_create(criteria)
    return rubric


def criterion_from(value: object, path: SettingPath) -> Criterion:
    given = shapes.mapping(value, path, [*CRITERION_TEXTS, "options", "points"], required=["key", "question"])
    texts = {
        key: shapes.text(given.get(key), (*path, key), longest=most, required=False)
        for key, most in CRITERION_TEXTS.items()
    }
    texts |= {"key": texts["key"].lower(), "type": texts["type"].lower()}
    if texts["type"] not in {"", *Type.values}:
        raise BadSetting((*path, "type"), f"Give one of {', '.join(Type.values)}.")
    options = given.get("options")
    if isinstance(options, Mapping):
        options = [f"{name}: {meaning}" if meaning else name for name, meaning in options.items()]
    lines = shapes.items(options, (*path, "options"), least=0, most=MOST_OPTIONS)
    criterion = Criterion(
        **texts,
        options="\n".join(" ".join(shapes.text(each, at, longest=500).split()) for at, each in lines),
        points=shapes.text(given.get("points"), (*path, "points"), longest=10, required=False) or None,
    )
    check_fields(criterion, [*CRITERION_TEXTS, "points"], path)
    return criterion


def fill_in_type(criterion: Criterion, target: str) -> None:
    """A criterion without a type has the one that its options, its points or its rubric imply."""
    implied = {
        Type.CHOICE: criterion.options,
        Type.SCALE: criterion.points,
        Type.PREFERENCE: target == Target.PAIR,
    }
    criterion.type = criterion.type or next(filter(implied.get, implied), Type.YES_NO)
    if criterion.type == Type.SCALE:
        criterion.points = criterion.points or USUAL_POINTS


def check_criteria(target: str, criteria: list[Criterion]) -> None:
    """It also fills in their types."""
    keys = [each.key for each in criteria]
    for index, each in enumerate(criteria):
        fill_in_type(each, target)
        path, names = ("criteria", index), [name.casefold() for name in meanings(each)]
        if each.key in RESERVED_KEYS or each.key in keys[:index]:
            raise BadSetting((*path, "key"), f"“{each.key}” is taken. Choose another key.")
        if (each.type == Type.PREFERENCE) != (target == Target.PAIR):
            raise BadSetting((*path, "type"), "A rubric for pairs has preferences, and no other has.")
        if each.type == Type.CHOICE and not (
            2 <= len(set(names)) == len(listed(each.options, "\n"))
            and all(0 < len(name) <= 100 for name in names)
        ):
            raise BadSetting(
                (*path, "options"), "Give at least two different options, of up to 100 characters."
            )
        if each.type != Type.CHOICE and each.options:
            raise BadSetting((*path, "options"), "Only a choice has options.")
        if each.type != Type.SCALE and each.points:
            raise BadSetting((*path, "points"), "Only a scale has points.")


def meanings(criterion: Criterion) -> dict[str, str]:
    """A choice's options, each with its meaning if it has one."""
    return {
        name.strip(): meaning.strip()
        for name, _, meaning in (line.partition(": ") for line in listed(criterion.options, "\n"))
    }


def find_rubric(name: str) -> Rubric:
    rubric = Rubric.objects.filter(name=name, criteria__isnull=False).first()
    if rubric is None:
        names = ", ".join(Rubric.objects.order_by("name").values_list("name", flat=True))
        raise ReflectError(f"There is no rubric named “{name}”. There are: {names}.")
    return rubric


def translated(text: str) -> str:
    """The catalogues hold the shipped rubrics' texts. A researcher's own come back as they are."""
    return gettext(text) if text else ""


def asked_in(rubric: Rubric) -> list[Asked]:
    def options(criterion: Criterion) -> list[str]:
        by_type: dict[str, list[str]] = {
            Type.CHOICE: list(meanings(criterion)),
            Type.SCALE: [str(point) for point in range(1, (criterion.points or 0) + 1)],
            Type.PREFERENCE: [FIRST, SECOND, TIE],
        }
        return by_type.get(criterion.type, [YES, NO])

    return [
        Asked(each.key, translated(each.question), each.type or Type.YES_NO, options(each))
        for each in rubric.criteria.all()
    ]


def instructions_of(rubric: Rubric) -> str:
    """The rubric in Markdown, as raters and models read it."""
    parts = [translated(rubric.introduction)]
    for criterion in rubric.criteria.all():
        parts += [f"### {translated(criterion.question)}", translated(criterion.definition)]
        parts.append("\n".join(f"- **{name}**: {text}" for name, text in meanings(criterion).items() if text))
        if criterion.type == Type.SCALE:
            parts.append(gettext("1 is the least, and %(points)s the most.") % {"points": criterion.points})
        examples = [
            translated(each).replace("|", r"\|") for each in (criterion.yes_example, criterion.no_example)
        ]
        if any(examples):
            parts.append(f"| ✓ {gettext('Yes')} | ✗ {gettext('No')} |\n|---|---|\n| {' | '.join(examples)} |")
    return "\n\n".join(filter(None, parts))

"""Rubrics: reading and storing them, and the words in which raters and models get them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.db import transaction
from django.utils.translation import gettext

from collection.lib.errors import ReflectError
from collection.lib.sources import Source
from collection.lib.text import listed
from collection.lib.yaml_files import reading_yaml
from evaluation.models import FIRST, NO, SECOND, TIE, YES, Asked, Criterion, Rubric
from evaluation.ratings.rubric_files import HAVE_OPTIONS, RubricFile

Type = Criterion.Type


def ensure_shipped_rubrics(**signal_arguments: Any) -> None:
    """Adds the rubrics that are missing, whenever the database is upgraded. One of the same name stays."""
    stored = set(Rubric.objects.values_list("name", flat=True))
    for path in sorted(Path(__file__).with_name("shipped_rubrics").glob("*.yaml")):
        if path.stem not in stored:
            with reading_yaml(Source.at(path)) as given:
                store_rubric(given)


@transaction.atomic
def store_rubric(data: object) -> Rubric:
    """Adds the rubric, or replaces the one of that name. Rounds keep their own copies."""
    rubric, criteria = unsaved_rubric(RubricFile.read(data))
    rubric.pk = Rubric.objects.filter(name=rubric.name).values_list("pk", flat=True).first()
    rubric.save()
    rubric.criteria.all().delete()
    Criterion.objects.bulk_create(criteria)
    return rubric


def unsaved_rubric(given: RubricFile) -> tuple[Rubric, list[Criterion]]:
    rubric = Rubric(**given.model_dump(exclude={"criteria"}) | {"target": given.rated})
    return rubric, [Criterion(rubric=rubric, **each.stored(given.rated)) for each in given.criteria]


def meanings(criterion: Criterion) -> dict[str, str]:
    """A criterion's options, each with its meaning if it has one."""
    return {
        name.strip(): meaning.strip()
        for name, _, meaning in (line.partition(": ") for line in listed(criterion.options, "\n"))
    }


def find_rubric(name: str) -> Rubric:
    rubric = Rubric.objects.filter(name=name, criteria__isnull=False).first()
    if rubric is None:
        names = ", ".join(Rubric.objects.order_by("name").values_list("name", flat=True))
        raise ReflectError(f"There is no rubric named “{name}”. There are: {names}.", code="no_rubric")
    return rubric


def translated(text: str) -> str:
    """Translates a shipped rubric's text. A researcher's own comes back as it is."""
    return gettext(text) if text else ""


def asked_in(rubric: Rubric, unsaved: Sequence[Criterion] = ()) -> list[Asked]:
    def options(criterion: Criterion) -> list[str]:
        if criterion.type in HAVE_OPTIONS:
            return list(meanings(criterion))
        by_type: dict[str, list[str]] = {
            Type.SCALE: [str(criterion.lowest + step) for step in range(criterion.points or 0)],
            Type.TEXT: [],
            Type.PREFERENCE: [FIRST, SECOND, TIE],
        }
        return by_type.get(criterion.type, [YES, NO])

    return [
        Asked(
            each.key,
            translated(each.question),
            each.type or Type.YES_NO,
            options(each),
            [each.low_label, each.high_label] if each.low_label else (),
            each.optional,
        )
        for each in unsaved or rubric.criteria.all()
    ]


def ends_of(scale: Criterion) -> str:
    """Says what a scale's first and last points mean."""
    low, high = scale.lowest, scale.lowest + (scale.points or 0) - 1
    if scale.low_label:
        return f"- **{low}**: {scale.low_label}\n- **{high}**: {scale.high_label}"
    if low == 1:
        return gettext("1 is the least, and %(points)s the most.") % {"points": high}
    return gettext("%(low)s is the least, and %(high)s the most.") % {"low": low, "high": high}


def instructions_of(rubric: Rubric, unsaved: Sequence[Criterion] = ()) -> str:
    """The rubric in Markdown, as raters and models read it."""
    parts = [translated(rubric.introduction)]
    for criterion in unsaved or rubric.criteria.all():
        parts += [f"### {translated(criterion.question)}", translated(criterion.definition)]
        parts.append("\n".join(f"- **{name}**: {text}" for name, text in meanings(criterion).items() if text))
        if criterion.type == Type.SCALE:
            parts.append(ends_of(criterion))
        examples = [
            translated(each).replace("|", r"\|") for each in (criterion.yes_example, criterion.no_example)
        ]
        if any(examples):
            parts.append(f"| ✓ {gettext('Yes')} | ✗ {gettext('No')} |\n|---|---|\n| {' | '.join(examples)} |")
    return "\n\n".join(filter(None, parts))

"""Rubrics: reading and storing them, and the words in which raters and models get them."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext

from collection.access import sharing
from collection.access.acting import acting, acting_as
from collection.access.names import named
from collection.access.rights import VIEW, is_all_powerful, may
from collection.lib.errors import ReflectError
from collection.lib.sources import Source
from collection.lib.text import listed
from collection.lib.yaml_files import reading_yaml
from collection.models import Study
from collection.models.decisions import Via
from evaluation.models import FIRST, NO, SECOND, TIE, YES, Asked, Criterion, Rubric, Target
from evaluation.models.rubrics import SHIPPED_FILES
from evaluation.ratings.rubric_files import HAVE_OPTIONS, RubricFile

Type = Criterion.Type
RUBRIC_FOR_TALKS = "partner"
LONGEST_FULL_NAME = sharing.LONGEST_MAKER + 50


def ensure_shipped_rubrics(**signal_arguments: Any) -> None:
    """Adds the rubrics that are missing, whenever the database is upgraded. One of the same name stays."""
    stored = set(sharing.own(Rubric, None).values_list("name", flat=True))
    for path in SHIPPED_FILES:
        if path.stem not in stored:
            with acting_as(None, Via.REFLECT), reading_yaml(Source.at(path)) as given:
                store_rubric(given)


@transaction.atomic
def store_rubric(data: object) -> Rubric:
    """Replaces the acting user's rubric of that name, or one that they edit, or else adds their own.

    Rounds keep their own copies.
    """
    rubric, criteria = unsaved_rubric(RubricFile.read(data))
    user = acting().user
    edited = Rubric.objects.filter(editors=user) if user else Rubric.objects.none()
    stored = named(sharing.own(Rubric, user), rubric.name) or named(edited, rubric.name)
    rubric.pk, rubric.maker = (stored.pk, stored.maker) if stored else (None, user)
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


def lent_to_focus() -> list[int]:
    """The keys of the rubrics that the study in focus has used. Its researchers may go on with them."""
    study = acting().study
    return list(study.rubrics.values_list("pk", flat=True)) if study and may(acting().user, VIEW) else []


def is_for_talks(rubric: Rubric) -> bool:
    return rubric.target == Target.MATCH or (rubric.name == RUBRIC_FOR_TALKS and not rubric.maker_id)


def rubric_menu() -> dict[Rubric, tuple[str, str]]:
    study, menu = acting().study, sharing.menu_of(Rubric, lent_to_focus())
    has_talks = study is None or study.has_talks
    return {each: choice for each, choice in menu.items() if has_talks or not is_for_talks(each)}


def find_rubric(name: str) -> Rubric:
    rubric = sharing.find_shared(Rubric, name, lent_to_focus())
    if rubric is None or not rubric.criteria.exists():
        names = ", ".join(label for _, label in rubric_menu().values())
        raise ReflectError(f"There is no rubric named “{name}”. There are: {names}.", code="no_rubric")
    return rubric


def source_of(study: Study, name: str) -> Rubric | None:
    """The rubric that a name in the study's stored settings stands for, unless that is gone or in doubt."""
    rows: QuerySet[Rubric] = study.rubrics.filter(name=name)
    if not rows and is_all_powerful(acting().user) and not study.members.exists():
        rows = sharing.own(Rubric, None).filter(name=name)  # It may have been deleted, and stored again.
    return rows[0] if len(rows) == 1 and rows[0].criteria.exists() else None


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

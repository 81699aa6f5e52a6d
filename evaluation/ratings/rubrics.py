import json
from typing import Any

from django.conf import settings

from collection.lib.errors import ReflectError
from evaluation.models import Criterion, Rubric


def ensure_shipped_rubrics(**signal_arguments: Any) -> None:
    """Adds those that are missing, and leaves a researcher's edits alone."""
    shipped = json.loads((settings.FIXTURES_DIR / "rubrics.json").read_text(encoding="utf-8"))
    for name in shipped.keys() - set(Rubric.objects.values_list("name", flat=True)):
        criteria = shipped[name].pop("criteria")
        rubric = Rubric.objects.create(name=name, **shipped[name])
        Criterion.objects.bulk_create(Criterion(rubric=rubric, **each) for each in criteria)


def find_rubric(name: str) -> Rubric:
    rubric = Rubric.objects.filter(name=name, criteria__isnull=False).first()
    if rubric is None:
        names = ", ".join(Rubric.objects.order_by("name").values_list("name", flat=True))
        raise ReflectError(f"There is no rubric named “{name}”. There are: {names}.")
    return rubric


def instructions_of(rubric: Rubric) -> str:
    """The rubric in Markdown, as raters read it."""
    parts = [rubric.introduction]
    for criterion in rubric.criteria.all():
        parts += [f"### {criterion.question}", criterion.definition]
        examples = [example.replace("|", r"\|") for example in (criterion.yes_example, criterion.no_example)]
        if any(examples):
            parts.append(f"| ✓ Yes | ✗ No |\n|---|---|\n| {' | '.join(examples)} |")
    return "\n\n".join(parts)

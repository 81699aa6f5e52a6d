"""Remembers how a grounding run was started, so that a page can offer to finish it."""

from collections.abc import Iterable
from typing import Any

from evaluation.figures.records import Figure
from evaluation.models import Round, System
from quality.export.splits import ALL
from quality.reports.disclosure import model_name


def remember_run(system: System, kind: str, options: dict[str, Any]) -> None:
    """A system keeps its latest run for each labeller and split."""
    key = f"{options['labeller']} {options.get('split', '')}"
    system.details["runs"] = system.details.get("runs", {}) | {key: {"kind": kind, "options": options}}
    system.save(update_fields=["details"])


def unfinished_runs(rated: Round, figures: Iterable[Figure]) -> list[dict[str, Any]]:
    """The kind and options of each run that gave one of these figures, and left it incomplete."""
    lacking = {
        (each.subject.group, each.source.name, each.subject.split)
        for each in figures
        if not (each.is_complete or each.source.corrected)
    }
    found = []
    for system in rated.study.systems.filter(name__in=rated.systems).order_by("pk"):
        for run in system.details.get("runs", {}).values():
            labeller, split = model_name(run["options"]["labeller"]), run["options"].get("split", "")
            splits = {own for name, by, own in lacking if (name, by) == (system.name, labeller)}
            if (split in splits or (splits and split == ALL)) and run not in found:
                found.append(run)
    return found

"""A worker's unsent text. Drafts merge box by box, so that no tab or device wipes what another has saved."""

import json
import time
import zlib
from collections.abc import Mapping
from typing import Any

from django.db import transaction

from collection.db.prepared import save
from collection.models import Assignment
from collection.stages.forms import TaskForm
from collection.work.assignments import lock_assignment

LONGEST_REPORT = 20_000


def now_in_milliseconds() -> int:
    return time.time_ns() // 1_000_000


def checksum(text: str) -> int:
    # A browser posts every line break as CRLF, whatever the page held.
    return zlib.crc32(text.replace("\r\n", "\n").encode())


def checksums(draft: Mapping[str, str]) -> str:
    """Describes the text that a page opens with. Posted back, it tells which boxes were changed."""
    return json.dumps({name: checksum(text) for name, text in draft.items()})


def numbers_in(report: str) -> dict[str, int] | None:
    """Reads a hidden field that has a number for each box. Anything else counts as no report."""
    try:
        given: Any = json.loads(report[:LONGEST_REPORT])
    except (ValueError, RecursionError):
        return None
    return {name: n for name, n in given.items() if type(n) is int} if isinstance(given, dict) else None


def changed_boxes(form: TaskForm) -> dict[str, int]:
    """The boxes that the worker changed on the posted page, each with when.

    The page's script reports them. Without it, they are those that differ from what the page opened with.
    """
    now, typed = now_in_milliseconds(), form.typed()
    if (times := numbers_in(form.data.get("changed_at", ""))) is not None:
        return {name: min(times[name], now) for name in form.fields if name in times}
    opened_with = numbers_in(form.data.get("opened_with", "")) or {}
    return {
        name: now
        for name in form.fields
        if name in form.data and checksum(typed.get(name, "")) != opened_with.get(name, checksum(""))
    }


@transaction.atomic
def save_draft(assignment: Assignment, form: TaskForm) -> None:
    """Stores each changed box, unless the stored one was changed later."""
    lock_assignment(assignment)
    times, typed = assignment.draft_times, form.typed()
    newer = {name: at for name, at in changed_boxes(form).items() if at >= times.get(name, 0)}
    if newer and not (assignment.submitted_at or assignment.worker.erased_at):
        merged = assignment.draft | {name: typed.get(name, "") for name in newer}
        assignment.draft = {name: text for name, text in merged.items() if text}
        assignment.draft_times = times | newer
        save(assignment, ("draft", "draft_times"))

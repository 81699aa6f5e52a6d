"""Gives stored decisions the steps that undo them, and mends flags that say "dropped" of restored work."""

from collections.abc import Iterator
from typing import Any

from django.db import migrations

RULINGS = {"Kept": True, "Dropped": False, "Left to the votes": None}
UNANSWERED = {"sensible": None, "based_on_inference": None, "reviewer_id": None}


def decisions(apps: Any, model: str) -> Any:
    rows = apps.get_model("collection", "Decision").objects
    return rows.filter(subject_type__app_label="collection", subject_type__model=model)


def drop_of(apps: Any, flag: Any) -> tuple[str, int, Any, Any] | None:
    """The kind, the item, and the states before and after the flag's drop, if its work is still out."""
    if flag.response_id:
        return ("removal", flag.response_id, False, True) if hasattr(flag.response, "removal") else None
    if flag.inference_id:
        if not hasattr(flag.inference, "ruling") or flag.inference.ruling.keep:
            return None
        actions = decisions(apps, "inference").filter(subject_id=flag.inference_id, action__in=RULINGS)
        earlier = actions.exclude(action="Dropped").order_by("pk").last()
        return "ruling", flag.inference_id, earlier and RULINGS[earlier.action], False
    if flag.assignment.status != "excluded":
        return None
    states = [{"status": status, "in_stage_2": False} for status in ("counted", "excluded")]
    return "work", flag.assignment_id, states[0], states[1]


def flag_steps(apps: Any) -> Iterator[dict[str, Any]]:
    flags, dropped = apps.get_model("quality", "Flag").objects, set()
    for flag in flags.exclude(state="open").order_by("pk").iterator():
        yield {"study_id": flag.study_id, "kind": "flag", "item_id": flag.pk, "before": "open"}
        if flag.state != "dropped":
            continue
        if drop := drop_of(apps, flag):
            kind, item_id, before, after = drop
            before = after if (kind, item_id) in dropped else before
            dropped.add((kind, item_id))
            yield {
                "study_id": flag.study_id,
                "kind": kind,
                "item_id": item_id,
                "before": before,
                "flag": flag,
            }
        else:
            flags.filter(pk=flag.pk).update(state="upheld")


def other_steps(apps: Any) -> Iterator[dict[str, Any]]:
    releases = decisions(apps, "assignment").filter(action="Released to Stage 2").values("subject_id")
    released = apps.get_model("collection", "Task").objects.filter(source__in=releases)
    checks = apps.get_model("quality", "SpotCheck").objects.exclude(sensible=None)
    concerns = apps.get_model("quality", "Concern").objects.exclude(state="open")
    for kind, rows, before in [
        ("release", released.values_list("study", "source"), None),
        ("check", checks.values_list("study", "pk"), UNANSWERED),
        ("concern", concerns.values_list("study", "pk"), {"state": "open", "dismissed_up_to": 0}),
    ]:
        for study_id, item_id in rows:
            yield {"study_id": study_id, "kind": kind, "item_id": item_id, "before": before}


def add_steps(apps: Any, schema_editor: Any) -> None:
    step = apps.get_model("quality", "Step")
    step.objects.bulk_create(
        [step(**each) for each in (*other_steps(apps), *flag_steps(apps))], batch_size=500
    )


class Migration(migrations.Migration):
    dependencies = [("quality", "0006_steps")]
    operations = [migrations.RunPython(add_steps)]

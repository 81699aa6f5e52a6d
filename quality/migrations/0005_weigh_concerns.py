"""Weighs stored concerns by their evidence, and withdraws open statistical ones that rest on too few tasks."""

from typing import Any

from django.db import migrations
from django.db.models import Q

LATEST_TASKS, FEWEST_TASKS, FEWEST_FOR_STATISTICS = 200, 3, 5
# The tasks that each statistical rule reads.
POOLED = {
    "ignores_inferences": Q(score__follows__isnull=False),
    "off_topic": Q(score__isnull=False),
    "never_varies": ~Q(task__stage=1),
    "disagrees": ~Q(task__stage=1),
}


def weigh_concerns(apps: Any, schema_editor: Any) -> None:
    concerns = apps.get_model("quality", "Concern").objects
    for concern in concerns.exclude(state="dismissed").select_related("worker"):
        work = concern.worker.assignments.filter(pk__gt=concern.dismissed_up_to).exclude(submitted_at=None)
        tasks = observations = min(LATEST_TASKS, work.filter(POOLED.get(concern.kind, Q())).count())
        if concern.kind == "failed_checks":
            observations = work.exclude(passed_check=None).exclude(planted__retired=True).count()
        half_at = FEWEST_FOR_STATISTICS if concern.kind in POOLED else FEWEST_TASKS
        concern.priority = min(1, concern.priority) * observations / (observations + half_at)
        is_early = concern.kind in {*POOLED, "failed_checks"} and tasks < FEWEST_FOR_STATISTICS
        if is_early and concern.state == "open":
            if not concern.dismissed_up_to:
                concern.delete()
                continue
            concern.state = "dismissed"
        concern.save()
    held_back = apps.get_model("collection", "Worker").objects.filter(held_back=True)
    held_back.exclude(pk__in=concerns.filter(state="open").values("worker")).update(held_back=False)


class Migration(migrations.Migration):
    dependencies = [("quality", "0004_checks_and_rosters"), ("collection", "0013_base_turns_by_rule")]
    operations = [migrations.RunPython(weigh_concerns)]

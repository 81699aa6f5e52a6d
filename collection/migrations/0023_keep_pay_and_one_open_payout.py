"""Gives paid holds their grace period, marks released work, and keeps each study's newest open payout."""

from typing import Any

from django.db import migrations
from django.db.models import Exists, OuterRef


def keep_pay(apps: Any, schema_editor: Any) -> None:
    holds = apps.get_model("collection", "Assignment").objects.filter(status="held")
    holds.filter(visit__batch__channel="link", visit__batch__reward_cents__gt=0).update(keeps_pay=True)


def mark_released(apps: Any, schema_editor: Any) -> None:
    work = apps.get_model("collection", "Assignment").objects.filter(task__study__hold_for_review=True)
    work.filter(next_task__isnull=False).update(released=True)


def discard_overlapping_payouts(apps: Any, schema_editor: Any) -> None:
    """Each payout held all that was owed when it was made, so the newest open one covers the others."""
    open_payouts = apps.get_model("collection", "Payout").objects.filter(state="open")
    newer = open_payouts.filter(study=OuterRef("study"), number__gt=OuterRef("number"))
    open_payouts.filter(Exists(newer)).update(state="replaced")


class Migration(migrations.Migration):
    dependencies = [("collection", "0022_grace_drafts_and_spare_checks")]

    operations = [
        migrations.RunPython(keep_pay, migrations.RunPython.noop),
        migrations.RunPython(mark_released, migrations.RunPython.noop),
        migrations.RunPython(discard_overlapping_payouts, migrations.RunPython.noop),
    ]

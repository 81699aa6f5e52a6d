from typing import Any

from django.db import migrations, models

# Until now, taking work back in also lifted a block.
DECISIONS_ON_A_BLOCK = ["Blocked", "Unblocked", "Exclusion undone"]


def keep_only_real_blocks(apps: Any, schema_editor: Any) -> None:
    """An exclusion used to set `blocked` too. The decisions tell who was blocked without it."""
    Worker, Decision = (apps.get_model("collection", name) for name in ("Worker", "Decision"))
    decisions = Decision.objects.filter(
        subject_type__app_label="collection", subject_type__model="worker", action__in=DECISIONS_ON_A_BLOCK
    )
    last_decision = dict(decisions.order_by("pk").values_list("subject_id", "action"))
    excluded = Worker.objects.filter(excluded=True, erased_at=None, unidentified=False)
    for pk in list(excluded.values_list("pk", flat=True)):
        Worker.objects.filter(pk=pk).update(blocked=last_decision.get(pk) == "Blocked")


def scrub_what_was_deleted(apps: Any, schema_editor: Any) -> None:
    """Earlier versions left the bytes of deleted studies in the files."""
    # A new database gets its content types only after its migrations.
    if apps.get_model("contenttypes", "ContentType").objects.exists():
        apps.get_model("collection", "Scrub").objects.create()


class Migration(migrations.Migration):
    dependencies = [("collection", "0020_lapsed_hits")]

    operations = [
        migrations.CreateModel(
            name="Scrub",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("steps_done", models.JSONField(blank=True, default=list)),
            ],
        ),
        migrations.RunPython(keep_only_real_blocks, migrations.RunPython.noop),
        migrations.RunPython(scrub_what_was_deleted, migrations.RunPython.noop),
    ]

"""Renames a field and keeps its column, so the database doesn't change."""

from django.db import migrations, models
from django.db.models.functions import Coalesce

RENAMING = [
    migrations.RemoveConstraint("task", "one_task_of_a_kind_per_dialogue"),
    migrations.RenameField("task", "tops_up", "adds_to"),
    migrations.AlterField(
        "task",
        "adds_to",
        models.ForeignKey(
            "collection.task",
            models.RESTRICT,
            null=True,
            blank=True,
            related_name="+",
            db_column="tops_up_id",
            help_text="The Stage 2 task whose inferences it gets more responses for.",
        ),
    ),
    migrations.AddConstraint(
        "task",
        models.UniqueConstraint(
            "dialogue",
            "stage",
            "gap_number",
            Coalesce("round", 0),
            "part",
            condition=models.Q(withdrawn=False, adds_to=None),
            name="one_task_of_a_kind_per_dialogue",
        ),
    ),
    migrations.AlterField(
        "assignment",
        "released",
        models.BooleanField(default=False, help_text="A reviewer let this work go on to Stage 2."),
    ),
]


class Migration(migrations.Migration):
    dependencies = [("collection", "0030_registered_stages")]

    operations = [migrations.SeparateDatabaseAndState(state_operations=RENAMING)]

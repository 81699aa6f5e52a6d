import django.db.models.functions.comparison
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("collection", "0003_sentences_to_codes")]

    operations = [
        migrations.RemoveField(
            model_name="study",
            name="model_error",
        ),
        migrations.RemoveField(
            model_name="study",
            name="select_in_background",
        ),
        migrations.RemoveField(
            model_name="upload",
            name="failed",
        ),
        migrations.RemoveField(
            model_name="upload",
            name="outcome",
        ),
        migrations.RemoveField(
            model_name="visit",
            name="attention",
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.UniqueConstraint(
                models.F("dialogue"),
                models.F("stage"),
                models.F("gap_number"),
                django.db.models.functions.comparison.Coalesce("round", 0),
                condition=models.Q(("tops_up", None), ("withdrawn", False)),
                name="one_task_of_a_kind_per_dialogue",
            ),
        ),
    ]

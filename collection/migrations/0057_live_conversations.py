import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("collection", "0056_json_in_its_order"),
    ]

    operations = [
        migrations.AddField(
            model_name="batch",
            name="allowance_cents",
            field=models.PositiveIntegerField(
                default=0, help_text="Allowed besides, for the bonuses that its stage grants."
            ),
        ),
        migrations.AddField(
            model_name="dialogue",
            name="authors",
            field=models.JSONField(
                blank=True,
                default=list,
                help_text="For each turn, `person` or `model:` and a name, where known.",
            ),
        ),
        migrations.AddField(
            model_name="dialogue",
            name="left_out",
            field=models.BooleanField(
                default=False,
                help_text="A speaker's work doesn't count, so it is withdrawn and in no export.",
            ),
        ),
        migrations.AddField(
            model_name="dialogue",
            name="spoken_in",
            field=models.ForeignKey(
                blank=True,
                help_text="The live task whose workers spoke it. That task's dialogue gave them their topic.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="spoken_dialogues",
                to="collection.task",
            ),
        ),
        migrations.AddField(
            model_name="dialogue",
            name="stays_withdrawn",
            field=models.BooleanField(
                default=False, help_text="It is left out, and a researcher has withdrawn it as well."
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="has_talks",
            field=models.BooleanField(
                default=False, editable=False, help_text="Live conversations have been opened in it."
            ),
        ),
    ]

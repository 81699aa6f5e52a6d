import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("collection", "0042_questionnaire_pay"),
    ]

    operations = [
        migrations.AlterField(
            model_name="hit",
            name="task",
            field=models.ForeignKey(
                blank=True,
                help_text="A ticket has none.",
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="hits",
                to="collection.task",
            ),
        ),
        migrations.CreateModel(
            name="ModelDraft",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "number",
                    models.PositiveSmallIntegerField(
                        help_text="Among its dialogue's, from 0. Each worker gets another."
                    ),
                ),
                ("model", models.CharField(max_length=200)),
                ("answers", models.JSONField(help_text="By the question's position. Some may be missing.")),
                (
                    "dialogue",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="model_drafts",
                        to="collection.dialogue",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("dialogue", "number"), name="drafts_are_numbered")
                ],
            },
        ),
    ]

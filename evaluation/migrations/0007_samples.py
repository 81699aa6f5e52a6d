import django.core.validators
import django.db.models.deletion
import django.db.models.functions.comparison
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("collection", "0024_qualified_members_and_incomplete_jobs"),
        ("evaluation", "0006_checks_and_rosters"),
    ]

    operations = [
        migrations.CreateModel(
            name="Sample",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveSmallIntegerField()),
                (
                    "newest",
                    models.JSONField(
                        blank=True,
                        default=dict,
                        help_text="The keys of the newest response, inference and output at its draw.",
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("contexts", "Contexts, with one item of each system"),
                            ("dialogues", "Dialogues, with all of their items"),
                            ("items", "Items of the round"),
                            ("unshuffled", "Items that were served in the dialogues' order"),
                            ("file", "A file that its loader vouched for"),
                        ],
                        max_length=10,
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.RemoveConstraint(
            model_name="item",
            name="item_is_drawn_once",
        ),
        migrations.AddField(
            model_name="forecaster",
            name="criterion",
            field=models.CharField(blank=True, help_text="Empty for the classes of acts.", max_length=30),
        ),
        migrations.AddField(
            model_name="forecaster",
            name="exported",
            field=models.JSONField(
                blank=True, default=list, help_text="Hashes of the prompts that it chose for benchmark files."
            ),
        ),
        migrations.AddField(
            model_name="forecaster",
            name="labeller",
            field=models.CharField(default="", max_length=200),
        ),
        migrations.AddField(
            model_name="item",
            name="samples_before",
            field=models.PositiveSmallIntegerField(
                default=0, help_text="How many samples the round had when it joined. They could not draw it."
            ),
        ),
        migrations.AddField(
            model_name="item",
            name="picked",
            field=models.BooleanField(
                default=False,
                help_text="A file brought it into the round, perhaps by choice, and no draw has come to it.",
            ),
        ),
        migrations.AddField(
            model_name="system",
            name="holds_inferences",
            field=models.BooleanField(default=False, help_text="Its file had those, and no responses."),
        ),
        migrations.AlterField(
            model_name="criterion",
            name="points",
            field=models.PositiveSmallIntegerField(
                blank=True,
                help_text="For a scale. It has 5 unless you say otherwise.",
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(2),
                    django.core.validators.MaxValueValidator(10),
                ],
            ),
        ),
        migrations.AlterField(
            model_name="criterion",
            name="type",
            field=models.CharField(
                blank=True,
                choices=[
                    ("yes_no", "Yes or no"),
                    ("choice", "One of several options"),
                    ("scale", "A scale from 1"),
                    ("preference", "Which of two replies"),
                ],
                help_text="Left empty, it is a choice if it has options, a scale if it has points, or yes or no.",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="sample",
            name="dialogues",
            field=models.ManyToManyField(
                blank=True,
                help_text="What it was drawn from, unless that is the whole round.",
                related_name="+",
                to="collection.dialogue",
            ),
        ),
        migrations.AddField(
            model_name="sample",
            name="round",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="samples",
                to="evaluation.round",
            ),
        ),
        migrations.AddField(
            model_name="item",
            name="sample",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="items",
                to="evaluation.sample",
            ),
        ),
        migrations.AddConstraint(
            model_name="item",
            constraint=models.UniqueConstraint(
                models.F("round"),
                models.F("dialogue"),
                models.F("turn"),
                models.F("system"),
                models.F("other_system"),
                django.db.models.functions.comparison.Coalesce(
                    "response", "inference", "output", 0, output_field=models.BigIntegerField()
                ),
                django.db.models.functions.comparison.Coalesce(
                    "other_response", "other_output", 0, output_field=models.BigIntegerField()
                ),
                name="item_is_in_a_round_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="sample",
            constraint=models.UniqueConstraint(fields=("round", "number"), name="sample_number_is_unique"),
        ),
    ]

import django.db.models.deletion
import django.db.models.functions.text
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("collection", "0021_scrubs_and_blocks"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="plantedcheck",
            name="check_is_an_inference_or_an_item",
        ),
        migrations.RemoveField(
            model_name="assignment",
            name="drafted_at",
        ),
        migrations.AddField(
            model_name="assignment",
            name="draft_times",
            field=models.JSONField(
                blank=True,
                default=dict,
                help_text="When each box of the draft was last changed, in milliseconds.",
            ),
        ),
        migrations.AddField(
            model_name="assignment",
            name="keeps_pay",
            field=models.BooleanField(
                default=False,
                help_text="Its reward is set aside, with or without a place, until its grace ends.",
            ),
        ),
        migrations.AddField(
            model_name="assignment",
            name="released",
            field=models.BooleanField(
                default=False, help_text="A reviewer let this held work go on to Stage 2."
            ),
        ),
        migrations.AddField(
            model_name="plantedcheck",
            name="question",
            field=models.ForeignKey(
                blank=True,
                help_text="Stage 2 shows its text as an answer to this.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="collection.question",
            ),
        ),
        migrations.AddField(
            model_name="worker",
            name="earlier_pay_to",
            field=models.CharField(
                blank=True, help_text="What they gave first, if it has been changed since.", max_length=200
            ),
        ),
        migrations.AlterField(
            model_name="payout",
            name="lines",
            field=models.JSONField(
                help_text="For each worker: their key, tasks, and cents earned, in bonuses, paid and on other sheets."
            ),
        ),
        migrations.AlterField(
            model_name="payout",
            name="state",
            field=models.CharField(
                choices=[("open", "Not marked as paid"), ("paid", "Paid"), ("replaced", "Discarded")],
                default="open",
                max_length=10,
            ),
        ),
        migrations.AddIndex(
            model_name="assignment",
            index=models.Index(
                condition=models.Q(("keeps_pay", True), ("status", "expired")),
                fields=["expires_at"],
                name="pay_without_a_place",
            ),
        ),
        migrations.AddIndex(
            model_name="worker",
            index=models.Index(
                models.F("study"),
                django.db.models.functions.text.Lower("platform_id"),
                name="workers_by_id_in_any_case",
            ),
        ),
        migrations.AddConstraint(
            model_name="plantedcheck",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("inference__isnull", False), ("question__isnull", True), ("rubric", "")),
                    models.Q(("inference__isnull", True), ("question__isnull", False), ("rubric", "")),
                    models.Q(
                        models.Q(("rubric", ""), _negated=True),
                        ("inference__isnull", True),
                        ("question__isnull", True),
                    ),
                    _connector="OR",
                ),
                name="check_is_of_one_kind",
            ),
        ),
        migrations.AddConstraint(
            model_name="plantedcheck",
            constraint=models.UniqueConstraint(
                fields=("question", "text"), name="spare_check_is_stocked_once"
            ),
        ),
    ]

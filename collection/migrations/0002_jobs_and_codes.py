import django.core.validators
import django.db.models.deletion
import django.db.models.functions.comparison
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("collection", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("upload", "Reading a file"),
                            ("selection", "Picking base turns"),
                            ("flags", "Flagging new work"),
                        ],
                        max_length=20,
                    ),
                ),
                ("arguments", models.JSONField(blank=True, default=dict)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_index=True,
                        default="waiting",
                        max_length=10,
                    ),
                ),
                ("done", models.PositiveIntegerField(default=0)),
                ("total", models.PositiveIntegerField(default=0, help_text="0 while it isn't known.")),
                (
                    "attempts",
                    models.PositiveSmallIntegerField(
                        default=0, help_text="Starts since it last made progress."
                    ),
                ),
                ("outcome", models.TextField(blank=True)),
                ("error", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.RemoveConstraint(
            model_name="task",
            name="one_task_per_dialogue_and_round",
        ),
        migrations.AddField(
            model_name="assignment",
            name="left_out_with_worker",
            field=models.BooleanField(
                default=False,
                help_text="It is excluded only because its worker is, and comes back if they do.",
            ),
        ),
        migrations.AddField(
            model_name="dialogue",
            name="given_id",
            field=models.CharField(
                blank=True, help_text="Its file's id, where that was taken.", max_length=200
            ),
        ),
        migrations.AddField(
            model_name="dialogue",
            name="upload",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="dialogues",
                to="collection.upload",
            ),
        ),
        migrations.AddField(
            model_name="dialogue",
            name="withdrawn",
            field=models.BooleanField(default=False, help_text="It gets no further work."),
        ),
        migrations.AddField(
            model_name="feedback",
            name="quoted_worker",
            field=models.ForeignKey(
                blank=True,
                help_text="Whose text its question quotes.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="collection.worker",
            ),
        ),
        migrations.AddField(
            model_name="notice",
            name="feedback",
            field=models.OneToOneField(
                blank=True,
                help_text="What it carries.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="notice",
                to="collection.feedback",
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="archived",
            field=models.BooleanField(
                default=False, help_text="It is left out of lists, and can't be launched."
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="language",
            field=models.CharField(
                choices=[("en", "English")], default="en", help_text="The workers' language.", max_length=10
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="gap_number",
            field=models.PositiveSmallIntegerField(
                default=0, help_text="0 for a dialogue's first task. Those that fill its gaps count from 1."
            ),
        ),
        migrations.AddField(
            model_name="upload",
            name="replace",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="visit",
            name="attention_code",
            field=models.CharField(
                blank=True,
                choices=[
                    ("cut_short", "Submitted on the platform after {done}, without reaching the last page."),
                    ("left_undone", "Finished after {done}, and left others undone."),
                    ("unpaid", "Unpaid, but its work ({done}) counts. Pay for it, or leave it out."),
                    (
                        "late_work",
                        "Work came in after the submission had ended unpaid. Pay for it, or leave it out.",
                    ),
                    (
                        "return_requested",
                        "A return was requested. If it is ignored, the platform pays in the end.",
                    ),
                    ("flag_upheld", "A reviewer upheld a flag on its work."),
                    (
                        "refused",
                        "The platform refused the decision. Its reason is with the visit's payments and notices.",
                    ),
                ],
                max_length=20,
            ),
        ),
        migrations.AddField(
            model_name="worker",
            name="id_erased",
            field=models.BooleanField(default=False, help_text="Their id has been replaced by a hash."),
        ),
        migrations.AlterField(
            model_name="hit",
            name="batch",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="hits", to="collection.batch"
            ),
        ),
        migrations.AlterField(
            model_name="study",
            name="min_score",
            field=models.FloatField(
                blank=True,
                help_text="Dialogues whose best turn scores less are skipped.",
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(-1),
                    django.core.validators.MaxValueValidator(1),
                ],
                verbose_name="minimum score",
            ),
        ),
        migrations.AlterField(
            model_name="study",
            name="min_turns",
            field=models.PositiveSmallIntegerField(
                default=1,
                help_text="Workers see at least this many turns.",
                validators=[
                    django.core.validators.MinValueValidator(1),
                    django.core.validators.MaxValueValidator(200),
                ],
                verbose_name="minimum turns",
            ),
        ),
        migrations.AlterField(
            model_name="task",
            name="round",
            field=models.PositiveSmallIntegerField(
                blank=True, help_text="The rating round that it is in.", null=True
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("withheld__gt", 0)), fields=["batch"], name="tasks_with_withheld_places"
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="actor",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="jobs", to="collection.study"
            ),
        ),
        migrations.AddField(
            model_name="upload",
            name="job",
            field=models.OneToOneField(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="upload",
                to="collection.job",
            ),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(
                condition=models.Q(("kind__in", ["selection", "flags"])),
                fields=("study", "kind"),
                name="recurring_job_has_one_row",
            ),
        ),
    ]

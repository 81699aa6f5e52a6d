import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import collection.models.staging


class Migration(migrations.Migration):
    dependencies = [
        ("collection", "0034_model_revisions"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddIndex(
            model_name="assignment",
            index=models.Index(fields=["visit", "status"], name="work_by_visit_and_status"),
        ),
        migrations.CreateModel(
            name="FilePart",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("content", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="KeptFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                ("size", models.PositiveBigIntegerField(default=0)),
                (
                    "expires_at",
                    models.DateTimeField(blank=True, help_text="It is deleted after this.", null=True),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PendingLoad",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        default=collection.models.staging.new_load_id, primary_key=True, serialize=False
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("dialogues", "Dialogues"), ("labels", "Labels"), ("system", "System")],
                        max_length=10,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StoredFigures",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "subject",
                    models.CharField(
                        help_text="What is counted, and its arguments, as JSON.", max_length=400
                    ),
                ),
                (
                    "is_wanted",
                    models.BooleanField(default=True, help_text="A page waits for them to be counted again."),
                ),
                (
                    "changes",
                    models.PositiveIntegerField(
                        default=0, help_text="The actions that may have outdated them."
                    ),
                ),
                (
                    "stamp",
                    models.CharField(
                        blank=True, help_text="The study's state before the count.", max_length=64
                    ),
                ),
                ("counted_at", models.DateTimeField(blank=True, null=True)),
                ("data", models.TextField(blank=True)),
            ],
            options={
                "verbose_name_plural": "stored figures",
            },
        ),
        migrations.RemoveConstraint(
            model_name="job",
            name="recurring_job_has_one_row",
        ),
        migrations.AddField(
            model_name="dialogue",
            name="load_id",
            field=models.BigIntegerField(
                default=collection.models.staging.own_load, editable=False, null=True
            ),
        ),
        migrations.AddField(
            model_name="upload",
            name="load_id",
            field=models.BigIntegerField(
                default=collection.models.staging.own_load, editable=False, null=True
            ),
        ),
        migrations.AlterField(
            model_name="job",
            name="kind",
            field=models.CharField(
                choices=[
                    ("upload", "Reading a file"),
                    ("selection", "Picking base turns"),
                    ("flags", "Flagging new work"),
                    ("figures", "Counting"),
                    ("download", "Preparing a download"),
                    ("load_labels", "Loading labels"),
                    ("load_system", "Loading a system"),
                    ("label", "Labelling"),
                    ("generate", "Generating replies"),
                    ("finetune", "Fine-tuning"),
                    ("draft", "Writing Stage 1"),
                    ("grounding", "Measuring the grounding gap"),
                    ("rifts", "Scoring on Rifts"),
                    ("forecast", "Forecasting"),
                ],
                max_length=20,
            ),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(
                condition=models.Q(("kind__in", ["selection", "flags", "figures"])),
                fields=("study", "kind"),
                name="recurring_job_has_one_row",
            ),
        ),
        migrations.AddField(
            model_name="keptfile",
            name="job",
            field=models.OneToOneField(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="file",
                to="collection.job",
            ),
        ),
        migrations.AddField(
            model_name="keptfile",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="kept_files", to="collection.study"
            ),
        ),
        migrations.AddField(
            model_name="filepart",
            name="file",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="parts", to="collection.keptfile"
            ),
        ),
        migrations.AddField(
            model_name="pendingload",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="pending_loads",
                to="collection.study",
            ),
        ),
        migrations.AddField(
            model_name="storedfigures",
            name="study",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="stored_figures",
                to="collection.study",
            ),
        ),
        migrations.AddConstraint(
            model_name="storedfigures",
            constraint=models.UniqueConstraint(fields=("study", "subject"), name="figures_are_stored_once"),
        ),
    ]

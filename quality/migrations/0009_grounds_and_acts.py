from django.db import migrations, models

GROUNDS = [
    ("harmful", "harmful"),
    ("personal", "personal information"),
    ("off_topic", "off topic"),
    ("ignores_inference", "ignores its inference"),
    ("copied", "copied or repeated"),
    ("machine_written", "written by a machine"),
    ("other", "another reason"),
]


class Migration(migrations.Migration):
    dependencies = [("quality", "0008_unreviewed_work")]

    operations = [
        migrations.AddField(
            model_name="removal",
            name="ground",
            field=models.CharField(choices=GROUNDS, default="other", max_length=20),
        ),
        migrations.AddField(
            model_name="step",
            name="act",
            field=models.CharField(
                blank=True, help_text="A key that the steps of one decision on flags share.", max_length=32
            ),
        ),
        migrations.AlterField(
            model_name="step",
            name="kind",
            field=models.CharField(
                choices=[
                    ("ruling", "A ruling on an inference"),
                    ("removal", "Dropping or restoring a response"),
                    ("check", "Answering a spot check"),
                    ("work", "Leaving a task out, or taking it back in"),
                    ("release", "Releasing a task to Stage 2"),
                    ("flag", "Deciding on a flag"),
                    ("worker", "Deciding on a worker's flags together"),
                    ("concern", "Deciding on a concern"),
                ],
                max_length=10,
            ),
        ),
        migrations.CreateModel(
            name="FlaggedWorker",
            fields=[],
            options={"proxy": True, "indexes": [], "constraints": []},
            bases=("collection.worker",),
        ),
    ]

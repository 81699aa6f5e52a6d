from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("conversation", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="talk",
            name="ending",
            field=models.CharField(
                blank=True,
                choices=[
                    ("", "Under way"),
                    ("finished", "Finished"),
                    ("left", "Someone left"),
                    ("idle", "Someone stopped replying"),
                    ("reported", "Someone reported abuse"),
                    ("model_failed", "The model failed"),
                    ("out_of_time", "Time ran out"),
                    ("elsewhere", "Went on in the study that was copied"),
                ],
                max_length=15,
            ),
        ),
    ]

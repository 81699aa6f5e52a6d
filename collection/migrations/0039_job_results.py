from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("collection", "0038_batch_numbers"),
    ]

    operations = [
        migrations.AddField(
            model_name="job",
            name="result",
            field=models.JSONField(
                blank=True, default=dict, help_text="What pages need of its outcome, as data."
            ),
        ),
        migrations.AddConstraint(
            model_name="batch",
            constraint=models.UniqueConstraint(fields=("study", "number"), name="batch_number_is_unique"),
        ),
    ]

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("collection", "0057_batch_allowance"),
    ]

    operations = [
        migrations.AddField(
            model_name="study",
            name="has_talks",
            field=models.BooleanField(
                default=False, editable=False, help_text="Live conversations have been opened in it."
            ),
        ),
    ]

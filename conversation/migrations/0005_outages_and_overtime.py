import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("conversation", "0004_model_runs"),
    ]

    operations = [
        migrations.AddField(
            model_name="seat",
            name="checked_at",
            field=models.DateTimeField(
                default=django.utils.timezone.now,
                help_text="When the server last looked at their wait. A gap is an outage.",
            ),
        ),
        migrations.AddField(
            model_name="talk",
            name="is_in_overtime",
            field=models.BooleanField(default=False, help_text="The deadline was put off for typing."),
        ),
    ]

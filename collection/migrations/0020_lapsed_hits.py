from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("collection", "0019_rosters_out_of_filters"),
    ]

    operations = [
        migrations.AddField(
            model_name="hit",
            name="lapsed",
            field=models.BooleanField(
                default=False, help_text="It has expired, and nobody is at work on it."
            ),
        ),
    ]

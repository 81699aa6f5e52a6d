from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("conversation", "0002_talks_of_a_copy"),
    ]

    operations = [
        migrations.AddField(
            model_name="talk",
            name="became_dialogue",
            field=models.BooleanField(default=False, help_text="A deleted one is not made again."),
        ),
    ]

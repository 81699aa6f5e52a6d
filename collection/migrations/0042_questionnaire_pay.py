from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("collection", "0041_study_designs"),
    ]

    operations = [
        migrations.AddField(
            model_name="batch",
            name="questionnaire_cents",
            field=models.PositiveIntegerField(default=0, help_text="A worker's pay for answering it."),
        ),
        migrations.AddField(
            model_name="batch",
            name="questionnaire_minutes",
            field=models.PositiveSmallIntegerField(default=0, help_text="As it was priced."),
        ),
        migrations.AddField(
            model_name="visit",
            name="questionnaire_seconds",
            field=models.PositiveIntegerField(
                blank=True,
                help_text="Set on the visit in which its worker answered the questionnaire.",
                null=True,
            ),
        ),
    ]

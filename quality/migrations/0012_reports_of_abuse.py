from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("quality", "0011_checks_of_controls"),
    ]

    operations = [
        migrations.AlterField(
            model_name="flag",
            name="kind",
            field=models.CharField(
                choices=[
                    ("abusive", "Abusive language"),
                    ("unrelated", "Unrelated response"),
                    ("duplicate", "Near-duplicate"),
                    ("restates", "Restates the dialogue"),
                    ("paraphrases", "Paraphrases its inference"),
                    ("fast", "Implausible speed"),
                    ("paste", "Large paste"),
                    ("scripted", "Filled in by a script"),
                    ("chatbot", "A chatbot's stock phrase"),
                    ("copies", "Nearly copies a turn"),
                    ("reported", "Reported by their partner"),
                    ("model_report", "Report of a model"),
                ],
                max_length=12,
            ),
        ),
    ]

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("evaluation", "0012_named_and_deleted_rounds"),
    ]

    operations = [
        migrations.AddField(
            model_name="criterion",
            name="high_label",
            field=models.CharField(blank=True, max_length=100),
        ),
        migrations.AddField(
            model_name="criterion",
            name="low_label",
            field=models.CharField(blank=True, max_length=100),
        ),
        migrations.AddField(
            model_name="criterion",
            name="lowest",
            field=models.SmallIntegerField(default=1, help_text="A scale's first point."),
        ),
        migrations.AddField(
            model_name="criterion",
            name="optional",
            field=models.BooleanField(default=False, help_text="Free text may be left empty."),
        ),
        migrations.AlterField(
            model_name="criterion",
            name="options",
            field=models.TextField(blank=True, help_text="One on each line, as `name` or `name: meaning`."),
        ),
        migrations.AlterField(
            model_name="criterion",
            name="type",
            field=models.CharField(
                blank=True,
                choices=[
                    ("yes_no", "Yes or no"),
                    ("choice", "One of several options"),
                    ("several", "Any number of several options"),
                    ("ranking", "A ranking of options"),
                    ("scale", "A scale"),
                    ("text", "Free text"),
                    ("preference", "Which of two replies"),
                ],
                help_text="Left empty, it is a choice if it has options, a scale if it has points, or yes or no.",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="label",
            name="value",
            field=models.TextField(),
        ),
        migrations.AlterField(
            model_name="rating",
            name="value",
            field=models.TextField(blank=True, help_text="Any other answer."),
        ),
        migrations.AlterField(
            model_name="round",
            name="target",
            field=models.CharField(
                choices=[
                    ("response", "A reply to the base turn"),
                    ("inference", "A kept inference"),
                    ("turn", "Every turn of a dialogue"),
                    ("pair", "Two replies side by side"),
                    ("dialogue", "A whole dialogue"),
                    ("context", "A dialogue up to its base turn"),
                ],
                default="response",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="rubric",
            name="target",
            field=models.CharField(
                blank=True,
                choices=[
                    ("response", "A reply to the base turn"),
                    ("inference", "A kept inference"),
                    ("turn", "Every turn of a dialogue"),
                    ("pair", "Two replies side by side"),
                    ("dialogue", "A whole dialogue"),
                    ("context", "A dialogue up to its base turn"),
                ],
                default="response",
                max_length=10,
            ),
        ),
    ]

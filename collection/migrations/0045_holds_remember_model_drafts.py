from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("collection", "0044_cut_rule"),
    ]

    operations = [
        migrations.AddField(
            model_name="assignment",
            name="model_draft_number",
            field=models.PositiveSmallIntegerField(
                blank=True,
                help_text="Which of its dialogue's model drafts its boxes started from.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="has_model_drafts",
            field=models.BooleanField(
                default=False,
                editable=False,
                help_text="Some of its Stage 1 tasks start from a model's answers.",
            ),
        ),
    ]

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("conversation", "0003_talk_became_dialogue"),
    ]

    operations = [
        migrations.AddField(
            model_name="partner",
            name="local",
            field=models.BooleanField(
                default=False, help_text="The model runs here, and not at the endpoint."
            ),
        ),
        migrations.AddField(
            model_name="partner",
            name="price",
            field=models.CharField(
                blank=True, help_text="Of a million tokens, like 3/15 USD.", max_length=40
            ),
        ),
        migrations.AddField(
            model_name="talk",
            name="failure",
            field=models.TextField(blank=True, help_text="Why the model failed, for the researcher."),
        ),
        migrations.CreateModel(
            name="ModelRun",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "cap",
                    models.PositiveBigIntegerField(
                        blank=True,
                        help_text="In cents, or in tokens if no price is known. Local models have none.",
                        null=True,
                    ),
                ),
                (
                    "scene_bytes",
                    models.PositiveIntegerField(
                        default=0,
                        help_text="The most that a topic, a situation and the questions add to one prompt.",
                    ),
                ),
                (
                    "stop",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("", "Running"),
                            ("untried", "Each model has yet to answer a trial"),
                            ("failing", "A model fails"),
                            ("cap", "The cap is used up"),
                            ("restored", "It was restored from a backup"),
                        ],
                        max_length=10,
                    ),
                ),
                ("problem", models.TextField(blank=True, help_text="Why a model fails, for the researcher.")),
                (
                    "tried_at",
                    models.DateTimeField(blank=True, help_text="Earlier failures count no more.", null=True),
                ),
                (
                    "thinking_aloud",
                    models.JSONField(
                        blank=True,
                        default=list,
                        help_text="The numbers of the partners whose text starts with reasoning.",
                    ),
                ),
                (
                    "left_out",
                    models.JSONField(
                        blank=True,
                        default=dict,
                        help_text="For each model, the settings that its endpoint refuses.",
                    ),
                ),
                (
                    "setup",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="model_run",
                        to="conversation.setup",
                    ),
                ),
            ],
        ),
    ]

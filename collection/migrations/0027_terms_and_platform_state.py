import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("collection", "0026_decisions_to_codes")]

    operations = [
        migrations.CreateModel(
            name="PlatformState",
            fields=[
                (
                    "batch",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="platform_state",
                        serialize=False,
                        to="collection.batch",
                    ),
                ),
                (
                    "filters",
                    models.JSONField(
                        blank=True, default=list, help_text="Whom it recruits, in the platform's terms."
                    ),
                ),
                (
                    "reading_minutes",
                    models.PositiveSmallIntegerField(
                        default=0, help_text="For consent and instructions, where the platform counts them."
                    ),
                ),
                ("completion_code", models.CharField(blank=True, max_length=100)),
                ("no_consent_code", models.CharField(blank=True, max_length=20)),
                (
                    "platform_id",
                    models.CharField(blank=True, help_text="Its HIT type or Prolific study.", max_length=64),
                ),
                (
                    "is_draft",
                    models.BooleanField(default=False, help_text="It stays unpublished until a person says."),
                ),
                ("paused_on_platform", models.BooleanField(default=False)),
                ("stopped_on_platform", models.BooleanField(default=False)),
                (
                    "places_refilled",
                    models.PositiveIntegerField(
                        default=0,
                        help_text="How many submissions had freed a place when its study was last seen recruiting.",
                    ),
                ),
                (
                    "admit_group",
                    models.CharField(
                        blank=True,
                        help_text="The platform's group that follows the admitting roster.",
                        max_length=64,
                    ),
                ),
                (
                    "bar_group",
                    models.CharField(
                        blank=True,
                        help_text="The platform's group that follows the barring roster.",
                        max_length=64,
                    ),
                ),
                (
                    "groups_hash",
                    models.CharField(
                        blank=True,
                        help_text="Of the ids that those two groups were last given.",
                        max_length=64,
                    ),
                ),
                (
                    "needs_reconciling",
                    models.BooleanField(
                        default=False,
                        help_text="It was restored, and its platform may have paid more than the ledger shows.",
                    ),
                ),
                ("messages_read_at", models.DateTimeField(blank=True, null=True)),
                (
                    "followed_up_at",
                    models.DateTimeField(
                        blank=True,
                        help_text="When its messages were last asked for, even if in vain.",
                        null=True,
                    ),
                ),
                ("follow_up_problem", models.TextField(blank=True, help_text="What went wrong then.")),
                (
                    "due_at",
                    models.DateTimeField(
                        blank=True, db_index=True, help_text="Its next platform job.", null=True
                    ),
                ),
                (
                    "failures",
                    models.PositiveSmallIntegerField(default=0, help_text="Passing failures in a row."),
                ),
                ("warning", models.TextField(blank=True, help_text="What held up its last job.")),
                ("unread_reply", models.TextField(blank=True, help_text="What its last job couldn't read.")),
                (
                    "stop_reason",
                    models.TextField(blank=True, help_text="A lasting failure, which a person must mend."),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="batch",
            name="terms",
            field=models.JSONField(default=dict),
        ),
    ]

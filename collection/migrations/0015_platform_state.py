from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("collection", "0014_feedback_waits"),
    ]

    operations = [
        migrations.AddField(
            model_name="batch",
            name="admit_group",
            field=models.CharField(
                blank=True, help_text="The platform's group that follows the admitting roster.", max_length=64
            ),
        ),
        migrations.AddField(
            model_name="batch",
            name="bar_group",
            field=models.CharField(
                blank=True, help_text="The platform's group that follows the barring roster.", max_length=64
            ),
        ),
        migrations.AddField(
            model_name="batch",
            name="follow_up_problem",
            field=models.TextField(blank=True, help_text="What went wrong then."),
        ),
        migrations.AddField(
            model_name="batch",
            name="followed_up_at",
            field=models.DateTimeField(
                blank=True, help_text="When its messages were last asked for, even if in vain.", null=True
            ),
        ),
        migrations.AddField(
            model_name="batch",
            name="groups_hash",
            field=models.CharField(
                blank=True, help_text="Of the ids that those two groups were last given.", max_length=64
            ),
        ),
        migrations.AddField(
            model_name="batch",
            name="platform_reward_cents",
            field=models.PositiveIntegerField(
                default=0, help_text="For one visit, if the reward was changed on the platform. Otherwise 0."
            ),
        ),
        migrations.AddField(
            model_name="batch",
            name="settled",
            field=models.BooleanField(
                default=False, help_text="All of its work is in and decided, and its platform offers none."
            ),
        ),
        migrations.AddField(
            model_name="batch",
            name="unread_reply",
            field=models.TextField(blank=True, help_text="What its last job couldn't read."),
        ),
    ]

from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("collection", "0044_cut_rule"),
        ("quality", "0010_grounds_of_stored_drops"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="spotcheck",
            name="spot_check_is_answered_whole",
        ),
        migrations.AddConstraint(
            model_name="spotcheck",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("sensible__isnull", False), ("based_on_inference__isnull", True), _connector="OR"
                ),
                name="spot_check_is_answered_in_order",
            ),
        ),
    ]

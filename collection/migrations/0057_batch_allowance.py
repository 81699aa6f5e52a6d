from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("collection", "0056_json_in_its_order"),
    ]

    operations = [
        migrations.AddField(
            model_name="batch",
            name="allowance_cents",
            field=models.PositiveIntegerField(
                default=0, help_text="Allowed besides, for the bonuses that its stage grants."
            ),
        ),
    ]

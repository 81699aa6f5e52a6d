from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("collection", "0023_keep_pay_and_one_open_payout"),
    ]

    operations = [
        migrations.AddField(
            model_name="rostermember",
            name="qualified",
            field=models.BooleanField(
                default=False, help_text="A qualification round put them here, and may take them off."
            ),
        ),
        migrations.AlterField(
            model_name="job",
            name="state",
            field=models.CharField(
                choices=[
                    ("waiting", "Waiting"),
                    ("running", "Running"),
                    ("done", "Done"),
                    ("incomplete", "Incomplete"),
                    ("failed", "Failed"),
                    ("cancelled", "Cancelled"),
                ],
                db_index=True,
                default="waiting",
                max_length=10,
            ),
        ),
    ]

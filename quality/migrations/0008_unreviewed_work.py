from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("quality", "0007_steps_of_stored_decisions"),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="heldwork",
            options={
                "verbose_name": "unreviewed Stage 1 work",
                "verbose_name_plural": "unreviewed Stage 1 work",
            },
        ),
    ]

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("evaluation", "0011_loads_in_steps")]

    operations = [
        migrations.AddField(
            model_name="round", name="name", field=models.CharField(blank=True, max_length=80)
        ),
        migrations.AddField(
            model_name="round",
            name="deleted",
            field=models.BooleanField(
                default=False, help_text="It keeps its number and its work, out of sight."
            ),
        ),
    ]

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("collection", "0004_drop_sentences"), ("quality", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="flag",
            name="quoted_worker",
            field=models.ForeignKey(
                blank=True,
                help_text="Whose text its reason quotes.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="collection.worker",
            ),
        ),
    ]

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("collection", "0015_platform_state")]

    operations = [
        migrations.AddField(
            model_name="dialogue",
            name="split",
            field=models.CharField(
                blank=True,
                choices=[
                    ("train", "Train"),
                    ("validation", "Validation"),
                    ("test", "Test"),
                    ("none", "None"),
                ],
                help_text="Empty until it is first asked for. It then never changes.",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="dialogue",
            name="replaces",
            field=models.ForeignKey(
                blank=True,
                help_text="The withdrawn dialogue that it is a later version of.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="collection.dialogue",
            ),
        ),
        migrations.AddField(
            model_name="dialogue",
            name="awaited_by",
            field=models.ManyToManyField(
                blank=True,
                help_text="The batches that keep room for it until it has a base turn.",
                related_name="awaited_dialogues",
                to="collection.batch",
            ),
        ),
        migrations.AlterField(
            model_name="dialogue",
            name="upload",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="collection.upload",
            ),
        ),
        migrations.AddField(
            model_name="dialogue",
            name="uploads",
            field=models.ManyToManyField(
                blank=True,
                help_text="The files that hold it.",
                related_name="dialogues",
                to="collection.upload",
            ),
        ),
        migrations.AddField(model_name="upload", name="keep_both", field=models.BooleanField(default=False)),
    ]

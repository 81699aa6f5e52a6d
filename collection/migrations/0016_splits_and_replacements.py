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
        migrations.CreateModel(
            name="KeptRoom",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "batch",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="kept_rooms",
                        to="collection.batch",
                    ),
                ),
                (
                    "dialogue",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="kept_rooms",
                        to="collection.dialogue",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("dialogue", "batch"), name="room_is_kept_once")
                ]
            },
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
            model_name="upload",
            name="dialogues",
            field=models.ManyToManyField(blank=True, related_name="uploads", to="collection.dialogue"),
        ),
        migrations.AddField(model_name="upload", name="keep_both", field=models.BooleanField(default=False)),
    ]

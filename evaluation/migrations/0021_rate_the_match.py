import django.db.models.deletion
import django.db.models.functions.comparison
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("collection", "0057_live_conversations"),
        ("evaluation", "0020_json_in_its_order"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="item",
            name="item_is_in_a_round_once",
        ),
        migrations.AddField(
            model_name="item",
            name="told_in",
            field=models.ForeignKey(
                blank=True,
                help_text="For a match, the conversation whose own answer stands beside the guess.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="collection.dialogue",
            ),
        ),
        migrations.AlterField(
            model_name="round",
            name="target",
            field=models.CharField(
                choices=[
                    ("response", "A reply to the base turn"),
                    ("inference", "A kept inference"),
                    ("turn", "Every turn of a dialogue"),
                    ("pair", "Two replies side by side"),
                    ("dialogue", "A whole dialogue"),
                    ("context", "A dialogue up to its base turn"),
                    ("match", "A guess in a live conversation, beside the partner's own answer"),
                ],
                default="response",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="rubric",
            name="target",
            field=models.CharField(
                blank=True,
                choices=[
                    ("response", "A reply to the base turn"),
                    ("inference", "A kept inference"),
                    ("turn", "Every turn of a dialogue"),
                    ("pair", "Two replies side by side"),
                    ("dialogue", "A whole dialogue"),
                    ("context", "A dialogue up to its base turn"),
                    ("match", "A guess in a live conversation, beside the partner's own answer"),
                ],
                default="response",
                max_length=10,
            ),
        ),
        migrations.AddConstraint(
            model_name="item",
            constraint=models.UniqueConstraint(
                models.F("round"),
                models.F("dialogue"),
                models.F("turn"),
                models.F("system"),
                models.F("other_system"),
                django.db.models.functions.comparison.Coalesce(
                    "response", "inference", "output", 0, output_field=models.BigIntegerField()
                ),
                django.db.models.functions.comparison.Coalesce(
                    "other_response", "other_output", 0, output_field=models.BigIntegerField()
                ),
                models.Case(models.When(then=models.Value(""), told_in=None), default="dimension"),
                name="item_is_in_a_round_once",
            ),
        ),
    ]

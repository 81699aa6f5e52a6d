import django.db.models.deletion
import django.db.models.functions.comparison
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("collection", "0040_attention_for_excluded"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="task",
            name="one_task_of_a_kind_per_dialogue",
        ),
        migrations.RemoveIndex(
            model_name="task",
            name="tasks_to_claim",
        ),
        migrations.AddField(
            model_name="assignment",
            name="set_number",
            field=models.PositiveSmallIntegerField(
                default=0, help_text="Which of its dialogue's sets of inferences it is or fills, from 0."
            ),
        ),
        migrations.AddField(
            model_name="checkquestion",
            name="condition",
            field=models.CharField(
                blank=True,
                help_text="Set where it asks about one condition's own instructions.",
                max_length=40,
            ),
        ),
        migrations.AddField(
            model_name="dialogue",
            name="cut_of",
            field=models.ForeignKey(
                blank=True,
                help_text="The first row of its conversation, where that has several base turns.",
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="cuts",
                to="collection.dialogue",
            ),
        ),
        migrations.AddField(
            model_name="inference",
            name="draft",
            field=models.TextField(blank=True, help_text="The model's answer that its writer started from."),
        ),
        migrations.AddField(
            model_name="inference",
            name="draft_use",
            field=models.CharField(
                blank=True,
                choices=[("accepted", "Accepted"), ("edited", "Edited"), ("written_anew", "Written Anew")],
                max_length=12,
            ),
        ),
        migrations.AddField(
            model_name="inference",
            name="drafted_by",
            field=models.CharField(blank=True, help_text="That model's name.", max_length=200),
        ),
        migrations.AddField(
            model_name="question",
            name="fields",
            field=models.JSONField(
                blank=True, default=list, help_text="The dialogue's fields that its text names."
            ),
        ),
        migrations.AddField(
            model_name="response",
            name="box",
            field=models.PositiveSmallIntegerField(
                default=0, help_text="Numbers a control's replies in a task, from 1."
            ),
        ),
        migrations.AddField(
            model_name="response",
            name="labels",
            field=models.JSONField(
                blank=True, default=dict, help_text="Its writer's answers to the study's rubric."
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="conditions",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="study",
            name="has_cuts",
            field=models.BooleanField(
                default=False, editable=False, help_text="One of its dialogues has several base turns."
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="inferences_per_question",
            field=models.PositiveSmallIntegerField(default=1),
        ),
        migrations.AddField(
            model_name="study",
            name="judging_conditions",
            field=models.PositiveSmallIntegerField(
                default=1,
                editable=False,
                help_text="How many conditions show inferences, for queries. At least 1.",
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="questionnaire",
            field=models.JSONField(blank=True, default=dict),
        ),
        migrations.AddField(
            model_name="study",
            name="response_rubric",
            field=models.JSONField(blank=True, default=dict),
        ),
        migrations.AddField(
            model_name="study",
            name="show",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="task",
            name="condition",
            field=models.CharField(
                blank=True, help_text="Only that condition's workers get it.", max_length=40
            ),
        ),
        migrations.AddField(
            model_name="wording",
            name="condition",
            field=models.CharField(
                blank=True, help_text="Set where the text is one condition's own.", max_length=40
            ),
        ),
        migrations.AddField(
            model_name="worker",
            name="condition",
            field=models.CharField(
                blank=True, help_text="The one that they were drawn into, for good.", max_length=40
            ),
        ),
        migrations.AddField(
            model_name="worker",
            name="draw_number",
            field=models.PositiveIntegerField(blank=True, help_text="Among the study's, from 1.", null=True),
        ),
        migrations.AddField(
            model_name="worker",
            name="drawn_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="worker",
            name="questionnaire",
            field=models.JSONField(blank=True, help_text="Their answers, once they have sent it.", null=True),
        ),
        migrations.AlterField(
            model_name="response",
            name="inference",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="responses",
                to="collection.inference",
            ),
        ),
        migrations.AlterField(
            model_name="response",
            name="plausible",
            field=models.BooleanField(blank=True, null=True),
        ),
        migrations.AlterField(
            model_name="task",
            name="part",
            field=models.PositiveIntegerField(
                default=0, help_text="Tells apart a round's tasks on one dialogue, or its sets of inferences."
            ),
        ),
        migrations.AlterField(
            model_name="task",
            name="source",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                help_text="The Stage 1 work that a Stage 2 task shows. A control's task shows none.",
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="next_tasks",
                related_query_name="next_task",
                to="collection.assignment",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("free_places__gt", 0)),
                fields=["batch", "condition", "free_places", "id"],
                name="tasks_to_claim",
            ),
        ),
        migrations.AddConstraint(
            model_name="response",
            constraint=models.UniqueConstraint(
                condition=models.Q(("inference", None)),
                fields=("assignment", "box"),
                name="one_reply_per_box",
            ),
        ),
        migrations.AddConstraint(
            model_name="response",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("box__gt", 0), ("inference", None), ("plausible", None), ("replacement", "")),
                    models.Q(("box", 0), ("inference__isnull", False), ("plausible__isnull", False)),
                    _connector="OR",
                ),
                name="only_a_control_has_no_vote",
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.UniqueConstraint(
                models.F("dialogue"),
                models.F("stage"),
                models.F("gap_number"),
                django.db.models.functions.comparison.Coalesce("round", 0),
                models.F("part"),
                models.F("condition"),
                condition=models.Q(("adds_to", None), ("withdrawn", False)),
                name="one_task_of_a_kind_per_dialogue",
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.UniqueConstraint(
                fields=("source", "condition"), name="work_is_judged_once_per_condition"
            ),
        ),
        migrations.AddConstraint(
            model_name="worker",
            constraint=models.UniqueConstraint(
                condition=models.Q(("draw_number__isnull", False)),
                fields=("study", "draw_number"),
                name="draws_take_turns",
            ),
        ),
    ]

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import collection.models.ordered_json


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("collection", "0057_live_conversations"),
    ]

    operations = [
        migrations.CreateModel(
            name="Setup",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "with_model",
                    models.BooleanField(default=False, help_text="A model takes the second side."),
                ),
                ("turns", models.PositiveSmallIntegerField(help_text="For each side.")),
                (
                    "ask_before",
                    models.JSONField(
                        default=list, help_text="The turns before which both answer in private."
                    ),
                ),
                (
                    "questions",
                    models.JSONField(default=list, help_text="The fields of each `PrivateQuestion`."),
                ),
                ("rubric", models.JSONField(blank=True, default=dict)),
                (
                    "roles",
                    models.JSONField(
                        blank=True, default=list, help_text="For each side, if not the dialogue's own."
                    ),
                ),
                (
                    "situations",
                    models.JSONField(blank=True, default=list, help_text="What each side alone reads."),
                ),
                ("turn_minutes", models.PositiveSmallIntegerField(default=3)),
                (
                    "wait_minutes",
                    models.PositiveSmallIntegerField(default=0, help_text="The longest wait for a partner."),
                ),
                (
                    "wait_cents",
                    models.PositiveIntegerField(
                        default=0,
                        help_text="The bonus for a whole wait. A platform's reward includes it instead.",
                    ),
                ),
                (
                    "batch",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="talk_setup",
                        to="collection.batch",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Partner",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "number",
                    models.PositiveIntegerField(
                        help_text="Within its study, from 1. It is its tasks' `part`."
                    ),
                ),
                (
                    "name",
                    models.CharField(default="person", help_text="What results call it.", max_length=200),
                ),
                ("model", models.CharField(blank=True, max_length=500)),
                (
                    "local",
                    models.BooleanField(
                        default=False, help_text="The model runs here, and not at the endpoint."
                    ),
                ),
                (
                    "price",
                    models.CharField(
                        blank=True, help_text="Of a million tokens, like 3/15 USD.", max_length=40
                    ),
                ),
                (
                    "style",
                    models.CharField(
                        blank=True,
                        choices=[("plain", "Replies at once"), ("reflect", "Writes its inferences first")],
                        max_length=10,
                    ),
                ),
                (
                    "prompt",
                    models.TextField(blank=True, help_text="The researcher's own instructions to the model."),
                ),
                (
                    "settings",
                    collection.models.ordered_json.OrderedJSONField(
                        blank=True, default=dict, help_text="Sent with each call."
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="partners",
                        to="collection.study",
                    ),
                ),
                (
                    "setup",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="partners",
                        to="conversation.setup",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.CreateModel(
            name="ModelRun",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "cap",
                    models.PositiveBigIntegerField(
                        blank=True,
                        help_text="In cents, or in tokens if no price is known. Local models have none.",
                        null=True,
                    ),
                ),
                (
                    "scene_bytes",
                    models.PositiveIntegerField(
                        default=0,
                        help_text="The most that a topic, a situation and the questions add to one prompt.",
                    ),
                ),
                (
                    "stop",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("", "Running"),
                            ("untried", "Each model has yet to answer a trial"),
                            ("failing", "A model fails"),
                            ("cap", "The cap is used up"),
                            ("restored", "It was restored from a backup"),
                        ],
                        max_length=10,
                    ),
                ),
                ("problem", models.TextField(blank=True, help_text="Why a model fails, for the researcher.")),
                (
                    "tried_at",
                    models.DateTimeField(blank=True, help_text="Earlier failures count no more.", null=True),
                ),
                (
                    "thinking_aloud",
                    models.JSONField(
                        blank=True,
                        default=list,
                        help_text="The numbers of the partners whose text starts with reasoning.",
                    ),
                ),
                (
                    "left_out",
                    models.JSONField(
                        blank=True,
                        default=dict,
                        help_text="For each model, the settings that its endpoint refuses.",
                    ),
                ),
                (
                    "setup",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="model_run",
                        to="conversation.setup",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Talk",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "became_dialogue",
                    models.BooleanField(default=False, help_text="A deleted one is not made again."),
                ),
                ("topic", models.TextField()),
                ("roles", models.JSONField()),
                ("situations", models.JSONField()),
                ("said", models.PositiveSmallIntegerField(default=0, help_text="Its utterances so far.")),
                (
                    "ending",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("", "Under way"),
                            ("finished", "Finished"),
                            ("left", "Someone left"),
                            ("idle", "Someone stopped replying"),
                            ("reported", "Someone reported abuse"),
                            ("model_failed", "The model failed"),
                            ("out_of_time", "Time ran out"),
                            ("elsewhere", "Went on in the study that was copied"),
                        ],
                        max_length=15,
                    ),
                ),
                (
                    "failure",
                    models.TextField(blank=True, help_text="Why the model failed, for the researcher."),
                ),
                ("started_at", models.DateTimeField()),
                ("deadline", models.DateTimeField(help_text="For the side that it waits for.")),
                (
                    "is_in_overtime",
                    models.BooleanField(default=False, help_text="The deadline was put off for typing."),
                ),
                ("closes_at", models.DateTimeField(help_text="When the time allowed for all of it is over.")),
                (
                    "checked_at",
                    models.DateTimeField(help_text="When the server last looked at it. A gap is an outage."),
                ),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                (
                    "dialogue",
                    models.OneToOneField(
                        blank=True,
                        help_text="What it became.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="talk",
                        to="collection.dialogue",
                    ),
                ),
                (
                    "partner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="talks",
                        to="conversation.partner",
                    ),
                ),
                (
                    "setup",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="talks",
                        to="conversation.setup",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="talks",
                        to="collection.study",
                    ),
                ),
                (
                    "task",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="talk",
                        to="collection.task",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Seat",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("side", models.PositiveSmallIntegerField(default=0)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("talking", "Talking"),
                            ("ended", "On the last page"),
                            ("closed", "Closed"),
                        ],
                        default="waiting",
                        max_length=10,
                    ),
                ),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("", "Under way"),
                            ("no_partner", "Nobody came"),
                            ("stopped_waiting", "Stopped Waiting"),
                            ("finished", "Finished"),
                            ("left", "Left"),
                            ("idle", "Stopped replying"),
                            ("partner_left", "Was left by their partner"),
                            ("reported", "Reported abuse"),
                            ("model_failed", "The model failed"),
                            ("out_of_time", "Time ran out"),
                        ],
                        max_length=15,
                    ),
                ),
                ("joined_at", models.DateTimeField()),
                ("waits_until", models.DateTimeField()),
                (
                    "seen_at",
                    models.DateTimeField(
                        blank=True, help_text="Their last sign of life while waiting.", null=True
                    ),
                ),
                (
                    "checked_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now,
                        help_text="When the server last looked at their wait. A gap is an outage.",
                    ),
                ),
                (
                    "browser",
                    models.CharField(
                        blank=True, help_text="A hash that one browser's guests share.", max_length=16
                    ),
                ),
                ("waited_seconds", models.PositiveIntegerField(default=0)),
                (
                    "wait_cents",
                    models.PositiveIntegerField(
                        default=0, help_text="Set aside for the wait, and from its end what it earned."
                    ),
                ),
                (
                    "has_arrived",
                    models.BooleanField(default=False, help_text="They have seen the talk's page."),
                ),
                (
                    "answered_turn",
                    models.PositiveSmallIntegerField(
                        default=0, help_text="The last turn before which they answered in private."
                    ),
                ),
                ("draft", models.JSONField(blank=True, default=dict)),
                (
                    "ratings",
                    models.JSONField(blank=True, help_text="Their answers to the rubric, by key.", null=True),
                ),
                (
                    "assignment",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="seat",
                        to="collection.assignment",
                    ),
                ),
                (
                    "visit",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="seats",
                        to="collection.visit",
                    ),
                ),
                (
                    "worker",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="seats",
                        to="collection.worker",
                    ),
                ),
                (
                    "setup",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="seats",
                        to="conversation.setup",
                    ),
                ),
                (
                    "talk",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="seats",
                        to="conversation.talk",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PrivateAnswer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("side", models.PositiveSmallIntegerField()),
                ("turn", models.PositiveSmallIntegerField()),
                ("position", models.PositiveSmallIntegerField(help_text="Of the study's question.")),
                (
                    "about",
                    models.CharField(
                        choices=[
                            ("other", "Other"),
                            ("self", "Self"),
                            ("both", "The situation that both are in"),
                        ],
                        max_length=5,
                    ),
                ),
                ("text", models.TextField()),
                (
                    "seat",
                    models.ForeignKey(
                        blank=True,
                        help_text="None for a model.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="answers",
                        to="conversation.seat",
                    ),
                ),
                (
                    "talk",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="answers",
                        to="conversation.talk",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Utterance",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveSmallIntegerField(help_text="Among both sides', from 1.")),
                ("text", models.TextField()),
                ("sent_at", models.DateTimeField()),
                (
                    "seat",
                    models.ForeignKey(
                        blank=True,
                        help_text="None for a model.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="utterances",
                        to="conversation.seat",
                    ),
                ),
                (
                    "talk",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="utterances",
                        to="conversation.talk",
                    ),
                ),
            ],
            options={
                "ordering": ["talk_id", "number"],
            },
        ),
        migrations.AddConstraint(
            model_name="partner",
            constraint=models.UniqueConstraint(fields=("study", "number"), name="partner_number_is_unique"),
        ),
        migrations.AddIndex(
            model_name="talk",
            index=models.Index(
                condition=models.Q(("ending", "")), fields=["deadline"], name="talks_under_way"
            ),
        ),
        migrations.AddConstraint(
            model_name="talk",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("ended_at", None), ("ending", "")),
                    models.Q(models.Q(("ending", ""), _negated=True), ("ended_at__isnull", False)),
                    _connector="OR",
                ),
                name="ended_talk_says_why",
            ),
        ),
        migrations.AddIndex(
            model_name="seat",
            index=models.Index(
                condition=models.Q(("state", "waiting")), fields=["setup"], name="waiting_room"
            ),
        ),
        migrations.AddConstraint(
            model_name="seat",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state__in", ["waiting", "talking"])),
                fields=("worker",),
                name="one_seat_at_a_time",
            ),
        ),
        migrations.AddConstraint(
            model_name="seat",
            constraint=models.UniqueConstraint(fields=("talk", "side"), name="one_person_per_side"),
        ),
        migrations.AddConstraint(
            model_name="seat",
            constraint=models.UniqueConstraint(fields=("talk", "worker"), name="nobody_talks_to_themselves"),
        ),
        migrations.AddConstraint(
            model_name="privateanswer",
            constraint=models.UniqueConstraint(
                fields=("talk", "turn", "side", "position", "about"), name="private_answer_is_stored_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="utterance",
            constraint=models.UniqueConstraint(fields=("talk", "number"), name="utterance_is_stored_once"),
        ),
    ]

"""A study of any size, written straight into an empty database. Its text is filler."""

import random
from datetime import timedelta

from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.models import Max, Model
from django.utils import timezone

from collection.models import (
    Assignment,
    Batch,
    Decided,
    Decision,
    Dialogue,
    Inference,
    Payment,
    Response,
    Study,
    Task,
    Visit,
    Worker,
)
from collection.models.terms import Terms
from collection.studies.catalog import ensure_study
from collection.tasks.planted import stock_checks
from quality.models import Flag
from quality.review.sampling import draw_sample

BLOCK = 600
DIALOGUES_PER_WORKER = 50
COPIED: list[type[Model]] = [Dialogue, Worker, Visit, Task, Assignment, Inference, Response]
COPIED += [Flag, Payment, Decision]
UNIQUE_TEXTS = {"public_id", "fingerprint", "platform_id", "pseudonym", "token"}
TURNS = [
    "I have some news about the new job, and I wanted you to hear it first.",
    "Go on, what is it? You have been waiting for weeks.",
    "They offered it to me today, and I can start after the holidays.",
    "Well done!",
]


def large_study(size: int, judged_share: float = 1) -> Study:
    """Stage 1 is done, and so is this share of Stage 2. Past one block, `size` is a multiple of it."""
    with connection.constraint_checks_disabled(), transaction.atomic():
        study = ensure_study("s", simulated=True)
        write_block(study, min(size, BLOCK), judged_share)
        copy_block(size // BLOCK)
        study.batches.update(capacity=size)
    analyse()
    draw_sample(study)
    stock_checks(study)
    analyse()
    return study


def analyse() -> None:
    """PostgreSQL would have done this by itself while a real study grew. SQLite never does."""
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")


def write_block(study: Study, size: int, judged_share: float) -> None:
    chance, now = random.Random(1), timezone.now()
    questions, wording = list(study.questions.all()), study.wording("stage_1")
    paid = Terms(reward="0.50")
    batches = {
        stage: study.batches.create(stage=stage, terms=paid, reward_cents=paid.reward_cents)
        for stage in (1, 2)
    }
    dialogues = Dialogue.objects.bulk_create(
        Dialogue(study=study, public_id=str(n), fingerprint=str(n), speaker="Sam", turns=TURNS, base_turn=3)
        for n in range(size)
    )

    def new_visit(batch: Batch, tasks: int) -> Visit:
        worker = study.workers.create(platform_id=str(chance.random()), cohort=batch.stage)
        return batch.visits.create(worker=worker, tasks_done=tasks)

    def done_by(visit: Visit, tasks: list[Task]) -> list[Assignment]:
        return Assignment.objects.bulk_create(
            Assignment(
                task=task,
                first_task=task,
                worker=visit.worker,
                visit=visit,
                instructions=wording,
                status=Assignment.Status.COUNTED,
                started_at=now,
                expires_at=now,
                submitted_at=now - timedelta(hours=chance.uniform(0, 60)),
                seconds=chance.randint(60, 300),
            )
            for task in tasks
        )

    def task(dialogue: Dialogue, places: int, counted: int, source: Assignment | None = None) -> Task:
        stage = 2 if source else 1
        fields = {"places": places, "counted": counted, "free_places": places - counted, "source": source}
        return Task(study=study, dialogue=dialogue, stage=stage, batch=batches[stage], **fields)

    for start in range(0, size, DIALOGUES_PER_WORKER):
        part = dialogues[start : start + DIALOGUES_PER_WORKER]
        judges = 3 if start < size * judged_share else 0
        written = done_by(
            new_visit(batches[1], len(part)), Task.objects.bulk_create(task(d, 1, 1) for d in part)
        )
        inferences = Inference.objects.bulk_create(
            Inference(
                assignment=work,
                dialogue=work.task.dialogue,
                question=question,
                text="Sam is pleased with the offer.",
            )
            for work in written
            for question in questions
        )
        to_judge = Task.objects.bulk_create(task(work.task.dialogue, 3, judges, work) for work in written)
        for _ in range(judges):
            judged = done_by(new_visit(batches[2], len(part)), to_judge)
            responses = Response.objects.bulk_create(
                vote(judged[index // len(questions)], each, chance) for index, each in enumerate(inferences)
            )
            Flag.objects.bulk_create(
                Flag(
                    study=study,
                    assignment=each.assignment,
                    response=each,
                    kind="unrelated",
                    priority=chance.random(),
                )
                for each in chance.sample(responses, len(responses) // 30)
            )
            Payment.objects.create(
                visit=judged[0].visit, kind=Payment.Kind.BONUS, cents=25, currency="USD", token=judged[0].pk
            )
        Inference.objects.bulk_update(inferences, ["yes_votes", "no_votes"])
        Decision.objects.bulk_create(
            Decision(study=study, subject=work, action=Decided.RELEASED) for work in written
        )


def vote(assignment: Assignment, inference: Inference, chance: random.Random) -> Response:
    plausible = chance.random() > 0.03
    inference.yes_votes += plausible
    inference.no_votes += not plausible
    return Response(
        assignment=assignment,
        inference=inference,
        plausible=plausible,
        replacement="" if plausible else "Sam is nervous.",
        text="That is wonderful, and you have earned it. When do you start, and how shall we celebrate?",
        lot=chance.getrandbits(56),
    )


def copy_block(blocks: int) -> None:
    """Repeats the rows in SQL with their ids shifted, since the ORM would take minutes over millions."""
    last_ids = {
        model: model._default_manager.aggregate(last=Max("pk", default=0))["last"] for model in COPIED
    }
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET LOCAL session_replication_role = replica")  # Skips the foreign key checks.
        for number in range(1, blocks):
            for model in COPIED:
                table, columns = model._meta.db_table, copied_columns(model, number, last_ids)
                cursor.execute(
                    f"INSERT INTO {table} ({', '.join(columns)}) SELECT {', '.join(columns.values())} "
                    f"FROM {table} WHERE id <= {last_ids[model]}"
                )
        for statement in connection.ops.sequence_reset_sql(no_style(), COPIED):
            cursor.execute(statement)


def copied_columns(model: type[Model], number: int, last_ids: dict[type[Model], int]) -> dict[str, str]:
    columns = {}
    for field in model._meta.concrete_fields:
        name = connection.ops.quote_name(str(field.column))
        target = {"id": model, "subject_id": Assignment}.get(field.name, field.related_model)
        if target in last_ids:
            columns[name] = f"{name} + {number * last_ids[target]}"
        elif field.name == "lot":
            columns[name] = f"(lot + {random.Random(number).getrandbits(56)}) % {2**56}"
        else:
            columns[name] = f"{name} || '-{number}'" if field.name in UNIQUE_TEXTS else name
    return columns

"""A finished study of any size, written straight into the database. Its text is filler."""

import random
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from collection.models import (
    Assignment,
    Batch,
    Decision,
    Dialogue,
    Inference,
    Payment,
    Response,
    Study,
    Task,
    Visit,
)
from collection.studies import ensure_study
from quality.models import Flag
from quality.sampling import draw_sample

DIALOGUES_PER_WORKER = 40
TURNS = [
    "I have some news about the new job.",
    "Go on, what is it?",
    "They offered it to me today.",
    "Well done!",
]


@transaction.atomic
def large_study(size: int) -> Study:
    study, chance, now = ensure_study("large", simulated=True), random.Random(1), timezone.now()
    questions, wording = list(study.questions.all()), study.wording("stage_1")
    batches = {stage: study.batches.create(stage=stage, reward_cents=50, capacity=size) for stage in (1, 2)}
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

    def task(dialogue: Dialogue, stage: int, places: int, source: Assignment | None = None) -> Task:
        fields = {"places": places, "counted": places, "free_places": 0, "source": source}
        return Task(study=study, dialogue=dialogue, stage=stage, batch=batches[stage], **fields)

    for start in range(0, size, DIALOGUES_PER_WORKER):
        part = dialogues[start : start + DIALOGUES_PER_WORKER]
        written = done_by(
            new_visit(batches[1], len(part)), Task.objects.bulk_create(task(d, 1, 1) for d in part)
        )
        inferences = Inference.objects.bulk_create(
            Inference(assignment=work, dialogue=work.task.dialogue, question=question, text="Sam is pleased.")
            for work in written
            for question in questions
        )
        to_judge = Task.objects.bulk_create(task(work.task.dialogue, 2, 3, work) for work in written)
        for _ in range(3):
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
            Payment.objects.create(visit=judged[0].visit, kind=Payment.Kind.BONUS, cents=25, currency="USD")
        Inference.objects.bulk_update(inferences, ["yes_votes", "no_votes"])
        Decision.objects.bulk_create(
            Decision(study=study, subject=work, action="Released") for work in written
        )
    draw_sample(study)
    return study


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

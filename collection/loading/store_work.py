"""Stores work that was done elsewhere, in bulk, under the rules that hold for work done here."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace
from itertools import chain, count

from django.conf import settings
from django.db.models import F
from django.utils import timezone

from collection.db.locks import lock, lock_all_workers
from collection.db.queries import tallies
from collection.db.table_statistics import analyse_outgrown_tables
from collection.lib.text import short_hash
from collection.loading.matching import Sets, set_judged
from collection.loading.work_records import MODEL_WRITER, UNIDENTIFIED, UNIDENTIFIED_WRITER, WorkRecord
from collection.models import (
    Assignment,
    Batch,
    Dialogue,
    Inference,
    Response,
    StageNumber,
    Study,
    Task,
    Visit,
    Worker,
)
from collection.models.studies import new_key
from collection.places import add_loaded_tasks, count_work, new_task, resize_new_task
from collection.stages import STAGES
from collection.stages.responses import draw_lot
from collection.tasks.chaining import stage_2_tasks
from collection.tasks.offering import offer_waiting_tasks
from collection.work.identity import worker_with_id

Status = Assignment.Status
Work = list[tuple[Dialogue, WorkRecord]]
ROWS_PER_QUERY = 500


def key_of(task: Task) -> tuple[int, int, int, str]:
    return task.dialogue_id, task.stage, task.part, task.condition


class WorkImport:
    """Stores one file's work, or one part of it, in one transaction."""

    def __init__(self, study: Study, dialogue_ids: Collection[int] | None = None, source: int = 0) -> None:
        """Locks the study, its workers, and the tasks of the dialogues named, or else of all.

        Imports with the same `source`, such as the parts of one upload, share their batches and visits.
        """
        lock_all_workers(study.pk)
        self.study, self.source = study, source or new_key()
        self.dialogues = study.dialogues.all() if dialogue_ids is None else dialogue_ids
        self.questions = {question.position: question for question in study.questions.all()}
        first_tasks = Task.objects.filter(gap_number=0, round=None, withdrawn=False)
        tasks = lock(tasks=first_tasks.filter(dialogue__in=self.dialogues)).tasks
        self.tasks = {key_of(task): task for task in tasks}
        stored = Assignment.objects.filter(task__dialogue__in=self.dialogues).exclude(submitted_at=None)
        self.known = set(
            stored.values_list("worker", "visit__platform_id", "task__dialogue", "task__stage", "task__part")
        )
        counted = stored.filter(status=Status.COUNTED)
        self.counted = set(counted.values_list("worker", "task__dialogue", "task__stage"))
        self.sets_taken = defaultdict[int, set[int]](set)
        written = counted.filter(task__stage=StageNumber.INFERENCES, task__gap_number=0)
        for pk, number in written.values_list("task__dialogue", "set_number"):
            self.sets_taken[pk].add(number)
        self.newly_counted: Counter[int] = Counter()
        self.workers: dict[str, Worker] = {}
        self.statuses: Counter[str] = Counter()
        self.kept_inferences: list[Inference] = []
        self.warnings: list[str] = []

    def run(self, work: Work) -> None:
        judged = [(dialogue, each) for dialogue, each in work if each.stage == StageNumber.RESPONSES]
        written = [(dialogue, each) for dialogue, each in work if each.stage == StageNumber.INFERENCES]
        implied = self.implied_by(judged, {dialogue.pk for dialogue, _ in written})
        self.store_inferences(self.with_writers_apart(written + implied))
        self.store_responses(judged)
        count_work(self.newly_counted)
        offer_waiting_tasks(self.study.pk, StageNumber.RESPONSES)

    def implied_by(self, judged: Work, written: set[int]) -> Work:
        """Makes Stage 1 work from the inferences that Stage 2 results name, where their own is lost."""
        implied = defaultdict[int, Work](list)
        for dialogue, each in judged:
            sets = [other.inferences for _, other in implied[dialogue.pk]]
            is_new = each.inferences not in [{}, *sets] and len(sets) < self.study.inferences_per_question
            if is_new and dialogue.pk not in written and not self.sets_taken[dialogue.pk]:
                shown = WorkRecord(
                    each.place, each.dialogue, StageNumber.INFERENCES, UNIDENTIFIED_WRITER, each.inferences
                )
                implied[dialogue.pk].append((dialogue, replace(shown, submitted_at=each.started_at)))
        return [each for sets in implied.values() for each in sets]

    def with_writers_apart(self, written: Work) -> Work:
        """Gives a dialogue's sets different writers where the file names none, since nobody writes two."""
        if self.study.inferences_per_question == 1:
            return written
        rows, apart = Counter[int](), []
        for dialogue, each in written:
            number = rows[dialogue.pk] if each.set_number is None else each.set_number
            is_unnamed = each.worker_id == UNIDENTIFIED_WRITER
            rows[dialogue.pk] += is_unnamed
            writer = f"{UNIDENTIFIED_WRITER}-{number + 1}" if is_unnamed and number else each.worker_id
            apart.append((dialogue, replace(each, worker_id=writer)))
        return apart

    def store_inferences(self, work: Work) -> None:
        stage = StageNumber.INFERENCES
        lacking = {dialogue.pk for dialogue, _ in work if (dialogue.pk, stage, 0, "") not in self.tasks}
        places = self.study.inferences_per_question
        self.add_tasks(
            [new_task(study=self.study, dialogue_id=pk, stage=stage, places=places) for pk in sorted(lacking)]
        )
        inferences, next_tasks = [], []
        for assignment, dialogue, each in self.store_assignments(work, stage):
            written = [
                Inference(assignment=assignment, dialogue=dialogue, question=self.questions[n], text=text)
                for n, text in each.inferences.items()
            ]
            inferences += written
            if each.all_kept:
                self.kept_inferences += written
            if assignment.status == Status.COUNTED:
                next_tasks += self.tasks_after(assignment, each)
        Inference.objects.bulk_create(inferences, batch_size=ROWS_PER_QUERY)
        self.add_tasks(next_tasks)

    def tasks_after(self, assignment: Assignment, work: WorkRecord) -> list[Task]:
        """Makes a set's Stage 2 tasks. A control's may be there still, from work that was left out."""
        tasks = [each for each in stage_2_tasks(self.study, assignment) if key_of(each) not in self.tasks]
        for task in [] if self.study.conditions else tasks:
            resize_new_task(task, work.judges if work.all_kept else max(work.judges, task.places))
        return tasks

    def store_responses(self, work: Work) -> None:
        counted = Inference.objects.filter(dialogue__in=self.dialogues, assignment__next_task__gap_number=0)
        counted = counted.filter(assignment__status=Status.COUNTED).select_related("question")
        sets = defaultdict[int, Sets](dict)
        for task in self.tasks.values():
            if task.source_id:
                sets[task.dialogue_id][task.part] = {}
        for inference in counted.annotate(set_number=F("assignment__set_number")):
            own = sets[inference.dialogue_id].get(inference.set_number, {})
            own[inference.question.position] = inference
        work = [
            (dialogue, replace(each, set_number=set_judged(dialogue, each, sets[dialogue.pk])))
            for dialogue, each in work
        ]
        responses = [
            Response(
                assignment=assignment,
                inference=sets[dialogue.pk][assignment.task.part][number],
                plausible=not vote.replacement,
                replacement=vote.replacement,
                text=vote.text,
                lot=draw_lot(self.study, dialogue, number, vote.text),
            )
            for assignment, dialogue, each in self.store_assignments(work, StageNumber.RESPONSES)
            for number, vote in each.votes.items()
        ]
        Response.objects.bulk_create(responses, batch_size=ROWS_PER_QUERY)
        analyse_outgrown_tables()
        Inference.objects.filter(dialogue__in=self.dialogues).update(**tallies())

    def add_tasks(self, tasks: list[Task]) -> None:
        Task.objects.bulk_create(tasks, batch_size=ROWS_PER_QUERY)
        self.tasks |= {key_of(task): task for task in tasks}

    def store_assignments(self, work: Work, stage: int) -> list[tuple[Assignment, Dialogue, WorkRecord]]:
        key = short_hash(self.study.key, self.source, stage)
        batch = Batch.objects.filter(key=key).first() or Batch(
            study=self.study,
            key=key,
            stage=stage,
            status=Batch.Status.CLOSED,
            imported=True,
            currency=self.study.currency,
        )
        instructions, now = self.study.wording(STAGES[stage].instructions), timezone.now()
        earlier = Visit.objects.filter(
            batch=batch.pk or 0,
            worker__in={self.worker(each).pk for _, each in work},
            platform_id__in={each.visit_id for _, each in work},
        )
        visits = {(each.worker_id, each.platform_id): each for each in earlier}
        stored = []
        for dialogue, each in work:
            part = (each.set_number or 0) if stage == StageNumber.RESPONSES else 0
            worker, task = self.worker(each), self.tasks[dialogue.pk, stage, part, ""]
            done = (worker.pk, each.visit_id, dialogue.pk, stage, part)
            if done in self.known or worker.erased_at:
                continue
            self.known.add(done)
            state = Visit.State.REJECTED if each.rejected else Visit.State.APPROVED
            visit = visits.setdefault(
                done[:2], Visit(batch=batch, worker=worker, platform_id=each.visit_id, state=state)
            )
            visit.tasks_done += 1
            submitted_at = each.submitted_at or now
            started_at = each.started_at or submitted_at
            assignment = Assignment(
                task=task,
                first_task=task,
                worker=worker,
                visit=visit,
                instructions=instructions,
                status=self.settle(task, worker, each),
                started_at=started_at,
                expires_at=submitted_at,
                submitted_at=submitted_at,
                seconds=max(0, round((submitted_at - started_at).total_seconds())),
                comment=each.comment,
                awaits_flags=settings.FLAGS and not worker.model,
                left_out_with_worker=worker.excluded and not each.rejected and worker.cohort == stage,
            )
            if stage == StageNumber.INFERENCES and assignment.status == Status.COUNTED:
                assignment.set_number = self.take_set(dialogue, each.set_number or 0)
            stored.append((assignment, dialogue, each))
        if stored:
            batch.save()
            add_loaded_tasks(batch.pk, len({dialogue.pk for _, dialogue, _ in stored}))
            Visit.objects.bulk_update([each for each in visits.values() if each.pk], ["tasks_done"])
            new_visits = [each for each in visits.values() if not each.pk]
            Visit.objects.bulk_create(new_visits, batch_size=ROWS_PER_QUERY)
            Assignment.objects.bulk_create((each[0] for each in stored), batch_size=ROWS_PER_QUERY)
        return stored

    def take_set(self, dialogue: Dialogue, wish: int) -> int:
        taken = self.sets_taken[dialogue.pk]
        taken.add(number := next(each for each in chain([wish], count()) if each not in taken))
        return number

    def worker(self, work: WorkRecord) -> Worker:
        if work.worker_id not in self.workers:
            worker = self.workers[work.worker_id] = worker_with_id(self.study, work.worker_id)
            worker.cohort = worker.cohort or work.stage
            if work.worker_id.startswith(UNIDENTIFIED):
                worker.unidentified = worker.blocked = True
            if work.worker_id.startswith(MODEL_WRITER):
                worker.model = work.worker_id.removeprefix(MODEL_WRITER)
            worker.save()
        return self.workers[work.worker_id]

    def settle(self, task: Task, worker: Worker, work: WorkRecord) -> str:
        """Returns the work's status. If it counts, it takes one of the task's places."""
        status, is_full = Status.COUNTED, self.newly_counted[task.pk] >= task.free_places
        if worker.cohort != work.stage:
            self.warnings.append(f"{work.place}: its worker also did the other stage, so it is left out.")
        if work.rejected or worker.excluded or worker.cohort != work.stage:
            status = Status.EXCLUDED
        elif is_full or (worker.pk, task.dialogue_id, task.stage) in self.counted:
            status = Status.SURPLUS
        else:
            self.newly_counted[task.pk] += 1
            self.counted.add((worker.pk, task.dialogue_id, task.stage))
        self.statuses[status] += 1
        return status

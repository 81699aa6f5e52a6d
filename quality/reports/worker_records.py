"""How each worker is doing, in a fixed number of queries for any number of workers."""

from collections.abc import Collection
from dataclasses import dataclass, field

from django.db.models import Case, Count, F, Q, Sum, When

from collection.models import Assignment, Batch, Inference, Response, Worker
from collection.pay.fair import Earnings, earnings
from quality.models import Concern, Flag
from quality.verdicts import COUNTED, Verdict, verdict_of


@dataclass
class WorkerRecord:
    tasks: int = 0
    earnings: Earnings = field(default_factory=Earnings)
    judged: int = 0
    filtered: int = 0
    other_votes: int = 0
    agreeing_votes: int = 0
    flags: int = 0
    concerns: list[Concern] = field(default_factory=list)  # Open or upheld, worst first.


def worker_records(workers: Collection[Worker]) -> dict[int, WorkerRecord]:
    records = {worker.pk: WorkerRecord() for worker in workers}
    theirs = Q(assignment__worker__in=records)

    submitted = Assignment.objects.filter(worker__in=records).exclude(submitted_at=None)
    for worker_id, count in submitted.values_list("worker").annotate(Count("pk")):
        records[worker_id].tasks = count
    batches = list(Batch.objects.filter(study__in={worker.study_id for worker in workers}))
    for worker_id, earned in earnings(batches, records).items():
        records[worker_id].earnings = earned

    decided = Inference.objects.filter(theirs).alias(verdict=verdict_of()).exclude(verdict=Verdict.UNDECIDED)
    counts = {"judged": Count("pk"), "filtered": Count("pk", filter=Q(verdict=Verdict.FILTERED))}
    for worker_id, judged, filtered in decided.values_list("assignment__worker").annotate(**counts):
        records[worker_id].judged, records[worker_id].filtered = judged, filtered

    yes, no = F("inference__yes_votes"), F("inference__no_votes")
    votes = Response.objects.filter(theirs, COUNTED).exclude(inference=None).values_list("assignment__worker")
    alike = Case(When(plausible=True, then=yes), default=no)
    for worker_id, others, agreeing in votes.annotate(others=Sum(yes + no - 1), agreeing=Sum(alike - 1)):
        records[worker_id].other_votes, records[worker_id].agreeing_votes = others, agreeing

    flags = Flag.objects.filter(theirs).exclude(state=Flag.State.DISMISSED)
    for worker_id, count in flags.values_list("assignment__worker").annotate(Count("pk")):
        records[worker_id].flags = count
    concerns = Concern.objects.filter(worker__in=records).filter(Concern.STANDING)
    for concern in concerns.order_by("-priority", "pk"):
        records[concern.worker_id].concerns.append(concern)
    return records

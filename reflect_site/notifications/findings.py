"""What there is to tell about a study as it stands. No finding reads a worker's id or a stored sentence."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from django.db.models import Count, Max, Q

from collection.batches.progress import finished_batches
from collection.models import Job, Message, Study, Watch
from collection.pay.budget import committed_cents
from conversation.reported import reports
from quality.models import Flag
from reflect_site.services.stalls import stalls

News = dict[str, Any]  # An `event`, with the codes and numbers that its sentence needs.
WARNING_PERCENT = 90
# A stall that is mended this soon was seen by someone, or was a step of a launch.
STALL_LASTS = timedelta(minutes=2)
STALL_PAUSE, PAUSE = timedelta(hours=1), timedelta(minutes=15)
ENDED = [Job.State.DONE, Job.State.INCOMPLETE, Job.State.FAILED]


@dataclass(frozen=True)
class Finding:
    key: str
    news: News
    stamp: str = "found"  # A finding whose key is known is news again if this has changed.
    wait: timedelta = timedelta()  # How long it must last before it is told.
    pause: timedelta = timedelta()  # How long its key then goes untold, so that no flapping can flood.
    marks: dict[str, int] = field(default_factory=dict)  # What the watch remembers once it is told.


def findings(watch: Watch) -> list[Finding]:
    study = watch.study
    urgent = [*stalled(study), *reported(study), *near_the_budget(watch), *new_messages(watch)]
    return [*urgent, *finished(study), *ended(study)]


def stalled(study: Study) -> Iterator[Finding]:
    found = stalls(study, held_for_review=0 if study.hold_for_review else None)
    numbers = dict(study.batches.values_list("pk", "number")) if found else {}
    for stall in found:
        batch = numbers.get(stall.batch or 0)
        where = {"batch": batch, "stage": stall.stage, "round": stall.round}
        key = "/".join(map(str, ["stall", stall.code, *where.values(), stall.job]))
        yield Finding(
            key, {"event": "stall", "code": stall.code, **where}, wait=STALL_LASTS, pause=STALL_PAUSE
        )


def reported(study: Study) -> Iterator[Finding]:
    if not study.has_talks:
        return
    found = reports().filter(study=study).aggregate(last=Max("pk"), waiting=Count("pk", filter=Flag.WAITING))
    if found["waiting"]:
        yield Finding(
            "reports", {"event": "reports", "count": found["waiting"]}, str(found["last"]), pause=PAUSE
        )


def near_the_budget(watch: Watch) -> Iterator[Finding]:
    """Each budget is warned about once, even if what is committed falls and rises again."""
    budget = watch.study.budget_cents
    if not budget or budget == watch.warned_budget_cents:
        return
    if 100 * (committed := committed_cents(watch.study)) >= WARNING_PERCENT * budget:
        money = {"committed_cents": committed, "budget_cents": budget, "currency": watch.study.currency}
        yield Finding(
            "budget", {"event": "budget", **money}, str(budget), marks={"warned_budget_cents": budget}
        )


def new_messages(watch: Watch) -> Iterator[Finding]:
    new = Message.objects.filter(visit__batch__study=watch.study, pk__gt=watch.last_message)
    found = new.aggregate(last=Max("pk"), unread=Count("pk", filter=Q(is_read=False)))
    if found["unread"]:
        news, marks = {"event": "messages", "count": found["unread"]}, {"last_message": found["last"]}
        yield Finding("messages", news, str(watch.last_message), pause=PAUSE, marks=marks)


def finished(study: Study) -> Iterator[Finding]:
    """A further launch adds to an open link's batch, which can then finish again."""
    batches = finished_batches(study).filter(imported=False).order_by("number")
    for number, stage, in_round, capacity in batches.values_list("number", "stage", "round", "capacity"):
        news = {"event": "batch", "batch": number, "stage": stage, "round": in_round}
        yield Finding(f"batch/{number}", news, str(capacity), pause=PAUSE)


def ended(study: Study) -> Iterator[Finding]:
    runs = study.jobs.filter(kind__in=Job.RUNS, state__in=ENDED).order_by("pk")
    for pk, kind, state, done in runs.values_list("pk", "kind", "state", "done"):
        yield Finding(f"run/{pk}", {"event": "run", "kind": kind, "state": state}, f"{state}/{done}")

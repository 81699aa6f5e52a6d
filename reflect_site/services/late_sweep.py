"""Whether background work has fallen silent, and what waits for it."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from collection.models import Assignment, Batch, Heartbeat, Job, Payment, Study, Task
from collection.models.channel_traits import by_link
from collection.models.tasks import UNFINISHED

SHORTEST_LATENESS = timedelta(minutes=2)
HAS_UNFINISHED_TASKS = Exists(Task.objects.filter(UNFINISHED, batch=OuterRef("pk")))


def late_before() -> datetime:
    return timezone.now() - max(SHORTEST_LATENESS, timedelta(seconds=3 * settings.SWEEP_SECONDS))


def last_sweep() -> datetime | None:
    return Heartbeat.objects.values_list("at", flat=True).first()


def is_late(swept_at: datetime | None) -> bool:
    return swept_at is None or swept_at < late_before()


def silence(swept_at: datetime | None) -> str:
    if swept_at is None:
        return "Background work has not been started"
    return f"Background work has not run since {swept_at:%Y-%m-%d %H:%M} UTC"


def how_to_start() -> str:
    if settings.REDIS_URL:
        return "Start `reflect rqworker` and `reflect rqcron reflect_site.cron`, or restart them."
    return "Start `reflect serve`, or restart it, and keep it running."


def held_up_by_silence(study: Study, swept_at: datetime | None) -> list[str]:
    """What waits for a late sweep. Work that is finished doesn't, and a new launch has time for the start."""
    waits = []
    if names := " and ".join(map(str, waiting_platform_batches(study, swept_at))):
        waits.append(f"no launch, pause, close or payment reaches the platform for {names}")
    if has_waiting_link(study, swept_at):
        waits.append("new work is not flagged or sampled")
    if study.jobs.filter(state=Job.State.WAITING, created_at__lt=late_before()).exclude(
        kind=Job.Kind.FIGURES
    ):
        waits.append("jobs that wait don't start")
    return waits


def waiting_platform_batches(study: Study, swept_at: datetime | None) -> QuerySet[Batch]:
    is_overdue = Q(platform_state__due_at__lte=timezone.now(), created_at__lt=late_before())
    if swept_at:
        is_overdue |= Q(platform_state__due_at__isnull=False) & ~Q(platform_state__platform_id="")
    unsent = Payment.objects.filter(state__in=Payment.ON_ITS_WAY)
    has_payments_due = Exists(unsent.filter(visit__batch=OuterRef("pk")))
    has_business = Q(settled=False) | Q(HAS_UNFINISHED_TASKS) | Q(has_payments_due)
    return study.batches.filter(is_overdue, has_business).order_by("pk")


def has_waiting_link(study: Study, swept_at: datetime | None) -> bool:
    """Whether the sweep stopped while a link was open, or an open link's work has gone unswept."""
    links = study.batches.filter(HAS_UNFINISHED_TASKS, by_link(), status=Batch.Status.OPEN)
    if swept_at and links.filter(created_at__lt=swept_at).exists():
        return True
    unswept = Assignment.objects.filter(awaits_sweep=True, submitted_at__lt=late_before())
    return unswept.filter(visit__batch__in=links).exists()

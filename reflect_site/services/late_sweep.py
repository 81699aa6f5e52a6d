"""Whether background work has fallen silent, and what waits for it."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from collection.models import Batch, Heartbeat, Job, Payment, Study, Task, Visit
from collection.models.tasks import UNFINISHED
from collection.pay.decisions import ON_ITS_WAY

SHORTEST_LATENESS = timedelta(minutes=2)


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
    cutoff = late_before()
    on_platform = Q(due_at__lte=timezone.now(), created_at__lt=cutoff)
    by_link = Q(Exists(Visit.objects.filter(batch=OuterRef("pk"), started_at__lt=cutoff)))
    if swept_at:
        on_platform |= Q(due_at__isnull=False) & ~Q(platform_id="")
        by_link |= Q(created_at__lt=swept_at)
    is_unfinished = Exists(Task.objects.filter(UNFINISHED, batch=OuterRef("pk")))
    has_payments_due = Exists(Payment.objects.filter(visit__batch=OuterRef("pk"), state__in=ON_ITS_WAY))
    has_business = Q(settled=False) | Q(is_unfinished) | Q(has_payments_due)
    platform_batches = study.batches.filter(on_platform, has_business).order_by("pk")
    waits = []
    if names := " and ".join(map(str, platform_batches)):
        waits.append(f"no launch, pause, close or payment reaches the platform for {names}")
    if study.batches.filter(by_link, is_unfinished, channel="link", status=Batch.Status.OPEN).exists():
        waits.append("new work is not flagged or sampled")
    if study.jobs.filter(state=Job.State.WAITING, created_at__lt=cutoff).exists():
        waits.append("jobs that wait don't start")
    return waits

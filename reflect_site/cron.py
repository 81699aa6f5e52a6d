"""The schedule for `reflect rqcron reflect_site.cron`."""

from django.conf import settings
from rq import cron

from collection.wakeups import JOB_OPTIONS
from reflect_site.background.sweep import RECURRING

for work in RECURRING:
    cron.register(work, queue_name="default", interval=settings.SWEEP_SECONDS, **JOB_OPTIONS)

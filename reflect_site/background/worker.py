from typing import Any

from django.db import close_old_connections
from redis.backoff import ConstantBackoff
from redis.retry import Retry
from rq import SimpleWorker

from reflect_site.background.job_process import lower_priority, stop_job_process


class Worker(SimpleWorker):
    """Runs jobs without forking, so that platform clients and the sentence model load once."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        lower_priority()
        # rq would quit if Redis went away during a job.
        self.connection.set_retry(Retry(ConstantBackoff(1), retries=-1))

    def perform_job(self, *args: Any, **kwargs: Any) -> bool:
        close_old_connections()
        return super().perform_job(*args, **kwargs)

    def teardown(self) -> None:
        stop_job_process()
        super().teardown()  # type: ignore[no-untyped-call]

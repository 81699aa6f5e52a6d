from django.db import close_old_connections
from rq import Queue, SimpleWorker
from rq.job import Job


class Worker(SimpleWorker):
    """Runs jobs without forking, so that platform clients and the sentence model load once."""

    def perform_job(self, job: Job, queue: Queue) -> bool:
        close_old_connections()
        return super().perform_job(job, queue)

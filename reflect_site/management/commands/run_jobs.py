from argparse import ArgumentParser
from typing import Any

from collection.models import Job
from reflect_site.actions.runs import RUNS
from reflect_site.background.job_process import work_while_needed
from reflect_site.background.jobs import run_due_jobs
from reflect_site.background.partners import reply_once, reply_while_needed
from reflect_site.management.base import ReflectCommand


class Command(ReflectCommand):
    help = "Run the long jobs that wait. `serve` starts this by itself."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--linger", action="store_true", help="go on until no job has come for two minutes"
        )
        only = parser.add_mutually_exclusive_group()
        only.add_argument("--models", action="store_true", help="take only the runs of models")
        only.add_argument("--partners", action="store_true", help="only make the replies of model partners")
        only.add_argument("--kind", choices=Job.Kind.values, help="take only the jobs of this kind")

    def handle(self, *args: Any, **options: Any) -> None:
        kinds = [options["kind"]] if options["kind"] else list(RUNS) if options["models"] else Job.Kind.values
        if options["partners"]:
            (reply_while_needed if options["linger"] else reply_once)()
        elif options["linger"]:
            work_while_needed(kinds)
        else:
            run_due_jobs(kinds, wait=True)

from argparse import ArgumentParser
from typing import Any

from reflect_site.background.job_process import work_while_needed
from reflect_site.background.jobs import run_due_jobs
from reflect_site.management.base import ReflectCommand


class Command(ReflectCommand):
    help = "Run the long jobs that wait. `serve` starts this by itself."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--linger", action="store_true", help="go on until no job has come for two minutes"
        )
        parser.add_argument(
            "--models", action="store_true", help="with --linger, take only the runs of models"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if options["linger"]:
            work_while_needed(models=options["models"])
        else:
            run_due_jobs(wait=True)

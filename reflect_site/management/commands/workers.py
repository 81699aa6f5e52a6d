import json
from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from collection.studies.catalog import find_study
from reflect_site.background.jobs import catch_up_on_flags
from reflect_site.management.base import ReflectCommand
from reflect_site.services.workers import workers_data


class Command(ReflectCommand):
    help = "Show a study's workers, those with concerns first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("--json", action="store_true", help="print a JSON list")
        parser.add_argument("--audit", action="store_true", help="first run every check on all earlier work")

    def handle(self, *args: Any, **options: Any) -> None:
        study = find_study(options["study"])
        catch_up_on_flags(study, audit=options["audit"])
        if study.model_error:
            self.warn(f"Some work has not been checked. {study.model_error}")
        elif not (settings.FLAGS or options["audit"]):
            self.warn("Flags are turned off, so new work is checked only with --audit.")
        workers = workers_data(study)
        if options["json"]:
            self.stdout.write(json.dumps(workers, ensure_ascii=False, indent=2))
            return
        rows = [["Worker", "Tasks", "Concerns"]]
        for each in workers:
            first, *more = [f"{kind}: {text}" for kind, text in each["evidence"].items()] or [""]
            rows += [[each["id"], f"{each['tasks']:,}", first], *(["", "", line] for line in more)]
        self.write_table(rows)

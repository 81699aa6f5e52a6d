from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.db.models import Count

from collection.lib.text import count_of
from collection.loading.containers import bytes_of
from collection.loading.id_files import ids_in
from collection.models import Roster
from collection.studies.catalog import find_study
from reflect_site.management.base import ReflectCommand, whole_number
from reflect_site.services.workers import change_roster


class Command(ReflectCommand):
    help = "Show or fill a named list of workers, which a batch can admit or bar."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", nargs="?", help="without one, the rosters are listed")
        parser.add_argument("--study", help="add its workers who have counted work and no concern")
        parser.add_argument("--round", type=whole_number(1, 30_000), metavar="N", help="only that round's")
        parser.add_argument("--file", type=Path, help="add these ids: one on each line, or a column of a CSV")
        parser.add_argument("--add", action="append", default=[], metavar="ID", help="repeatable")
        parser.add_argument("--remove", action="append", default=[], metavar="ID", help="repeatable")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["name"] is None:
            rosters = Roster.objects.annotate(size=Count("members")).order_by("name")
            self.write_table([["Roster", "People"], *([each.name, f"{each.size:,}"] for each in rosters)])
            return
        from_file = ids_in(bytes_of(Path(path)), str(path)) if (path := options["file"]) else []
        roster = change_roster(
            options["name"],
            add=[*options["add"], *from_file],
            remove=options["remove"],
            study=options["study"] and find_study(options["study"]),
            round_number=options["round"],
        )
        ids = roster.ids()
        self.note(f"{roster} holds {count_of(len(ids), 'person', 'people')}.")
        if ids:
            self.stdout.write("\n".join(ids))

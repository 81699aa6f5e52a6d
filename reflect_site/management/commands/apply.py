from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from collection.lib.yaml_files import read_limited
from reflect_site.management.base import ReflectCommand
from reflect_site.services.settings import apply_settings_file


class Command(ReflectCommand):
    help = "Give a study the settings in a YAML file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study", help="its name; a new name makes a new study")
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, **options: Any) -> None:
        path = Path(options["file"])
        changed = apply_settings_file(options["study"], read_limited(path), str(path))
        self.stdout.write(
            f"Changed {', '.join(changed)}." if changed else f"{options['study']} has these settings."
        )

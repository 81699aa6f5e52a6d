from argparse import ArgumentParser
from typing import Any

from collection.lib.text import count_of, first_few
from collection.models import Study
from collection.studies.base_turns import checked_rule, set_base_turns
from collection.studies.catalog import find_study
from collection.studies.selection import configure_selection, select_base_turns
from reflect_site.management.base import ReflectCommand, progress_bar, similarity, whole_number


class Command(ReflectCommand):
    help = "Resume picking base turns, or redo it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        add_selection_arguments(parser)
        parser.add_argument(
            "--redo", action="store_true", help="pick again where no worker has seen the pick"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        study = find_study(options["study"])
        settings = selection_settings(options)
        rule = checked_rule(options["base_turn"])
        configure_selection(study, redo=options["redo"] and not rule, **settings)
        earlier = (
            study.dialogues.exclude(base_turn=None)
            if rule
            else study.dialogues.filter(awaits_selection=False)
        )
        if (settings or rule) and earlier.exists() and not options["redo"]:
            self.warn("Earlier picks stay as they are. Add --redo to pick them again.")
        if rule:
            done, unfit = set_base_turns(study, rule, redo=options["redo"])
            self.stdout.write(f"Set {count_of(done, 'base turn')}. Still without one: {unfit:,}.")
        if not select_with_progress(self, study) and not rule:
            self.stdout.write("No dialogue awaits selection.")


def add_selection_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--base-turn",
        metavar="first|last|N|none",
        help="for dialogues that have none, in place of the model's pick",
    )
    parser.add_argument("--model", metavar="M", help="a sentence-transformers model's name or folder")
    parser.add_argument("--min-score", type=similarity, metavar="S", help="skip dialogues that score less")
    parser.add_argument("--min-turns", type=whole_number(1, 2000), metavar="N", help="show at least N turns")


def selection_settings(options: dict[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in ("model", "min_score", "min_turns") if options[name] is not None}


def select_with_progress(command: ReflectCommand, study: Study) -> bool:
    """Returns whether anything awaited selection."""
    waiting = study.dialogues.filter(awaits_selection=True).count()
    if not waiting:
        return False
    with progress_bar("Selecting base turns", waiting) as advance:
        result = select_base_turns(study, on_progress=advance)
    for line in first_few(result.skipped):
        command.warn(line)
    skipped = f" and skipped {count_of(len(result.skipped), 'dialogue')}" if result.skipped else ""
    command.stdout.write(
        f"Selected {count_of(result.selected, 'base turn')}{skipped}, "
        f"embedding {count_of(result.texts_embedded, 'text')} with {study.model}."
    )
    return True

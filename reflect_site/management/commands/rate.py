from argparse import ArgumentParser
from typing import Any

from collection.batches.quotes import quote_for
from collection.lib.errors import ReflectError
from collection.models.studies import RATING_STAGE
from collection.studies.catalog import find_study
from evaluation.models import ORIGINAL, REFLECT
from evaluation.ratings.rounds import plan_round
from evaluation.ratings.rubrics import find_rubric
from reflect_site.management.base import whole_number
from reflect_site.management.launch_command import LaunchCommand


class Command(LaunchCommand):
    help = "Open a round in which workers rate systems' responses."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--rubric", default="ssi", help="ssi (the default), inference, grounding or your own"
        )
        parser.add_argument("--systems", metavar="A,B", help="default: original,reflect")
        parser.add_argument(
            "--round", type=whole_number(1, 30_000), metavar="N", help="offer what round N still lacks"
        )
        super().add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        study = find_study(options["study"])
        draft = self.draft(study, options, stage=RATING_STAGE)
        if options["round"]:
            earlier = study.rounds.filter(number=options["round"]).first()
            if earlier is None:
                raise ReflectError(f"{study.name} has no round {options['round']}.")
            draft.round, draft.instructions = earlier.number, earlier.instructions
            self.open(quote_for(draft), options, lambda: None)
            return
        usual = REFLECT if find_rubric(options["rubric"]).rates_inferences else f"{ORIGINAL},{REFLECT}"
        plan = plan_round(
            draft, options["rubric"], [name.strip() for name in (options["systems"] or usual).split(",")]
        )
        quote = quote_for(draft, plan.tasks)
        if twin := plan.earlier_twin():
            self.warn(f"{twin} rates the same systems. `--round {twin.number}` offers what it still lacks.")
            if quote.total_cents:
                self.confirm("Pay for another round?", assume_yes=options["yes"])
        self.open(quote, options, plan.store)

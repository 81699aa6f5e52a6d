from argparse import ArgumentParser, BooleanOptionalAction
from typing import Any

from django.conf import settings
from django.db import transaction

from collection.addresses import batch_url
from collection.batches import launch
from collection.channels import CHANNELS
from collection.models import Batch, StageNumber
from collection.money import format_money, parse_cents
from collection.stages import STAGES
from collection.studies import find_study
from collection.text import count_of
from reflect_site.management.base import ReflectCommand

TERM_OPTIONS = ["limit", "hold_minutes", "tasks_per_visit", "id_parameter", "completion_code", "return_url"]


class Command(ReflectCommand):
    help = "Open a batch of one stage for workers."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("--stage", type=int, choices=StageNumber.values, required=True)
        parser.add_argument("--channel", choices=sorted(CHANNELS), default="link")
        parser.add_argument("--limit", type=int, metavar="N", help="offer at most N dialogues")
        parser.add_argument("--reward", default="0", metavar="0.50", help="the pay for one task")
        parser.add_argument("--yes", action="store_true", help="don't ask before spending money")
        parser.add_argument("--hold-minutes", type=int, metavar="N", help="time for a task (default: 30)")
        parser.add_argument(
            "--hold-for-review",
            action=BooleanOptionalAction,
            help="the study's Stage 1 work waits for a reviewer before it moves on",
        )
        panels = parser.add_argument_group("panels such as CloudResearch and SONA")
        panels.add_argument("--id-parameter", metavar="NAME", help="carries the id (default: worker)")
        panels.add_argument("--tasks-per-visit", type=int, metavar="N", help="end a visit after N tasks")
        panels.add_argument("--completion-code", metavar="CODE", help="shown when a visit ends")
        panels.add_argument(
            "--return-url", metavar="URL", help="offered when a visit ends; may hold {worker}"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        study = find_study(options["study"])
        draft = Batch(
            study=study,
            stage=options["stage"],
            channel=options["channel"],
            reward_cents=parse_cents(options["reward"]),
            **{name: options[name] for name in TERM_OPTIONS if options[name] is not None},
        )
        with transaction.atomic():
            batch = launch(draft)
            if options["hold_for_review"] is not None:
                study.hold_for_review = options["hold_for_review"]
                study.save(update_fields=["hold_for_review"])

        places = STAGES[batch.stage].places(study)
        self.stdout.write(
            f"{batch} is open for {count_of(batch.capacity, 'task')}, with {count_of(places, 'worker')} each."
        )
        if batch.room:
            self.stdout.write(f"{batch.room:,} of them will open as Stage 1 work comes in.")
        if batch.reward_cents:
            total = format_money(batch.capacity * places * batch.reward_cents, batch.currency)
            self.stdout.write(f"At {batch.reward} a task, you will owe workers about {total}.")
        if not settings.PUBLIC_URL:
            self.note("The link works while `reflect serve` runs. Set REFLECT_PUBLIC_URL to reach others.")
        self.stdout.write(batch_url(batch))

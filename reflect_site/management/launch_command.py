import sys
from argparse import ArgumentParser
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.db import transaction

from collection.addresses import batch_url
from collection.batches.lifecycle import launch
from collection.batches.quotes import Quote
from collection.channels import CHANNELS
from collection.channels.link import invite_url
from collection.lib.errors import ReflectError
from collection.lib.money import parse_cents
from collection.lib.text import count_of
from collection.models import Batch, StageNumber, Study
from collection.pay.budget import set_budget
from reflect_site.management.base import ReflectCommand

# Options that set the batch's field of the same name: their type, placeholder and help.
TERMS: dict[str, dict[str, tuple[type, str, str]]] = {
    "terms": {
        "limit": (int, "N", "offer at most N dialogues"),
        "hold_minutes": (int, "N", "the time allowed for a task (default: 30)"),
        "minutes_per_task": (int, "N", "the usual time for a task, for the hourly rate"),
        "tasks_per_visit": (int, "N", "end a visit after N tasks (default on Prolific: 5)"),
    },
    "links for panels such as CloudResearch and SONA": {
        "id_parameter": (str, "NAME", "carries the id (default: worker)"),
        "completion_code": (str, "CODE", "shown when a visit ends"),
        "return_url": (str, "URL", "offered when a visit ends; may hold {worker}"),
    },
    "Prolific and MTurk": {
        "approve_after_hours": (int, "N", "approve unflagged work after this delay (default: 48)"),
        "countries": (str, "US,GB", "where workers must live (default on MTurk: US)"),
        "min_approval_rate": (int, "PERCENT", "of a worker's past work (default: 95)"),
        "min_approved": (int, "N", "past submissions approved (default: 100)"),
    },
}


class LaunchCommand(ReflectCommand):
    """Opens a batch: its channel options, the cost, the question and the link."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("--channel", choices=list(CHANNELS), default="link")
        parser.add_argument("--reward", default="0", metavar="0.50", help="the pay for one task")
        parser.add_argument("--budget", metavar="500", help="set the most that the whole study may spend")
        parser.add_argument("--yes", action="store_true", help="don't ask before spending money")
        parser.add_argument(
            "--invite",
            action="append",
            default=[],
            metavar="NAME",
            help="admit only personal links; repeatable",
        )
        for title, terms in TERMS.items():
            group = parser.add_argument_group(title)
            for name, (kind, placeholder, text) in terms.items():
                group.add_argument(f"--{name.replace('_', '-')}", type=kind, metavar=placeholder, help=text)

    def draft(self, study: Study, options: dict[str, Any], **fields: Any) -> Batch:
        terms = {
            name: options[name] for group in TERMS.values() for name in group if options[name] is not None
        }
        draft = Batch(
            study=study,
            channel=options["channel"],
            invite_only=bool(options["invite"]),
            reward_cents=parse_cents(options["reward"]),
            **terms,
            **fields,
        )
        if options["budget"] is not None:
            study.budget_cents = parse_cents(options["budget"])
        if warning := CHANNELS[draft.channel].launch_warning():
            self.warn(warning)
            self.confirm("Go on anyway?", assume_yes=options["yes"])
        return draft

    def open(self, quote: Quote, options: dict[str, Any], also: Callable[[], None]) -> None:
        """Shows the cost, asks where money is at stake, and launches. `also` runs in the same transaction."""
        draft = quote.batch
        for label, value in quote.rows() if quote.tasks else []:
            self.stdout.write(f"{label:<13}{value}")
        for warning in quote.warnings():
            self.warn(warning)
        # A script may open a paid link unasked, since the researcher makes those payments.
        if draft.on_platform or (quote.total_cents and (draft.fills_gaps or sys.stdin.isatty())):
            self.confirm(f"Publish for up to {quote.money(quote.total_cents)}?", assume_yes=options["yes"])

        with transaction.atomic():
            if options["budget"] is not None:
                set_budget(draft.study, draft.study.budget_cents)
            if draft.instructions and not draft.instructions.pk:
                draft.instructions.save()
            batch = launch(quote)
            also()
            invites = [f"{name}: {invite_url(batch, name)}" for name in options["invite"]]
        self.announce(batch, invites)

    def confirm(self, question: str, *, assume_yes: bool) -> None:
        if assume_yes:
            return
        self.stderr.write(f"{question} [y/N] ", style_func=str, ending="")
        self.stderr.flush()
        if sys.stdin.readline().strip().lower() not in {"y", "yes"}:
            raise ReflectError("Nothing was launched. To go on without being asked, add --yes.")

    def announce(self, batch: Batch, invites: list[str]) -> None:
        later = f" {batch.room:,} of them will open as Stage 1 work comes in." if batch.room else ""
        self.stdout.write(f"{batch} is open for {count_of(batch.capacity, 'task')}.{later}")
        if batch.fills_gaps and batch.stage == StageNumber.INFERENCES:
            self.note("To have the new inferences judged, launch Stage 2 with --fill-gaps too.")
        if batch.on_platform:
            self.note("Background work now publishes it. `reflect doctor` checks that this can run.")
            return
        if not settings.PUBLIC_URL:
            self.note("The link works while `reflect serve` runs. Set REFLECT_PUBLIC_URL to reach others.")
        if batch.id_parameter != "worker":
            self.note(f"The panel must add each person's id to the link, as ?{batch.id_parameter}=ID.")
        self.stdout.write("\n".join(invites) or batch_url(batch))

import os
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from collection.addresses import batch_url
from collection.batches.requests import request_batch
from collection.batches.terms import terms_of, what_room_waits_for
from collection.channels import CHANNELS
from collection.channels.base import BatchRequest
from collection.lib.errors import ReflectError
from collection.lib.text import count_of
from collection.models import Batch, StageNumber, Study
from collection.models.terms import Terms
from reflect_site.management.base import ReflectCommand
from reflect_site.services.launching import LaunchPlan, launch_plan

# Options that set the batch's field of the same name: their type, placeholder and help.
TERMS: dict[str, dict[str, tuple[type, str, str]]] = {
    "terms": {
        "limit": (int, "N", "offer at most N dialogues"),
        "hold_minutes": (int, "N", "the time allowed for a task (default: 30)"),
        "minutes_per_task": (int, "N", "the usual time for a task, for the hourly rate"),
        "ask_payment": (str, "TEXT", 'ask link workers how to pay them, as in "Your PayPal address"'),
        "tasks_per_visit": (int, "N", "end a visit after N tasks (default on Prolific: 5)"),
        "admit_roster": (str, "NAME", "only the people on this roster may take part"),
        "bar_roster": (str, "NAME", "the people on this roster may not"),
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
    "Prolific's listing": {
        "title": (str, "TEXT", "what participants see in their list"),
        "description": (str, "TEXT", "what they read before they start"),
        "content_warning": (str, "TEXT", "what may upset them"),
        "devices": (str, "LIST", "any of desktop,tablet,mobile (default: all)"),
        "visits_per_person": (int, "N", "how often one person may take part (default: 1)"),
    },
}


def file_or_text(given: str) -> str:
    # Unlike Path.is_file, this takes a text of any length.
    return Path(given).read_text("utf-8-sig", "replace") if os.path.isfile(given) else given  # noqa: PTH113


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

        group = parser.add_argument_group(
            "whom Prolific recruits (default: people fluent in the study's language)"
        )
        group.add_argument(
            "--filter", action="append", metavar="NAME=VALUES", help="such as Age=18-40; repeatable"
        )
        group.add_argument(
            "--allowlist", metavar="IDS", help="only these participants: a file, or ids with commas"
        )
        group.add_argument(
            "--exclude-study",
            action="append",
            metavar="STUDY",
            help="by its name or id on Prolific; repeatable",
        )
        group.add_argument(
            "--draft", action="store_true", help="create it unpublished, for `reflect publish`"
        )

    def request(self, study: Study, stage: int, options: dict[str, Any]) -> BatchRequest:
        given = options | {
            "invite_only": bool(options["invite"]),
            "filters": options["filter"],
            "allowlist": file_or_text(options["allowlist"] or ""),
            "exclude_studies": options["exclude_study"],
        }
        terms = Terms.read({name: given[name] for name in Terms.model_fields if given.get(name) is not None})
        request = request_batch(study, stage, terms)
        if warning := CHANNELS[terms.channel].launch_warning():
            self.warn(warning)
            self.confirm("Go on anyway?", assume_yes=options["yes"])
        return request

    def open_plan(self, plan: LaunchPlan, options: dict[str, Any]) -> None:
        """Shows the cost, asks where money is at stake, and launches."""
        for quote in plan.quotes:
            rows = quote.rows() if quote.tasks else terms_of(quote.request.terms)
            width = max(len(label) for label, _value in rows)
            for label, value in rows:
                self.stdout.write(f"{label:<{width}} {value}")
        for warning in [*(text for quote in plan.quotes for text in quote.warnings()), *plan.warnings()]:
            self.warn(warning)
        if plan.currency_change:
            self.warn(plan.currency_change)
        # --yes doesn't answer this, since the script that says it may not know the account's currency.
        accepts = (
            bool(plan.currency_change) and not options["yes"] and self.agrees("Is that the budget you want?")
        )
        if plan.currency_change and not (accepts or options["yes"]):
            raise ReflectError("Nothing was launched. Give the budget in that currency with --budget.")
        if plan.total_cents:
            self.confirm(f"Publish for up to {plan.total}?", assume_yes=options["yes"], cost=plan.total)
        for launched in launch_plan(plan, actor=None, invite=options["invite"], accept_currency=accepts):
            self.announce(launched.batch, [f"{name}: {link}" for name, link in launched.invites.items()])

    def confirm(self, question: str, *, assume_yes: bool, cost: str = "") -> None:
        if not (assume_yes or self.agrees(question)):
            going_on = f"spend up to {cost}" if cost else "go on"
            raise ReflectError(f"Nothing was launched. To {going_on} without being asked, add --yes.")

    def announce(self, batch: Batch, invites: list[str]) -> None:
        state = "a draft" if batch.state == "draft" else "open"
        later = f" {batch.room:,} of them wait for {what_room_waits_for(batch)}." if batch.room else ""
        self.stdout.write(f"{batch} is {state} for {count_of(batch.capacity, 'task')}.{later}")
        if batch.fills_gaps and batch.stage == StageNumber.INFERENCES:
            self.note("To have the new inferences judged, launch Stage 2 with --fill-gaps too.")
        if batch.state == "draft":
            self.note("Background work creates it on Prolific as a draft. `reflect publish` lets it go out.")
            return
        if batch.on_platform:
            self.note("Background work now publishes it. `reflect doctor` checks that this can run.")
            return
        if not settings.PUBLIC_URL:
            self.note("The link works while `reflect serve` runs. Set REFLECT_PUBLIC_URL to reach others.")
        if (name := batch.terms.id_parameter) != "worker":
            self.note(f"The panel must add each person's id to the link, in the parameter {name}.")
        self.stdout.write("\n".join(invites) or batch_url(batch))

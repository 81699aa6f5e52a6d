import json
from argparse import ArgumentParser
from typing import Any

from collection.batches.progress import Spending, batch_progress, spending
from collection.studies.catalog import find_study
from quality.reports.conditions import ConditionCounts
from quality.reports.spot_checks import SpotCheckCounts
from quality.reports.status import Status, study_status
from reflect_site.management.base import ReflectCommand
from reflect_site.services.overview import status_data
from reflect_site.services.stalls import stalls


class Command(ReflectCommand):
    help = "Show a study's progress."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def handle(self, *args: Any, **options: Any) -> None:
        study = find_study(options["study"])
        if options["json"]:
            self.stdout.write(json.dumps(status_data(study), indent=2))
            return
        status, batches, money = study_status(study), batch_progress(study), spending(study)
        self.stdout.write(str(study))
        for stall in stalls(study):
            self.stdout.write(f"! {stall.problem}\n  {stall.step}\n\n")
        self.write_rows([*rows(status), *money_rows(money)])
        for condition in status.conditions:
            self.stdout.write(f"\nCondition {condition.title}")
            self.write_rows(condition_rows(condition))
        for batch in batches:
            on_pages = f" (number {batch.number} on pages)" * (batch.number != batch.id)
            self.stdout.write(
                f"\nBatch {batch.id}: {batch.label}, {batch.channel}, {batch.status}{on_pages}\n"
                f"  {batch.counted:,} of {batch.wanted:,} assignments done, {batch.held:,} in progress"
            )
            for detail in filter(None, [batch.url, batch.problem]):
                self.stdout.write(f"  {detail}")

    def write_rows(self, labelled: list[tuple[str, str]]) -> None:
        for label, value in labelled:
            self.stdout.write(f"  {label:<22}{value}")


def rows(status: Status) -> list[tuple[str, str]]:
    turns, inferences = status.base_turns, status.inferences
    ready = f"{status.dialogues:,} ({turns.waiting:,} await selection, {turns.skipped:,} skipped)"
    return [
        ("Dialogues", f"{status.conversations:,}" if status.conversations else ready),
        *([("Contexts", ready)] if status.conversations else []),
        ("Through Stage 1", f"{status.dialogues_answered:,} ({status.held_for_review:,} await review)"),
        (
            "Inferences",
            f"{inferences.total:,} ({inferences.kept:,} kept, {inferences.filtered:,} filtered, "
            f"{inferences.undecided:,} undecided)",
        ),
        ("With an objection", f"{inferences.disputed:,} ({inferences.awaiting_review:,} to review)"),
        ("Votes", f"{status.votes:,} ({status.objections:,} objections)"),
        ("Agreement (kappa)", "undefined" if status.fleiss_kappa is None else f"{status.fleiss_kappa:.3f}"),
        ("Open flags", f"{status.open_flags:,}"),
        ("Responses", f"{status.responses:,} ({status.dropped_responses:,} more dropped)"),
        *([("  Dropped", status.drops_in_words)] if status.dropped_responses else []),
        *check_rows(status.spot_checks),
    ]


def condition_rows(condition: ConditionCounts) -> list[tuple[str, str]]:
    return [
        ("Workers", condition.workers_in_words),
        ("Responses", condition.responses_in_words),
        *check_rows(condition.spot_checks, inferences=condition.inferences),
    ]


def check_rows(checks: SpotCheckCounts, *, inferences: bool = True) -> list[tuple[str, str]]:
    return [
        ("Spot checks", f"{checks.done:,} of {checks.sampled:,} done"),
        ("  Sensible", str(checks.sensible)),
        *([("  Based on inference", str(checks.based_on_inference))] if inferences else []),
    ]


def money_rows(money: Spending) -> list[tuple[str, str]]:
    waiting = f"{money.visits_to_decide:,} visits, {money.payments_in_doubt:,} payments"
    return [("Money", str(money)), ("Pay that needs you", waiting)] if money.committed_cents else []

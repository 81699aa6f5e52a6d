import json
import shlex
from argparse import ArgumentParser
from typing import Any

from collection.batches.progress import Spending, batch_progress, spending
from collection.studies.catalog import find_study
from quality.reports.status import Status, study_status
from reflect_site.management.base import ReflectCommand
from reflect_site.services.overview import status_data
from reflect_site.services.stalls import stalls

# The step that mends each kind of stall.
STEPS = {
    "stopped": "Mend that, then run `reflect resume {study} --batch {batch}`.",
    "stopped_on_platform": "Run `reflect close {study} --batch {batch}`, and launch its tasks again.",
    "draft": "Preview it there, then run `reflect publish {study} --batch {batch}`.",
    "restored": "Run `reflect sweep`.",
    "unconfirmed_places": "`reflect launch {study} --stage {stage} --fill-gaps` asks you to confirm that.",
    "unconfirmed_round": "Give the study a budget, with `reflect apply` or in its settings.",
    "over_budget": "Raise the study's budget, with `reflect apply` or in its settings.",
    "unlaunched": "Run `reflect launch {study} --stage {stage}`, with a --reward.",
    "unlaunched_gaps": "Run `reflect launch {study} --stage {stage} --fill-gaps`, with a --reward.",
    "unlaunched_round": "Run `reflect rate {study} --round {round}`, with a --reward.",
    "held_work": "Release it in the admin, under Held Stage 1 work.",
    "job": "Mend that, then run `reflect sweep`, or start it again from the dashboard.",
}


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
            step = STEPS[stall.code].format(study=shlex.quote(study.name), **vars(stall))
            self.stdout.write(f"! {stall.problem}\n  {step}\n\n")
        for label, value in [*rows(status), *money_rows(money)]:
            self.stdout.write(f"  {label:<22}{value}")
        for batch in batches:
            self.stdout.write(
                f"\nBatch {batch.id}: {batch.label}, {batch.channel}, {batch.status}\n"
                f"  {batch.counted:,} of {batch.wanted:,} assignments done, {batch.held:,} in progress"
            )
            for detail in filter(None, [batch.url, batch.problem]):
                self.stdout.write(f"  {detail}")


def rows(status: Status) -> list[tuple[str, str]]:
    turns, inferences, checks = status.base_turns, status.inferences, status.spot_checks
    return [
        ("Dialogues", f"{status.dialogues:,} ({turns.waiting:,} await selection, {turns.skipped:,} skipped)"),
        ("Through Stage 1", f"{status.dialogues_answered:,} ({status.held_for_review:,} held for review)"),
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
        ("Spot checks", f"{checks.done:,} of {checks.sampled:,} done"),
        ("  Sensible", str(checks.sensible)),
        ("  Based on inference", str(checks.based_on_inference)),
    ]


def money_rows(money: Spending) -> list[tuple[str, str]]:
    waiting = f"{money.visits_to_decide:,} visits, {money.payments_in_doubt:,} payments"
    return [("Money", str(money)), ("Pay that needs you", waiting)] if money.committed_cents else []

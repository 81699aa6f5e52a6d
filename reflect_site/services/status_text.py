"""A study's progress, as `reflect status` prints it."""

from collections.abc import Iterator

from collection.batches.progress import Spending, batch_progress, spending
from collection.lib.text import first_few
from collection.models import Study
from conversation.progress import TalkProgress, talk_progress
from quality.reports.conditions import ConditionCounts
from quality.reports.spot_checks import SpotCheckCounts
from quality.reports.status import Status, study_status
from reflect_site.services.overview import has_only_talks
from reflect_site.services.stalls import stalls


def status_text(study: Study) -> str:
    return "".join(f"{line}\n" for line in lines(study))


def lines(study: Study) -> Iterator[str]:
    status = study_status(study)
    yield str(study)
    for stall in stalls(study):
        yield f"! {stall.problem}\n  {stall.step}\n"
    only_talks = has_only_talks(study)
    counts = [("Open flags", f"{status.open_flags:,}")] if only_talks else rows(status)
    yield from aligned([*counts, *money_rows(spending(study))])
    if study.has_talks:
        yield from talk_lines(talk_progress(study))
    for condition in [] if only_talks else status.conditions:
        yield f"\nCondition {condition.title}"
        yield from aligned(condition_rows(condition))
    for batch in batch_progress(study):
        on_pages = f" (number {batch.number} on pages)" * (batch.number != batch.id)
        on_pages += f" (batch {batch.export_id} in exports)" * (batch.export_id not in {0, batch.id})
        yield f"\nBatch {batch.id}: {batch.label}, {batch.channel}, {batch.status}{on_pages}"
        yield f"  {batch.counted:,} of {batch.wanted:,} assignments done, {batch.held:,} in progress"
        yield from (f"  {detail}" for detail in [batch.url, batch.problem] if detail)


def aligned(labelled: list[tuple[str, str]]) -> list[str]:
    return [f"  {label:<22}{value}" for label, value in labelled]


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


def talk_lines(progress: TalkProgress) -> Iterator[str]:
    def counted(count: int, names: list[str]) -> str:
        return f"{count:,} ({', '.join(first_few(names))})" if names else "0"

    waiting = [f"{each.worker} for {each.seconds} s" for each in progress.waiting]
    talking = [" with ".join(each.workers) for each in progress.talking]
    yield "\nConversations"
    if progress.waits:
        yield from aligned([("Waiting now", counted(len(waiting), waiting)), ("Waits", str(progress.waits))])
    yield from aligned([("Talking now", counted(progress.people_talking, talking))])
    yield from aligned([("Reports to review", f"{progress.open_reports:,}")])
    for each in progress.conditions:
        yield f"  With {each.condition} (a model)" if each.is_model else "  Between people"
        reasons = f" ({each.reasons})" * bool(each.broke_off)
        yield from aligned(
            [("  Finished", f"{each.finished:,}"), ("  Broke off", f"{each.broke_off:,}{reasons}")]
        )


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

"""A batch's terms in words, for its quote and its page: those that apply to its channel."""

from collection.lib.money import format_money
from collection.lib.text import count_of, listed
from collection.models import Batch, StageNumber
from collection.models.work import GRACE
from collection.pay.budget import pays_by_the_task

Terms = dict[str, object]


def terms_of(batch: Batch) -> list[tuple[str, str]]:
    if batch.imported:
        return []
    grace = f", and {GRACE.seconds // 60} min of grace" if pays_by_the_task(batch) else ""
    terms: Terms = {
        "Time allowed": f"{batch.hold_minutes} min a task{grace}",
        "Asks for": batch.judgments_only and "votes, and no replies",
        "Visit length": batch.channel != "mturk"
        and batch.tasks_per_visit
        and count_of(batch.tasks_per_visit, "task"),
        "Admits only": batch.admit_roster and f"the roster {batch.admit_roster}",
        "Keeps out": batch.bar_roster and f"the roster {batch.bar_roster}",
    }
    terms |= platform_terms(batch) if batch.on_platform else link_terms(batch)
    return [(label, str(value)) for label, value in terms.items() if value]


def link_terms(batch: Batch) -> Terms:
    return {
        "Open to": batch.invite_only and "personal links only",
        "Asks how to pay": batch.ask_payment,
        "Id parameter": batch.id_parameter != "worker" and batch.id_parameter,
        "Completion code": batch.completion_code,
        "Return URL": batch.return_url,
    }


def platform_terms(batch: Batch) -> Terms:
    # Prolific asks no record of the people on a list.
    is_by_list = batch.channel == "prolific" and (batch.allowlist or batch.admit_roster)
    record = [
        f"{batch.min_approval_rate}% approval" if batch.min_approval_rate else "",
        f"{batch.min_approved:,} approved" if batch.min_approved else "",
    ]
    raised = batch.platform_reward_cents
    return {
        "Raised reward": raised and f"{format_money(raised, batch.currency)} a visit",
        "Approved after": f"{batch.approve_after_hours} hours, unless flagged",
        "Workers need": not is_by_list and ", and ".join(filter(None, record)),
        "Countries": batch.countries,
        "Filters": "; ".join(listed(batch.screeners, "\n")),
        "Allowlist": batch.allowlist and count_of(len(listed(batch.allowlist, r",;\s")), "id"),
        "Not in studies": "; ".join(listed(batch.exclude_studies, "\n")),
        "Devices": batch.devices,
        "Visits a person": batch.visits_per_person > 1 and batch.visits_per_person,
        "Title": batch.title,
        "Description": batch.description,
        "Content warning": batch.content_warning,
        "Published": batch.draft and "not until you say so",
    }


def what_room_waits_for(batch: Batch) -> str:
    return "a base turn" if batch.stage == StageNumber.INFERENCES else "Stage 1 work"

"""Gathers each batch's terms into one value, and moves what belongs to its platform into a row of its own."""

import re
from typing import Any

from django.db import migrations

COPIED_TERMS = [
    "channel", "limit", "hold_minutes", "minutes_per_task", "tasks_per_visit", "judgments_only",
    "invite_only", "ask_payment", "id_parameter", "completion_code", "return_url", "approve_after_hours",
    "min_approval_rate", "min_approved", "title", "description", "content_warning", "visits_per_person",
    "draft",
]  # fmt: skip
COPIED_STATE = [
    "filters", "reading_minutes", "completion_code", "no_consent_code", "platform_id", "paused_on_platform",
    "stopped_on_platform", "places_refilled", "admit_group", "bar_group", "groups_hash", "needs_reconciling",
    "messages_read_at", "followed_up_at", "follow_up_problem", "due_at", "failures", "warning",
    "unread_reply", "stop_reason",
]  # fmt: skip
# A link could be given these, and ignored them. They must not keep a relaunch from finding it.
IGNORED_BY_LINKS = {"approve_after_hours": 48, "countries": [], "min_approval_rate": 95, "min_approved": 100}


def listed(text: str, separators: str) -> list[str]:
    return [item for part in re.split(f"[{separators}]", text) if (item := part.strip())]


def terms_of(batch: Any) -> dict[str, Any]:
    terms = {name: getattr(batch, name) for name in COPIED_TERMS} | {
        "reward": f"{batch.reward_cents // 100}.{batch.reward_cents % 100:02}",
        "fill_gaps": batch.fills_gaps,
        "admit_roster": batch.admit_roster.name if batch.admit_roster else "",
        "bar_roster": batch.bar_roster.name if batch.bar_roster else "",
        "countries": listed(batch.countries, ","),
        "devices": listed(batch.devices, ","),
        "filters": listed(batch.screeners, "\n"),
        "allowlist": listed(batch.allowlist, r",;\s"),
        "exclude_studies": listed(batch.exclude_studies, "\n"),
    }
    # A launch now strips the texts that it is given, and a relaunch is compared with these.
    terms = {name: value.strip() if isinstance(value, str) else value for name, value in terms.items()}
    if batch.channel == "link":
        return terms | IGNORED_BY_LINKS | ({"id_parameter": "worker"} if batch.invite_only else {})
    if batch.channel == "prolific" and (batch.allowlist or batch.admit_roster):
        terms |= {"min_approval_rate": 0, "min_approved": 0}  # Prolific was asked for no record.
    return terms | {"completion_code": ""}  # Nobody asked for a platform's code.


def fill(apps: Any, schema_editor: Any) -> None:
    for batch in apps.get_model("collection", "Batch").objects.all():
        batch.terms = terms_of(batch)
        batch.save(update_fields=["terms"])
        if batch.channel != "link":
            apps.get_model("collection", "PlatformState").objects.create(
                batch=batch, is_draft=batch.draft, **{name: getattr(batch, name) for name in COPIED_STATE}
            )


class Migration(migrations.Migration):
    dependencies = [("collection", "0027_terms_and_platform_state")]

    operations = [migrations.RunPython(fill)]

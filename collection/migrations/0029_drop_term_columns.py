from django.db import migrations

MOVED = [
    "admit_group", "allowlist", "approve_after_hours", "ask_payment", "bar_group", "completion_code",
    "content_warning", "countries", "description", "devices", "draft", "due_at", "exclude_studies",
    "failures", "filters", "follow_up_problem", "followed_up_at", "groups_hash", "hold_minutes",
    "id_parameter", "invite_only", "judgments_only", "limit", "messages_read_at", "min_approval_rate",
    "min_approved", "minutes_per_task", "needs_reconciling", "no_consent_code", "paused_on_platform",
    "places_refilled", "platform_id", "reading_minutes", "return_url", "screeners", "stop_reason",
    "stopped_on_platform", "tasks_per_visit", "title", "unread_reply", "visits_per_person", "warning",
]  # fmt: skip


class Migration(migrations.Migration):
    dependencies = [("collection", "0028_fill_terms")]

    operations = [migrations.RemoveField(model_name="batch", name=name) for name in MOVED]

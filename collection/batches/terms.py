"""A batch's terms in words, for its quote and its page."""

from collection.channels import CHANNELS
from collection.lib.text import count_of
from collection.models import Batch
from collection.models.assignments import GRACE
from collection.models.terms import Terms


def terms_of(terms: Terms, noun: str = "task") -> list[tuple[str, str]]:
    """Lists the terms that the channel takes. One without words of its own is shown as it is declared."""
    plain = {
        name: (field.title or name.replace("_", " ").capitalize(), in_words(getattr(terms, name)))
        for name, field in Terms.model_fields.items()
        if name in terms.chosen()
    }
    rows, channel = plain | own_words(terms, noun), CHANNELS[terms.channel]
    shown = (rows[name] for name in Terms.model_fields if name in rows and channel.takes(name))
    return [(label, str(value)) for label, value in shown if label and value]


def in_words(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "; ".join(value) if isinstance(value, tuple) else str(value)


def own_words(terms: Terms, noun: str) -> dict[str, tuple[str, object]]:
    """Words the terms that need more than their value, as a label and a text. An empty text hides one."""
    has_grace = terms.reward_cents and not CHANNELS[terms.channel].pays_visits and noun == "task"
    grace = f", and {GRACE.seconds // 60} min of grace" if has_grace else ""
    quota = terms.tasks_per_visit
    record = [
        f"{terms.min_approval_rate}% approval" if terms.min_approval_rate else "",
        f"{terms.min_approved:,} approved" if terms.min_approved else "",
    ]
    return dict.fromkeys(["channel", "reward", "min_approved"], ("", "")) | {  # Other rows give these.
        "hold_minutes": ("Time allowed", f"{terms.hold_minutes} min a {noun}{grace}"),
        "minutes_per_task": (
            "Usual time",
            terms.minutes_per_task and f"{terms.minutes_per_task} min a {noun}",
        ),
        "tasks_per_visit": ("Visit length", quota and count_of(quota, noun)),
        "admit_roster": ("Admits only", terms.admit_roster and f"the roster {terms.admit_roster}"),
        "bar_roster": ("Keeps out", terms.bar_roster and f"the roster {terms.bar_roster}"),
        "fill_gaps": ("Asks for", terms.fill_gaps and "only what filtering left missing"),
        "judgments_only": ("Asks for", terms.judgments_only and "votes, and no replies"),
        "invite_only": ("Open to", terms.invite_only and "personal links only"),
        "approve_after_hours": ("Approved after", f"{terms.approve_after_hours} hours, unless flagged"),
        "min_approval_rate": ("Workers need", ", and ".join(filter(None, record))),
        "allowlist": ("Allowlist", terms.allowlist and count_of(len(terms.allowlist), "id")),
        "draft": ("Starts", terms.draft and "unpublished, and goes out when you publish it"),
    }


def what_room_waits_for(batch: Batch) -> str:
    return "Stage 1 work" if batch.traits.judges else "a base turn"

"""What a researcher should know before they use an export."""

from django.db.models import Q

from collection.models import Study
from collection.studies.topics import is_only_a_topic
from quality.reports.status import Status


def awaiting_inferences(study: Study, status: Status) -> int:
    """Topics get no inferences, and a talk that doesn't count stays out even with them."""
    selected = study.dialogues.filter(awaits_selection=False, base_turn__isnull=False)
    never = selected.filter(is_only_a_topic() | Q(left_out=True)).count() if study.has_talks else 0
    return max(0, status.base_turns.selected - status.dialogues_answered - never)


def caveats(study: Study, status: Status, format_name: str) -> list[str]:
    counts = {"Dialogues that still await a base turn": status.base_turns.waiting}
    if format_name in {"wordings", "questionnaire", "conversations", "turns", "common_ground"}:
        counts = {}
    elif format_name == "replacements":
        counts = {"Flags that no reviewer has looked at": status.open_flags}
    elif format_name not in {"dialogues", "labels", "systems"}:
        counts |= {
            "Dialogues left out because they have no inferences yet": awaiting_inferences(study, status),
            "Dialogues whose inferences await review": status.held_for_review,
            "Inferences still undecided, exported as null": status.inferences.undecided,
            "Disputed inferences that no reviewer has ruled on": status.inferences.awaiting_review,
            "Flags that no reviewer has looked at": status.open_flags,
            "Spot checks still to do": status.spot_checks.waiting,
        }
    notes = [f"{label}: {count:,}." for label, count in counts.items() if count > 0]
    if status.simulated:
        notes.append("This study is simulated: it is not people's work, and each record says so.")
    return notes

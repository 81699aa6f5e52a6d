"""Turns each decision's sentence into a code and its details. An unknown sentence keeps its words."""

import re
from typing import Any

from django.db import migrations

PLAIN = {
    "Admits only a roster": "roster_admitted",
    "Keeps out a roster": "roster_barred",
    "Published": "published",
    "Paused": "paused",
    "Resumed": "resumed",
    "Restarted": "restarted",
    "Closed": "closed",
    "Changed settings": "settings_changed",
    "Archived": "archived",
    "Brought back": "unarchived",
    "Withdrawn": "withdrawn",
    "Reinstated": "reinstated",
    "Approved": "approved",
    "Rejected": "rejected",
    "Asked for a return": "return_requested",
    "Blocked": "blocked",
    "Unblocked": "unblocked",
    "Excluded": "excluded",
    "Exclusion undone": "exclusion_undone",
    "Erased, as consent was withdrawn": "erased",
    "Left out": "left_out",
    "Left out only while its worker is excluded": "left_out_with_worker",
    "Taken back in": "taken_back",
    "Taken back in as surplus": "taken_back_as_surplus",
    "Released to Stage 2": "released",
    "Release undone": "release_undone",
    "Kept": "kept",
    "Dropped": "dropped",
    "Restored": "restored",
    "Left to the votes": "left_to_votes",
    "Check undone": "check_undone",
    "Reopened": "reopened",
    "Dismissed": "dismissed",
    "Upheld": "upheld",
    "Upheld, and the work dropped": "upheld_and_dropped",
    "Its work was dropped again": "work_dropped_again",
    "Its work was restored": "work_restored",
    "Erased": "erased",
}
AMOUNT = r"(?P<currency>[$£€]|\S* )(?P<cents>[\d,]+\.\d\d)"
PATTERNS = {
    "launched": rf"Launched for (?P<tasks>[\d,]+) tasks? and {AMOUNT}",
    "places_reopened": rf"Reopened places for {AMOUNT}",
    "paused_on_platform": r"Paused on (?P<platform>Prolific)",
    "reward_changed": rf"The reward became {AMOUNT} a visit on (?P<platform>Prolific)",
    "dialogues_deleted": r"Deleted (?P<dialogues>[\d,]+) dialogues?",
    "base_turn_set": r"Set base turn (?P<turn>\d+)",
    "bonus_granted": rf"Granted: Bonus of {AMOUNT}",
    "payment_resolved": rf"(?P<kind>Reward|Bonus|Paid by the researcher) of {AMOUNT} set to (?P<state>\w+)",
    "payout_made": rf"Made Payout (?P<payout>\d+) of {AMOUNT}",
    "payout_discarded": r"Discarded Payout (?P<payout>\d+)",
    "payout_paid": r"Marked Payout (?P<payout>\d+) as paid",
    "payout_unpaid": r"Unmarked Payout (?P<payout>\d+)",
    "checked": r"Checked: (?P<sensible>(not )?)sensible, (?P<based_on_inference>(not )?)based on the inference",
}
CURRENCIES = {"$": "USD", "£": "GBP", "€": "EUR"}
KINDS = {"Reward": "reward", "Bonus": "bonus", "Paid by the researcher": "payout"}


def value_of(name: str, words: str) -> object:
    if name in {"cents", "tasks", "dialogues", "turn", "payout"}:
        return int(re.sub(r"\D", "", words))
    if name in {"sensible", "based_on_inference"}:
        return not words
    if name == "currency":
        return CURRENCIES.get(words, words.strip())
    return KINDS[words] if name == "kind" else words


def read(sentence: str) -> tuple[str, dict[str, object]]:
    if sentence in PLAIN:
        return PLAIN[sentence], {}
    for code, pattern in PATTERNS.items():
        if found := re.fullmatch(pattern, sentence):
            return code, {name: value_of(name, words) for name, words in found.groupdict().items()}
    return "other", {"words": sentence}


def to_codes(apps: Any, schema_editor: Any) -> None:
    decisions = apps.get_model("collection", "Decision").objects
    ids_by_sentence: dict[str, list[int]] = {}
    for pk, sentence in decisions.values_list("pk", "action").iterator():
        ids_by_sentence.setdefault(sentence, []).append(pk)
    for sentence, ids in ids_by_sentence.items():
        code, details = read(sentence)
        for start in range(0, len(ids), 500):
            decisions.filter(pk__in=ids[start : start + 500]).update(action=code, details=details)


class Migration(migrations.Migration):
    # The migration in `quality` reads the sentences, so it must run first.
    dependencies = [("collection", "0025_decision_details"), ("quality", "0007_steps_of_stored_decisions")]

    operations = [migrations.RunPython(to_codes)]

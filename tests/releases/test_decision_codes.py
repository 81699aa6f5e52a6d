"""Decisions that earlier releases stored as sentences."""

from importlib import import_module

import pytest
from django.apps import apps

from collection.models import Decided, Decision, Study

migration = import_module("collection.migrations.0026_decisions_to_codes")

WITH_DETAILS = {
    "Launched for 1 task and $0.00": ("launched", {"tasks": 1, "cents": 0, "currency": "USD"}),
    "Launched for 1,200 tasks and £1,234.50": (
        "launched",
        {"tasks": 1200, "cents": 123450, "currency": "GBP"},
    ),
    "Reopened places for CHF 1.50": ("places_reopened", {"cents": 150, "currency": "CHF"}),
    "Paused on Prolific": ("paused_on_platform", {"platform": "Prolific"}),
    "The reward became €2.00 a visit on Prolific": (
        "reward_changed",
        {"cents": 200, "currency": "EUR", "platform": "Prolific"},
    ),
    "Deleted 2 dialogues": ("dialogues_deleted", {"dialogues": 2}),
    "Set base turn 3": ("base_turn_set", {"turn": 3}),
    "Granted: Bonus of $0.25": ("bonus_granted", {"cents": 25, "currency": "USD"}),
    "Reward of $0.50 set to due": (
        "payment_resolved",
        {"kind": "reward", "cents": 50, "currency": "USD", "state": "due"},
    ),
    "Made Payout 2 of $9.00": ("payout_made", {"payout": 2, "cents": 900, "currency": "USD"}),
    "Discarded Payout 2": ("payout_discarded", {"payout": 2}),
    "Marked Payout 2 as paid": ("payout_paid", {"payout": 2}),
    "Unmarked Payout 2": ("payout_unpaid", {"payout": 2}),
    "Checked: sensible, not based on the inference": (
        "checked",
        {"sensible": True, "based_on_inference": False},
    ),
    "Set aside {for now}": ("other", {"words": "Set aside {for now}"}),
    "paused": ("other", {"words": "paused"}),
}


@pytest.mark.django_db
def test_stored_sentences_become_codes_that_read_as_before():
    study = Study.objects.create(name="s")
    sentences = [*WITH_DETAILS, *migration.PLAIN]
    Decision.objects.bulk_create(Decision(study=study, subject=study, action=each) for each in sentences)
    migration.to_codes(apps, None)
    found = dict(zip(sentences, Decision.objects.order_by("pk"), strict=True))
    assert {each: (found[each].action, found[each].details) for each in WITH_DETAILS} == WITH_DETAILS
    reworded = {each: str(decision) for each, decision in found.items() if str(decision) != each}
    assert reworded == {"Erased": Decided.ERASED.label}

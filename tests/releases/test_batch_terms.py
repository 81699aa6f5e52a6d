"""Batches that earlier releases stored with a column for each term, and uploads with their old options."""

import subprocess
import sys
from datetime import UTC, datetime

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.forms import model_to_dict

from collection.models import Batch, Dialogue, PlatformState, Upload, Wording
from collection.models.terms import Terms
from tests.support.site import ROOT
from tests.support.studies import launch, load, run

BEFORE = ("collection", "0026_decisions_to_codes")
ANN, BOB = "5" * 24, "6" * 24
MOMENT = datetime(2026, 5, 1, tzinfo=UTC)
SAME_IN_BOTH = {
    "channel": "prolific", "limit": 9, "hold_minutes": 45, "minutes_per_task": 7, "tasks_per_visit": 3,
    "judgments_only": True, "approve_after_hours": 0, "title": "Chat", "description": "A\nB",
    "content_warning": "Grief", "visits_per_person": 2, "draft": True,
}  # fmt: skip
STATE = {
    "filters": [{"filter_id": "age", "selected_range": {"lower": 18}}], "reading_minutes": 2,
    "completion_code": "C0DE", "no_consent_code": "N0", "platform_id": "study", "paused_on_platform": True,
    "stopped_on_platform": True, "places_refilled": 4, "admit_group": "a", "bar_group": "b",
    "groups_hash": "h", "needs_reconciling": True, "messages_read_at": MOMENT, "followed_up_at": MOMENT,
    "follow_up_problem": "Lost", "due_at": MOMENT, "failures": 3, "warning": "Slow", "unread_reply": "Odd",
    "stop_reason": "No funds",
}  # fmt: skip
PANEL = {"id_parameter": "pid", "completion_code": "K7", "return_url": "https://panel.example/{worker}"}


def store_old_batches():
    apps = MigrationExecutor(connection).migrate([BEFORE]).apps
    study = apps.get_model("collection", "Study").objects.create(name="s")
    for kind in Wording.Kind.values:
        study.wordings.create(kind=kind, text="Read this.")
    admitted, barred = (apps.get_model("collection", "Roster").objects.create(name=n) for n in ("in", "out"))
    study.batches.create(
        stage=2,
        reward_cents=1205,
        admit_roster=admitted,
        bar_roster=barred,
        countries="DE,Kenya",
        devices="desktop,tablet",
        screeners="Age=18-\r\nFluent languages=German, French",
        allowlist=f"{ANN}, {BOB}\n",
        exclude_studies="Pilot, first\nPilot 2",
        **SAME_IN_BOTH,
        **STATE,
    )
    study.batches.create(stage=2, channel="mturk", fills_gaps=True, min_approval_rate=99, min_approved=5)
    # The launch filled in the minutes, and took countries that a link has no use for.
    study.batches.create(stage=1, key="panel", reward_cents=50, minutes_per_task=9, countries="US", **PANEL)
    study.batches.create(stage=2, key="invited", minutes_per_task=4, invite_only=True, ask_payment="IBAN ")
    options = {"encoding": "cp1252", "columns": {"said": "turns"}, "stage": None, "base_turn": "last"}
    study.uploads.create(
        name="talk.csv",
        content="id,Said\n1,Al: Olé|Bo: So\n".encode("cp1252"),
        options=options | {"turn_separator": "|", "skip_invalid": False, "time_zone": "", "asker": "command"},
        keep_both=True,
        job=study.jobs.create(kind="upload"),
    )


def check_migrated_batches():
    prolific, mturk, *_links = batches = list(Batch.objects.order_by("pk"))
    assert [each.number for each in batches] == [1, 2, 3, 4]
    assert Batch.objects.filter(terms__has_keys=list(SAME_IN_BOTH)).count() == len(batches)
    assert prolific.terms == Terms(
        reward="12.05",
        admit_roster="in",
        bar_roster="out",
        countries=["DE", "Kenya"],
        devices=["desktop", "tablet"],
        filters=["Age=18-", "Fluent languages=German, French"],
        allowlist=[ANN, BOB],
        exclude_studies=["Pilot, first", "Pilot 2"],
        min_approval_rate=0,
        min_approved=0,
        **SAME_IN_BOTH,
    )
    assert model_to_dict(prolific.platform_state) == STATE | {"batch": prolific.pk, "is_draft": True}
    assert mturk.terms == Terms(channel="mturk", fill_gaps=True, min_approval_rate=99, min_approved=5)
    assert PlatformState.objects.count() == 2
    load(1)
    panel = [part for name, value in PANEL.items() for part in (f"--{name.replace('_', '-')}", value)]
    assert "/panel/" in launch(1, "--reward", "0.5", *panel)
    assert "/invited/" in launch(2, "--minutes-per-task", 4, "--invite", "Ann", "--ask-payment", "IBAN ")

    assert Upload.objects.get(name="talk.csv").options["keep_both"]
    run("run_jobs")
    assert Dialogue.objects.get(public_id="1", base_turn=1).turns == ["Olé", "So"]


def test_old_batches_keep_every_term_and_a_relaunch_keeps_their_links(empty_site):
    program = f"import django; django.setup(); import {__name__} as test; test.store_old_batches()"
    env = empty_site.env | {"DJANGO_SETTINGS_MODULE": "reflect_site.settings"}
    subprocess.run([sys.executable, "-c", program], env=env, cwd=ROOT, check=True)
    empty_site.call(f"{__name__}:check_migrated_batches")

"""What holds on every platform."""

import io
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.core import serializers
from django.core.management import CommandError
from django.urls import reverse
from django.utils import timezone

from collection.lib.errors import ReflectError
from collection.models import Assignment, Batch, Inference, Notice, Payment, PlatformState, Study, Worker
from collection.pay.decisions import grant_bonus, resolve_payment
from collection.pay.fair import pay_top_ups, top_ups, total_cents
from collection.sync.batch_job import sync_if_due
from collection.workers import standing
from collection.workers.feedback import send_feedback
from reflect_site.services.erasure import erase_worker
from tests.support.admin import post_action
from tests.support.platforms import (
    assert_ledger_matches,
    do_hit,
    do_submission,
    launch_on,
    participant,
    pass_time,
)
from tests.support.studies import change_terms, load, run, status

pytestmark = pytest.mark.django_db(transaction=True)
FEEDBACK = "Your answers were unrelated to the conversation, and the same few words were in most boxes. " * 2


@pytest.fixture(params=["mturk", "prolific"])
def on(request, admin_client):
    channel, platform = request.param, request.getfixturevalue(request.param)
    load(2)

    def decide(visit, decision, **fields):
        form = {
            "visit": visit.pk,
            "token": "t1",
            "text": "Thank you",
            "category": "LOW_EFFORT",
            "confirm": "",
        }
        page = post_action(admin_client, visit.batch.study_id, decision, **form | fields).html
        run("sweep")
        return page

    def is_recruiting():
        if channel == "mturk":
            return bool(platform.available("ANEW"))
        return any(platform.has_place(study, participant(99)) for study in platform.studies)

    return SimpleNamespace(
        platform=platform,
        channel=channel,
        decide=decide,
        is_recruiting=is_recruiting,
        launch=lambda stage, *options: launch_on(channel, stage, "--tasks-per-visit", 1, *options),
        work=lambda n: (
            do_hit(platform, f"AW{n}") if channel == "mturk" else do_submission(platform, participant(n))
        ),
        calls=lambda mturk, prolific: mturk if channel == "mturk" else prolific,
    )


def test_launch_shows_the_cost_and_publishes_nothing_without_a_yes(on, monkeypatch):
    arguments = ["launch", "s", "--stage", 1, "--channel", on.channel, "--reward", "0.60"]
    arguments += on.calls([], ["--minutes-per-task", 2])
    for typed in ("", "n\n"):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        with pytest.raises(CommandError, match="nothing was done"):
            run(*arguments)
    assert not Batch.objects.exists()
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    shown = " ".join(run(*arguments)[0].split())
    fees, total = on.calls(("0.24", "1.44"), ("0.40", "1.60"))
    for line in (
        "Tasks 2",
        "Reward $0.60",
        f"Fees ${fees}",
        f"Total ${total}",
        on.calls("rate $18.00", "rate $12.00"),
        "Balance $10,000.00",
    ):
        assert line in shown


def test_a_total_above_the_budget_is_refused(on):
    on.launch(1, "--budget", "3")
    with pytest.raises(CommandError, match=r"of the \$3.00 budget is left"):
        on.launch(2)
    assert Batch.objects.count() == 1


def test_unflagged_work_is_approved_after_the_delay_and_paid_once(on):
    on.launch(1)
    on.work(1)
    assert on.platform.paid == []
    change_terms(approve_after_hours=0)
    on.platform.fail_next(on.calls("ApproveAssignment", "POST submissions/{id}/transition/"), "lose")
    run("sweep")
    run("sweep")
    assert [payment.cents for payment in on.platform.paid] == [50]
    assert_ledger_matches(on.platform)


def test_a_payment_is_in_the_ledger_before_the_platform_hears_of_it(on):
    on.launch(1)
    visit = on.work(1)
    on.platform.down = True
    on.decide(visit, "approve")
    assert (Payment.objects.get().state, on.platform.paid) == ("due", [])
    assert "awaits a decision" in on.decide(visit, "reject", text=FEEDBACK)
    on.platform.down = False
    run("sweep")
    assert len(on.platform.paid) == 1
    assert_ledger_matches(on.platform)


def test_an_approval_by_the_platform_itself_reaches_the_ledger(on):
    on.launch(1)
    on.work(1)
    on.platform.advance(22 * 24 * 3600)
    run("sweep")
    assert len(on.platform.paid) == 1
    assert_ledger_matches(on.platform)


@pytest.mark.parametrize("fault", ["lose", "throttle"])
def test_a_bonus_is_paid_once(on, fault):
    on.launch(1)
    visit = on.work(1)
    on.decide(visit, "approve")
    on.platform.fail_next(on.calls("SendBonus", "POST bulk-bonus-payments/{id}/pay/"), fault)
    for token in ("t1", "t1", "t2"):
        on.decide(visit, "bonus", amount="1.25", token=token)
    assert [payment.cents for payment in on.platform.paid] == [50, 125, 125]
    assert_ledger_matches(on.platform)


def test_a_bonus_past_the_budget_is_refused(on):
    on.launch(1, "--budget", "2")
    assert "budget is left" in on.decide(on.work(1), "bonus", amount="1")
    assert not Payment.objects.exists()


def test_a_rejection_reopens_the_place_only_when_the_work_is_left_out_too(on):
    on.launch(1)
    first, second = on.work(1), on.work(2)
    on.decide(first, "reject", text=FEEDBACK)
    assert (status()["inferences"]["total"], on.is_recruiting()) == (10, False)
    assert status()["spending"]["visits_to_decide"] == 1
    on.decide(second, "reject", text=FEEDBACK, also_leave_out="on", token="t2")
    assert (status()["inferences"]["total"], on.is_recruiting()) == (5, True)
    on.work(3)
    assert (status()["inferences"]["total"], on.platform.paid) == (10, [])


def test_replacing_paid_work_needs_room_in_a_budget(on):
    on.launch(1)
    on.work(1)
    on.decide(on.work(2), "leave_out")
    assert not on.is_recruiting()
    assert "confirmed total" in run("status", "s")[0]
    Study.objects.update(budget_cents=500)
    run("sweep")
    assert on.is_recruiting()


def test_a_message_whose_reply_is_lost_is_not_sent_again(on):
    on.launch(1)
    visit = on.work(1)
    on.decide(visit, "approve")
    on.platform.fail_next(on.calls("NotifyWorkers", "POST messages/"), "lose")
    on.decide(visit, "message", text="First <b>")
    on.decide(visit, "message", text="Second", token="t2")
    assert [text for _, text in on.platform.messages] == ["First <b>", "Second"]
    assert list(Notice.objects.order_by("pk").values_list("state", flat=True)) == ["unknown", "done"]


def test_pause_resume_and_close_reach_the_platform(on):
    on.launch(1)
    seen = [on.is_recruiting()]
    for command in ("pause", "resume", "close"):
        run(command, "s")
        run("sweep")
        seen.append(on.is_recruiting())
    assert seen == [True, False, True, False]


def test_no_funds_stop_the_batch_until_it_is_resumed(on, admin_client):
    on.platform.balance_cents = 10
    on.launch(1)
    [batch] = status()["batches"]
    assert (batch["status"], "funds" in batch["problem"].lower()) == ("stopped", True)
    assert "funds" in admin_client.get(reverse("admin:collection_batch_changelist")).text.lower()
    on.platform.balance_cents = 1000
    run("sweep")
    assert not on.is_recruiting()
    run("resume", "s")
    run("sweep")
    assert (on.is_recruiting(), status()["batches"][0]["status"]) == (True, "open")


def test_bad_credentials_stop_the_batch_and_stay_secret(on):
    on.launch(1)
    on.platform.token = on.platform.access_key = "changed"
    _, warnings = run("sweep")
    assert "is stopped" in warnings
    assert "test-token" not in warnings


def test_an_outage_backs_off_and_passes(on):
    on.launch(1)
    on.platform.down = True
    waits = []
    for _ in range(2):
        run("sweep")
        waits.append((PlatformState.objects.get().due_at - timezone.now()).total_seconds())
    assert waits[1] > 1.5 * waits[0]
    calls = len(on.platform.calls)
    sync_if_due(Batch.objects.get().pk)
    assert len(on.platform.calls) == calls
    on.platform.down = False
    run("sweep")
    assert PlatformState.objects.values_list("failures", "warning", "stop_reason").get() == (0, "", "")


def test_a_closed_batch_settles_and_frees_its_unspent_money(on, monkeypatch):
    on.launch(1, "--approve-after-hours", 0)
    on.work(1)
    run("close", "s")
    run("sweep")
    pass_time(monkeypatch, on.platform, hours=1)
    run("sweep")
    assert PlatformState.objects.get().due_at is None
    assert status()["spending"]["committed_cents"] == on.calls(60, 67)


def test_a_bonus_that_cannot_be_afforded_waits_for_a_person_and_holds_nothing_up(on):
    on.launch(1, "--approve-after-hours", 0)
    on.decide(on.work(1), "bonus", amount="50000")
    on.work(2)
    on.platform.balance_cents = 10**9
    run("sweep")
    assert [payment.kind for payment in on.platform.paid] == ["reward", "reward"]
    assert status()["spending"]["payments_in_doubt"] == 1


def test_a_close_does_not_wait_for_a_failing_payment(on):
    on.launch(1)
    on.platform.fail_next(
        on.calls("ApproveAssignment", "POST submissions/{id}/transition/"), "fail", times=99
    )
    on.decide(on.work(1), "approve")
    run("close", "s")
    run("sweep")
    assert not on.is_recruiting()


def test_a_stopped_and_closed_batch_does_not_get_in_the_way_of_a_pause(on):
    on.launch(1)
    run("close", "s")
    PlatformState.objects.update(stop_reason="No funds")
    on.launch(1)
    run("pause", "s")
    run("sweep")
    assert not on.is_recruiting()


def test_after_a_restore_nothing_goes_out_by_itself(on, admin_user):
    on.launch(1)
    grant_bonus(on.work(1), 75, actor=admin_user, reason="Thanks", token="t")
    run("after_restore")
    run("sweep")
    assert (on.platform.paid, on.is_recruiting()) == ([], False)


def pay_shortfalls(admin_user):
    study = Study.objects.get()
    pay_top_ups(study, total_cents(top_ups(study)), actor=admin_user)
    run("sweep")


def bonuses(on):
    return [payment.cents for payment in on.platform.paid if payment.kind == "bonus"]


@pytest.fixture
def slow_worker(on):
    on.launch(1, "--approve-after-hours", 0)
    visit = on.work(1)
    Assignment.objects.update(seconds=600)
    return visit


def test_a_refused_top_up_is_not_sent_again_once_another_has_taken_its_place(on, slow_worker, admin_user):
    on.platform.balance_cents = 0
    pay_shortfalls(admin_user)
    refused = Payment.objects.get(state="refused")
    on.platform.balance_cents = 10_000
    pay_shortfalls(admin_user)
    with pytest.raises(ReflectError, match="is cancelled"):
        resolve_payment(refused, "due", actor=admin_user)
    run("sweep")
    assert bonuses(on) == [200]


def test_top_ups_that_were_paid_after_a_backup_are_not_paid_again(on, slow_worker, admin_user, page):
    pay_shortfalls(admin_user)
    Payment.objects.filter(kind="bonus").delete()  # The backup was made before this.
    run("after_restore")
    assert "restored from a backup" in page("fair_pay").text
    with pytest.raises(ReflectError, match="restored from a backup"):
        pay_shortfalls(admin_user)
    run("sweep")
    pay_shortfalls(admin_user)
    assert bonuses(on) == [each.cents for each in Payment.objects.filter(kind="bonus", state="done")] == [200]


def test_a_top_up_is_called_off_if_the_platform_shows_a_bonus_that_the_ledger_lacks(
    on, slow_worker, admin_user
):
    pay_shortfalls(admin_user)
    Payment.objects.filter(kind="bonus").delete()
    pay_shortfalls(admin_user)
    assert bonuses(on) == [each.cents for each in Payment.objects.filter(kind="bonus", state="done")] == [200]


def test_an_excluded_worker_is_paid_and_filling_the_gaps_replaces_their_work(on, admin_user):
    on.launch(1, "--approve-after-hours", 0)
    on.work(1)
    standing.exclude(on.work(2).worker, actor=admin_user, reason="Careless")
    run("sweep")
    assert (on.is_recruiting(), status()["stalls"][0]["code"]) == (False, "unconfirmed_places")
    assert on.calls("$0.60", "$0.67") in launch_on(on.channel, 1, "--fill-gaps")
    on.work(3)
    assert (len(on.platform.paid), status()["inferences"]["total"], Batch.objects.count()) == (3, 10, 1)
    assert_ledger_matches(on.platform)


def test_an_erased_worker_is_paid_and_then_leaves_no_text_and_no_id(on, admin_user):
    on.launch(1)
    visit = on.work(1)
    worker_id = visit.worker.platform_id
    if on.channel == "prolific":
        on.platform.write(worker_id, visit.batch.platform_id, f"I am {worker_id}, and I withdraw.")
        run("sweep")
    erase_worker(visit.worker, actor=admin_user)
    run("sweep")
    assert Worker.objects.get().platform_id == worker_id  # It is still needed to pay them.
    on.decide(visit, "approve")
    run("sweep")
    stored = [
        serializers.serialize("json", each.objects.all())
        for each in apps.get_app_config("collection").get_models()
    ]
    assert (len(on.platform.paid), worker_id in "".join(stored)) == (1, False)


def test_feedback_reaches_a_worker_as_a_message_once(on, admin_user):
    on.launch(1, "--approve-after-hours", 0)
    visit = on.work(1)
    send_feedback(Inference.objects.earliest("pk"), "Say more", actor=admin_user)
    run("sweep")
    run("sweep")
    [(recipient, text)] = on.platform.messages
    assert (recipient, "kind and patient" in text, text.endswith("Say more")) == (
        visit.worker.platform_id,
        True,
        True,
    )

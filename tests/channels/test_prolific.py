import io
import re

import pytest
from django.core.management import CommandError
from django.urls import reverse

from collection.channels.prolific.channel import ProlificChannel
from collection.lib.errors import ReflectError
from collection.models import Assignment, Payment, Study, Task, Visit, Worker
from collection.pay import decisions as pay
from collection.work.staffing import people_needed
from collection.workers.exclusion import leave_out_visit, reject
from tests.support.admin import page_of, press
from tests.support.people import Person, answers, fields_of
from tests.support.platforms import (
    assert_ledger_matches,
    do_submission,
    launch_on,
    newest_study,
    participant,
    pass_time,
    start_submission,
)
from tests.support.studies import change_terms, export, load, run, status

pytestmark = pytest.mark.django_db(transaction=True)
ANN, BOB = participant(1), participant(2)
PAY_BONUS = "POST bulk-bonus-payments/{id}/pay/"


@pytest.fixture
def study(prolific):
    load(3)
    launch_on("prolific", 1, "--tasks-per-visit", 2, "--approve-after-hours", 0)
    return newest_study(prolific)


@pytest.mark.parametrize(
    ("free_places", "at_work", "only_full", "people"),
    [
        ([3] * 5, [], True, 3),
        ([3] * 4, [], True, 0),
        ([3] * 4, [], False, 3),
        ([3] * 7, [], True, 3),
        ([3] * 7, [], False, 6),
        ([1] * 10, [4], False, 2),
        ([], [], False, 0),
    ],
)
def test_people_needed_for_visits_of_five(free_places, at_work, only_full, people):
    assert people_needed(free_places, 5, at_work=at_work, only_full=only_full) == people


def test_stage_2_places_rise_as_tasks_become_ready(prolific):
    load(4)
    launch_on("prolific", 1, "--tasks-per-visit", 1)
    launch_on("prolific", 2, "--tasks-per-visit", 2)
    [stage_1] = prolific.studies.values()
    places = []
    for number in range(4):
        do_submission(prolific, participant(number), stage_1)
        places.append([each["total_available_places"] for each in prolific.studies.values()][1:])
    assert places == [[], [3], [3], [6]]
    assert newest_study(prolific)["reward"] == 100
    assert not prolific.has_place(newest_study(prolific)["id"], participant(0))


def test_a_short_visit_is_paid_in_full(prolific, study):
    assert [do_submission(prolific, each).tasks_done for each in (ANN, BOB)] == [2, 1]
    assert [payment.cents for payment in prolific.paid] == [100, 100]
    assert_ledger_matches(prolific)


def test_someone_recruited_for_nothing_is_paid_and_joins_no_cohort(prolific, study):
    submission_id, url = prolific.start(study["id"], ANN)
    run("close", "s")
    person = Person()
    assert "paid in full" in person.open(url).text
    prolific.complete(submission_id, person.press("Finish").one("code").text)
    run("sweep")
    assert [payment.cents for payment in prolific.paid] == [100]
    assert not any(group["participant_ids"] for group in prolific.groups.values())


def test_returning_tasks_to_finish_early_waits_for_a_person(prolific, study):
    submission_id, person = start_submission(prolific, ANN)
    for _ in range(3):
        person.press("Return this task")
        person.press("Start the next task|Finish")
    prolific.complete(submission_id, person.page.one("code").text)
    run("sweep")
    assert (prolific.paid, status()["spending"]["visits_to_decide"]) == ([], 1)


def test_declining_consent_records_nothing(prolific, study):
    submission_id, url = prolific.start(study["id"], ANN)
    page = Person().open(url)
    assert study["completion_codes"][0]["code"] not in page.html
    prolific.complete(submission_id, page.link("I don't agree").rpartition("cc=")[2])
    run("sweep")
    assert prolific.submissions[submission_id]["return_requested"]
    assert not Worker.objects.exists()


def test_the_preview_and_forged_ids_show_no_data_and_record_nothing(prolific, study):
    person = Person()
    assert "This is a preview" in person.open(prolific.preview_url(study["id"])).text
    assert "thesis" in person.press("See an example task", {"consent": "on"}).turns[-1]
    _, url = prolific.start(study["id"], ANN)
    assert person.request("post", url.replace(ANN, BOB), {"consent": "on"}).status == 400
    assert not Worker.objects.exists()


def test_while_prolific_is_down_people_work_and_are_verified_later(prolific, study):
    _, url = prolific.start(study["id"], ANN)
    prolific.down = True
    Person().arrive(url).work_to_the_end()
    Person().arrive(url.replace(ANN, BOB)).work_to_the_end()
    assert status()["inferences"]["total"] == 0
    prolific.down = False
    run("sweep")
    work = Assignment.objects.order_by("pk").values_list("worker__platform_id", "status")
    assert list(work) == [(ANN, "counted"), (ANN, "counted"), (BOB, "void")]
    assert start_submission(prolific, participant(3))[1].page.stage == 1


def test_a_time_out_frees_the_place_and_its_work_is_paid_in_one_step(prolific, study, admin_client):
    submission_id, person = start_submission(prolific, ANN)
    held = person.submit(answers()).turns
    prolific.time_out(submission_id)
    run("sweep")
    assert start_submission(prolific, BOB)[1].page.turns == held
    visit = Visit.objects.get(platform_id=submission_id)
    assert "Unpaid, but its work (1 task) counts" in visit.attention
    url = reverse("admin:collection_visit_change", args=[visit.pk])
    for tab in [page_of(admin_client.get(url)) for _ in range(2)]:
        press(admin_client, tab, "Pay for their work", as_of="")
    run("sweep")
    assert ([each.cents for each in prolific.paid], status()["spending"]["visits_to_decide"]) == ([50], 0)


def test_someone_who_finished_as_time_ran_out_is_paid_in_full_within_a_full_budget(prolific, admin_user):
    load(2)
    launch_on("prolific", 1, "--budget", "1.34")
    submission_id, person = start_submission(prolific, ANN)
    person.work_to_the_end()
    prolific.time_out(submission_id)
    run("sweep")
    pay.approve(Visit.objects.get(), actor=admin_user)
    run("sweep")
    assert ([each.cents for each in prolific.paid], status()["spending"]["committed_cents"]) == ([100], 134)
    assert not prolific.has_place(newest_study(prolific)["id"], BOB)


@pytest.mark.parametrize("has_finished", [False, True])
def test_returning_withdraws_the_work_and_reopens_its_places(prolific, study, has_finished):
    submission_id, person = start_submission(prolific, ANN)
    person.submit(answers("zebra"))
    assert not Task.objects.filter(stage=2).exists()
    if has_finished:
        person.submit(answers("zebra"))
        prolific.complete(submission_id, "NOCODE")
        change_terms(approve_after_hours=48)
        run("sweep")
        assert Task.objects.filter(stage=2).count() == 2
    prolific.give_back(submission_id)
    run("sweep")
    if not has_finished:
        person.submit(answers("zebra"))
    assert "zebra" not in str([export("--format", name) for name in ("reflect", "raw", "flat")])
    assert (Task.objects.filter(stage=2).count(), status()["spending"]["visits_to_decide"]) == (0, 0)
    assert [do_submission(prolific, participant(n)).tasks_done for n in (2, 3)] == [2, 1]
    assert Task.objects.filter(stage=2).count() == 3


@pytest.mark.parametrize("status_after_freeing", ["AWAITING REVIEW", "PAUSED"])
@pytest.mark.parametrize("seen_full", [False, True])
def test_a_study_whose_last_place_is_returned_twice_finishes_by_itself(
    prolific, status_after_freeing, seen_full
):
    prolific.status_after_freeing = status_after_freeing
    load(2)
    launch_on("prolific", 1, "--tasks-per-visit", 1)
    do_submission(prolific, ANN)
    for number in (2, 3):
        submission_id, person = start_submission(prolific, participant(number))
        person.work_to_the_end()
        prolific.complete(submission_id, "NOCODE")
        if seen_full:
            run("sweep")
        prolific.give_back(submission_id)
        assert newest_study(prolific)["status"] == status_after_freeing
        run("sweep")
    do_submission(prolific, participant(4))
    assert (len(export()), newest_study(prolific)["total_available_places"]) == (2, 2)


@pytest.mark.parametrize("approves_after_hours", [0, 48])
def test_a_study_that_a_person_stopped_stays_stopped(prolific, admin_user, approves_after_hours):
    load(3)
    launch_on(
        "prolific", 1, "--tasks-per-visit", 1, "--budget", 99, "--approve-after-hours", approves_after_hours
    )
    visit, study = do_submission(prolific, ANN), newest_study(prolific)
    ProlificChannel().client.post(f"studies/{study['id']}/transition/", {"action": "STOP"}, repeatable=False)
    leave_out_visit(visit, actor=admin_user, reason="Careless")
    for command in (["sweep"], ["resume", "s"], ["sweep"], ["sweep"]):
        run(*command)
    assert (prolific.has_place(study["id"], BOB), study["total_available_places"]) == (False, 3)
    assert status()["stalls"][0]["code"] == "stopped_on_platform"
    run("close", "s")
    assert [each["code"] for each in status()["stalls"]] == ["unlaunched"]


@pytest.mark.parametrize("unclear", ["PROCESSING", "SOMETHING NEW"])
def test_a_submission_in_an_unclear_state_adds_no_place(prolific, admin_user, unclear):
    load(2)
    launch_on("prolific", 1, "--tasks-per-visit", 1, "--budget", 99)
    visit = do_submission(prolific, ANN)
    leave_out_visit(visit, actor=admin_user, reason="Careless")
    prolific.submissions[visit.platform_id]["status"] = unclear
    run("sweep")
    assert newest_study(prolific)["total_available_places"] == 2


def test_a_bonus_is_followed_by_its_reason(prolific, study, admin_user):
    pay.grant_bonus(do_submission(prolific, ANN), 75, actor=admin_user, reason="For your care.", token="t")
    run("sweep")
    run("sweep")
    assert prolific.messages == [(ANN, "We have sent you a bonus of $0.75. For your care.")]


def test_a_participants_message_is_shown_beside_their_visit_even_after_the_batch_has_ended(
    prolific, study, page, admin_client
):
    visit = do_submission(prolific, ANN)
    run("close", "s")
    run("sweep")
    prolific.write(ANN, study["id"], "Please <b>delete</b> my answers.")
    prolific.write(ANN, "another study", "Hello")
    run("sweep")
    run("sweep")
    assert "Participants' messages 1" in page("overview").text
    url = reverse("admin:collection_visit_change", args=[visit.pk])
    assert url in admin_client.get(page("overview").link("Participants' messages")).text
    assert "Please &lt;b&gt;delete" in admin_client.get(url).text
    press(admin_client, page_of(admin_client.get(url)), "Mark as read")
    assert "Participants' messages none" in page("overview").text


def test_a_budget_changes_its_currency_only_when_a_person_says_so(prolific, page, monkeypatch):
    load(2)
    Study.objects.update(budget_cents=10_000)
    prolific.currency = "GBP"
    question = "the budget of $100.00 would become £100.00"
    with pytest.raises(CommandError, match=re.escape(question)):
        launch_on("prolific", 1)
    form = fields_of(page("launch")) | {"stage": "1", "channel": "prolific", "reward": "1"}
    form |= {"confirm": page("launch", form).one("[name=confirm]").get("value")}
    assert (question in page("launch", form).text, Study.objects.get().currency) == (True, "USD")
    monkeypatch.setattr("sys.stdin", io.StringIO("y\ny\n"))
    assert question in run("launch", "s", "--stage", 1, "--channel", "prolific", "--reward", 1)[1]
    assert Study.objects.get().currency == "GBP"


def test_a_bonus_that_never_shows_goes_to_a_person(prolific, study, monkeypatch, admin_user, admin_client):
    pay.grant_bonus(do_submission(prolific, ANN), 75, actor=admin_user, reason="Thanks", token="t")
    prolific.fail_next(PAY_BONUS, "fail")
    run("sweep")
    pass_time(monkeypatch, prolific, hours=1)
    run("sweep")
    bonus = Payment.objects.get(kind="bonus")
    assert (bonus.state, prolific.calls.count(PAY_BONUS)) == ("unknown", 1)
    action = {"action": "send_again", "_selected_action": bonus.pk}
    admin_client.post(reverse("admin:collection_payment_changelist"), action)
    run("sweep")
    assert [payment.cents for payment in prolific.paid] == [100, 75]
    assert_ledger_matches(prolific)


def test_an_earlier_slow_bonus_does_not_settle_a_later_one(prolific, study, admin_user):
    visit, prolific.bonus_delay = do_submission(prolific, ANN), 60
    pay.grant_bonus(visit, 75, actor=admin_user, reason="Thanks", token="a")
    run("sweep")
    pay.grant_bonus(visit, 75, actor=admin_user, reason="Again", token="b")
    prolific.fail_next(PAY_BONUS, "fail")
    run("sweep")
    prolific.advance(120)
    run("sweep")
    assert Payment.objects.get(token="b").state == "sending"
    assert_ledger_matches(prolific)


def test_rejections_keep_to_the_policy_and_a_return_can_be_asked_for(prolific, admin_user):
    load(1)
    launch_on("prolific", 1)
    visit = do_submission(prolific, ANN)
    for category, feedback, message in [
        ("TOO_SLOWLY", "x" * 100, "only for"),
        ("LOW_EFFORT", "Poor", "100 char"),
    ]:
        with pytest.raises(ReflectError, match=message):
            reject(visit, actor=admin_user, feedback=feedback, category=category, also_leave_out=True)
    ProlificChannel().check_text(visit, "rejection", "x" * 100, "TOO_QUICKLY")
    pay.request_return(visit, actor=admin_user, reason="A technical fault")
    run("sweep")
    assert prolific.submissions[visit.platform_id]["return_requested"]


@pytest.mark.parametrize(
    "call", ["POST studies/", "POST studies/{id}/transition/", "POST participant-groups/"]
)
def test_a_lost_reply_makes_no_second_study(prolific, call):
    load(1)
    prolific.fail_next(call, "lose")
    launch_on("prolific", 1)
    run("sweep")
    assert ([each["status"] for each in prolific.studies.values()], len(prolific.groups)) == (["ACTIVE"], 1)


def test_a_pause_on_prolifics_own_site_is_respected(prolific, study):
    study["status"] = "PAUSED"
    run("sweep")
    assert (study["status"], status()["batches"][0]["status"]) == ("PAUSED", "paused")
    run("resume", "s")
    run("sweep")
    assert study["status"] == "ACTIVE"


def test_pay_is_in_the_accounts_currency_and_meets_its_minimum(prolific):
    load(1)
    prolific.currency = "GBP"
    with pytest.raises(CommandError, match=r"£6.00 an hour.*12 min, 2 of them for consent.*reward of 1.20"):
        launch_on("prolific", 1, "--minutes-per-task", 10)
    assert "£0.50 a task" in launch_on("prolific", 1)
    assert Study.objects.get().currency == "GBP"


def test_work_that_comes_after_a_time_out_waits_for_a_decision_on_its_pay(prolific, study):
    submission_id, person = start_submission(prolific, ANN)
    prolific.time_out(submission_id)
    run("sweep")
    person.submit(answers())
    assert status()["spending"]["visits_to_decide"] == 1

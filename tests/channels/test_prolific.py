import pytest
from django.core.management import CommandError
from django.urls import reverse

from collection.channels.prolific.places import people_needed
from collection.lib.errors import ReflectError
from collection.models import Assignment, Payment, Study, Visit, Worker
from collection.pay import decisions as pay
from tests.support.people import Person, answers
from tests.support.platforms import (
    assert_ledger_matches,
    do_submission,
    launch_on,
    newest_study,
    participant,
    pass_time,
    start_submission,
)
from tests.support.studies import load, run, status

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


@pytest.mark.parametrize("leave", ["give_back", "time_out"])
def test_a_dropout_frees_their_place(prolific, study, leave):
    submission_id, person = start_submission(prolific, ANN)
    held = person.submit(answers()).turns
    getattr(prolific, leave)(submission_id)
    run("sweep")
    assert start_submission(prolific, BOB)[1].page.turns == held
    assert "Unpaid, but its work (1 task) counts" in Visit.objects.get(platform_id=submission_id).attention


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
            pay.reject(visit, actor=admin_user, feedback=feedback, category=category, also_leave_out=True)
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
    with pytest.raises(CommandError, match=r"£6.00 an hour.*reward of 1.00"):
        launch_on("prolific", 1, "--minutes-per-task", 10)
    assert "£0.50 a task" in launch_on("prolific", 1)
    assert Study.objects.get().currency == "GBP"


def test_work_that_comes_after_a_time_out_waits_for_a_decision_on_its_pay(prolific, study):
    submission_id, person = start_submission(prolific, ANN)
    prolific.time_out(submission_id)
    run("sweep")
    person.submit(answers())
    assert status()["spending"]["visits_to_decide"] == 1

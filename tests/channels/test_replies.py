"""A reply that can't be read is a stall, and stops nothing else."""

import pytest
from django.core.management import CommandError

from collection.models import Batch, Message, Notice, PlatformState, Visit
from collection.pay.decisions import grant_bonus, send_message
from collection.sync.follow_up import follow_up_is_due
from tests.support.platforms import (
    accept_hit,
    assert_ledger_matches,
    do_hit,
    do_submission,
    hand_back,
    launch_on,
    newest_study,
    participant,
    pass_time,
    start_submission,
)
from tests.support.studies import change_terms, load, run, status

pytestmark = pytest.mark.django_db(transaction=True)
ANN, BOB = participant(1), participant(2)
WHOLE_REPLIES = {
    "not JSON": lambda body: "<html>Sign in</html>",
    "no fields": lambda body: {},
    "a list": lambda body: [1],
    "wrong types": lambda body: {name: [[]] for name in body} if isinstance(body, dict) else body,
}
IN_EVERY_WAY = pytest.mark.parametrize("garble", WHOLE_REPLIES.values(), ids=WHOLE_REPLIES)


def stall_codes():
    return [each["code"] for each in status()["stalls"] if each["code"] != "unlaunched"]


def with_first(key, change):
    return lambda body: body | {key: [*map(change, body[key][:1]), *body[key][1:]]}


def without(field):
    return lambda item: {name: value for name, value in item.items() if name != field}


@pytest.fixture
def study(prolific):
    load(6)
    launch_on("prolific", 1, "--tasks-per-visit", 1)
    return newest_study(prolific)


@pytest.mark.parametrize(
    "renamed",
    [{}, {"datetime_created": "sent_at"}, {"sender_id": "sender"}],
    ids=["client", "spec", "unread"],
)
def test_a_message_arrives_under_each_of_prolifics_field_names(prolific, study, renamed):
    do_submission(prolific, ANN)
    prolific.write(ANN, study["id"], "I withdraw. \ud83d\0")
    prolific.garble["GET messages/"] = with_first(
        "results", lambda item: {renamed.get(name, name): value for name, value in item.items()}
    )
    run("sweep")
    assert (Message.objects.get().text, stall_codes()) == ("I withdraw. \ufffd\ufffd", [])


@pytest.mark.parametrize(
    "change", [without("datetime_created"), lambda item: item | {"body": ["secret"]}, lambda item: None]
)
def test_one_unreadable_message_is_a_stall_and_arrives_once_it_can_be_read(
    prolific, study, page, monkeypatch, change
):
    do_submission(prolific, ANN)
    for text in ("secret", "second"):
        prolific.write(ANN, study["id"], text)
    prolific.garble["GET messages/"] = with_first("results", change)
    pass_time(monkeypatch, prolific, hours=1)
    assert "can't be read" in run("sweep")[1]
    assert ([each.text for each in Message.objects.all()], follow_up_is_due()) == (["second"], False)
    assert stall_codes() == ["unread_messages"]
    for shown in (run("status", "s")[0], page("overview").text):
        assert ("withdrawals, may be missing" in shown, "keeps asking" in shown) == (True, True)
        assert "secret" not in shown
    with pytest.raises(CommandError):
        run("doctor", "--only", "prolific")
    prolific.garble.clear()
    run("sweep")
    assert (Message.objects.count(), stall_codes()) == (2, [])


def test_messages_that_prolific_refuses_to_list_are_a_stall_even_after_the_batch_has_ended(prolific, study):
    run("close", "s")
    run("sweep")
    prolific.token = "changed"
    run("sweep")
    assert stall_codes() == ["unread_messages"]


@IN_EVERY_WAY
@pytest.mark.parametrize("operation", ["GET submissions/", "GET studies/{id}/", "GET messages/"])
def test_prolific_still_pays_pauses_and_closes(prolific, study, admin_user, operation, garble):
    grant_bonus(do_submission(prolific, ANN), 75, actor=admin_user, reason="Thanks", token="t")
    prolific.garble[operation] = garble
    change_terms(approve_after_hours=0)
    run("sweep")
    assert [each.cents for each in prolific.paid] == [50, 75]
    assert stall_codes() == ["unread_messages" if "messages" in operation else "unread_reply"]
    for command, expected in [("pause", "PAUSED"), ("close", "COMPLETED")]:
        run(command, "s")
        run("sweep")
        assert study["status"] == expected
    prolific.garble.clear()
    run("sweep")
    assert (stall_codes(), PlatformState.objects.get().due_at) == ([], None)
    assert_ledger_matches(prolific)


@pytest.mark.parametrize("change", [without("participant_id"), without("status"), lambda item: "text"])
def test_one_unreadable_submission_holds_up_no_other(prolific, study, change):
    start_submission(prolific, ANN)
    change_terms(approve_after_hours=0)
    prolific.garble["GET submissions/"] = with_first("results", change)
    do_submission(prolific, BOB)
    assert ([each.worker_id for each in prolific.paid], stall_codes()) == ([BOB], ["unread_reply"])
    assert (study["status"], study["total_available_places"]) == ("ACTIVE", 6)


def test_a_list_whose_next_page_is_itself_ends_as_a_stall(prolific, study):
    prolific.garble["GET submissions/"] = lambda body: body | {"_links": {"next": {"href": "?page=1"}}}
    run("sweep")
    assert stall_codes() == ["unread_reply"]


@IN_EVERY_WAY
def test_a_participant_works_although_their_submission_cannot_be_read(prolific, study, garble):
    prolific.garble["GET submissions/{id}/"] = garble
    assert (do_submission(prolific, ANN).state, status()["inferences"]["total"]) == ("submitted", 5)


def test_unreadable_answers_to_payments_hold_up_no_other_and_nothing_goes_twice(prolific, study, admin_user):
    for number in range(4):
        visit = do_submission(prolific, participant(number))
        grant_bonus(visit, 75, actor=admin_user, reason="Thanks", token=str(number))
        prolific.bonus_delay = 60
    send_message(visit, actor=admin_user, text="Hello")
    change_terms(approve_after_hours=0)
    for operation in (
        "POST submissions/{id}/transition/",
        "POST bulk-bonus-payments/{id}/pay/",
        "POST messages/",
    ):
        prolific.garble[operation] = WHOLE_REPLIES["not JSON"]
    run("sweep")
    assert (len(prolific.paid), stall_codes()) == (8, ["unread_reply"])
    prolific.advance(60)
    run("sweep")
    assert [text for _, text in prolific.messages].count("Hello") == 1
    assert Notice.objects.get(text="Hello").state == "unknown"
    assert_ledger_matches(prolific)


@pytest.mark.parametrize(
    "operation", ["POST studies/", "POST participant-groups/", "GET projects/{id}/studies/"]
)
def test_an_unreadable_reply_makes_no_second_study(prolific, operation):
    load(1)
    prolific.garble[operation] = WHOLE_REPLIES["no fields"]
    launch_on("prolific", 1)
    assert stall_codes() == ["unread_reply"]
    prolific.garble.clear()
    run("sweep")
    assert ([each["status"] for each in prolific.studies.values()], len(prolific.groups)) == (["ACTIVE"], 1)


@pytest.mark.parametrize(
    "operation",
    ["GET workspaces/", "GET workspaces/{id}/balance/", "GET filters/", "POST study-cost-calculator/"],
)
def test_a_quote_that_cannot_be_read_is_a_plain_refusal(prolific, operation):
    load(1)
    prolific.garble[operation] = WHOLE_REPLIES["wrong types"]
    with pytest.raises(CommandError, match="can't be read"):
        launch_on("prolific", 1)
    assert not Batch.objects.exists()


@IN_EVERY_WAY
def test_mturk_still_pays_and_closes_and_writes_off_no_work(mturk, monkeypatch, garble):
    load(3)
    launch_on("mturk", 1)
    do_hit(mturk, "AANN")
    mturk.garble["ListHITs"] = garble
    unseen = do_hit(mturk, "ABOB")
    change_terms(approve_after_hours=0)
    pass_time(monkeypatch, mturk, hours=2)
    run("close", "s")
    run("sweep")
    assert (len(mturk.paid), mturk.available("ACY"), stall_codes()) == (1, [], ["unread_reply"])
    assert Visit.objects.get(pk=unseen.pk).state == "unverified"
    mturk.garble.clear()
    run("sweep")
    assert (len(mturk.paid), stall_codes()) == (2, [])


def test_one_unreadable_mturk_assignment_holds_up_no_other_and_is_not_bought_again(mturk):
    load(2)
    launch_on("mturk", 1, "--approve-after-hours", 0, "--budget", 99)
    for name in ("AANN", "ABOB"):
        person = accept_hit(mturk, name)
        person.work_to_the_end(name)
        hand_back(mturk, person)
    mturk.garble["ListAssignmentsForHIT"] = with_first(
        "Assignments", lambda item: item | {"AssignmentStatus": "New"} if item["WorkerId"] == "AANN" else item
    )
    run("sweep")
    assert ([each.worker_id for each in mturk.paid], stall_codes()) == (["ABOB"], ["unread_reply"])
    assert mturk.available("ACY") == []


def test_a_page_in_place_of_mturks_answer_is_not_taken_for_an_approval(mturk):
    load(1)
    launch_on("mturk", 1, "--approve-after-hours", 0)
    mturk.garble["ApproveAssignment"] = WHOLE_REPLIES["not JSON"]
    assert (do_hit(mturk, "AANN").state, stall_codes()) == ("submitted", ["unread_reply"])
    run("sweep")
    assert (len(mturk.paid), stall_codes()) == (1, [])
    assert_ledger_matches(mturk)

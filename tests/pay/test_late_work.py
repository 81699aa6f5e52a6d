"""Work on a paid link whose time has run out is paid where its page says so, and never past the budget."""

import copy

import pytest

from collection.models import Assignment
from collection.pay.owed import owed_cents
from tests.support.people import answers
from tests.support.rules import check_rules
from tests.support.studies import join, launch, let_holds_run_out, load, run, status

pytestmark = pytest.mark.django_db(transaction=True)
TIGHT, ROOMY = ["--budget", 3], ["--budget", 9]


def three_lapsed_holds(options, *, past_the_grace):
    study, link = load(3), launch(1, "--reward", "1", *options)
    late = [join(link, name) for name in "abc"]
    let_holds_run_out(past_the_grace=past_the_grace)
    run("sweep")
    return study, link, late


def notice(page):
    banner = page.one("[data-task-state]")
    return "" if "hidden" in banner.attrib else banner[0].text


@pytest.mark.parametrize(("options", "others_do", "owed"), [(TIGHT, 0, 300), ([], 0, 300), (ROOMY, 3, 600)])
def test_a_lapsed_hold_keeps_its_money_through_the_grace_period(options, others_do, owed):
    study, link, late = three_lapsed_holds(options, past_the_grace=False)
    assert join(link, "dan").work_to_the_end() == others_do
    assert status()["stalls"] == [each for each in status()["stalls"] if each["code"] == "unlaunched"]
    for person in late:
        assert (
            notice(person.reload()) == "Time is up. You will still be paid if you submit within 10 minutes."
        )
        assert "earned $1.00" in person.submit(answers()).text
    assert owed_cents(study) == owed
    check_rules("s")


@pytest.mark.parametrize("options", [TIGHT, []])
def test_after_the_grace_period_work_whose_money_has_gone_is_refused_and_its_text_kept(options):
    study, link, late = three_lapsed_holds(options, past_the_grace=True)
    assert join(link, "dan").work_to_the_end() == 3
    for person in late:
        assert "can no longer be submitted or paid" in notice(copy.copy(person).reload())
        shown = person.submit(answers()).text
        assert ("can no longer be submitted or paid" in shown, "kind and patient" in shown) == (True, True)
    assert owed_cents(study) == 300
    check_rules("s")


@pytest.mark.parametrize(("options", "others_do"), [(TIGHT, 0), (ROOMY, 3)])
def test_a_task_that_is_reserved_again_is_sure_to_be_paid(options, others_do):
    study, link, (ann, *_) = three_lapsed_holds(options, past_the_grace=True)
    if others_do:
        join(link, "dan").work_to_the_end()
    assert "can still be paid" in notice(ann.reload())
    again = ann.press("Reserve it again", {"answer_1": "typed before"})
    assert (notice(again), again.value("answer_1"), "30 min left" in again.text) == ("", "typed before", True)
    assert join(link, "eve").work_to_the_end() == (0 if others_do else 2)
    assert "earned $1.00" in ann.submit(answers()).text
    assert owed_cents(study) == (400 if others_do else 300)
    check_rules("s")


def test_work_that_is_submitted_after_the_grace_period_counts_while_its_place_is_free():
    study, _, late = three_lapsed_holds(TIGHT, past_the_grace=True)
    for person in late:
        person.submit_and_stop(answers())
    assert (owed_cents(study), Assignment.objects.filter(status="counted").count()) == (300, 3)


def test_money_that_was_kept_without_a_place_goes_back_after_the_grace_period():
    _, link, _ = three_lapsed_holds(ROOMY, past_the_grace=False)
    join(link, "dan").work_to_the_end()
    assert (status()["spending"]["committed_cents"], status()["batches"][0]["status"]) == (600, "open")
    let_holds_run_out(past_the_grace=True)
    run("sweep")
    assert (status()["spending"]["committed_cents"], status()["batches"][0]["status"]) == (300, "finished")


def test_the_grace_period_is_stated_before_consent_and_on_the_task(client):
    load(1)
    link = launch(1, "--reward", "1")
    stated = "pay is kept for you for 10 more minutes"
    assert (stated in client.get(link).text, stated in join(link, "ann").page.text) == (True, True)


def test_a_returned_tasks_page_promises_no_pay(client):
    load(1)
    ann = join(launch(1, "--reward", "1"), "ann")
    task = ann.page.url
    ann.press("Return this task")
    assert (
        client.get(f"{task}draft/").json()["notice"]
        == "You returned this task, so it can't be submitted or paid."
    )


def test_someone_who_has_been_barred_since_cannot_reserve_their_task_again():
    run("roster", "barred", "--add", "zed")
    _, _, (barred, other, _) = three_lapsed_holds(["--bar-roster", "barred"], past_the_grace=True)
    run("roster", "barred", "--add", "a")
    for person in (barred, other):
        person.request("post", f"{person.page.url}again/", {})
    assert [each.worker.platform_id for each in Assignment.objects.filter(status="held")] == ["b"]
    assert "earned $1.00" not in barred.submit(answers()).text
    assert not Assignment.objects.exclude(submitted_at=None).exists()

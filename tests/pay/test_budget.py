from datetime import timedelta

import pytest
from django.db.models import F

import reflect
from collection.models import Assignment, Batch, Study, Worker
from collection.pay.owed import owed_cents
from collection.workers import standing
from collection.workers.exclusion import leave_out
from tests.support.people import answers, fields_of
from tests.support.rules import check_rules
from tests.support.studies import answer_one, join, judge, launch, let_holds_run_out, load, run, status

pytestmark = pytest.mark.django_db(transaction=True)


def committed():
    return status()["spending"]["committed_cents"]


def lapse():
    let_holds_run_out(past_the_grace=True)
    run("sweep")


@pytest.mark.parametrize("budget", [["--budget", "4"], []])
def test_excluded_holders_who_submit_use_up_their_places_money(admin_user, budget):
    study = load(4)
    link = launch(1, "--reward", "1", *budget)
    holders = [join(link, name) for name in "abc"]
    for worker in Worker.objects.all():
        standing.exclude(worker, actor=admin_user, reason="Careless")
    for holder in holders:
        holder.submit(answers())
    assert (join(link, "d").work_to_the_end(), owed_cents(study), committed()) == (1, 400, 400)


def test_a_closed_batch_commits_its_holds_only_until_they_end():
    load(2)
    link = launch(1, "--reward", "1", "--budget", "2")
    ann, _ = join(link, "ann"), join(link, "bob")
    run("close", "s")
    assert committed() == 200
    ann.press("Return this task")
    lapse()
    assert committed() == 0
    assert join(launch(1, "--reward", "1"), "cy").work_to_the_end() == 2


def test_lapsed_holds_give_no_more_tasks_than_a_visit_has():
    study = load(4)
    link, tabs = launch(1, "--reward", "1", "--tasks-per-visit", 1), []
    for name in "abc":
        tabs.append(join(link, "ann"))
        if not tabs[-1].page.stage:
            tabs[-1].press("Start the next task")
        lapse()
        join(link, name).submit(answers())
    tabs.append(join(link, "ann"))
    tabs[-1].press("Start the next task")
    for tab in tabs:
        tab.submit(answers("by ann"))
    assert (Worker.objects.get(platform_id="ann").visits.get().tasks_done, owed_cents(study)) == (1, 400)
    assert not Assignment.objects.filter(status="held").exists()
    check_rules("s")


@pytest.mark.parametrize("how", ["return", "lapse", "leave out"])
def test_surplus_work_takes_a_place_that_comes_free(how):
    study = load(1)
    link = launch(1, "--reward", "1", "--budget", "9")
    ann = join(link, "ann")
    lapse()
    bob = join(link, "bob")
    ann.submit(answers())
    if how == "return":
        bob.press("Return this task")
    elif how == "lapse":
        lapse()
    else:
        bob.submit(answers())
        leave_out(Assignment.objects.get(status="counted"), actor=None, reason="Careless")
    assert Assignment.objects.get(status="counted").worker.platform_id == "ann"
    assert (join(link, "cy").page.stage, committed()) == (None, owed_cents(study))
    check_rules("s")


def test_the_time_of_a_lapsed_hold_counts_when_its_draft_is_taken_up():
    load(1)
    ann = join(launch(1), "ann")
    ann.press("Save a draft", answers())
    earlier = timedelta(minutes=31)
    Assignment.objects.update(started_at=F("started_at") - earlier, expires_at=F("expires_at") - earlier)
    run("sweep")
    again = join(launch(1), "ann")
    again.press("Start the next task")
    again.submit(answers())
    assert 31 * 60 <= Assignment.objects.get().seconds < 33 * 60


def test_two_stages_are_refused_by_their_total(page):
    load(3)
    Study.objects.update(budget_cents=500)
    form = fields_of(page("launch")) | {"reward": "0.50", "reward_2": "0.75"}
    assert "This would cost $8.25, but only $5.00" in page("launch", form).text


def test_reopened_places_head_every_overview_and_filling_the_gaps_quotes_them(page, admin_client, admin_user):
    study = load(2)
    link = launch(1, "--reward", "1")
    join(link, "ann").work_to_the_end()
    standing.exclude(Worker.objects.get(), actor=admin_user, reason="Careless")
    problem = "needs $2.00 more for places that have reopened"
    assert problem in run("status", "s")[0].splitlines()[1]
    assert "reflect launch s --stage 1 --fill-gaps" in run("status", "s")[0]
    assert problem in admin_client.get("/admin/").text
    assert problem in page("overview").one(".overview > *").text_content()

    form = fields_of(page("launch")) | {"stage": "1", "fill_gaps": "on"}
    quoted = page("launch", form)
    assert "Reopens 2 assignments of Batch" in quoted.text
    assert (join(link, "bob").page.stage, launch(1, "--fill-gaps", "--yes")) == (None, link)
    page("launch", form | {"confirm": quoted.one("[name=confirm]").get("value")})
    assert (join(link, "bob").work_to_the_end(), owed_cents(study), Batch.objects.count()) == (2, 400, 1)
    assert [each["code"] for each in status()["stalls"]] == ["unlaunched"]


def test_a_budget_offers_as_many_reopened_places_as_it_covers(admin_user):
    load(3)
    link = launch(1, "--reward", "1", "--budget", "5")
    join(link, "ann").work_to_the_end()
    standing.exclude(Worker.objects.get(), actor=admin_user, reason="Careless")
    assert (join(link, "bob").work_to_the_end(), committed()) == (2, 500)
    assert status()["stalls"][0]["code"] == "over_budget"


def test_tasks_that_wait_for_a_launch_are_named_with_the_step(page):
    load(1)
    answer_one(launch(1), "ann")
    assert "Stage 2: 1 task waits for a launch.\n  Run `reflect launch s --stage 2`" in run("status", "s")[0]
    assert page("overview").link("Launch them").endswith("launch/?stage=2&limit=1")


def test_filling_the_gaps_quotes_both_stages_of_left_out_inferences(page, admin_user):
    study = load(3)
    stage_1, stage_2 = launch(1, "--reward", "0.50"), launch(2, "--reward", "0.75")
    join(stage_1, "ann").work_to_the_end()
    judge(stage_2, "a")
    standing.exclude(study.workers.get(platform_id="ann"), actor=admin_user, reason="Careless")
    before = owed_cents(study)
    with pytest.raises(reflect.ReflectError, match=r"\$1\.50(?s:.*)Not in this total: Stage 2 for 3"):
        reflect.study("s").launch(1, fill_gaps=True)

    form = fields_of(page("launch")) | {"fill_gaps": "on"}
    button = page("launch", form).one("[name=confirm]")
    assert button.text == "Launch for up to $8.25"
    page("launch", form | {"confirm": button.get("value")})
    join(stage_1, "bob").work_to_the_end("again")
    for name in "abc":
        judge(stage_2, name)
    assert (status()["responses"], status()["stalls"], owed_cents(study) - before) == (45, [], 825)


def test_a_batch_that_is_done_and_paid_reads_as_finished_with_nothing_committed(
    page, admin_client, admin_user
):
    load(2)
    link = launch(1, "--reward", "1", "--budget", 5)
    join(link, "ann").work_to_the_end()
    assert "Owed to link workers $2.00" in page("overview").text
    run("owed", "s", "--mark-paid")
    assert [each["status"] for each in status()["batches"]] == ["finished"]
    assert "$2.00 paid and $0.00 in fees; $0.00 more committed" in run("status", "s")[0]
    assert "Owed to link workers none" in page("overview").text
    assert ">finished<" in admin_client.get("/admin/collection/batch/").text

    leave_out(Assignment.objects.first(), actor=admin_user, reason="Careless")
    assert [each["status"] for each in status()["batches"]] == ["open"]

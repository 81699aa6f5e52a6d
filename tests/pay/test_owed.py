import csv
import io

import pytest

from collection.models import Assignment, Study, Visit
from collection.pay.decisions import grant_bonus
from collection.workers.exclusion import leave_out, take_back_in
from tests.support.people import answers
from tests.support.studies import (
    answer_one,
    join,
    judge,
    launch,
    let_holds_run_out,
    load,
    ready_for_stage_2,
    run,
    status,
)

pytestmark = pytest.mark.django_db(transaction=True)


def owed(*options):
    return {row["worker"]: row["owed"] for row in csv.DictReader(io.StringIO(run("owed", "s", *options)[0]))}


def test_surplus_work_and_bonuses_are_owed_and_an_id_stays_text(admin_user):
    load(1)
    link = launch(1, "--reward", "0.35", "--budget", 5)
    late = join(link, "=SUM(A1)")
    let_holds_run_out()
    answer_one(link, "bob")
    late.submit(answers())
    grant_bonus(Visit.objects.last(), 100, actor=admin_user, reason="Thanks", token="t")
    assert owed() == {"'=SUM(A1)": "0.35", "bob": "1.35"}
    assert status()["spending"]["committed_cents"] == 170


def test_what_is_marked_paid_is_not_owed_again():
    load(2)
    ann = answer_one(launch(1, "--reward", "0.35"), "ann")
    assert owed("--mark-paid") == {"ann": "0.35"}
    assert owed("--mark-paid") == {"ann": "0.00"}
    ann.press("Start the next task")
    ann.submit(answers())
    assert owed() == {"ann": "0.35"}


@pytest.mark.parametrize(("options", "stage"), [([], None), (["--budget", "5"], 1)])
def test_a_paid_link_reopens_left_out_work_only_within_a_budget(admin_user, options, stage):
    load(1)
    link = launch(1, "--reward", "1", *options)
    answer_one(link, "ann")
    leave_out(Assignment.objects.get(), actor=admin_user, reason="Off topic")
    assert join(link, "bob").page.stage == stage
    assert owed() == {"ann": "1.00"}
    assert ("confirmed total" in run("status", "s")[0]) == (stage is None)
    Study.objects.update(budget_cents=500)
    run("sweep")
    assert join(link, "bob").page.stage == 1


def test_leaving_out_withholds_only_the_unfunded_place_and_undoing_leaks_no_money(admin_user):
    link = ready_for_stage_2(1, "--reward", "1")
    judge(link, "a")
    work = Assignment.objects.get(task__stage=2)
    leave_out(work, actor=admin_user, reason="Off topic")
    assert [join(link, name).page.stage for name in "bcd"] == [2, 2, None]
    Study.objects.update(budget_cents=1000)
    for _ in range(3):
        take_back_in(work, actor=admin_user)
        leave_out(work, actor=admin_user, reason="Off topic")
    assert status()["spending"]["committed_cents"] == 400


def test_a_paused_link_says_so_and_resumes():
    load(1)
    link = launch(1)
    run("pause", "s", "--stage", 1)
    assert "is paused" in join(link, "ann").page.text
    run("resume", "s")
    assert join(link, "ann").page.stage == 1

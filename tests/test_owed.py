import csv
import io

import pytest

from collection.exclusion import leave_out
from collection.models import Assignment, Visit
from collection.pay.decisions import grant_bonus
from tests.support.people import answers
from tests.support.studies import answer_one, join, launch, let_holds_run_out, load, run, status

pytestmark = pytest.mark.django_db(transaction=True)


def owed(*options):
    return {row["worker"]: row["owed"] for row in csv.DictReader(io.StringIO(run("owed", "s", *options)[0]))}


def test_surplus_work_and_bonuses_are_owed_and_an_id_stays_text(admin_user):
    load(1)
    link = launch(1, "--reward", "0.35")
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
    assert join(launch(1, "--reward", "1"), "bob").page.stage == 1


def test_a_paused_link_says_so_and_resumes():
    load(1)
    link = launch(1)
    run("pause", "s", "--stage", 1)
    assert "is paused" in join(link, "ann").page.text
    run("resume", "s")
    assert join(link, "ann").page.stage == 1

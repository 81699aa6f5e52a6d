"""Flags in the sweep, the queue and the way of pay. Scripted workers are always too fast."""

import pytest
from django.urls import reverse

from collection.models import Payment, Response, Study
from quality.models import Flag, SpotCheck
from tests.support.platforms import do_hit, launch_on
from tests.support.studies import judge, load, ready_for_stage_2, run, status

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def _flags_on(settings):
    settings.FLAGS = True


@pytest.fixture
def decide(admin_client):
    def decide(flags, decision):
        for flag in flags:
            admin_client.post(reverse("admin:quality_flag_change", args=[flag.pk]), {"decision": decision})
        run("sweep")

    return decide


def test_flagged_work_counts_but_is_not_paid_until_a_person_clears_it(mturk, decide):
    load(1)
    launch_on("mturk", 1, "--approve-after-hours", 0)
    do_hit(mturk, "AANN")
    assert (status()["inferences"]["total"], mturk.paid) == (5, [])
    decide(Flag.objects.all(), "upheld")
    assert (status()["spending"]["visits_to_decide"], mturk.paid) == (1, [])
    decide(Flag.objects.all(), "dismissed")
    assert len(mturk.paid) == 1


def test_flags_change_neither_the_data_nor_the_sample_until_a_reviewer_drops_the_work(decide):
    link = ready_for_stage_2()
    for name in "abc":
        judge(link, name)
    assert not Flag.objects.exists()
    run("sweep")
    assert (status()["responses"], SpotCheck.objects.count()) == (15, 1)
    too_fast = Flag.objects.filter(kind="fast", assignment__worker__platform_id="a")
    decide(too_fast, "dropped")
    assert status()["responses"] == 10
    decide(too_fast, "undo")
    assert status()["responses"] == 15


def test_a_broken_model_is_reported_and_the_flags_that_need_none_still_stand(tmp_path, admin_client):
    ready_for_stage_2()
    Study.objects.update(model=str(tmp_path / "nowhere"))
    assert "can't be loaded" in run("sweep")[1]
    assert Flag.objects.get().kind == "fast"
    assert (
        "be loaded" in admin_client.get(reverse("admin:study_overview", args=[Study.objects.get().pk])).text
    )


def test_an_answer_stays_dropped_while_any_of_its_flags_says_so(decide, settings):
    settings.FLAGS = False
    link = ready_for_stage_2()
    for name in "ab":
        judge(link, name)
    response = Response.objects.first()
    about = {
        "study": Study.objects.get(),
        "assignment": response.assignment,
        "response": response,
        "priority": 1,
    }
    flags, counts = [], []
    for kind in ("abusive", "unrelated"):  # The second is raised after the decision on the first.
        flags.append(Flag.objects.create(kind=kind, **about))
        decide(flags[-1:], "dropped")
    counts.append(status()["dropped_as"])
    for flag in reversed(flags):
        decide([flag], "undo")
        counts.append(status()["dropped_as"])
    assert (counts, status()["responses"]) == ([{"harmful": 1}, {"harmful": 1}, {}], 10)


def test_an_excluded_workers_flagged_visit_waits_for_a_pay_decision(mturk):
    load(2)
    launch_on("mturk", 1, "--approve-after-hours", 0)
    for name in ("AANN", "ABOB"):
        do_hit(mturk, name)
    run("exclude", "s", "AANN")
    run("sweep")
    assert Flag.objects.filter(state="open", kind="fast").count() == 2
    assert (Payment.objects.count(), status()["spending"]["visits_to_decide"]) == (0, 1)
    run("exclude", "s", "AANN", "--undo")
    run("sweep")
    assert (Payment.objects.count(), status()["spending"]["visits_to_decide"]) == (0, 0)

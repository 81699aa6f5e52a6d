"""Bulk work goes in steps, by sets, and goes on after a crash."""

import pytest
from django.core.management import CommandError
from django.db import connection
from django.test.utils import CaptureQueriesContext

from collection.db import steps
from collection.models import Assignment, Batch, Dialogue, Response, Study, Task, Visit, Worker
from collection.workers import standing
from reflect_site.services.deletion import delete_study
from reflect_site.services.erasure import erase_worker
from tests.support.rules import check_rules
from tests.support.studies import export, finished_study, judge, load, ready_for_stage_2, run, status

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def crash_between_steps(monkeypatch):
    """The process dies at the first place where it would go on to a second step."""

    def one_step(items, size):
        first, *rest = [*items, None]
        yield [first] if first else []
        if any(rest):
            monkeypatch.undo()
            raise SystemExit

    return lambda: monkeypatch.setattr(steps, "in_chunks", one_step)


@pytest.mark.parametrize("who", ["writer", "ann"])
def test_excluding_a_worker_takes_as_many_queries_for_many_tasks_as_for_few(admin_user, who):
    counts = []
    for name, tasks in [("warm", 1), ("few", 2), ("many", 6)]:
        judge(ready_for_stage_2(tasks, "--reward", "1", name=name), "ann")
        worker = Worker.objects.get(study__name=name, platform_id=who)
        with CaptureQueriesContext(connection) as queries:
            standing.exclude(worker, actor=admin_user, reason="Careless")
        counts.append(len(queries))
        assert status(name)["votes"] == 0
    assert counts[1] == counts[2]
    check_rules("many")


@pytest.mark.parametrize("action", ["exclude", "erase", "include"])
def test_the_sweep_finishes_a_decision_on_a_worker_that_broke_off(admin_user, crash_between_steps, action):
    judge(ready_for_stage_2(3), "ann")
    ann = Worker.objects.get(platform_id="ann")
    if action == "include":
        standing.exclude(ann, actor=admin_user, reason="Careless")
    crash_between_steps()
    actions = {
        "exclude": lambda: standing.exclude(ann, actor=admin_user, reason="Careless"),
        "erase": lambda: erase_worker(ann, actor=admin_user),
        "include": lambda: standing.include(ann, actor=admin_user),
    }
    with pytest.raises(SystemExit):
        actions[action]()
    assert status()["votes"] == (5 if action == "include" else 10)
    run("sweep")
    assert (status()["votes"], Response.objects.count()) == (
        15 * (action == "include"),
        15 * (action != "erase"),
    )
    assert not Worker.objects.filter(decision_under_way=True).exists()
    assert list(Task.objects.filter(stage=2).values_list("counted", flat=True)) == [action == "include"] * 3


def test_the_sweep_finishes_a_deletion_that_broke_off(crash_between_steps):
    judge(ready_for_stage_2(2), "ann")
    crash_between_steps()
    with pytest.raises(SystemExit):
        delete_study(Study.objects.get())
    assert Study.objects.get().being_deleted
    run("sweep")
    assert (Study.objects.count(), Assignment.objects.count()) == (0, 0)


@pytest.mark.long
def test_finished_work_in_several_parts_is_one_batch_a_stage_and_loading_again_adds_nothing():
    finished_study(90)
    assert sorted(Batch.objects.values_list("capacity", flat=True)) == [90, 90]
    assert list(Visit.objects.values_list("tasks_done", flat=True)) == [90] * 3
    before = export()
    finished_study(90)
    assert (len(before), export()) == (90, before)
    check_rules("s")


def test_a_fault_in_the_last_part_of_finished_work_stores_nothing():
    judge(ready_for_stage_2(), "ann")
    seen = Dialogue.objects.get()
    answers = {f"reaction_{q}": f"Thought {q}" for q in range(1, 6)} | {
        f"responses_{q}": ["Oh?"] for q in range(1, 6)
    }
    records = [{"id": f"n{n}", "speaker": "Sam", "utterances": [f"News {n}."]} | answers for n in range(50)]
    with pytest.raises(CommandError, match="saw Dialogue d1 up to another turn"):
        load([*records, {"id": "d1", "speaker": "Sam", "utterances": seen.turns[:1]} | answers])
    assert Dialogue.objects.count() == 1

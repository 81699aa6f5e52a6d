import pytest
from django.core.management import CommandError

from collection.batches.lifecycle import close_batch
from collection.batches.progress import batch_progress
from collection.models import Assignment, Batch, Study, Task, Worker
from collection.places import make_room
from collection.work.visits import advance
from tests.support.people import answers, responses
from tests.support.studies import answer_one, join, judge, launch, load, ready_for_stage_2, run, status

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
def test_submitted_stage_1_work_is_at_once_a_task_for_three_others(order):
    load(2)
    links = {stage: launch(stage) for stage in order}
    answer_one(links[1], "ann")
    assert [join(links[2], name).page.stage for name in "bcde"] == [2, 2, 2, None]


def test_nobody_works_in_both_stages():
    load(2)
    stage_1, stage_2 = launch(1), launch(2)
    answer_one(stage_1, "ann")
    judge(stage_2, "bob")
    assert join(stage_2, "ann").page.stage is None
    assert join(stage_1, "bob").page.stage is None
    # Even a visit that got past the first page yields no task.
    assert advance(Batch.objects.get(stage=2).visits.create(worker=Worker.objects.get(cohort=1))) is None


def test_someone_who_got_no_task_joins_no_cohort():
    load(2)
    stage_1, stage_2 = launch(1), launch(2)
    assert join(stage_2, "ann").page.stage is None
    assert join(stage_1, "ann").page.stage == 1


def test_started_dialogues_are_finished_first():
    link = ready_for_stage_2(4)
    skipper = join(link, "skipper")
    skipper.press("Return this task")
    skipper.press("Start the next task")
    skipper.submit_and_stop(responses())
    for name in "abcde":
        join(link, name).submit_and_stop(responses())
    assert list(Task.objects.filter(stage=2).order_by("pk").values_list("counted", flat=True)) == [3, 3, 0, 0]


def test_a_pilot_takes_its_limit_and_the_next_launch_the_rest():
    load(5)
    pilot = launch(1, "--limit", 2)
    assert join(pilot, "ann").work_to_the_end() == 2
    assert join(launch(1), "ann").work_to_the_end() == 3


def test_a_stage_2_limit_holds_for_tasks_that_come_later():
    load(3)
    link = launch(2, "--limit", 2)
    join(launch(1), "ann").work_to_the_end()
    assert join(link, "bob").work_to_the_end() == 2


def test_launching_again_keeps_the_link_and_adds_new_dialogues():
    load(1)
    link = launch(1)
    assert launch(1) == link
    load(3)
    assert launch(1) == link
    assert join(link, "ann").work_to_the_end() == 3


def test_a_new_batch_takes_over_what_a_closed_one_left():
    link = ready_for_stage_2()
    judge(link, "a")
    with pytest.raises(CommandError, match="close it and launch again"):
        launch(2, "--reward", "1")
    close_batch(Batch.objects.get(stage=2), actor=None)
    link = launch(2, "--reward", "1")
    assert [join(link, name).work_to_the_end() for name in "abcd"] == [0, 1, 1, 0]
    assert [(each["counted"], each["wanted"]) for each in status()["batches"]] == [(1, 1), (1, 3), (2, 2)]


def test_the_sweep_offers_a_task_that_a_crash_left_waiting():
    link = ready_for_stage_2()
    Task.objects.filter(stage=2).update(batch=None)
    Batch.objects.filter(stage=2).update(room=1)
    run("sweep")
    assert join(link, "bob").page.stage == 2


def test_a_study_can_want_another_number_of_votes():
    load(1)
    Study.objects.update(votes_required=5)
    join(launch(1), "ann").submit(answers())
    link = launch(2)
    assert sum(join(link, name).work_to_the_end() for name in "bcdefg") == 5


def test_a_reward_is_stored_as_exact_cents():
    load(1)
    assert "$0.87" in run("launch", "s", "--stage", 2, "--reward", "0.29", "--yes")[0]
    assert Batch.objects.get().reward_cents == 29


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--reward", "0.505"], "not an amount"),
        (["--reward", "0,50"], "not an amount"),
        (["--reward=-1"], "not an amount"),
        (["--limit", 0], "limit"),
        (["--limit", 10**30], "limit"),
        (["--return-url", "javascript:alert(1)"], "valid URL"),
        (["--id-parameter", "a b"], "--id-parameter"),
    ],
)
def test_bad_terms_open_nothing(options, message):
    load(1)
    with pytest.raises(CommandError, match=message):
        launch(1, *options)
    assert not Batch.objects.exists()
    assert not Assignment.objects.exists()


def test_tasks_that_stage_1_will_make_are_expected_only_of_the_stage_2_batch():
    study = load(2)
    launch(1)
    launch(2)
    # A Stage 1 batch has room too while a replacement dialogue waits for its base turn.
    make_room(study.batches.get(stage=1).pk, 1)

    to_go = {each.stage: each.to_go for each in batch_progress(study)}

    assert to_go == {1: 2, 2: 2 * study.votes_required}

"""Talks on the platforms, which recruit and pay by the visit."""

import pytest

from collection.models import Batch
from tests.support.platforms import assert_ledger_matches, hand_back, newest_study, participant, pass_time
from tests.support.studies import run
from tests.support.talks import Talker, converse, finish_talk, let_time_pass, load_scenes

pytestmark = pytest.mark.django_db


def open_on(channel, *options, **more):
    study = load_scenes(2)
    converse("--channel", channel, "--reward", "2.00", *options, **more)
    run("sweep")
    return study.batches.get()


def recruit(prolific, number):
    submission_id, url = prolific.start(newest_study(prolific)["id"], participant(number))
    person = Talker().arrive(url)
    person.submission_id = submission_id
    return person


def complete(prolific, person):
    person.press("Continue")
    prolific.complete(person.submission_id, person.page.link("Return to Prolific").rpartition("cc=")[2])


def test_prolific_pays_a_pair_and_someone_whom_nobody_came_for(prolific, monkeypatch):
    batch = open_on("prolific")
    assert (batch.terms.tasks_per_visit, newest_study(prolific)["reward"]) == (1, 200 + 125)
    people = [recruit(prolific, number) for number in (1, 2)]
    finish_talk(*people)
    people.append(alone := recruit(prolific, 3))
    assert "If nobody comes, you will be paid in full" in alone.page.text
    for _ in range(3):
        let_time_pass(100)
        alone.reload()
    assert [each.promised_cents for each in people] == [325] * 3
    for each in people:
        complete(prolific, each)
    run("sweep")
    pass_time(monkeypatch, prolific, hours=49)
    run("sweep")

    assert [each.cents for each in prolific.paid] == [325] * 3
    assert_ledger_matches(prolific)
    assert batch.study.dialogues.exclude(spoken_in=None).count() == 1


def test_prolific_recruits_again_for_a_talk_that_someone_returned(prolific, monkeypatch):
    open_on("prolific", "--budget", "100")
    leaver, stayer = (recruit(prolific, number) for number in (1, 2))
    prolific.give_back(leaver.submission_id)
    run("sweep"), run("sweep")

    assert "Your partner has left" in stayer.reload().text
    complete(prolific, stayer)
    run("sweep")
    assert newest_study(prolific)["total_available_places"] == 5
    pass_time(monkeypatch, prolific, hours=49)
    run("sweep")
    assert [each.cents for each in prolific.paid] == [325]


def test_a_platform_recruits_nobody_for_a_model_that_fails_its_trial(prolific, chat):
    chat.script = [404]
    open_on("prolific", partner="big")
    assert not [each for each in prolific.studies.values() if each["status"] == "ACTIVE"]
    run("resume", "s")
    run("sweep")
    assert (newest_study(prolific)["status"], Batch.objects.get().state) == ("ACTIVE", "open")


def test_mturk_pairs_the_holders_of_any_two_hits(mturk, monkeypatch):
    batch = open_on("mturk")
    people = [Talker().arrive(mturk.accept(mturk.available(name)[0], name)) for name in ("A1", "A2")]
    finish_talk(*people)
    for each in people:
        each.press("Continue")
        hand_back(mturk, each)
    run("sweep")
    pass_time(monkeypatch, mturk, hours=49)
    run("sweep")

    assert [each.cents for each in mturk.paid] == [325] * 2
    assert_ledger_matches(mturk)
    assert batch.tasks.filter(counted=2).count() == 1

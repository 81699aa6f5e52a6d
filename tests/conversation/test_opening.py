import pytest
from django.core.management import CommandError

import reflect
from collection.models import Batch
from collection.pay.budget import committed_cents
from conversation.live.clock import tend_everything
from conversation.live.endings import leave
from conversation.models import Setup
from tests.support.admin import page_of, press
from tests.support.studies import load, run, status
from tests.support.talks import (
    Talker,
    converse,
    let_time_pass,
    load_scenes,
    look,
    meet,
    open_talks,
    pair,
    scene,
    sit_down,
    talk_to_the_end,
)

pytestmark = pytest.mark.django_db


def test_the_quote_holds_both_rewards_and_both_longest_waits():
    study = load_scenes(3)
    wait = -(-5 * study.target_hourly_cents // 60)

    quoted = reflect.study("s").converse(partner="person", reward="2.00", dry_run=True)
    assert (quoted.total_cents, Batch.objects.count()) == (3 * 2 * (200 + wait), 0)

    out, _ = run("converse", "s", "--partner", "person", "--reward", "2.00", "--yes")
    setup = Setup.objects.get()
    assert out.splitlines()[-1].endswith(f"/work/{setup.batch.key}/")
    assert committed_cents(study) == quoted.total_cents
    assert (setup.turns, setup.ask_before, setup.rubric["name"]) == (5, [2, 5], "partner")


def test_a_budget_that_covers_the_rewards_and_not_the_waits_refuses_the_batch():
    load_scenes(3)
    with pytest.raises(CommandError, match="budget"):
        converse("--budget", "6.00")
    assert not Batch.objects.exists()


def test_a_pilot_grows_into_the_whole_study_and_no_topic_is_bought_twice():
    study = load_scenes(3)
    link = converse("--limit", 1)

    assert converse("--limit", 1) == link
    assert sorted(study.tasks.values_list("dialogue__public_id", flat=True)) == ["scene1", "scene2"]
    assert converse() == converse() == link
    assert study.tasks.count() == 3


@pytest.mark.parametrize(
    ("options", "told"),
    [
        (["--partner", "person,big"], "a batch each"),
        (["--ask-before", "7"], "from 1 to 2"),
        (["--style", "reflect"], "only for a model"),
        (["--wait-minutes", "0"], "at least 1"),
        (["--situation-a", "{mood}"], "has no “mood”"),
        (["--role-a", "{situation_b}"], "would not stay private"),
        (["--rubric", "pairwise"], "compares two replies"),
        (["--hold-minutes", "1"], "usually takes"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(options, told):
    load_scenes(1)
    with pytest.raises(CommandError, match=told):
        converse(*options)
    assert not Batch.objects.exists()


def test_a_dialogues_context_is_the_topic_and_options_give_the_sides():
    load(1)
    link = converse("--role-b", "Coach", "--situation-b", "You know that {context}", "--situation-a", "Shy.")
    first, second = meet(link)

    assert "You are Sam, talking with Coach" in first.page.text
    assert "Sam got job 1." not in first.page.text  # It is now what only the coach knows.
    assert "You know that Sam got job 1." in second.page.text


def test_a_spreadsheets_own_spelling_of_the_columns_gives_the_same_scene(tmp_path):
    rows = "Prompt;Role A;Role B;Situation A;Situation B\r\nDinner?;Noor;Eli;You are poor.;You are rich.\r\n"
    (path := tmp_path / "scenes.csv").write_text(rows, encoding="utf-8-sig")
    assert "Kept for live conversations" in run("load", "s", path)[1]
    converse()

    talk = pair(Batch.objects.get())[0].talk
    assert (talk.topic, talk.roles, talk.situations) == (
        "Dinner?",
        ["Noor", "Eli"],
        ["You are poor.", "You are rich."],
    )


def test_an_export_counts_no_topic_as_awaiting_inferences():
    load_scenes(3)
    load(2)
    converse()

    assert "no inferences yet: 2." in run("export", "s")[1]


def test_a_prompt_that_is_too_long_to_read_in_time_is_left_out_and_named():
    load([scene(1), scene(2) | {"prompt": "word " * 1000}])
    _, warned = run("converse", "s", "--partner", "person", "--yes")
    assert "leaves out 1 prompt" in warned
    assert "scene2" in warned


def test_a_broken_talk_is_offered_again_once_its_money_is_confirmed(page, admin_client):
    study = load_scenes(1)
    batch = open_talks(study, "--ask-before", "none", "--role-a", "Ann")
    leave(pair(batch)[0])
    tend_everything()
    assert sit_down(batch, "cy") is None
    assert [each["code"] for each in status()["stalls"]] == ["unconfirmed_talks"]

    form = page_of(admin_client.get(page("overview").link("See the cost, and go on")))
    quoted = press(admin_client, form, "Show the cost")
    assert "Reopens" in quoted.text
    press(admin_client, quoted, "Launch")

    assert talk_to_the_end(pair(batch, "cy", "di")).ending == "finished"
    assert (Batch.objects.count(), status()["stalls"]) == (1, [])


def test_nobody_is_let_in_to_wait_once_the_money_for_waiting_is_gone():
    study = load_scenes(1)
    batch = open_talks(study)
    quoted = committed_cents(study)
    for name in ("ana", "ben"):
        seat = sit_down(batch, name)
        for _ in range(3):
            let_time_pass(100)
            look(seat)

    assert "can't pay you to wait" in Talker().join(f"/work/{batch.key}/", "cy").page.text
    assert [each["code"] for each in status()["stalls"]] == ["no_money_to_wait"]
    assert committed_cents(study) == quoted
    converse()
    assert sit_down(batch, "cy").state == "waiting"


def test_closing_pays_those_who_wait_and_lets_talks_end():
    study = load_scenes(2)
    batch = open_talks(study)
    talking, waiting = pair(batch), sit_down(batch, "cy")
    let_time_pass(60)
    run("close", "s")

    waited = look(waiting)
    assert (waited.outcome, waited.wait_cents) == ("no_partner", -(-batch.talk_setup.wait_cents // 5))
    assert talk_to_the_end(talking).ending == "finished"
    assert committed_cents(study) == 200 + waited.wait_cents

"""Rosters, and the qualification rounds that fill them."""

import pytest
from django.core.management import CommandError
from django.urls import reverse

import reflect
from collection.models import Batch, Worker
from reflect_site.services.erasure import erase_worker
from tests.support.admin import page_of, press
from tests.support.labels import last_round, load_labels, log_study
from tests.support.people import Person
from tests.support.platforms import launch_on
from tests.support.studies import answer_one, join, launch, load, run, status

pytestmark = pytest.mark.django_db(transaction=True)
ANN, BOB = "a" * 24, "b" * 24


def test_a_roster_filled_from_one_study_admits_or_bars_in_another_and_erasure_reaches_it(admin_user):
    load(3)
    link = launch(1)
    for name in ("ann", "bob"):
        answer_one(link, name, name)
    join(link, "idle")
    Worker.objects.filter(platform_id="bob").update(blocked=True)
    assert run("roster", "good", "--study", "s")[0] == "ann\n"
    for study, option, expected in [("t", "--admit-roster", [1, None]), ("u", "--bar-roster", [None, 1])]:
        load(2, name=study)
        link = launch(1, option, "good", name=study)
        assert [join(link, name).page.stage for name in ("ann", "bob")] == expected
    assert "another group of people" in Person().request("post", f"{link}?worker=ann", {"consent": "on"}).text
    erase_worker(Worker.objects.get(study__name="s", platform_id="ann"), actor=admin_user)
    assert reflect.roster("good") == []
    with pytest.raises(CommandError, match=r"no roster named “god”\. There are: good"):
        launch(2, "--admit-roster", "god")


@pytest.mark.parametrize(
    ("option", "places"), [("--admit-roster", [True, False]), ("--bar-roster", [False, True])]
)
def test_prolific_offers_the_study_by_the_roster(prolific, option, places, admin_user):
    study = load(2)
    reflect.roster("good", add=[ANN, "someone by link"])
    launch_on("prolific", 1, option, "good")
    run("sweep")
    assert [prolific.has_place(Batch.objects.get().platform_id, each) for each in (ANN, BOB)] == places
    erase_worker(study.workers.create(platform_id=ANN), actor=admin_user)
    assert ANN not in str(Batch.objects.values().get())


@pytest.mark.parametrize(
    "content",
    ["ann\nJosé\n", "\ufeff ann \r\n\r\nJose\u0301\r\nann", 'Status;Participant id\nOK;ann\nOK;"José"\n'],
    ids=["plain", "as saved", "a table"],
)
def test_a_file_of_ids_gives_the_same_roster_however_it_was_saved(tmp_path, content):
    (tmp_path / "ids.csv").write_bytes(content.encode())
    assert set(run("roster", "r", "--file", tmp_path / "ids.csv")[0].split()) == {"ann", "José"}


def test_the_admin_adds_and_removes_people(admin_client):
    form = page_of(admin_client.get(reverse("admin:collection_roster_add"), follow=True))
    shown = press(admin_client, form, "Save", name="r", add="ann\r\nbob")
    form = page_of(admin_client.get(shown.link("Add or remove people")))
    assert "bob, cy" in press(admin_client, form, "Save", add="cy", remove="ann").text


def test_whoever_reaches_a_qualification_rounds_pass_mark_joins_its_roster(tmp_path):
    log_study()
    right = {"d0": "question", "d1": "question", "d2": "question", "d3": "other"}
    rows = [["dialogue_id", "turn", "rater", "act"], *([key, 1, "key", act] for key, act in right.items())]
    load_labels(tmp_path, "counselling", rows, "--pass-mark", 75, "--roster", "able")
    link = run("rate", "s", "--round", 1, "--raters", 40)[0].split()[-1]
    for name, act in [("ann", "question"), ("bob", "other")]:
        person = join(link, name)
        for _ in right:
            person.submit({"act_1": act, "warmth_1": "3"})
    assert reflect.roster("able") == reflect.roster("again", study="s", round=1) == ["ann"]
    assert reflect.roster("third", study=reflect.study("s"), round=1) == ["ann"]
    result, shown = last_round(), run("ratings", "s")[0]
    assert [(each["score"], each["passed"]) for each in result["qualification"]["candidates"]] == [
        (75, True),
        (25, False),
    ]
    assert result["fleiss_kappa"]["act"] is None
    assert "whoever gets 75% of the answers right joins the roster able" in shown
    assert "kappa" not in shown
    assert "in round 2" in load_labels(tmp_path, "counselling", rows)


def test_right_answers_need_no_rater_and_their_round_promises_no_planted_check(tmp_path):
    log_study()
    reflect.study("s").settings(
        planted_percent=30,
        planted_items=[{"rubric": "counselling", "text": "Why?", "answers": {"act": "question"}}],
    )
    rows = [["dialogue_id", "turn", "act"], ["d0", 1, "question"]]
    assert "qualification round" in load_labels(
        tmp_path, "counselling", rows, "--pass-mark", 75, "--roster", "able"
    )
    assert "one more item" not in "".join(run("rate", "s", "--round", 1))
    assert "one more item" in "".join(run("rate", "s", "--rubric", "counselling"))


def qualification(tmp_path, *options):
    rows = [["dialogue_id", "turn", "act"], ["d0", 1, "question"], ["d1", 1, "question"]]
    number = load_labels(tmp_path, "counselling", rows, "--pass-mark", 100, "--roster", "able").split(".")[0][
        -1
    ]
    return run("rate", "s", "--round", number, *options)[0].split()[-1]


def answer_all(link, name, act="question"):
    person = join(link, name)
    if "Start the next task" in person.page.html:
        person.press("Start the next task")
    while person.page.tree.cssselect("[name=act_1]"):
        person.submit({"act_1": act, "warmth_1": "3"})


def test_a_roster_loses_whoever_no_longer_passes_unless_they_were_added_by_hand(tmp_path):
    log_study(2)
    reflect.roster("able", add=["friend"])
    link = qualification(tmp_path, "--limit", 1)
    for name in ("ann", "bob", "cy", "friend"):
        answer_all(link, name)
    assert reflect.roster("able") == ["ann", "bob", "cy", "friend"]
    for name in ("bob", "friend"):
        run("exclude", "s", name)
    assert reflect.roster("able") == ["ann", "cy", "friend"]
    run("exclude", "s", "bob", "--undo")
    assert "bob" in reflect.roster("able")
    rest = run("rate", "s", "--round", 1)[0].split()[-1]
    for name, act in {"ann": "question", "bob": "other", "cy": "question"}.items():
        answer_all(rest, name, act)
    assert reflect.roster("able") == ["ann", "cy", "friend"]
    answer_all(qualification(tmp_path), "cy", "other")
    assert reflect.roster("able") == ["ann", "friend"]


def test_a_qualification_round_can_take_more_candidates_for_a_confirmed_price(tmp_path):
    log_study(2)
    answer_all(qualification(tmp_path, "--raters", 1, "--reward", "0.10", "--yes"), "ann")
    out, warnings = run("rate", "s", "--round", 1, "--raters", 3, "--reward", "0.10", "--yes")
    assert ("$0.40" in out, "new link" in warnings) == (True, True)
    for name in ("bob", "cy", "late"):
        answer_all(out.split()[-1], name)
    assert reflect.roster("able") == ["ann", "bob", "cy"]
    assert status()["spending"]["owed_cents"] == 60
    with pytest.raises(CommandError, match="can't change to 2"):
        run("rate", "s", "--round", 1, "--raters", 2)


@pytest.mark.once
def test_a_qualification_rounds_export_does_not_load_as_votes(tmp_path):
    log_study(2)
    answer_all(qualification(tmp_path), "ann")
    run("export", "s", "--format", "labels", "-o", tmp_path / "out.csv")
    with pytest.raises(CommandError, match="no labels that the study lacks"):
        run("load_labels", "s", tmp_path / "out.csv", "--rubric", "counselling")

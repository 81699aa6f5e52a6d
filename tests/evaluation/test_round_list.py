"""Listing, naming, deleting and restoring rounds."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError

import reflect
from collection.lib.errors import ReflectError
from collection.lib.watching import Watcher
from collection.models import Decision
from collection.pay.owed import owed_cents
from evaluation.models import Rating, Round
from reflect_site.actions.rating import Rate
from tests.evaluation.test_ratings import rate, rate_all
from tests.support.admin import page_of, press
from tests.support.labels import load_labels, log_study
from tests.support.studies import export, finished_study, join, run, write_jsonl

pytestmark = pytest.mark.django_db(transaction=True)
LABELS = [["dialogue_id", "turn", "rater", "act"], ["d0", 1, "ann", "question"], ["d0", 2, "ann", "other"]]


def approve(person):
    rate_all(person, lambda text, criterion: "y")


def test_a_deleted_round_keeps_its_work_its_pay_and_its_number_and_comes_back_whole(tmp_path):
    study = finished_study(1)
    link = rate("--reward", "1.00", "--yes")
    approve(join(link, "rater"))
    holder = join(link, "holder")
    with pytest.raises(ReflectError, match="still open to workers"):
        reflect.study("s").delete_round(1)
    run("delete_round", "s", 1, "--yes", "--reason", "A wrong rubric")
    approve(holder)
    assert (study.batches.get(round=1).status, owed_cents(study), Rating.objects.count()) == (
        "closed",
        200,
        12,
    )
    assert Decision.objects.get(action="round_deleted").reason == "A wrong rubric"
    assert (reflect.study("s").ratings()["rounds"], "Rating round 1:" in run("report", "s")[0]) == ([], False)
    run("ratings", "s", "--csv", tmp_path / "votes.csv")
    assert (tmp_path / "votes.csv").read_text().count(",withdrawn,") == 12
    with pytest.raises(CommandError, match="is deleted"):
        rate("--round", 1)
    assert reflect.study("s").rate().round == 2

    run("delete_round", "s", 1, "--undo")
    assert reflect.study("s").ratings()["rounds"][0]["systems"]["reflect"]["all"] == 1
    assert len(export("--format", "labels")) == 4


def test_new_labels_do_not_join_a_deleted_round(tmp_path):
    log_study(1)
    load_labels(tmp_path, "counselling", LABELS)
    run("delete_round", "s", 1)
    assert "in round 2" in load_labels(tmp_path, "counselling", LABELS)
    assert {each["round"] for each in export("--format", "labels")} == {2}


def test_a_launch_planned_earlier_neither_unnames_a_round_nor_recruits_for_a_deleted_one(tmp_path):
    study = log_study(1)
    load_labels(tmp_path, "counselling", LABELS)
    action = Rate(study="s", round=1, limit=1)
    plan = action.plan(None)
    run("name_round", "s", 1, "Pilot")
    action.apply(plan, Watcher())
    assert Round.objects.get().name == "Pilot"
    plan = action.plan(None)
    run("delete_round", "s", 1, "--yes")
    with pytest.raises(ReflectError, match="is deleted"):
        action.apply(plan, Watcher())
    assert list(study.batches.values_list("status", flat=True)) == ["closed"]


def test_the_list_has_each_rounds_link_and_progress_and_its_buttons_work(admin_client, page):
    finished_study(2)
    approve(join(link := rate(), "rater"))
    shown = page("ratings")
    assert shown.one(".rounds [data-copy]").get("data-copy") == link
    assert ("2 of 6" in shown.text, "original, reflect · rubric ssi" in shown.text) == (True, True)
    named = press(admin_client, shown, "Save the name", name="<b>Main</b>")
    assert "Round 1: <b>Main</b>" in named.one(".round-heading").text_content()
    deleted = press(admin_client, named, "Delete round 1")
    assert ("There is no round yet" in deleted.text, link in deleted.html) == (True, False)
    assert "Nothing was done" in press(admin_client, shown, "Save the name", name="Stale").text
    restored = press(admin_client, page("round", None, 1), "Restore round 1")
    assert ("No worker can take it now" in restored.text, Round.objects.get().name) == (True, "<b>Main</b>")


def test_the_qualification_form_opens_a_round_to_offer(admin_client, page):
    log_study(1)
    file = SimpleUploadedFile("right.csv", b"dialogue_id,turn,act\nd0,1,question")
    typed = {"rubric": "counselling", "path": file, "roster": "good"}
    opened = press(admin_client, page("qualification"), "Open the round", **typed)
    assert (Round.objects.get().pass_mark, Round.objects.get().roster.name) == (80, "good")
    assert opened.link("Offer it to candidates").endswith("/do/rate/?round=1")


def test_every_systems_replies_can_be_read_from_the_measures(admin_client, page, tmp_path):
    finished_study(1)
    run("load_system", "s", "bot", write_jsonl(tmp_path / "b.jsonl", [{"id": "d0", "response": "<i>Oh</i>"}]))
    shown = page("measures")
    assert "Automatic measures" in shown.text
    for label, text in [("What bot wrote", "<i>Oh</i>"), ("The responses", "Lively")]:
        assert text in page_of(admin_client.get(shown.link(label), follow=True)).text

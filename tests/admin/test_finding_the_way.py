"""The next step, the tabs and the words of a study's pages."""

import re

import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

import reflect
from collection.models import Batch, Dialogue, Response, Study, Visit, Worker
from collection.studies.catalog import ensure_study
from quality.models import SpotCheck
from quality.reports.figures import objections
from tests.support.admin import page_of, press
from tests.support.labels import COUNSELLING, load_labels
from tests.support.people import answers, fields_of
from tests.support.studies import dialogue, finished_study, join, judge, launch, load, run

pytestmark = pytest.mark.django_db(transaction=True)


def test_the_next_step_leads_from_an_empty_study_to_its_export(page, admin_client):
    def step():
        """Gives the first button's label. Each button must lead to a page."""
        buttons = page("runs").tree.cssselect(".next-step a")
        assert all(admin_client.get(each.get("href"), follow=True).status_code == 200 for each in buttons)
        return buttons[0].text

    ensure_study("s")
    assert step() == "Add dialogues"
    load([dialogue(0, base_turn=None)], "--base-turn", "none")
    assert step() == "Choose the turn"
    load(2)
    Study.objects.update(spot_check_percent=100, votes_required=1)
    assert step() == "Launch"
    link = launch(1, "--limit", 1, "--reward", "0.50")
    assert (step(), page("runs").link("Launch Stage 2").endswith("?stage=2&limit=1")) == (
        "See the links",
        True,
    )
    second = launch(2, "--limit", 1)
    assert step() == "See the links"
    run("pause", "s")
    assert "is paused" in page("runs").one(".next-step").text_content()
    run("resume", "s")
    join(link, "ann").submit(answers())
    judge(second, "bob")
    run("sweep")
    assert step() == "Start reviewing"
    SpotCheck.objects.update(sensible=True, based_on_inference=True)
    assert step() == "Pay them"
    run("owed", "s")
    run("owed", "s", "--mark-paid")
    assert step() == "Launch the rest"
    run("withdraw", "s", "--dialogue", "d2")
    assert step() == "Export"


def test_a_batch_that_closed_unfinished_is_launched_again_on_its_terms_for_its_tasks(page, admin_client):
    load(5)
    launch(1, "--limit", 2, "--reward", "1", "--ask-payment", "Your IBAN")
    run("close", "s")
    assert "Stage 1 has unfinished tasks" in page("runs").text
    assert page("runs").link("Launch Stage 1") == page("overview").link("Launch them")
    quote = press(
        admin_client, page_of(admin_client.get(page("overview").link("Launch them"))), "Show the cost"
    )
    assert ("Launch for up to $2.00" in quote.text, fields_of(quote)["ask_payment"]) == (True, "Your IBAN")
    assert "unpaid, unlike earlier work" in press(admin_client, quote, "Show the cost", reward="0").text


def test_a_log_for_labelling_and_a_qualification_have_their_own_steps(page, admin_client, tmp_path):
    ensure_study("s")
    file = SimpleUploadedFile("log.jsonl", (settings.FIXTURES_DIR / "assistant_log.jsonl").read_bytes())
    page("upload", {"upload": "store", "source": file, "base_turn": "none"})
    run("sweep")
    form = page_of(admin_client.get(page("runs").link("Have the turns labelled")))
    assert "Open the round" in press(admin_client, form, "Show the cost").text
    right = [["dialogue_id", "turn", "act"], [Dialogue.objects.first().public_id, 1, "other"]]
    reflect.rubric(COUNSELLING)
    load_labels(tmp_path, "counselling", right, "--pass-mark", 80, "--roster", "good")
    assert page("runs").link("Offer it").endswith("/do/rate/?round=1")


def test_a_stall_comes_before_the_next_step_on_the_dashboard(page):
    load(1)
    join(launch(1), "ann").submit(answers())
    assert [each.get("class") for each in page("overview").one("#panels")][:2] == [
        "stall wide",
        "next-step wide",
    ]


def test_lists_and_rows_of_a_study_keep_its_tabs(admin_client):
    study = finished_study(1)

    def tab(name, *args, **query):
        shown = page_of(admin_client.get(reverse(f"admin:{name}", args=args), query))
        return [each.text for each in shown.tree.cssselect(".tabs [aria-current]")]

    assert tab("collection_worker_changelist", study__id__exact=study.pk) == ["Workers"]
    assert tab("collection_visit_changelist", batch__id__exact=Batch.objects.first().pk) == ["Pay"]
    assert tab("collection_payment_changelist", visit__batch__study__id__exact=study.pk) == ["Pay"]
    assert tab("quality_flag_changelist", study__id__exact=study.pk) == ["Review"]
    assert tab("collection_dialogue_change", Dialogue.objects.get().pk) == ["Dialogues"]
    assert tab("collection_batch_change", Batch.objects.first().pk) == ["Dashboard"]
    assert tab("collection_worker_change", Worker.objects.first().pk) == ["Workers"]
    assert tab("collection_visit_change", Visit.objects.first().pk) == ["Pay"]
    assert tab("quality_reviewedresponse_change", Response.objects.first().pk) == ["Review"]
    assert tab("collection_worker_changelist") == []


@pytest.mark.parametrize(
    "name",
    ["overview", "dialogues", "upload", "base_turns", "previews", "launch", "review", "exports", "fair_pay"],
)
def test_a_word_of_ours_is_explained_on_each_page_that_uses_it(page, name):
    finished_study(1)
    content = page(name).one("#panels")
    explained = " ".join(each.text for each in content.iter("dfn"))
    used = re.findall(r"\b(base turn|task|visit|place|committed)s?\b(?! of)", content.text_content().lower())
    assert {word for word in used if word not in explained} == set()


def test_no_count_passes_its_total_and_a_bar_is_as_full_as_its_share(page):
    study = load(1)
    join(launch(1), "ann").submit(answers())
    link = launch(2)
    for name in "abc":
        judge(link, name, objects_to=[1] if name != "c" else [])
    assert objections(study)[0][1:] == (2, 3, "66.7% of 3")
    join(launch(1, "--fill-gaps"), "dee").submit({"answer_1": "generous"})
    shown = page("overview")
    assert "6, with 1 extra" in shown.text
    assert all(int(done) <= int(total) for done, total in re.findall(r"(?<![.\d])(\d+) of (\d+)", shown.text))

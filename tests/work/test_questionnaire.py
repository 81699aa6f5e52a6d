import csv

import pytest
from django.urls import reverse

import reflect
from collection.models import Assignment, Worker
from evaluation.ratings.rubrics import store_rubric
from reflect_site.admin.menus import MENUS
from tests.support.designs import condition_of, controlled, redesign
from tests.support.people import Person, answers
from tests.support.rubrics import EVERY_KIND, EXPORTED, about, answer, every_kind
from tests.support.studies import export, join, judge, launch, load, run
from tests.workers.leaver import columns_holding, files_holding

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def link():
    load(2)
    redesign(questionnaire=every_kind())
    return launch(1)


def test_it_comes_once_between_consent_and_the_first_task_and_no_clock_runs(link):
    assert "A short questionnaire first" in Person().open(f"{link}?worker=ann").text
    ann = join(link, "ann")
    assert "<b>Why?</b>" in ann.page.text
    assert "very" in ann.page.one(".asked strong").text
    ann.request("post", ann.page.url)  # What “Start the next task” sends.
    assert not Assignment.objects.exists()
    assert answer(ann, about()).work_to_the_end() == 2
    assert export("--format", "questionnaire") == [
        {"worker": Worker.objects.get().pseudonym, **EXPORTED, "why": "Because of my tortoise"}
    ]
    load([{"id": "late", "speaker": "Sam", "turns": ["Hello there.", "Hi."], "base_turn": 1}])
    assert join(launch(1, "--hold-minutes", 5), "ann").page.stage == 1


def test_any_question_can_be_declined_and_a_faulty_answer_loses_nothing(link):
    ann = answer(join(link, "ann"), about() | {"about-meals": ["1", "1"]})
    assert "different place" in ann.page.error("about-meals")
    assert ann.page.value("text-about-why") == "Because of my tortoise"
    assert ann.page.one('[name="about-sure"][value=""]') is not None  # It takes back a click.
    assert answer(ann, {"about-sure": "", "about-warmth": "0"}).page.stage == 1
    assert answer(join(link, "bob")).page.stage == 1
    stored = dict(Worker.objects.values_list("platform_id", "questionnaire"))
    assert stored == {"ann": {"warmth": "0"}, "bob": {}}
    join(link, "cy")  # They leave without sending it.
    assert len(export("--format", "questionnaire")) == 2


def test_the_first_answers_stand_and_no_page_gives_them_back(link):
    first, second, third = (join(link, "ann") for _ in range(3))
    answer(first, about())
    for tab, data in [(second, about("Changed")), (third, {"about-mood": "no such"})]:
        assert "Your first answers stand" in answer(tab, data).page.text
    assert Worker.objects.get().questionnaire["why"] == "Because of my tortoise"
    assert not any("tortoise" in each.page.html for each in (second, third, join(link, "ann")))


def test_editing_the_rubric_changes_nothing_that_workers_see(link):
    store_rubric(EVERY_KIND | {"criteria": [{"key": "other", "question": "Another question?"}]})
    assert "Which pets?" in join(link, "ann").page.text
    run("close", "s")
    with pytest.raises(reflect.ReflectError, match="frozen"):
        redesign(questionnaire="about_you")


@pytest.mark.long
@pytest.mark.once
def test_answers_are_in_their_own_export_alone_and_the_report_has_only_totals(
    link, tmp_path, page, admin_client
):
    answer(join(link, "ann"), about()).work_to_the_end()
    second = launch(2)
    answer(join(second, "bob"), {"about-pets": ["none"], "about-warmth": "1"})
    judge(second, "bob")
    answer(join(second, "idle"), about())
    for name in ["reflect", "flat", "raw", "dialogues", "training", "release"]:
        run("export", "s", "--format", name, "-o", tmp_path / name)
    run("report", "s", "-o", tmp_path / "report.html")
    run("report", "s", "-o", f"{tmp_path}/kit/")
    assert files_holding(["tortoise"], tmp_path) == set()
    assert {name for name in files_holding(["=cross"], tmp_path) if "own-answers" not in name} == {
        "report.html",
        "appendix.tex",
    }
    assert "=cross: 1 (100%)" in (tmp_path / "kit/tables/collection-own-answers-1.csv").read_text()
    assert "a questionnaire of" in (tmp_path / "kit/methods.tex").read_text()
    report = (tmp_path / "report.html").read_text()
    for total in [
        "answered by 2 workers who submitted work",
        "calm: 0 (0%); =cross: 1 (100%); declined: 1",
        "cat: 1 (50%); dog: 1 (50%); none: 1 (50%)",
        "lunch: mean place 1.0; tea: mean place 2.0",
        "mean: -0.5",
        "answered: 1; declined: 1",
    ]:
        assert total in report

    ann = Worker.objects.get(platform_id="ann")
    assert "tortoise" not in admin_client.get(reverse("admin:collection_worker_change", args=[ann.pk])).text
    assert (
        "tortoise"
        in admin_client.get(page("exports").one('[href$="questionnaire/"]').get("href")).getvalue().decode()
    )
    reflect.study("s").export_to(tmp_path / "about.csv", format="questionnaire")
    rows = list(csv.DictReader((tmp_path / "about.csv").open(encoding="utf-8-sig")))
    assert [each["worker"] for each in rows] == sorted(Worker.objects.values_list("pseudonym", flat=True))
    assert {each["mood"] for each in rows} == {"'=cross", ""}


def test_erasing_a_worker_takes_their_answers_and_a_stale_tab_brings_none_back(link):
    ann, stale = join(link, "ann"), join(link, "ann")
    answer(ann, about()).submit_and_stop(answers())
    run("block", "s", "ann", "--reason", "They wrote “because of my tortoise”")
    run("erase", "s", "ann", "--yes")
    assert "You have left this study" in answer(stale, about()).page.text
    assert (columns_holding(["tortoise"]), export("--format", "questionnaire")) == (set(), [])


@pytest.mark.long
def test_one_that_is_added_after_a_pilot_reaches_every_condition_and_raters():
    controlled(2, "--reward", "1", votes_required=1)
    run("close", "s")
    redesign(questionnaire="about_you")
    link = launch(2, "--reward", "1")
    for name in ["ann", "bob"]:
        assert answer(join(link, name)).work_to_the_end(name) == 2
    assert {condition_of("ann"), condition_of("bob")} == {"reflect", "reflex"}
    link = run("rate", "s", "--reward", "0.10", "--yes")[0].splitlines()[-1]
    assert "/task/" in answer(join(link, "cy")).page.url
    assert len(export("--format", "questionnaire")) == 3


def test_the_shipped_rubrics_are_translated_and_offered_to_no_round():
    load(1, "--language", "de")
    redesign(questionnaire="about_you")
    ann = Person()
    ann.open(f"{launch(1)}?worker=ann")
    ann.press("", {"consent": "on"})
    assert "Frau" in ann.page.one('[value="woman"]').tail
    ann.press("", {"about-gender": "woman"})
    assert export("--format", "questionnaire")[0]["gender"] == "woman"
    assert {"about_you", "intent"}.isdisjoint(dict(MENUS["rubric"]()))
    store_rubric(EVERY_KIND | {"name": "intent"})
    assert "intent" in dict(MENUS["rubric"]())

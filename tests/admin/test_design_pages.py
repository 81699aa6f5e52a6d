"""A researcher designs a study in the admin, and tries every part of it."""

import pytest

import reflect
from collection.models import Study, Worker
from collection.studies.catalog import default_wording
from tests.support.admin import page_of, press
from tests.support.designs import WITH_A_CONTROL, controlled
from tests.support.people import fields_of, responses
from tests.support.studies import join, launch, load

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.once, pytest.mark.long]
SETTINGS = "collection_study_change"
CHECK = {"stage": 2, "text": "Whose part?", "right_answer": "Mine", "wrong_answers": ["Theirs"]}


def test_a_new_study_starts_from_a_ready_design(admin_client):
    form = page_of(admin_client.get("/admin/collection/study/add/"))
    assert all(title in form.text for title in ("The Reflect paper", "With a control", "Many inferences"))
    admin_client.post(form.url, fields_of(form) | {"name": "plain"})
    admin_client.post(form.url, {"name": "controlled", "design": "control"})
    assert reflect.study("plain").settings() == reflect.study("by hand").settings()
    assert [each.inferences for each in Study.objects.get(name="controlled").arms] == [True, False]


def test_conditions_are_added_on_the_settings_page_with_a_check_for_each(page):
    load(1)
    study = reflect.study("s")
    study.settings(checks=[CHECK])
    plain = fields_of(page(SETTINGS))
    assert not {"overview", "checks-0-condition"} & set(plain)
    typed = plain | {
        "conditions-0-name": "reflect",
        "conditions-1-name": "reflex",
        "questionnaire": "about_you",
    }
    del typed["conditions-1-inferences"]

    refused = page(SETTINGS, typed | {"conditions-1-stage_2": "You are {persona}.", "checks-0-DELETE": "on"})
    assert "Nothing fills in {persona}" in refused.one("#design .errorlist").text_content()
    refused = page(SETTINGS, typed)
    assert "screened unequally" in refused.text
    own = {"stage": 2, "condition": "reflex", "text": "Why?", "right_answer": "So", "wrong_answers": "No"}
    page(SETTINGS, fields_of(refused) | {f"checks-1-{key}": value for key, value in own.items()})

    stored, form = study.settings(), fields_of(page(SETTINGS))
    assert stored["conditions"][1]["wording"]["stage_2"] == default_wording("control")
    assert (stored["questionnaire"], stored["checks"][1]["condition"]) == ("about_you", "reflex")
    assert "already has these settings" in page(SETTINGS, form).text
    assert "Saved: seed." in page(SETTINGS, plain | {"seed": 1}).text  # A tab from before undoes nothing.
    assert "Saved: wording." in page(SETTINGS, form | {"overview": "Hello."}).text


def test_a_page_that_was_opened_while_a_design_was_frozen_leaves_it_alone(page):
    load(1)
    study = reflect.study("s")
    study.settings(conditions=WITH_A_CONTROL, questionnaire="about_you", inferences_per_question=2)
    launch(2)
    frozen = page(SETTINGS)
    assert "a control" in frozen.one("#design ul").text_content()
    study.close()
    assert "Saved: block paste." in page(SETTINGS, fields_of(frozen) | {"block_paste": "on"}).text


def test_a_preview_walks_through_every_page_of_a_condition(page, admin_client):
    study = load(1)
    checks = [CHECK, CHECK | {"condition": "reflex", "text": "How many lines?"}]
    reflect.study("s").settings(
        conditions=WITH_A_CONTROL, checks=checks, questionnaire="about_you", response_rubric="intent"
    )
    welcome = page_of(admin_client.get(page("previews").link("Try Stage 2 (reflex)")))
    assert "come with your first task" in welcome.text
    check = press(admin_client, welcome, "Start", consent="on")
    assert ("How many lines?" in check.text, "Whose part?" in check.text) == (True, False)
    answer = {f"check_{study.check_questions.get(condition='reflex').pk}": "Mine"}
    task = press(admin_client, press(admin_client, check, "Start", **answer), "Continue to the task")
    assert "plausible" not in task.html
    labels = {each.name: each.get("value") for each in task.tree.cssselect("[name^=label-]")}
    assert len(labels) >= 5
    between = press(admin_client, task, "Submit and continue", **responses(), **labels)
    assert "plausible" not in press(admin_client, between, "Start the next task").html
    assert "plausible_1" in page_of(admin_client.get(f"{task.url}?condition=reflect")).html
    assert admin_client.get(f"{task.url}?condition=gone").status_code == 404
    assert not Worker.objects.exists()


def test_a_preview_has_a_questionnaire_that_was_added_after_a_paid_pilot(page):
    load(1)
    launch(1, "--reward", "0.50")
    reflect.study("s").close()
    reflect.study("s").settings(questionnaire="about_you")
    assert "How old are you?" in page("preview", None, 1, "questionnaire").text


def test_a_preview_finds_a_dialogue_with_a_models_draft(page):
    study = load(2)
    study.dialogues.order_by("pk").last().model_drafts.create(number=0, model="m", answers={"1": "proud"})
    Study.objects.update(has_model_drafts=True)
    assert page("preview", None, 1, "task").value("answer_1") == "proud"


def test_a_conditions_instructions_are_open_on_the_first_task_alone():
    person = join(controlled(2), "ann")
    assert person.page.tree.cssselect("details.prose[open]")
    assert not person.submit(responses()).tree.cssselect("details.prose[open]")

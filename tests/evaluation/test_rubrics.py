import json
from urllib.parse import urljoin

import pytest
from django.core.management import call_command
from django.urls import reverse

import reflect
from evaluation.models import Rubric
from tests.support.admin import page_of, press
from tests.support.kinds import MOOD, SUITS, SURE, TONE, WHY, rubric_of
from tests.support.labels import BETTER, COUNSELLING, last_round, to_label
from tests.support.studies import finished_study, join, load, run

pytestmark = pytest.mark.django_db(transaction=True)
PREVIEW = "admin:evaluation_rubric_preview"


def rubric_page(client, name):
    address = reverse("admin:evaluation_rubric_change", args=[Rubric.objects.get(name=name).pk])
    return page_of(client.get(address))


def save(client, name, **changes):
    page = rubric_page(client, name)
    form = dict(page.one("#rubric_form").form_values()) | changes
    return page_of(client.post(page.url, form, follow=True))


def stored(name):
    return list(Rubric.objects.get(name=name).criteria.values())


def what_a_rater_meets(page):
    """A task's layout, instructions, and each different question with its answers."""
    questions = {" ".join(each.text_content().split()) for each in page.tree.cssselect(".choices")}
    return page.one("main").get("class"), page.one("details.prose").text_content(), questions


def test_the_preview_of_each_kind_of_rubric_is_its_real_task(admin_client):
    finished_study(1)
    reflect.rubric(COUNSELLING)
    for name in ("ssi", "inference", "pairwise", "counselling"):
        page = rubric_page(admin_client, name)
        saved = page_of(admin_client.get(page.one("iframe").get("src")))
        typed = press(admin_client, page, "Update the preview")
        real = join(run("rate", "s", "--rubric", name)[0].splitlines()[-1], f"rater-{name}").page
        assert what_a_rater_meets(saved) == what_a_rater_meets(typed) == what_a_rater_meets(real)


def test_a_preview_shows_unsaved_edits_as_text_and_stores_nothing(admin_client):
    page, before = rubric_page(admin_client, "ssi"), stored("ssi")
    edits = {"criteria-0-DELETE": "on", "criteria-3-question": "<i>New?</i>", "introduction": "<script>"}
    shown = press(admin_client, page, "Update the preview", **edits)
    assert ["<i>New?</i>" in shown.text, "make sense" in shown.text] == [True, False]
    assert not shown.tree.cssselect("main i, main script")
    unfinished = press(admin_client, page, "Update the preview", **{"criteria-1-type": "choice"})
    assert "Question 2: Give at least two different options" in unfinished.text
    assert stored("ssi") == before


def test_a_preview_checks_answers_as_the_real_task_does_and_keeps_its_unsaved_rubric(admin_client):
    edit = {"criteria-0-question": "Which is kinder?"}
    task = press(admin_client, rubric_page(admin_client, "pairwise"), "Update the preview", **edit)
    refused = press(admin_client, task, "Submit and continue")
    assert "(Which is kinder?): Please choose one." in refused.text
    assert "Nothing was recorded" in press(admin_client, refused, "Submit and continue", q0_1="tie").text
    returned = urljoin(task.url, task.one(".give-back").get("action"))
    assert "Nothing was recorded" in admin_client.get(returned).text


@pytest.mark.parametrize("field", ["introduction", "criteria-1-question", "criteria-1-definition"])
def test_a_placeholder_that_raters_would_read_is_refused(admin_client, field):
    refused = save(admin_client, "ssi", **{field: "Is {speaker} kind?"})
    assert "Nothing fills in {speaker}" in refused.one(f".field-{field.split('-')[-1]}.errors").text_content()


def test_a_preview_needs_the_right_to_see_rubrics(client, django_user_model):
    client.force_login(django_user_model.objects.create_user("guest", is_staff=True))
    assert client.get(reverse(PREVIEW, args=["task"])).status_code == 403


def test_saving_keeps_a_rubric_and_another_target_changes_every_type(admin_client):
    for name in ("ssi", "pairwise"):
        before = stored(name)
        assert "was changed successfully" in save(admin_client, name).text
        assert stored(name) == before
    for target, kind in (("pair", "preference"), ("response", "yes_no")):
        save(admin_client, "ssi", target=target)
        assert [each["type"] for each in stored("ssi")] == [kind] * 3


def test_a_mistake_is_shown_at_its_field_in_an_open_question(admin_client):
    refused = save(admin_client, "ssi", **{"criteria-2-highest": 7})
    assert refused.one(".question[open] .field-highest.errors li").text == "Only a scale has points."


def test_an_upgrade_adds_the_pairwise_rubric_unless_one_has_its_name():
    Rubric.objects.filter(name="pairwise").delete()
    call_command("migrate", verbosity=0)
    assert [each["type"] for each in stored("pairwise")] == ["preference"]
    reflect.rubric(BETTER | {"name": "pairwise"})
    own = stored("pairwise")
    call_command("migrate", verbosity=0)
    assert stored("pairwise") == own


def test_people_and_a_model_compare_replies_with_the_pairwise_rubric(chat):
    finished_study(2)
    person = join(run("rate", "s", "--rubric", "pairwise", "--raters", 1)[0].splitlines()[-1], "ann")
    for _ in range(2):
        first = person.page.tree.cssselect(".pair .inference")[0].text
        person.submit({"better_1": "a" if first.startswith("Lively") else "b"})

    def decide(body):
        return json.dumps({"better": "A" if to_label(body)["reply_A"].startswith("Plain") else "B"}), "stop"

    chat.decide = decide
    reflect.study("s").label("pairwise", model="tiny", yes=True)
    rates = {each["labeller"]: (each["system"], each["rate"]) for each in last_round()["win_rates"]}
    assert (rates["people"], rates["tiny"]) == (("original", 0), ("original", 1))


def test_every_kind_of_question_is_previewed_as_it_is_asked_and_survives_the_editor(admin_client):
    load(1)
    rubric_of(TONE, SUITS, MOOD, SURE, WHY | {"optional": True})
    page, before = rubric_page(admin_client, "kinds"), stored("kinds")
    saved = page_of(admin_client.get(page.one("iframe").get("src")))
    typed = press(admin_client, page, "Update the preview")
    real = join(run("rate", "s", "--rubric", "kinds")[0].splitlines()[-1], "ann").page
    assert what_a_rater_meets(saved) == what_a_rater_meets(typed) == what_a_rater_meets(real)
    save(admin_client, "kinds", **{"criteria-3-highest": 10, "criteria-4-definition": "Briefly."})
    assert stored("kinds") == [
        *before[:3],
        before[3] | {"points": 11},
        before[4] | {"definition": "Briefly."},
    ]

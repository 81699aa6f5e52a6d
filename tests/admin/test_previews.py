"""A researcher tries the workers' pages, and reads wording beside its text."""

import pytest

import reflect
from collection.lib.errors import ReflectError
from collection.models import Assignment, Batch, Question, Visit, Worker
from tests.support.admin import page_of, press
from tests.support.people import Person, answers, fields_of, responses
from tests.support.studies import join, launch, load

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.once]
SETTINGS = "collection_study_change"
CHECK = {"stage": 1, "text": "Whose part?", "right_answer": "Mine", "wrong_answers": ["Theirs"]}


@pytest.mark.parametrize(("stage", "good"), [(1, answers()), (2, responses(objects_to=[2]))])
def test_a_preview_is_worked_through_before_any_launch_and_records_nothing(page, admin_client, stage, good):
    load(1)
    welcome = page("preview", None, stage, "welcome")
    assert "Tick the box" in press(admin_client, welcome, "Start the first task").text
    task = press(admin_client, welcome, "Start the first task", consent="on")
    assert "I got job number 1." in task.turns
    assert "Not submitted yet" in press(admin_client, task, "Submit and continue").text
    between = press(admin_client, task, "Submit and continue", **good)
    assert "You have submitted 1 task" in between.text
    assert press(admin_client, between, "Start the next task").stage == stage
    assert not any(model.objects.exists() for model in (Worker, Batch, Visit, Assignment))


def test_a_batchs_preview_says_what_its_real_pages_say(page, admin_client):
    def said(shown):
        for unseen in shown.tree.cssselect("[hidden], noscript"):
            unseen.drop_tree()
        return " ".join(shown.one("main").text_content().split())

    study = load(1)
    reflect.study("s").settings(checks=[CHECK])
    link = launch(1, "--reward", "0.50", "--tasks-per-visit", 1, "--completion-code", "C0DE")
    batch, check = Batch.objects.get().pk, f"check_{study.check_questions.get().pk}"
    welcome = page("batch_preview", None, batch, "welcome")
    assert said(welcome) == said(Person().open(f"{link}?worker=ann"))
    assert "That isn't right" in press(admin_client, welcome, "Start", consent="on", **{check: "Theirs"}).text

    reflect.study("s").settings(checks=[])
    person, task = join(link, "ann"), page("batch_preview", None, batch, "task")
    assert said(task) == said(person.page)
    copied = answers() | {"answer_1": "I got job number 1."}
    refused = page_of(admin_client.post(task.url, copied))
    assert refused.error("answer_1") == person.submit(copied).error("answer_1") is not None
    assert "C0DE" in press(admin_client, task, "Submit and finish", **answers()).text


def test_wording_is_previewed_as_text_and_an_unknown_placeholder_is_named(page):
    study = load(1)
    assert "<strong>Be</strong> &lt;script&gt;" in page("wording_preview", {"text": "**Be** <script>"}).html
    assert "Nothing fills in {persona}" in page("wording_preview", {"text": "You are {persona}."}).text
    shown = page(SETTINGS)
    assert "Use common sense" in shown.one("#stage_1 .shown").text_content()
    refused = page(SETTINGS, fields_of(shown) | {"stage_1": "You are {persona}."})
    assert "Nothing fills in {persona}" in refused.one("#stage_1 .errorlist").text_content()
    assert (refused.value("stage_1"), study.wordings.count()) == ("You are {persona}.", 3)


@pytest.mark.parametrize(
    "given",
    [
        *(
            {"questions": [{"dimension": "Wish", "text": f"What does {name} want?"}]}
            for name in ("{persona}", "{Speaker}", "{ speaker }", "{{speaker}}", "${speaker}", "{说话人}")
        ),
        {"wording": {"consent": "Dear {speaker},"}},
        {"checks": [CHECK | {"wrong_answers": ["{responder}'s"]}]},
    ],
)
def test_a_placeholder_that_nothing_fills_in_is_refused(given):
    load(1)
    with pytest.raises(ReflectError, match="Nothing fills in"):
        reflect.study("s").settings(**given)


def test_braces_that_are_meant_and_questions_that_are_stored_are_left_alone(page):
    study = load(1)
    Question.objects.filter(position=1).update(text="Who is {persona}?")
    wording = r'Write \{name}, or `{name}`, or {"a": 1}, or {1, 2}.'
    assert "Saved" in page(SETTINGS, fields_of(page(SETTINGS)) | {"stage_1": wording}).text
    assert "Write {name}, or <code>{name}</code>" in study.wording("stage_1").html

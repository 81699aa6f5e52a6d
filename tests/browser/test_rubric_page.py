import pytest
from django.urls import reverse
from playwright.sync_api import expect

from evaluation.models import Criterion, Rubric
from tests.browser.pages import assert_accessible, log_in

PREVIEW = ".rubric-preview iframe:not([hidden])"


def new_rubric(browser, live_server, **options):
    page = browser.new_page(**options)
    log_in(page, live_server.url, "password")
    page.goto(live_server.url + reverse("admin:evaluation_rubric_add"))
    page.get_by_label("Name:", exact=True).fill("tone")
    return page, page.locator(".question").first


def shown_fields(question):
    return [label.rstrip(":") for label in question.locator(".form-row label:visible").all_inner_texts()]


@pytest.mark.long
@pytest.mark.once
def test_a_rubric_shows_the_fields_that_apply_and_its_task_as_it_is_typed(browser, live_server, admin_user):
    page, question = new_rubric(browser, live_server)
    task, steps_back = page.frame_locator(PREVIEW), page.evaluate("history.length")
    question.get_by_label("Question:").fill("How <b>warm</b> is it?")
    expect(task.get_by_role("group", name="How <b>warm</b> is it?")).to_have_count(2)
    always = ["Question", "Short name", "Raters answer with"]
    ends = ["Lowest number", "Highest number", "What the lowest means", "What the highest means"]
    assert shown_fields(question) == [*always, "Guidance", "An example of a yes", "An example of a no"]
    expect(passing_all := page.get_by_label("a yes to every question")).to_be_visible()
    question.get_by_label("Raters answer with").select_option("choice")
    expect(passing_all).to_be_hidden()
    assert shown_fields(question) == [*always, "Options", "Guidance"]
    question.get_by_label("Options:").fill("cold\nhot")
    expect(task.get_by_label("hot")).to_have_count(2)
    question.get_by_label("Raters answer with").select_option("scale")
    assert shown_fields(question) == [*always, *ends, "Guidance"]
    expect(task.get_by_role("radio")).to_have_count(10)
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert_accessible(page)
    page.get_by_label("Two replies side by side").check()
    assert shown_fields(question) == [*always, "Guidance"]
    expect(task.get_by_label("A tie")).to_be_visible()
    assert page.evaluate("history.length") == steps_back
    assert not Rubric.objects.filter(name="tone").exists()
    question.get_by_label("Short name").fill("warmer")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("was added successfully")).to_be_visible()
    assert list(Criterion.objects.filter(key="warmer").values_list("type", "options")) == [("preference", "")]


@pytest.mark.long
@pytest.mark.once
def test_a_rubric_of_two_questions_is_made_and_previewed_without_scripts(browser, live_server, admin_user):
    page, first = new_rubric(browser, live_server, java_script_enabled=False)
    page.locator("summary:visible", has_text="Another question").click()
    for question, key in ((first, "kind"), (page.locator(".question").nth(1), "warm")):
        question.get_by_label("Question:").fill(f"Is it {key}?")
        question.get_by_label("Short name").fill(key)
    first.get_by_label("Raters answer with").select_option("scale")
    assert "Highest number" in shown_fields(first)
    page.get_by_role("button", name="Update the preview").click()
    expect(page.frame_locator(PREVIEW).get_by_role("radio")).to_have_count(14)
    first.get_by_label("Short name").press("Enter")
    expect(page.get_by_text("was added successfully")).to_be_visible()
    stored = Rubric.objects.get(name="tone").criteria.values_list("key", "type")
    assert list(stored) == [("kind", "scale"), ("warm", "yes_no")]

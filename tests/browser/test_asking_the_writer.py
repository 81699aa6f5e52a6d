import pytest
from playwright.sync_api import expect

from collection.models import Response, Worker
from tests.browser.pages import PHONE, assert_accessible, fill_in
from tests.support.designs import designed, redesign
from tests.support.people import responses
from tests.support.rubrics import every_kind
from tests.support.studies import launch, run

pytestmark = pytest.mark.long


@pytest.mark.once
def test_a_worker_takes_back_a_click_in_the_questionnaire_and_labels_their_replies(browser):
    designed(response_rubric="intent")
    run("close", "s")
    redesign(questionnaire=every_kind())
    page = browser.new_page(viewport=PHONE)
    page.goto(f"{launch(2, '--reward', '1')}?worker=ann")
    page.check("[name=consent]")
    page.get_by_role("button", name="Start the first task").click()
    sure = page.get_by_role("group", name="Are you sure?")
    sure.get_by_label("Yes").check()
    sure.get_by_label("Prefer not to say").check()
    page.get_by_label("dog").check()
    page.reload()
    expect(page.get_by_label("dog")).to_be_checked()
    assert_accessible(page)
    page.get_by_role("button", name="Continue to the task").dblclick()
    page.wait_for_url("**/task/**")
    assert Worker.objects.get(platform_id="ann").questionnaire == {"pets": "dog"}

    fill_in(page, responses())
    for each in page.get_by_label("make a joke").all():
        each.check()
    assert_accessible(page)
    page.reload()
    page.get_by_role("button", name="Submit and continue").click()
    page.get_by_text("You have submitted").wait_for()
    assert list(Response.objects.values_list("labels", flat=True)) == [{"intent": "make a joke"}] * 5

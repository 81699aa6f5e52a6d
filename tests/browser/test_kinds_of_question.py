import pytest
from playwright.sync_api import expect

from collection.models import Assignment
from evaluation.models import Rating
from tests.browser.pages import PHONE, assert_accessible
from tests.support.kinds import rubric_of
from tests.support.studies import load, run

pytestmark = [pytest.mark.long, pytest.mark.once]
STORED = {"tone": "warm | odd", "suits": "next > cause > feeling", "mood": "2", "sure": "70", "why": "1 joke"}


def open_task(browser, language, **options):
    load(1, "--language", language)
    rubric_of()
    page = browser.new_page(**options)
    page.goto(run("rate", "s", "--rubric", "kinds")[0].splitlines()[-1] + "?worker=ann")
    page.check("[name=consent]")
    with page.expect_navigation():
        page.click(".primary")
    return page


def submitted(page):
    with page.expect_navigation():
        page.locator(".primary").first.click()
    return dict(Rating.objects.values_list("criterion", "value"))


def test_every_kind_is_answered_by_keys_and_its_draft_reaches_another_device(browser):
    page = open_task(browser, "en")
    other = browser.new_page()
    other.goto(page.url)
    assert_accessible(page)
    # The fourth tick is "None of these", which the next one takes away.
    for key in ["4", "1", "3", "ArrowDown", "2", "Tab", "3", "Tab", "1", "Tab", "2"]:
        page.keyboard.press(key)
    page.keyboard.type("70")
    page.keyboard.press("Tab")
    page.keyboard.type("1 joke")
    expect(page.locator("[data-form-state]")).to_have_text("1 of 1 answered")
    for each in (page, other):
        with each.expect_response("**/draft/"):
            each.evaluate("dispatchEvent(new Event('online'))")
    assert Assignment.objects.get().draft["suits_1"] == "2|3|1"
    expect(other.get_by_label("odd")).to_be_checked()
    assert submitted(other) == STORED


def test_every_kind_is_answered_from_right_to_left_on_a_phone_without_scripts(browser):
    page = open_task(browser, "ar", viewport=PHONE, java_script_enabled=False)
    for option in ("warm", "odd"):
        page.get_by_label(option).check()
    for option, place in [("cause", "2"), ("feeling", "3"), ("next", "1")]:
        page.get_by_role("combobox", name=option).select_option(place)
    page.check("[name=mood_1][value='2']")
    assert submitted(page) == {}
    page.fill("[name=sure_1]", "٧٠")
    page.fill("[name=text-why_1]", "1 joke")
    assert page.evaluate("document.dir === 'rtl' && document.documentElement.scrollWidth <= innerWidth")
    assert submitted(page) == STORED

"""Reviewers at their keys, in real Chromium."""

import re

import pytest
from django.contrib.auth.models import User
from playwright.sync_api import expect

from collection.addresses import site_url
from collection.models import Feedback, Inference, Study
from quality.models import Flag, Lease
from tests.browser.pages import Outage, assert_accessible, log_in, press_after_reading, slow_page
from tests.review.pages import flag_on
from tests.support.studies import judge, ready_for_stage_2, run, status

# The tests name flags by their keys, which must start at 1.
pytestmark = [
    pytest.mark.long,
    pytest.mark.once,
    pytest.mark.django_db(transaction=True, reset_sequences=True),
]


@pytest.fixture(autouse=True)
def queues(transactional_db):
    """Five spot checks, and five flags in each of two studies."""
    for name in ("admin", "rae"):
        User.objects.create_superuser(name, password="secret")
    link = ready_for_stage_2()
    Study.objects.update(votes_required=1, spot_check_percent=100)
    judge(link, "bob")
    ready_for_stage_2(name="other")
    run("sweep")
    for inference in Inference.objects.order_by("pk"):
        flag_on(inference)


def test_reviewers_work_through_their_queues_by_key(browser):
    page = slow_page(browser)
    log_in(page, site_url(), "secret")
    page.goto(f"{site_url()}/admin/quality/flag/next/1/", wait_until="networkidle")
    a_doubled_or_held_key_acts_once(page)
    feedback_goes_with_a_skip_and_comes_back_with_an_undo(page)
    an_ended_login_is_named_and_loses_nothing_typed(page)
    a_studys_queue_leads_on_to_the_other_studies(page)
    decided = dict(Flag.objects.exclude(state="open").values_list("pk", "state"))
    assert decided == {1: "dismissed", 2: "upheld", 3: "dismissed", 4: "dismissed", 5: "dismissed"}
    assert [each.text for each in Feedback.objects.all()] == [
        "Said on a skip",
        "Typed before the login ended",
    ]


def expect_item(page, key, outcome=""):
    expect(page.locator("[data-review]")).to_have_attribute("data-review", str(key))
    expect(page.locator("[data-outcome]")).to_contain_text(outcome)


def press_twice(page, key):
    """The page itself sends the second press, the moment that the first has brought an item into view."""
    page.evaluate(
        """key => {
          const observer = new MutationObserver(() => {
            observer.disconnect();
            const press = () => new KeyboardEvent("keydown", { key, bubbles: true });
            setTimeout(() => document.body.dispatchEvent(press()));
          });
          observer.observe(document.querySelector("[data-review]").parentNode, { childList: true });
        }""",
        key,
    )
    press_after_reading(page, key)


def type_feedback(page, text):
    page.keyboard.press("w")
    page.keyboard.type(text)
    page.keyboard.press("Escape")


def a_doubled_or_held_key_acts_once(page):
    press_twice(page, "f")
    expect_item(page, 2, "Dismissed.")
    press_after_reading(page, "Shift")
    page.keyboard.down("u")
    expect_item(page, 3, "Upheld.")
    press_after_reading(page, "Shift")
    page.keyboard.down("u")  # This is a repeat, since the key is still down.
    page.keyboard.up("u")
    press_twice(page, "z")
    expect_item(page, 2, "Undone.")
    press_after_reading(page, "u")
    expect_item(page, 3, "Upheld.")


def feedback_goes_with_a_skip_and_comes_back_with_an_undo(page):
    """Item 4 was fetched ahead and let go by the last undo, so item 5 now comes before it."""
    type_feedback(page, "A slip")
    press_after_reading(page, "d")
    expect_item(page, 5, "The worker will see the feedback")
    expect(page.get_by_text("not yet seen")).to_be_visible()
    type_feedback(page, "Said on a skip")
    press_after_reading(page, "z")
    expect_item(page, 3, "Undone. The feedback is taken back.")
    expect(page.get_by_text("You had written: A slip")).to_be_visible()
    assert_accessible(page, "[data-review]")
    press_after_reading(page, "f")
    expect_item(page, 5, "Dismissed.")
    press_twice(page, "s")
    expect_item(page, 4, "The worker will see the feedback")
    type_feedback(page, "Another slip\n")
    expect(page.get_by_text("Another slip")).to_be_visible()
    press_after_reading(page, "z")
    expect_item(page, 4, "The feedback is taken back.")


def an_ended_login_is_named_and_loses_nothing_typed(page):
    page.wait_for_function("() => !isBusy && ahead")
    page.context.clear_cookies(name="sessionid")
    type_feedback(page, "Typed before the login ended")
    press_after_reading(page, "z")
    expect_item(page, 4, "That was not undone. Your login has ended.")
    press_after_reading(page, "f")
    expect_item(page, 4, "That was not saved. Your login has ended.")
    page.get_by_role("link", name="Log in again").click()
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill("secret")
    page.get_by_role("button", name="Log in").click()
    expect(page.get_by_label("Feedback for the worker")).to_have_value("Typed before the login ended")
    press_after_reading(page, "f")
    expect_item(page, 5, "Dismissed.")


def a_studys_queue_leads_on_to_the_other_studies(page):
    press_after_reading(page, "f")
    expect(page.get_by_text("This study has no more. Waiting in other studies: 5 items.")).to_be_visible()
    page.get_by_role("link", name="Go on to them").click()
    expect_item(page, 6)


def test_two_reviewers_share_a_queue_and_undo_only_their_own(browser):
    one, other = slow_page(browser), slow_page(browser)
    outage, other_outage = Outage(one, "**/change/*"), Outage(other, "**/change/*")
    for page, name in ((one, "admin"), (other, "rae")):
        log_in(page, site_url(), "secret", name)
        page.get_by_role("link", name="Spot checks").first.click()
        page.wait_for_load_state("networkidle")
    first = one.url
    assert first != other.url

    def done():
        return status()["spot_checks"]["done"]

    one.get_by_role("button", name="Yes to both").dblclick(delay=80)
    expect(one.get_by_text("Check saved.")).to_be_visible()
    assert done() == 1

    outage.methods = ["POST"]
    press_after_reading(one, "z")
    expect(one.get_by_text("not undone. The server can't be reached")).to_be_visible()
    outage.methods = []

    other.goto(first)
    other.get_by_role("button", name="Neither").click()
    expect(other.get_by_text("Check saved.")).to_be_visible()
    press_after_reading(one, "z")
    expect(one.get_by_text(re.compile("That was not undone.*not sensible.* by rae"))).to_be_visible()
    assert done() == 1

    press_after_reading(other, "h")
    expect(other.get_by_text("Out of the data set")).to_be_visible()
    press_after_reading(other, "z")
    expect(other.get_by_text("Undone.", exact=True)).to_be_visible()
    other.keyboard.press("w")
    other.keyboard.type("Nicely put\n")
    expect(other.get_by_text("Feedback for this worker so far")).to_be_visible()

    one.close()
    Lease.objects.all().delete()
    other.goto(first.rsplit("/", 3)[0] + "/next/")
    for _ in range(4):
        shown = other.locator("[data-review]").get_attribute("data-review")
        press_after_reading(other, "1")
        expect(other.locator("[data-review]")).not_to_have_attribute("data-review", shown)
    expect(other.get_by_text("Nothing more is waiting")).to_be_visible()
    assert done() == 5
    press_after_reading(other, "z")
    expect(other.get_by_text("Undone.", exact=True)).to_be_visible()
    assert done() == 4

    other_outage.methods = ["GET"]
    press_after_reading(other, "z")
    expect(other.get_by_text("Undone. That item can't be fetched")).to_be_visible()
    assert done() == 3

import re

import pytest
from playwright.sync_api import expect

from collection.models import Worker
from collection.pay.owed import account_of
from conversation.models import Seat, Talk, Utterance
from reflect_site.background.partners import reply_once
from tests.browser.pages import PHONE, Outage, assert_accessible
from tests.support.studies import run
from tests.support.talks import converse, let_time_pass, load_scenes

ON_A_PHONE = {"viewport": PHONE, "is_mobile": True, "has_touch": True}


def enter(page, link, name):
    page.goto(f"{link}?worker={name}")
    page.check("[name=consent]")
    page.locator("button.primary").click()
    expect(page.locator("main.talk")).to_be_visible()
    return page


def meet(link, one, other):
    """Returns the pages of a new talk, with the one that speaks first in front."""
    pages = [enter(one, link, "ana"), enter(other, link, "ben")]
    for page in pages:
        expect(page.locator(".scene")).to_be_visible()
    return pages if Seat.objects.get(worker__platform_id="ana").side == 0 else pages[::-1]


def say(page, text):
    page.locator("[name=message]").fill(text)
    page.locator(".composer button").click()
    expect(page.locator(".turn.friend p").last).to_have_text(text)


def infer(page):
    expect(page.locator("[name=answer_1]")).to_be_visible()
    for number, box in enumerate(page.locator("[name^=answer_]").all()):
        box.fill(f"Private thought {number}")
    page.get_by_role("button", name="Save and go on").click()


def assert_paid_as_told(page, cents):
    told = re.findall(r"\$(\d+)\.(\d\d)", "".join(page.locator(".tally").all_text_contents()))
    worker = Worker.objects.get(seats=page.url.split("/talk/")[1].partition(".")[0])
    assert sum(100 * int(whole) + int(part) for whole, part in told) == account_of(worker).owed
    assert account_of(worker).owed - worker.seats.get().wait_cents == cents


def test_two_people_finish_a_talk_and_one_is_on_a_phone(browser):
    load_scenes(1)
    link, desk, phone = converse(), browser.new_page(), browser.new_page(**ON_A_PHONE)
    desk.add_init_script("OscillatorNode.prototype.start = () => (window.sounded = true)")
    enter(desk, link, "ana")
    assert_accessible(desk)
    enter(phone, link, "ben")
    expect(desk).to_have_title(re.compile("^Your partner is here"))
    assert desk.evaluate("window.sounded")
    first, second = (desk, phone) if Seat.objects.get(worker__platform_id="ana").side == 0 else (phone, desk)

    say(first, "What shall we cook?")
    expect(second.get_by_role("log")).to_contain_text("What shall we cook?")
    say(second, "Something <b>special</b>")
    expect(phone.locator("[name=answer_1]")).to_be_in_viewport()
    expect(phone.locator(".turn").last).to_be_in_viewport()
    assert_accessible(phone)
    second.locator("[name=answer_1]").fill("Half a thought")
    infer(first)
    say(first, "Why?")
    with second.expect_response(second.url):  # The page takes in the news, and leaves the boxes alone.
        pass
    expect(second.locator("[name=answer_1]")).to_have_value("Half a thought")
    infer(second)
    expect(second.locator("[name=message]")).to_be_focused()
    assert phone.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    say(second, "I passed!")

    for page in (first, second):
        expect(page.locator("#now")).to_contain_text("finished")
        expect(page.locator(".turn p")).to_have_text(
            ["What shall we cook?", "Something <b>special</b>", "Why?", "I passed!"]
        )
        assert_paid_as_told(page, 100)
    assert_accessible(phone)
    phone.check("[name=rating-enjoyed][value='5']")
    phone.get_by_role("button", name="Continue").click()
    expect(phone.locator(".tally")).to_contain_text("1 task")
    assert Seat.objects.get(worker__platform_id="ben").ratings == {"enjoyed": "5"}


@pytest.mark.long
def test_one_leaves_half_way_and_the_other_finishes_alone_with_their_text(browser):
    load_scenes(1)
    first, second = meet(converse("--ask-before", "none"), browser.new_page(), browser.new_page())
    say(first, "Hello")
    say(second, "Hi")
    first.locator("[name=message]").fill("I was about to say")
    second.get_by_role("link", name="Leave the conversation").click()
    second.get_by_role("button", name="Leave").dblclick()

    expect(first.locator("#now")).to_have_text("Your partner has left")
    expect(first.locator(".unsent")).to_contain_text("I was about to say")
    expect(second.locator(".now")).to_contain_text("isn't paid")
    assert_paid_as_told(first, 100)
    assert_paid_as_told(second, 0)
    first.get_by_role("button", name="Continue").click()
    expect(first.locator(".tally")).to_contain_text("1 task")


def test_one_waits_alone_and_is_paid_for_it(browser):
    load_scenes(1)
    page = enter(browser.new_page(), converse("--wait-minutes", 1), "ana")
    expect(page.locator(".now")).to_contain_text("up to $0.25")
    let_time_pass(60)

    expect(page.locator("#now")).to_have_text("Nobody came this time")
    expect(page.locator(".tally")).to_contain_text("$0.25")
    assert_paid_as_told(page, 0)


@pytest.mark.long
def test_one_talks_with_each_of_two_models(browser, chat):
    load_scenes(2)
    chat.decide = lambda body: (f"Hello from {len(body['model'])}.", "stop")
    page = enter(browser.new_page(), converse("--turns", 1, partner="big,small"), "ana")
    for cents in (100, 200):
        say(page, "Who is there?")
        reply_once()
        expect(page.locator(".turn.speaker")).to_contain_text("Hello from")
        expect(page.locator(".tally")).to_contain_text("full $1.00")
        assert account_of(Worker.objects.get()).owed == cents
        page.get_by_role("button", name="Continue").click()
        if cents == 100:
            page.get_by_role("button", name="Start the next task").click()
    assert sorted(Talk.objects.values_list("partner__model", flat=True)) == ["big", "small"]


@pytest.mark.long
def test_a_message_outlives_a_reload_a_dropped_connection_and_a_second_tab(browser):
    load_scenes(1)
    pages = [browser.new_context().new_page() for _ in range(2)]
    outages = {page: Outage(page, "**/work/talk/**") for page in pages}
    first, second = meet(converse("--ask-before", "none"), *pages)
    first.locator("[name=message]").fill("Only once")
    first.reload()
    expect(first.locator("[name=message]")).to_have_value("Only once")
    (tab := first.context.new_page()).goto(first.url)
    expect(tab.locator("[name=message]")).to_have_value("Only once")

    outages[first].methods = ["GET", "POST"]
    first.locator("[name=message]").press("Enter")
    expect(first.get_by_text("We can't reach the server")).to_be_visible()
    tab.locator(".composer button").dblclick()
    expect(second.get_by_role("log")).to_contain_text("Only once")
    outages[first].methods = []

    expect(first.locator(".turn p")).to_have_text(["Only once"])
    expect(first.locator(".unsent, [data-offline]:visible")).to_have_count(0)
    assert Utterance.objects.count() == 1

    say(second, "Go on")
    first.locator("[name=message]").fill("From the first tab")
    say(tab, "From the second")
    expect(first.locator(".unsent p")).to_have_text(["From the first tab"])


@pytest.mark.long
def test_without_javascript_the_page_refreshes_until_there_is_a_box_and_runs_from_right_to_left(
    browser, tmp_path
):
    load_scenes(1)
    (settings := tmp_path / "s.yaml").write_text("language: ar")
    run("apply", "s", settings)
    first, second = meet(converse(), *(browser.new_page(java_script_enabled=False) for _ in range(2)))
    first.locator("[name=message]").fill("مرحبا")
    for _ in range(2):  # The page that listens refreshes twice, and the one with a box does not.
        with second.expect_response(second.url):
            pass
    first.locator(".composer button").click()

    expect(second.locator(".turn p")).to_have_text(["مرحبا"])
    expect(second.locator("html")).to_have_attribute("dir", "rtl")
    expect(second.locator("[name=message]")).to_be_visible()

"""Worker pages in real Chromium."""

import json
import re

import pytest
from playwright.sync_api import expect

from collection.addresses import site_url
from collection.models import Study
from quality.models import Flag
from tests.browser.pages import PHONE, Outage, assert_accessible, fill_in, slow_page
from tests.support.people import answers, responses
from tests.support.studies import dialogue, join, launch, let_holds_run_out, load, run, status

pytestmark = pytest.mark.once


@pytest.fixture
def study(transactional_db):
    long_talk = [
        f"This is turn {n} of a long talk about the new job and all that it brings." for n in range(9)
    ]
    return load([dialogue(1, turns=long_talk, base_turn=9), dialogue(2)])


def start(page, link, name):
    page.goto(f"{link}?worker={name}")
    page.get_by_label("I agree to take part").check()
    page.get_by_role("button", name="Start the first task").click()
    page.wait_for_url("**/task/**")


def come_back_online(page):
    with page.expect_response("**/draft/"):
        page.evaluate("dispatchEvent(new Event('online'))")


def submit(page):
    with page.expect_event("load"):  # Saving a draft in the history entry would count as a navigation.
        page.get_by_role("button", name=re.compile("Submit and (continue|finish)")).click()


@pytest.mark.parametrize(
    "options", [{}, {"viewport": PHONE, "color_scheme": "dark"}], ids=["desk", "dark phone"]
)
def test_every_worker_page_is_accessible_light_and_keeps_the_dialogue_in_sight(study, browser, options):
    page = browser.new_page(**options)
    problems, downloads = [], {}
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("response", lambda each: downloads.update({each.url: int(each.headers.get("content-length", 0))}))

    for stage, form in ((1, answers()), (2, responses(objects_to=[2]))):
        link = launch(stage, "--tasks-per-visit", 1, "--completion-code", "C0DE9")
        page.goto(f"{link}?worker=worker{stage}")
        assert_accessible(page)
        start(page, link, f"worker{stage}")
        page.get_by_text("Instructions and examples").click()
        assert_accessible(page)
        submit(page)
        expect(page.get_by_role("alert").first).to_be_focused()
        assert_accessible(page)

        fill_in(page, form)
        expect(page.get_by_text("5 of 5 answered")).to_be_visible()
        page.locator("[data-limit]").last.focus()
        expect(page.locator(".turn").last).to_be_in_viewport(ratio=0.95)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert sum(size for url, size in downloads.items() if "/static/" in url or url == page.url) < 100_000

        submit(page)
        expect(page.get_by_text("C0DE9")).to_be_visible()
        assert_accessible(page)
    assert problems == []
    assert all(url.startswith(site_url()) for url in downloads)
    assert status()["objections"] == 1


def test_both_stages_work_by_keyboard_without_javascript(study, browser):
    page = browser.new_page(java_script_enabled=False)
    for stage in (1, 2):
        start(page, launch(stage), f"worker{stage}")
        page.locator("summary").first.focus()
        for number, text in enumerate(answers().values()):
            page.keyboard.press("Tab")
            if stage == 2:
                page.keyboard.press("Space")
                page.keyboard.press("Tab")
            page.keyboard.type(text if stage == 1 else f"Reply number {number}")
        with page.expect_navigation():
            page.get_by_role("button", name="Save a draft").press("Enter")
        page.reload()
        with page.expect_navigation():
            page.get_by_role("button", name="take a break").press("Enter")
        expect(page.get_by_text("You have submitted 1 task")).to_be_visible()


@pytest.mark.parametrize("storage", ["allowed", "denied"])
def test_a_draft_survives_a_reload_and_a_lost_connection(study, browser, storage):
    join(launch(1), "writer").submit(answers())
    page = browser.new_page()
    if storage == "denied":
        page.add_init_script(
            "Object.defineProperty(window, 'localStorage', {get() { throw Error('denied') }})"
        )
    outage = Outage(page, "**/draft/", ["POST"])
    start(page, launch(2), "bob")
    form = responses(objects_to=[3])
    fill_in(page, form)
    page.reload()
    expect(page.locator("[name=reaction_3]")).to_have_value(form["reaction_3"])
    expect(page.locator("[name=plausible_3][value=no]")).to_be_checked()

    outage.methods = []
    page.context.set_offline(True)
    page.get_by_role("button", name="Submit and continue").click()
    expect(page.get_by_text("We can't reach the server")).to_be_visible()
    page.context.set_offline(False)
    page.locator("[name=response_1]").evaluate("box => box.value = 'é'.repeat(100_000)")
    page.get_by_role("button", name="Submit and continue").click()
    expect(page.get_by_text("too much text to send")).to_be_visible()
    page.fill("[name=response_1]", form["response_1"])
    submit(page)
    assert status()["votes"] == 5


def test_a_reload_after_a_refusal_keeps_the_correction(study, browser):
    page = browser.new_page()
    page.clock.install()
    start(page, launch(1), "ann")
    fill_in(page, answers() | {"answer_2": "x"})
    submit(page)
    with page.expect_response("**/draft/"):
        page.fill("[name=answer_2]", "A better answer")
        page.clock.run_for(10_000)
    page.reload()
    expect(page.locator("[name=answer_2]")).to_have_value("A better answer")


def test_a_paste_is_measured_or_blocked_unless_the_text_is_ones_own(study, browser):
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    page, link = context.new_page(), launch(1)

    def paste_as(name):
        start(page, link, name)
        page.evaluate("navigator.clipboard.writeText('pasted words')")
        page.locator("[name=answer_1]").press("Control+V")

    def move_own_sentence():
        page.locator("[name=answer_2]").press_sequentially("my own sentence")
        page.keyboard.press("Control+A")
        page.keyboard.press("Control+X")
        with context.new_page() as other_tab:
            other_tab.goto(page.url)
            other_tab.locator("[name=answer_4]").press("Control+V")
            expect(other_tab.locator("[name=answer_4]")).to_have_value("my own sentence")
            other_tab.fill("[name=answer_4]", "")
        page.reload()
        page.locator("[name=answer_3]").press("Control+V")
        expect(page.locator("[name=answer_3]")).to_have_value("my own sentence")
        assert "pasted" not in json.loads(page.locator("[name=writing]").input_value())["answer_3"]

    paste_as("ann")
    expect(page.locator("[name=answer_1]")).to_have_value("pasted words")
    move_own_sentence()
    expect(page.locator("[name=pasted]")).to_have_value("12")
    Study.objects.update(block_paste=True)
    paste_as("bob")
    expect(page.locator("[name=answer_1]")).to_have_value("")
    move_own_sentence()
    expect(page.locator("[name=pasted]")).to_have_value("")


def test_the_newer_draft_wins_on_either_device(study, browser):
    link, phone, desk = launch(1), slow_page(browser), slow_page(browser)
    outage = Outage(phone, "**/draft/", ["POST"])
    start(phone, link, "ann")
    task = phone.url
    phone.fill("[name=answer_1]", "from the phone")
    desk.goto(task)
    desk.fill("[name=answer_1]", "more, from the desk")
    come_back_online(desk)
    outage.methods = []
    phone.reload()
    expect(phone.locator("[name=answer_1]")).to_have_value("more, from the desk")
    phone.reload()
    expect(phone.locator("[name=answer_1]")).to_have_value("more, from the desk")


def test_boxes_answered_offline_on_a_phone_merge_with_one_from_a_laptop(study, browser):
    phone, laptop, form = browser.new_page(viewport=PHONE), browser.new_page(), answers()
    outage = Outage(phone, "**/draft/", ["POST"])
    start(phone, launch(1), "ann")
    laptop.goto(phone.url)
    fill_in(phone, {name: text for name, text in form.items() if name != "answer_5"})
    laptop.fill("[name=answer_5]", form["answer_5"])
    come_back_online(laptop)
    outage.methods = []
    for page in (phone, laptop):
        come_back_online(page)
        for name, text in form.items():
            expect(page.locator(f"[name={name}]")).to_have_value(text)
    submit(laptop)
    expect(laptop.get_by_text("Task 2")).to_be_visible()


def test_a_page_says_when_its_pay_has_run_out_or_its_task_was_returned(study, browser):
    page = browser.new_page(viewport=PHONE)
    start(page, launch(1, "--reward", "1"), "ann")
    page.fill("[name=answer_1]", "half done")
    let_holds_run_out(past_the_grace=True)
    come_back_online(page)
    expect(page.get_by_text("This task can still be paid")).to_be_in_viewport()
    assert_accessible(page)
    with page.expect_navigation():
        page.get_by_role("button", name="Reserve it again").dblclick()
    expect(page.get_by_role("timer")).to_have_text("30 min left")
    expect(page.locator("[name=answer_1]")).to_have_value("half done")

    with page.expect_navigation():
        page.get_by_role("button", name="Return this task").click()
    page.evaluate("history.back()")
    expect(page.get_by_text("You returned this task, so it can't be submitted or paid")).to_be_in_viewport()


def test_the_workers_role_and_the_dialogue_show_on_a_phone_and_at_double_zoom(study, browser):
    page = browser.new_page()
    start(page, launch(1), "ann")
    for size in (PHONE, {"width": 640, "height": 360}, {"width": 375, "height": 330}):
        page.set_viewport_size(size)
        assert page.locator(".your-part").bounding_box()["height"] > 15
        assert page.locator(".scroller").bounding_box()["height"] > 150


def test_back_shows_the_true_time_and_a_double_click_submits_once(study, browser):
    page = slow_page(browser)
    page.add_init_script("delete AbortSignal.timeout; delete HTMLFormElement.prototype.requestSubmit")
    start(page, launch(1, "--reward", "1"), "ann")
    task = page.url
    fill_in(page, answers())
    page.goto(f"{site_url()}/health/")
    let_holds_run_out()
    page.evaluate("history.back()")
    expect(page.get_by_text("You will still be paid if you submit within 10 minutes")).to_be_visible()
    expect(page.get_by_role("timer")).to_have_text("Time is up")
    page.get_by_role("button", name="Submit and continue").dblclick()
    expect(page.get_by_text("Task 2")).to_be_visible()
    expect(page.get_by_text("already submitted")).to_be_hidden()
    page.evaluate("history.back()")
    expect(page.get_by_text("changes here won't be stored")).to_be_visible()
    assert (page.url, status()["inferences"]["total"]) == (task, 5)


def test_going_back_after_each_task_follows_no_outdated_redirect(study, browser):
    page, link = browser.new_page(), launch(1)
    # Such a listener keeps a page out of the back-forward cache, as a shortage of memory does.
    page.add_init_script("addEventListener('unload', () => {})")
    start(page, link, "ann")
    page.goto(f"{link}?worker=ann")
    for number in range(2):
        fill_in(page, answers(f"task {number}"))
        submit(page)
        page.go_back()
        page.wait_for_load_state("networkidle")
        assert page.url.startswith(site_url())
    assert status()["inferences"]["total"] == 10


def test_a_panel_worker_is_handed_back_to_the_return_url(study, browser):
    page, back = slow_page(browser), f"{site_url()}/health/?code={{worker}}"
    start(page, launch(1, "--tasks-per-visit", 1, "--return-url", back), "a+b@x.org")
    fill_in(page, answers())
    submit(page)
    page.get_by_role("link", name="Return to the site that sent you").click()
    page.wait_for_url("**/health/?code=a%2Bb%40x.org")


@pytest.mark.long
def test_only_pasted_and_scripted_text_is_flagged(browser):
    load(7)
    link = launch(1)
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    page = context.new_page()
    input_method = context.new_cdp_session(page)

    def paste(box, text):
        page.evaluate("text => navigator.clipboard.writeText(text)", text)
        page.keyboard.press("Control+V")

    def compose(box, text):
        for word in text.split():
            for length in (1, len(word)):
                caret = {"selectionStart": length, "selectionEnd": length}
                input_method.send("Input.imeSetComposition", {"text": word[:length], **caret})
            input_method.send("Input.insertText", {"text": f"{word} "})

    def type_and_reload(box, text):
        page.keyboard.type(text)
        page.reload()

    ways = {
        "types": lambda box, text: page.keyboard.type(text),
        "pastes": paste,
        "scripts": lambda box, text: box.evaluate("(box, text) => { box.value = text }", text),
        "inserts": lambda box, text: page.evaluate(
            "text => document.execCommand('insertText', false, text)", text
        ),
        "composes": compose,
        "dictates": lambda box, text: page.keyboard.insert_text(text),
        "reloads": type_and_reload,
    }
    for name, enter in ways.items():
        start(page, link, name)
        for field, text in answers(name).items():
            (box := page.locator(f"[name={field}]")).focus()
            enter(box, text)
        with page.expect_navigation():
            page.get_by_role("button", name="Submit and take a break").click()
    run("workers", "s", "--audit")
    flags = Flag.objects.filter(kind__in=["paste", "scripted"])
    flagged = dict(flags.values_list("assignment__worker__platform_id", "kind"))
    assert flagged == {"pastes": "paste", "scripts": "scripted", "inserts": "scripted"}

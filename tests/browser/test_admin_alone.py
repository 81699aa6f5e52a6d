"""A researcher who never opens a terminal, in real Chromium."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.browser.pages import assert_accessible, log_in, press_after_reading
from tests.support.people import Person, answers, over_http, responses
from tests.support.processes import wait_until
from tests.support.site import ROOT


@pytest.mark.once
def test_a_study_goes_from_upload_to_download_through_the_admin_alone(site, browser):
    site.env |= {"REFLECT_SWEEP_SECONDS": "1", "REFLECT_FLAGS": "true"}
    password = re.search(r"Password: (\w+)", site.serve())[1]
    page = browser.new_page()
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    log_in(page, site.url, password)

    def tab(name):
        page.locator(".tabs").get_by_role("link", name=name).click()
        page.wait_for_load_state()

    page.get_by_role("link", name="New study").click()
    page.get_by_label("Name").fill("Pilot")
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_label("File of dialogues").set_input_files(ROOT / "fixtures" / "dialogues.jsonl")
    page.get_by_role("button", name="Upload", exact=True).click()
    expect(page.get_by_text("30 ready, 0 waiting")).to_be_visible(timeout=180_000)
    expect(page.get_by_text("Working in the background")).to_be_hidden()
    assert_accessible(page, "#content")

    tab("Launch")
    page.get_by_label("Reward", exact=True).fill("0.50")
    page.get_by_label("Reward in Stage 2").fill("1")
    page.get_by_label("Limit").fill("2")
    page.get_by_role("button", name="Show the cost").click()
    assert_accessible(page, "#content")
    page.get_by_role("button", name="Launch for up to $7.00").click()
    dashboard = page.url
    stage_1, stage_2 = page.get_by_role("link", name="/work/").all_inner_texts()
    page.get_by_role("button", name="Pause").first.click()
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("button", name="Pause")).to_have_count(2)

    writer = Person(over_http()).join(stage_1, "writer")
    writer.submit(answers() | {"comment": "The second question was hard"})
    writer.submit(answers("again"))
    for name in "abc":
        judge = Person(over_http()).join(stage_2, name)
        while judge.page.stage:
            judge.submit(responses(name, objects_to=[1, 2] if name != "c" else []))

    def open_queue(name):
        def is_linked():
            page.goto(dashboard)
            return page.get_by_role("link", name=name).count()

        wait_until(is_linked, name)
        page.get_by_role("link", name=name).click()
        page.wait_for_load_state("networkidle")
        assert_accessible(page, "#content")

    open_queue("Disputed inferences")
    page.evaluate("window.samePage = true")
    page.keyboard.press("d")
    expect(page.locator(".written")).to_have_text("They had a long week.")
    expect(page.get_by_text("Inference dropped.")).to_be_visible()
    press_after_reading(page, "z")
    expect(page.locator(".written")).to_have_text("kind and patient")
    press_after_reading(page, "k")
    expect(page.get_by_text("Inference kept.")).to_be_visible()
    assert page.evaluate("window.samePage")

    open_queue("Spot checks")
    page.keyboard.press("2")
    expect(page.get_by_text("Check saved.")).to_be_visible()
    open_queue("Flags")
    page.keyboard.press("f")
    expect(page.get_by_text("Dismissed.")).to_be_visible()

    page.goto(dashboard)
    expect(page.get_by_text("Finished").first).to_be_visible()
    expect(page.get_by_text("The second question was hard")).to_be_visible()
    assert_accessible(page, "#content")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the data set").click()
    first, second = map(json.loads, download.value.path().read_text().splitlines())
    assert (first["reaction_1"], second["reaction_1"], len(first["responses_5"])) == (
        "kind and patient",
        None,
        3,
    )
    assert errors == []

"""A researcher who never opens a terminal, in real Chromium."""

import json
import re
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.pages import assert_accessible, log_in, press_after_reading
from tests.support.labels import log_records
from tests.support.people import Person, answers, over_http, responses
from tests.support.processes import wait_until
from tests.support.site import ROOT
from tests.support.studies import write_jsonl

pytestmark = pytest.mark.once
NEXT = ".next-step"


class Researcher:
    """Knows the server's address and password, and goes by what is on screen from there."""

    def __init__(self, site, browser):
        site.env |= {"REFLECT_SWEEP_SECONDS": "1", "REFLECT_FLAGS": "true"}
        password = re.search(r"Password: (\w+)", site.serve())[1]
        self.page = browser.new_context(permissions=["clipboard-read", "clipboard-write"]).new_page()
        self.errors = []
        self.page.on("pageerror", lambda error: self.errors.append(error))
        log_in(self.page, site.url, password)

    def follow(self, name, within="body"):
        self.page.locator(within).get_by_role("link", name=name).first.click(timeout=180_000)
        self.page.wait_for_load_state()

    def press(self, name):
        self.page.get_by_role("button", name=name).first.click()
        self.page.wait_for_load_state()

    def start_a_study(self, file):
        self.follow("New study")
        self.page.get_by_label("Name").fill("Pilot")
        self.press("Create it")
        self.page.get_by_label("File of dialogues").set_input_files(file)
        self.press("Upload")
        self.press("Store this file")
        expect(self.page.locator(NEXT)).to_contain_text("Launch", timeout=180_000)

    def copied_links(self):
        links = []
        for button in self.page.locator("[data-copy]").all():
            button.click()
            expect(button).to_contain_text("Copied")
            links.append(self.page.evaluate("navigator.clipboard.readText()"))
        return links

    def download(self, name):
        with self.page.expect_download(timeout=120_000) as download:
            self.page.get_by_role("link", name=name).click()
        return download.value.path()


def test_an_empty_server_leads_to_an_export_by_what_is_on_screen(site, browser):
    me = Researcher(site, browser)
    page, warned = me.page, []
    me.start_a_study(ROOT / "fixtures" / "dialogues.jsonl")
    me.follow("Preview", NEXT)
    me.follow("Change the wording")
    page.get_by_role("textbox", name="Stage 1 instructions").fill("Read **slowly**, {persona}.")
    preview = page.get_by_role("group", name="Preview of Stage 1")
    expect(preview).to_contain_text("Nothing fills in {persona}")
    page.get_by_role("textbox", name="Stage 1 instructions").fill("Read **slowly**.")
    expect(preview).to_have_text("Read slowly.")
    page.once("dialog", lambda dialog: (warned.append(dialog.type), dialog.dismiss()))
    page.get_by_role("link", name="Try the workers' pages").click(no_wait_after=True)
    me.press("Save")
    assert warned == ["beforeunload"]
    expect(page.get_by_text("Saved: wording.")).to_be_visible()
    expect(preview).to_be_visible()

    me.follow("Launch", NEXT)
    page.get_by_label("Channel").select_option("prolific")
    page.get_by_text("Prolific: the listing").click()
    page.get_by_label("Title").fill("Left over from a change of mind")
    page.get_by_label("Channel").select_option("link")
    expect(page.get_by_label("Title")).to_be_hidden()
    page.get_by_label("Reward", exact=True).fill("0.50")
    page.get_by_label("Reward in Stage 2").fill("1")
    page.get_by_label("Limit").fill("2")
    me.press("Show the cost")
    confirm = page.get_by_role("button", name="Launch for up to $7.00")
    expect(confirm).to_be_in_viewport()
    assert_accessible(page)
    confirm.dblclick()
    expect(page.locator("[data-copy]").last).to_be_in_viewport()
    dashboard, (stage_1, stage_2) = page.url, me.copied_links()
    page.go_back()
    expect(page.get_by_role("button", name="Show the cost")).to_be_visible()
    page.goto(dashboard)
    me.press("Pause")
    me.press("Resume")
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
        assert_accessible(page)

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
    assert_accessible(page)
    me.follow("Export", NEXT)
    first, second = map(json.loads, me.download("Download the data set").read_text().splitlines())
    assert (first["reaction_1"], second["reaction_1"]) == ("kind and patient", None)
    assert len(first["responses_5"]) == 3
    assert me.errors == []


def test_an_empty_server_leads_to_the_paper_kit_by_what_is_on_screen(site, browser, tmp_path):
    me, count = Researcher(site, browser), 6
    page = me.page
    log = write_jsonl(tmp_path / "log.jsonl", log_records(count))
    me.start_a_study(log)
    me.follow("Models", ".tabs")
    me.follow("Upload a system's replies")
    page.get_by_label("Name").fill("my_model")
    replies = [{"id": f"d{n}", "response": f"A fine reply, 100% of it: {n}."} for n in range(count)]
    page.get_by_label("File", exact=True).set_input_files(write_jsonl(tmp_path / "replies.jsonl", replies))
    me.press("Upload")

    me.follow("Have people rate", NEXT)
    page.get_by_label("original").check()
    page.get_by_label("my_model").check()
    me.press("Show the cost")
    expect(page.get_by_text("Can detect")).to_be_visible()
    me.press("Open the round")
    [link] = me.copied_links()
    for name in "abc":
        rater = Person(over_http()).join(link, name)
        while boxes := rater.page.tree.cssselect(".choices input"):
            rater.submit({box.name: "yes" for box in boxes})

    page.reload()
    me.follow("Round 1")
    expect(page.locator(".answer")).to_contain_text("my_model")
    assert_accessible(page)
    me.follow("Export", NEXT)
    with zipfile.ZipFile(me.download("Download the paper kit")) as kit:
        by_type = {Path(name).suffix: name for name in kit.namelist()}
        assert {".tex", ".csv", ".pdf"} <= by_type.keys()
        tex = "".join(kit.read(name).decode() for name in kit.namelist() if name.endswith(".tex"))
    assert r"my\_model" in tex
    assert "100.0" in tex
    assert me.errors == []

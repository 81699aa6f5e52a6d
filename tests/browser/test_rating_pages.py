import json

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from tests.browser.pages import assert_accessible
from tests.figures.test_answers import votes
from tests.support.labels import BETTER, COUNSELLING, load_labels, log_records
from tests.support.studies import load, run, write_jsonl


@pytest.mark.long
@pytest.mark.once
def test_three_raters_label_turns_and_pairs_and_one_uses_only_keys(browser, tmp_path):
    load(log_records(1, 44), "--base-turn", "first")
    run("load_system", "s", "bot", write_jsonl(tmp_path / "b.jsonl", [{"id": "d0", "response": "Fine."}]))
    for rubric in (COUNSELLING, BETTER):
        run("rubric", write_jsonl(tmp_path / "r.yaml", [rubric]))
    page = browser.new_page()
    for options, tasks in (
        (["counselling", "--speaker", "Al"], 2),
        (["better", "--systems", "original,bot"], 1),
    ):
        link = run("rate", "s", "--rubric", *options)[0].splitlines()[-1]
        for rater in range(3):
            page.goto(f"{link}?worker=r{rater}")
            page.locator("[name=consent]").press("Space")
            page.keyboard.press("Enter")
            for number in range(1, tasks + 1):
                expect(page.locator(".progress")).to_have_text(f"Task {number}")
                page.wait_for_load_state()
                groups = page.locator(".choices")
                if rater:
                    groups.evaluate_all(
                        "all => all.forEach(each => each.querySelectorAll('input')[2].click())"
                    )
                    page.get_by_role("button", name="Submit and").first.focus()
                else:
                    assert_accessible(page)
                    page.keyboard.type("1" * groups.count())
                with page.expect_navigation():
                    page.keyboard.press("Enter")
    turns, pairs = json.loads(run("ratings", "s", "--json")[0])["rounds"]
    assert (turns["items"], turns["contexts_finished"], turns["shares"]["act"]["other"]) == (22, 2, 1)
    assert [each["value"] for each in turns["figures"] if each["option"] == "mean"] == pytest.approx([7 / 3])
    assert pairs["win_rates"][0]["ties"] == 1


@pytest.mark.long
@pytest.mark.once
@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 390)])
def test_a_round_is_read_named_and_deleted_on_pages_that_fit_the_screen(
    browser, live_server, admin_client, tmp_path, scheme, width
):
    study = load(log_records(20), "--base-turn", "first")
    replies = [{"id": f"d{n}", "response": "Fine."} for n in range(20)]
    run("load_system", "s", "bot", write_jsonl(tmp_path / "b.jsonl", replies))
    load_labels(tmp_path, "ssi", votes(2, 18, "ab"))
    run("rate", "s", "--rubric", "pairwise", "--systems", "original,bot")
    page = browser.new_page(color_scheme=scheme, viewport={"width": width, "height": 800})
    session = admin_client.cookies["sessionid"].value
    page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
    listing = live_server.url + reverse("admin:study_ratings", args=[study.pk])
    for links in (
        [],
        ["Qualification round"],
        ["Systems and automatic measures"],
        ["Systems and automatic measures", "What bot wrote"],
        ["Round 1", "The dialogues with their labels"],
        ["Round 1"],
    ):
        page.goto(listing)
        for name in links:
            with page.expect_navigation():
                page.get_by_role("link", name=name, exact=True).click()
        page.evaluate("document.querySelectorAll('#panels details').forEach(each => each.open = true)")
        assert_accessible(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.get_by_label("Name of round 1").fill("Pilot")
    page.get_by_role("button", name="Save the name").dblclick()
    expect(page.locator(".round-heading")).to_contain_text("Round 1: Pilot")
    page.locator("summary", has_text="Delete").click()
    page.get_by_role("button", name="Delete round 1").dblclick()
    expect(page.get_by_text("Deleted rounds (1)")).to_be_visible()
    assert study.decisions.filter(action__startswith="round_").count() == 2

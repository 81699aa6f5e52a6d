import json

import pytest
from playwright.sync_api import expect

from tests.browser.pages import assert_accessible
from tests.support.labels import BETTER, COUNSELLING, log_records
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

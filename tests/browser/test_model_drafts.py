"""A model's draft in real Chromium, where the page's script keeps the text."""

import pytest
from playwright.sync_api import expect

from collection.models import Assignment, Inference
from tests.browser.pages import assert_accessible
from tests.support.studies import join, launch, load, run


@pytest.mark.long
@pytest.mark.once
def test_a_deleted_draft_stays_deleted_on_a_reload_and_a_second_device(browser, chat):
    load(1)
    run("draft", "s", "--model", "tiny", "--for-workers", "--concurrency", 1, "--yes")
    address = join(launch(1), "ann").page.url
    laptop, phone = browser.new_page(), browser.new_page()
    laptop.goto(address)
    phone.goto(address)
    assert_accessible(laptop)
    with laptop.expect_response("**/draft/"):
        laptop.locator("#id_answer_1").fill("")
        laptop.evaluate("dispatchEvent(new Event('online'))")
    for page in (laptop, phone):
        page.reload()
        expect(page.locator("#id_answer_1")).to_have_value("")
        expect(page.locator("#id_answer_2")).not_to_have_value("")
    phone.locator("#id_answer_1").press_sequentially("kind")
    with phone.expect_navigation():
        phone.get_by_role("button", name="Submit and continue").dblclick()
    uses = Inference.objects.order_by("pk").values_list("draft_use", flat=True)
    assert list(uses) == ["written_anew", *["accepted"] * 4]
    assert not any("scripted" in counts for counts in Assignment.objects.get().writing.values())

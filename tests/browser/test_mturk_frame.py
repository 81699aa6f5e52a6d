"""MTurk's frame in real Chromium, from another site, with third-party cookies blocked."""

import pytest
from playwright.sync_api import expect

from tests.browser.pages import fill_in
from tests.support.people import answers, responses
from tests.support.studies import launch, load, run, status


@pytest.mark.long
@pytest.mark.once
def test_a_worker_previews_accepts_and_submits_both_stages_in_the_frame(mturk, browser):
    load(1)
    page = browser.new_page()
    for stage, form in ((1, answers()), (2, responses(objects_to=[2]))):
        launch(stage, "--channel", "mturk", "--reward", "0.75", "--approve-after-hours", 0)
        run("sweep")
        page.goto(f"{mturk.url}/worker/?worker=AW{stage}")
        page.get_by_role("link", name="Preview").click()
        frame = page.frame_locator("iframe")
        expect(frame.get_by_text("Accept the HIT to begin")).to_be_visible()
        page.get_by_role("button", name="Accept").click()
        frame.get_by_label("I agree to take part").check()
        frame.get_by_role("button", name="Start the first task").click()
        expect(frame.get_by_text("min left")).to_be_visible()

        inside = page.frames[1]
        assert inside.evaluate("document.cookie = 'a=1; SameSite=None; Secure', document.cookie") == ""
        fill_in(inside, form)
        with inside.expect_navigation():
            inside.evaluate("location.reload()")
        expect(frame.get_by_text("5 of 5 answered")).to_be_visible()
        frame.get_by_role("button", name="Submit and finish").click()
        expect(frame.get_by_text("HIT submitted")).to_be_visible()
    run("sweep")
    assert (status()["votes"], len(mturk.paid)) == (5, 2)

"""Two reviewers at once, in real Chromium."""

import re

from playwright.sync_api import expect

from tests.support.browsers import Outage, log_in, slow_page
from tests.support.people import Person, answers, over_http, responses
from tests.support.studies import dialogue, write_jsonl

SET_UP = (
    "User.objects.create_superuser('rae', password='secret'); "
    "Study.objects.update(votes_required=1, spot_check_percent=100)"
)


def test_two_reviewers_share_a_queue_and_undo_only_their_own(site, browser):
    site.run("load", "s", write_jsonl(site.folder / "d.jsonl", [dialogue(1)]))
    password = re.search(r"Password: (\w+)", site.serve())[1]
    site.run("shell", "-c", SET_UP)
    Person(over_http()).join(site.launch(1), "ann").submit(answers())
    Person(over_http()).join(site.launch(2), "bob").submit(responses())
    site.run("sweep")
    one, other = slow_page(browser), slow_page(browser)
    outage, other_outage = Outage(one, "**/change/"), Outage(other, "**/change/")
    for page, name, secret in ((one, "admin", password), (other, "rae", "secret")):
        log_in(page, site.url, secret, name)
        page.get_by_role("link", name="Spot checks").first.click()
        page.wait_for_load_state("networkidle")
    first = one.url
    assert first != other.url

    def done():
        return site.status()["spot_checks"]["done"]

    one.get_by_role("button", name="Yes to both").dblclick(delay=80)
    expect(one.get_by_text("Check saved.")).to_be_visible()
    assert done() == 1

    outage.methods = ["POST"]
    one.keyboard.press("z")
    expect(one.get_by_text("not undone, because the server can't be reached")).to_be_visible()
    outage.methods = []

    other.goto(first)
    other.get_by_role("button", name="Neither").click()
    expect(other.get_by_text("Check saved.")).to_be_visible()
    one.keyboard.press("z")
    expect(one.get_by_text(re.compile("That was not undone.*not sensible.* by rae"))).to_be_visible()
    assert done() == 1

    other.keyboard.press("h")
    expect(other.get_by_text("This is out of the data set")).to_be_visible()
    other.keyboard.press("z")
    expect(other.get_by_text("Response restored.")).to_be_visible()
    other.keyboard.press("w")
    other.keyboard.type("Nicely put\n")
    expect(other.get_by_text("This worker was already told")).to_be_visible()

    one.close()
    site.run("shell", "-c", "Lease.objects.all().delete()")
    other.goto(first.rsplit("/", 3)[0] + "/next/")
    for _ in range(4):
        shown = other.locator("[data-review]").get_attribute("data-review")
        other.keyboard.press("1")
        expect(other.locator("[data-review]")).not_to_have_attribute("data-review", shown)
    expect(other.get_by_text("Nothing more is waiting")).to_be_visible()
    assert done() == 5
    other.keyboard.press("z")
    expect(other.get_by_text("Undone.")).to_be_visible()
    assert done() == 4

    other_outage.methods = ["GET"]
    other.keyboard.press("z")
    expect(other.get_by_text("Undone, but that item can't be fetched")).to_be_visible()
    assert done() == 3

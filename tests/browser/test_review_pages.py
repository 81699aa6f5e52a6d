"""What a reviewer has in view on each page, in real Chromium."""

import pytest
from django.contrib.auth.models import User
from django.urls import reverse
from playwright.sync_api import expect

from collection.addresses import site_url
from collection.models import Inference, Study, Worker
from quality.models import Concern, Flag, Removal, SpotCheck
from tests.browser.pages import PHONE, assert_accessible, log_in, press_after_reading
from tests.review.pages import flag_on, page_of
from tests.support.studies import judge, ready_for_stage_2, run

pytestmark = [pytest.mark.long, pytest.mark.once, pytest.mark.django_db(transaction=True)]


@pytest.fixture
def bob():
    """Has done three tasks, and has two flags on a response in each."""
    User.objects.create_superuser("admin", password="secret")
    link = ready_for_stage_2(3)
    Study.objects.update(spot_check_percent=100)
    for name, objects_to in {"ann": [], "bob": [1], "cy": []}.items():
        judge(link, name, objects_to)
    run("sweep")
    bob = Worker.objects.get(platform_id="bob")
    work = list(bob.assignments.filter(status="counted").order_by("pk"))
    for each in work:
        for kind in ("unrelated", "duplicate"):
            flag_on(each.responses.order_by("pk").last(), kind)
    about = {"study": bob.study, "worker": bob, "work": [each.pk for each in work]}
    Concern.objects.create(kind="disagrees", evidence="They disagree on 3 of 15.", priority=1, **about)
    return bob


def opened(browser, path, **options):
    page = browser.new_page(**options)
    log_in(page, site_url(), "secret")
    page.goto(site_url() + path, wait_until="networkidle")
    return page


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_finding_and_the_buttons_stay_in_view_and_every_page_is_accessible(browser, bob, scheme):
    flag = Flag.objects.first()
    paths = [
        page_of("concern", Concern.objects.get()),
        page_of("flag", flag),
        page_of("flaggedworker", bob),
        page_of("reviewedinference", Inference.objects.first()),
        page_of("reviewedresponse", flag.response),
        page_of("spotcheck", SpotCheck.objects.first()),
        page_of("heldwork", Inference.objects.first().assignment),
        reverse("admin:collection_worker_change", args=[bob.pk]),
        reverse("admin:collection_visit_change", args=[flag.assignment.visit_id]),
    ]
    page = opened(browser, paths[0], color_scheme=scheme)
    for path in paths:
        page.goto(site_url() + path)
        for size in ({"width": 1280, "height": 720}, PHONE):
            page.set_viewport_size(size)
            for share in (0, 0.5, 1):
                page.evaluate("share => scrollTo(0, share * document.documentElement.scrollHeight)", share)
                expect(page.locator(".finding h2")).to_be_in_viewport(ratio=0.99)
                for button in page.locator(".decisions button:visible").all():
                    expect(button).to_be_in_viewport(ratio=0.99)
            assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], path
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert_accessible(page, "#content")
    for queue in ("flag", "flaggedworker", "reviewedresponse"):
        page.goto(site_url() + reverse(f"admin:quality_{queue}_changelist"))
        assert_accessible(page, "#content")


def test_one_key_decides_on_an_answer_and_one_on_a_worker(browser, bob):
    page = opened(browser, reverse("admin:quality_flag_next"))
    outcome = page.locator("[data-outcome]")
    expect(page.locator(".finding")).to_contain_text("Unrelated response · Near-duplicate")
    expect(page.locator("[data-count]")).to_have_text("3")
    press_after_reading(page, "p")
    expect(outcome).to_have_text("Upheld, and the work dropped.")
    expect(page.locator("[data-count]")).to_have_text("2")
    assert (Removal.objects.get().ground, Flag.objects.filter(state="dropped").count()) == ("personal", 2)

    page.get_by_role("link", name="See all 6 of their flags together").click()
    stale = page.context.browser.new_page(storage_state=page.context.storage_state())
    stale.goto(page.url)
    page.get_by_role("button", name="Uphold and drop the 2 answers").dblclick(delay=80)
    expect(page.get_by_text("No flag of theirs is open")).to_be_visible()
    stale.get_by_role("button", name="All are fine").click()
    expect(stale.locator("[data-outcome]")).to_contain_text("That was not saved.")
    assert sorted(Removal.objects.values_list("ground", flat=True)) == ["off_topic", "off_topic", "personal"]
    press_after_reading(page, "z")
    expect(page.get_by_text("4 open flags, on 2 answers")).to_be_visible()
    assert Removal.objects.get().ground == "personal"


def test_the_tabs_follow_a_queue_from_one_study_to_the_next(browser, bob):
    Flag.objects.exclude(response=Flag.objects.first().response).delete()
    ready_for_stage_2(name="other")
    flag_on(Inference.objects.last())
    page = opened(browser, reverse("admin:quality_flag_next"))
    dashboard = page.locator(".tabs").get_by_role("link", name="Dashboard")
    for key, name in [("f", "other"), ("z", "s")]:
        press_after_reading(page, key)
        expect(page.locator(".study-name")).to_have_text(name)
        address = reverse("admin:study_overview", args=[Study.objects.get(name=name).pk])
        expect(dashboard).to_have_attribute("href", address)

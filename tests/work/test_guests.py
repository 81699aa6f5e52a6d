"""A guest's identity is in their cookie and their own pages' addresses, and never in the study's link."""

import copy
import csv
import io
from urllib.parse import urlsplit

import pytest
from django.test import Client

from collection.models import Worker
from reflect_site.services.erasure import erase_worker
from tests.support.people import Person, answers
from tests.support.studies import export, launch, load, run

pytestmark = pytest.mark.django_db(transaction=True)


def with_cookies():
    client = Client()

    def send(method, url, data):
        parts = urlsplit(url)
        response = getattr(client, method)(f"{parts.path}?{parts.query}", data)
        return response.status_code, response.text, response.headers

    return Person(send)


def sheet(*options):
    return list(csv.DictReader(io.StringIO(run("owed", "s", *options)[0])))


@pytest.mark.parametrize("browser", [Person, with_cookies])
def test_an_address_that_looks_like_the_link_is_nobodys(browser):
    load(3)
    link, guest = launch(1, "--reward", "1", "--ask-payment", "Your PayPal address"), browser()
    in_the_bar = guest.open(link).url
    for each in (copy.copy(guest), guest):  # A double click.
        each.press("Start", {"consent": "on", "pay_to": "first@example.org"})
    assert in_the_bar == link
    for shared in (in_the_bar, f"{link}?worker={Worker.objects.get().platform_id}"):
        assert with_cookies().open(shared).one("[name=consent]") is not None


def test_pay_details_are_shown_masked_and_the_pay_sheet_marks_a_change(admin_user, page):
    load(1)
    guest = Person()
    guest.open(launch(1, "--reward", "1", "--ask-payment", "Your PayPal address"))
    assert guest.consent().stage is None
    guest.press("Start", {"consent": "on", "pay_to": "typo@example.org"})
    shown = guest.submit(answers())
    assert (Worker.objects.get().platform_id in shown.text, "ty••••••rg" in shown.text) == (True, True)
    assert "example.org" not in shown.html
    assert "pay_to_changed_from" not in sheet()[0]

    for details in ("other@example.org", "=me@example.org"):
        assert "details are saved" in guest.press("Save these details", {"pay_to": details}).text
    assert "The pay details of 1 worker have been changed" in page("fair_pay").text
    [row] = sheet("--mark-paid")
    assert (row["pay_to"], row["pay_to_changed_from"]) == ("'=me@example.org", "typo@example.org")
    assert "example.org" not in str([export("--format", name) for name in ("raw", "reflect", "flat")])
    erase_worker(Worker.objects.get(), actor=admin_user)
    assert "example.org" not in run("owed", "s", "--payout", 1)[0]


def test_a_guest_stays_one_person_in_the_study():
    load(2)
    stage_1, stage_2, guest = launch(1), launch(2), with_cookies()
    Person().join(stage_1, "ann").submit_and_stop(answers())
    guest.open(stage_2)
    second_tab = copy.copy(guest)
    task = guest.arrive(stage_1).page.url
    assert guest.open(stage_1).url == task
    assert "other half" in second_tab.consent().text
    assert "other half" in guest.open(stage_2).text
    assert Worker.objects.count() == 2


@pytest.mark.parametrize("has_a_guest", [False, True])
def test_a_guest_who_goes_on_from_a_phone_never_judges_their_own_inferences(has_a_guest):
    load(3)
    stage_1, stage_2, laptop, phone = launch(1), launch(2), with_cookies(), with_cookies()
    offered = laptop.arrive(stage_1).submit_and_stop(answers()).url
    if has_a_guest:
        phone.arrive(stage_2)
    phone.open(offered)
    assert "needs different people" in phone.open(stage_2).text


def test_not_you_asks_first_shows_what_is_owed_and_never_leads_to_ones_own_inferences():
    load(3)
    stage_1, stage_2, guest = launch(1, "--reward", "0.50"), launch(2), with_cookies()
    guest.arrive(stage_1).submit_and_stop(answers())
    own_page, first_id = guest.page.url, Worker.objects.get().platform_id
    asked = guest.open(guest.open(stage_2).link("Not you?"))
    assert (first_id in asked.text, "is owed $0.50" in asked.text) == (True, True)
    assert copy.copy(guest).open(stage_1).url == asked.link("No, that is me") == own_page

    stale = copy.copy(guest)
    assert "This browser was used for another part" in guest.press("Yes, start as someone else").text
    assert guest.request("post", stage_2, {"consent": "on"}).stage is None
    task = guest.arrive(stage_1).page.url
    stale.press("Yes, start as someone else")
    assert (guest.open(stage_1).url, Worker.objects.count()) == (task, 2)


@pytest.mark.parametrize(("writer", "judge"), [("", "?worker=nick"), ("?worker=nick", "")])
def test_a_browser_reaches_no_inference_of_its_own_by_adding_or_dropping_an_id(writer, judge):
    load(1)
    person = with_cookies().arrive(launch(1) + writer)
    person.submit(answers())
    link = launch(2) + judge
    assert "This browser was used for another part" in person.open(link).text
    assert person.request("post", link, {"consent": "on"}).stage is None
    assert with_cookies().arrive(link).page.stage == 2


def test_people_with_ids_of_their_own_may_share_a_browser():
    load(1)
    shared = with_cookies().join(launch(1), "ann")
    shared.submit(answers())
    assert shared.join(launch(2), "bob").page.stage == 2

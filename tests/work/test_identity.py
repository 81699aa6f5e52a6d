from urllib.parse import urlsplit

import pytest
from django.test import Client

from collection.models import Worker
from reflect_site.services.erasure import erase_worker
from tests.support.people import Person, answers
from tests.support.studies import export, join, launch, load, run

pytestmark = pytest.mark.django_db(transaction=True)


def with_cookies():
    client = Client()

    def send(method, url, data):
        parts = urlsplit(url)
        response = getattr(client, method)(f"{parts.path}?{parts.query}", data)
        return response.status_code, response.text, response.headers

    return Person(send)


def test_a_guest_stays_one_person_in_the_study_until_they_say_otherwise():
    load(2)
    stage_1, stage_2, guest = launch(1), launch(2), with_cookies()
    second_tab = guest.open(stage_2).url
    guest.arrive(stage_1).submit(answers())
    task = guest.page.url
    assert guest.open(stage_1).url == task
    assert "other half" in guest.open(second_tab).text
    assert "other half" in guest.open(stage_2).text
    assert guest.arrive(guest.page.link("Not you?")).page.stage == 2
    assert guest.open(stage_2).stage == 2
    assert Worker.objects.count() == 2


def test_a_paid_guest_is_asked_how_to_be_paid_which_only_the_pay_sheet_shows(admin_user):
    load(1)
    guest = Person()
    guest.open(launch(1, "--reward", "1", "--ask-payment", "Your PayPal address"))
    assert guest.consent().stage is None
    guest.press("Start", {"consent": "on", "pay_to": "typo@example.org"})
    assert Worker.objects.get().platform_id in guest.submit(answers()).text
    assert "details are saved" in guest.press("Save these details", {"pay_to": "=me@example.org"}).text
    assert run("owed", "s", "--mark-paid")[0].splitlines()[1].endswith(",USD,'=me@example.org")
    assert "example.org" not in str([export("--format", name) for name in ("raw", "reflect", "flat")])
    erase_worker(Worker.objects.get(), actor=admin_user)
    assert "example.org" not in run("owed", "s", "--payout", 1)[0]


@pytest.mark.parametrize(
    "unfilled", ["[pid]", "<ID>", "[%25PID%25]", "undefined", "null", "ID", "{{id}}?a=1"]
)
def test_an_unfilled_id_is_refused(unfilled):
    load(1)
    assert "was not filled" in Person().open(f"{launch(1, '--id-parameter', 'pid')}?pid={unfilled}").text


@pytest.mark.parametrize(
    ("query", "stored"),
    [
        ("pid=p1?campaign=a", "p1"),
        ("pid=p3&pid={{%25PID%25}}", "p3"),
        ("pid=a+b@x.org", "a+b@x.org"),
        ("pid=Jose%CC%81", "José"),
        ("pid=Ann+Lee", "Ann Lee"),
    ],
)
def test_an_id_is_stored_as_it_was_meant(query, stored):
    load(1)
    Person().arrive(f"{launch(1, '--id-parameter', 'pid')}?{query}")
    assert Worker.objects.get().platform_id == stored


def test_a_worker_stored_under_an_untidy_id_stays_that_worker():
    load(1)
    link = launch(1)
    task = join(link, "someone").page.url
    Worker.objects.update(platform_id="a b@x.org")
    assert join(link, "a+b@x.org").page.url == task


def test_a_plain_link_cannot_take_an_invited_name():
    load(1)
    personal = launch(1, "--invite", "Ann").partition(": ")[2]
    assert join(launch(2), "Ann").page.status == 400
    assert Person().arrive(personal).page.stage == 1

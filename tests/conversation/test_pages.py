import csv
from unittest.mock import Mock

import pytest
from django.db import OperationalError

from collection.models import Batch, Worker
from collection.pay.fair import earnings
from collection.pay.owed import account_of
from conversation.live.clock import tend_everything
from conversation.models import PrivateAnswer, Seat, Talk, Utterance
from quality.models import Flag
from tests.support.people import Page, in_process
from tests.support.studies import run
from tests.support.talks import Talker, converse, finish_talk, let_time_pass, load_scenes, meet

pytestmark = pytest.mark.django_db


@pytest.fixture
def link():
    load_scenes(3)
    return converse()


def said():
    return list(Utterance.objects.values_list("text", flat=True))


def owed(name):
    return account_of(Worker.objects.get(platform_id=name)).owed


def refreshes(person):
    return person.page.one("meta[http-equiv=refresh]") is not None


def test_two_people_without_javascript_finish_and_rate_and_are_paid(link):
    first, second = meet(link)
    finish_talk(first, second)

    assert said() == ["first says 1", "second says 2", "first says 3", "second says 4"]
    assert first.page.turns == second.page.turns == said()
    assert [first.promised_cents, second.promised_cents] == [owed("ana"), owed("ben")] == [100, 100]
    last_page = first.page
    assert "Ready when you are" in first.press("Continue", {"rating-enjoyed": "4"}).text
    first.page = last_page
    first.press("Continue", {"rating-enjoyed": "1"})
    assert Seat.objects.get(side=0).ratings == {"enjoyed": "4"}


def test_only_a_page_without_a_box_refreshes_itself(link):
    alone = Talker().join(link, "ana")
    assert (alone.step, alone.boxes, refreshes(alone)) == ("wait", [], True)
    first, second = meet(link)
    seen = set()
    while first.step != "end":
        for person in (first, second):
            person.go_on("x")
            for each in (first, second):
                each.reload()
                seen.add((each.step, bool(each.boxes), refreshes(each)))
    assert seen == {
        ("speak", True, False),
        ("answer", True, False),
        ("listen", False, True),
        ("end", False, False),
    }


def test_no_page_shows_what_is_private_to_the_other_side(link):
    people, pages = meet(link), [[], []]
    for _ in range(3):
        for person, tag, own in zip(people, ["first", "second"], pages, strict=True):
            person.go_on(tag)
            own.append(person.reload().text)

    secrets = [[name for name in ("Noor", "Eli") if f"{name}'s secret" in "".join(own)] for own in pages]
    assert secrets == [["Noor"], ["Eli"]]
    assert (PrivateAnswer.objects.count(), "infers" in str(pages)) == (12, False)


def test_the_second_side_answers_before_it_reads_the_firsts_next_message(link):
    first, second = meet(link)
    first.go_on("first"), second.go_on("second"), first.go_on("first")

    assert (len(said()), second.reload().turns) == (3, said()[:2])
    assert "How would you describe Noor?" in second.page.text
    assert "How would you describe Eli (you)?" in second.page.text


def test_a_message_is_stored_once_and_a_stale_tabs_other_text_is_shown_as_not_sent(link):
    first, second = meet(link)
    tab = first.page
    for _ in range(2):
        first.page = tab
        first.press("Send", {"message": "Hello <b>there</b> 👋"})
    second.go_on("second")
    first.page = tab
    first.press("Send", {"message": "From the old tab"})

    assert said() == ["Hello <b>there</b> 👋", "second says 2"]
    assert first.page.one(".unsent p").text == "From the old tab"
    assert second.page.turns[0] == "Hello <b>there</b> 👋"


@pytest.mark.parametrize("text", ["  ", "x" * 1001, "a\0b"], ids=["blank", "long", "nul"])
def test_a_message_that_cannot_be_stored_stays_in_its_box(link, text):
    first, _ = meet(link)
    first.press("Send", {"message": text})

    assert (bool(first.page.error("message")), said()) == (True, [])
    assert first.reload().value("message") == text.replace("\0", "")


def test_text_that_comes_too_late_is_kept_on_the_last_page(link):
    first, second = meet(link)
    assert "isn't paid" in second.follow("Leave the conversation").text
    second.press("^Leave$")
    first.press("Send", {"message": "Are you there?"})

    assert "Your partner has left" in first.reload().text
    assert first.page.one(".unsent p").text == "Are you there?"
    assert (first.promised_cents, second.promised_cents, said()) == (100, 0, [])
    assert sorted([owed("ana"), owed("ben")]) == [0, 100]


def test_a_draft_reaches_a_second_device_and_never_comes_back_once_it_is_sent(link):
    first, _ = meet(link)

    def save(text):
        in_process("post", f"{first.page.url}draft/", {"turn": 1, "message": text})

    save("Half a thou")
    assert Talker().open(first.page.url).value("message") == "Half a thou"
    first.go_on("first")
    save("Half a thought")
    assert Seat.objects.get(side=0).draft == {}


def test_someone_who_waits_alone_is_paid_what_the_page_said(link, tmp_path):
    alone = Talker().join(link, "ana")
    assert "up to $1.25" in alone.page.text
    for _ in range(3):
        let_time_pass(100)
        alone.reload()

    assert "Nobody came" in alone.page.text
    assert alone.promised_cents == owed("ana") == 125
    assert "$1.25 for waiting" in alone.press("Continue").text
    run("owed", "s", "-o", sheet := tmp_path / "sheet.csv")
    [row] = csv.DictReader(sheet.read_text().splitlines())
    assert "1.25" in row.values()


def test_the_hourly_rate_counts_the_wait(link):
    early = Talker().join(link, "ana")
    let_time_pass(100)
    early.reload()
    finish_talk(*meet(link))

    seat = Seat.objects.get(worker__platform_id="ana")
    earned = earnings([seat.visit.batch])[seat.worker_id]
    assert (earned.waited_seconds, earned.cents) == (seat.waited_seconds, 100 + seat.wait_cents)
    assert min(seat.waited_seconds, earned.paid_seconds) >= 100


def test_someone_who_has_closed_their_page_is_not_paired(link):
    Talker().join(link, "gone")
    let_time_pass(15)
    assert Talker().join(link, "here").step == "wait"
    assert not Talk.objects.exists()


def test_two_tabs_of_one_browser_are_not_paired(link, client):
    for name in ("ana", "ana2"):
        shown = client.post(f"{link}?worker={name}", {"consent": "on"}, follow=True)
    assert ("never paired" in shown.text, Talk.objects.exists()) == (True, False)
    assert Talker().join(link, "ben").step != "wait"


def test_whoever_stops_replying_is_told_and_their_partner_is_paid(link):
    first, second = meet(link)
    let_time_pass(200)
    tend_everything()
    first.reload()
    assert first.step == "speak"
    let_time_pass(41)

    assert "Your partner has left" in second.reload().text
    assert "Your time to reply ran out" in first.reload().text
    assert (first.promised_cents, second.promised_cents) == (0, 100)


def test_an_outage_counts_against_nobody(link):
    first, second = meet(link)
    let_time_pass(3600, server_is_up=False)
    tend_everything()
    finish_talk(first, second)
    assert (Talk.objects.get().ending, owed("ana"), owed("ben")) == ("finished", 100, 100)


def test_a_report_ends_the_talk_and_the_partner_is_not_told_of_it(link):
    first, second = meet(link)
    first.go_on("first")
    form = second.follow("Report abuse")
    for _ in range(2):
        second.page = form
        second.press("Send the report", {"reason": "Insults."})

    assert ("Thank you for your report" in second.page.text, second.promised_cents) == (True, 100)
    assert "Your partner has left" in first.reload().text
    assert "Insults" not in first.page.html
    assert list(Flag.objects.values_list("kind", "reason")) == [("reported", "Insults.")]


def test_asking_for_news_takes_one_query(link, django_assert_num_queries):
    _, second = meet(link)
    with django_assert_num_queries(1):
        assert '"listen-0"' in in_process("get", f"{second.page.url}news/", None)[1]


def test_the_pages_speak_the_studys_language(tmp_path):
    load_scenes(1)
    (settings := tmp_path / "s.yaml").write_text("language: de")
    run("apply", "s", settings)
    person = Talker()
    assert "Spielen Sie Ihre Rolle" in person.open(f"{converse()}?worker=ana").text
    assert "Warten auf ein Gegenüber" in person.press(".", {"consent": "on"}).text


def test_a_researcher_can_try_the_pages(link, page):
    batch = Batch.objects.get()
    assert "Waiting is paid" in page("batch_preview", None, batch.pk, "welcome").text
    assert "Your turn" in page("batch_preview", None, batch.pk, "task").text


def test_a_message_that_meets_a_failing_database_stays_on_the_page(link, monkeypatch, client):
    first, _ = meet(link)
    monkeypatch.setattr("conversation.views.seat.say", Mock(side_effect=OperationalError))
    response = client.post(first.page.url, {"turn": 1, "message": "Keep me"})

    page = Page(first.page.url, response.status_code, response.text, {})
    assert (page.status, page.value("message"), page.one("[name=turn]").value) == (503, "Keep me", "1")

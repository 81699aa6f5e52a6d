import csv
import io

import pytest
from django.core.management import CommandError
from django.urls import reverse

from collection.models import Payment, Payout, Visit
from collection.pay.decisions import grant_bonus, resolve_payment
from collection.pay.owed import owed_cents
from tests.support.people import Person, answers, over_http
from tests.support.processes import wait_until
from tests.support.studies import answer_one, dialogue, launch, load, run, write_jsonl

pytestmark = pytest.mark.django_db(transaction=True)


def amounts(text):
    return {row["worker"]: row["owed"] for row in csv.DictReader(io.StringIO(text))}


def owed(*options):
    return amounts(run("owed", "s", *options)[0])


@pytest.fixture
def link():
    load(4)
    link = launch(1, "--reward", "0.35")
    answer_one(link, "ann")
    return link


def test_marking_twice_keeps_the_sheet_and_can_be_undone(link, tmp_path):
    run("owed", "s", "--mark-paid", "-o", tmp_path / "pay.csv")
    with pytest.raises(CommandError, match=r"Nothing is owed.*Payout 1"):
        run("owed", "s", "--mark-paid", "-o", tmp_path / "pay.csv")
    assert amounts((tmp_path / "pay.csv").read_text()) == owed("--payout", 1) == {"ann": "0.35"}
    assert owed() == {"ann": "0.00"}
    run("owed", "s", "--payout", 1, "--unmark")
    assert (owed(), Payout.objects.count()) == ({"ann": "0.35"}, 1)


def test_marking_pays_the_sheet_that_was_downloaded_and_nothing_newer(link, admin_user):
    assert owed() == {"ann": "0.35"}
    answer_one(link, "bob")
    grant_bonus(Visit.objects.earliest("pk"), 10, actor=admin_user, reason="Thanks", token="t")
    assert owed("--mark-paid") == {"ann": "0.35"}
    assert owed() == {"ann": "0.10", "bob": "0.35"}


def test_two_sheets_with_the_same_work_cant_both_be_marked(link):
    owed()
    answer_one(link, "bob")
    owed()
    owed("--payout", 1, "--mark-paid")
    with pytest.raises(CommandError, match="Payout 2 is out of date"):
        owed("--payout", 2, "--mark-paid")
    assert owed() == {"ann": "0.00", "bob": "0.35"}


def test_a_sheet_whose_bonus_was_called_off_cant_be_marked(link, admin_user):
    grant_bonus(Visit.objects.get(), 10, actor=admin_user, reason="Thanks", token="t")
    owed()
    resolve_payment(Payment.objects.get(), "cancelled", actor=admin_user)
    with pytest.raises(CommandError, match="out of date"):
        owed("--payout", 1, "--mark-paid")


def test_the_pay_page_makes_downloads_marks_and_unmarks(link, page, admin_client):
    assert "They are owed $0.35" in page("fair_pay").text
    for _ in range(2):
        page("payouts", {"make": ""})
    answer_one(link, "bob")
    assert "They are owed $0.35" in page("payout", {"mark": ""}, 1).text
    assert "already marked" in page("payout", {"mark": ""}, 1).text
    sheet = admin_client.get(page("fair_pay").link("Download payout 1"))
    assert amounts(sheet.getvalue().decode()) == {"ann": "0.35"}
    assert "They are owed $0.70" in page("payout", {"unmark": ""}, 1).text


def test_posting_for_the_sheet_twice_gives_the_same_sheet(link, admin_client):
    study = Visit.objects.get().batch.study
    sheets = [admin_client.post(reverse("admin:study_owed", args=[study.pk])).getvalue() for _ in range(2)]
    assert ([amounts(each.decode()) for each in sheets], owed_cents(study)) == ([{"ann": "0.35"}] * 2, 0)


SLOW_READER = """
import io, pathlib, time
from django.core.management import call_command

class Waiting(io.StringIO):
    def write(self, text):
        pathlib.Path("reading").touch()
        time.sleep(600)

call_command("owed", "s", "--mark-paid", stdout=Waiting())
"""


@pytest.mark.once
def test_a_reader_that_waits_holds_up_no_worker(site):
    site.run("load", "s", write_jsonl(site.folder / "d.jsonl", [dialogue(1), dialogue(2)]))
    site.serve()
    ann = Person(over_http()).join(site.launch(1, "--reward", "1"), "ann")
    ann.submit(answers())
    site.start("shell", "--no-imports", "-c", SLOW_READER)
    wait_until((site.folder / "reading").exists, "the sheet")
    assert "submitted 2 tasks" in ann.submit(answers("again")).text

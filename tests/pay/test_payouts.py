import csv
import io

import pytest
from django.core.management import CommandError
from django.urls import reverse

from collection.lib.errors import ReflectError
from collection.models import Payment, Payout, Study, Visit
from collection.pay.decisions import grant_bonus, resolve_payment
from tests.support.people import Person, answers, over_http
from tests.support.processes import wait_until
from tests.support.studies import answer_one, dialogue, join, launch, load, run, write_jsonl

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


def test_no_two_sheets_on_the_pay_page_hold_the_same_money(link, page, admin_client, admin_user):
    page("owed", {"make": ""})
    join(link, "ann").press("Start the next task")
    answer_one(link, "ann")
    answer_one(link, "bob")
    grant_bonus(Visit.objects.earliest("pk"), 10, actor=admin_user, reason="Thanks", token="t")
    assert "Make a payout of the $0.80 that is on no sheet" in page("fair_pay").text
    shown = page("owed", {"make": ""})
    sheets = [
        amounts(admin_client.get(shown.link(f"Download payout {n}")).getvalue().decode()) for n in (1, 2)
    ]
    assert sheets == [{"ann": "0.35"}, {"ann": "0.45", "bob": "0.35"}]
    shown = page("owed", {"mark_paid": "on", "payout": 2}).text
    assert ("They are owed $0.35" in shown, "Download payout 1" in shown) == (True, True)
    assert "They are owed $0.00" in page("owed", {"mark_paid": "on", "payout": 1}).text


def test_the_command_writes_and_marks_all_open_payouts_together(link, tmp_path):
    owed()
    answer_one(link, "bob")
    printed, said = run("owed", "s")
    assert (amounts(printed), "This is Payout 1 and Payout 2" in said) == (
        {"ann": "0.35", "bob": "0.35"},
        True,
    )
    assert owed("--payout", 2) == {"ann": "0.00", "bob": "0.35"}
    run("owed", "s", "--mark-paid", "-o", tmp_path / "pay.csv")
    with pytest.raises(CommandError, match=r"Nothing is owed.*Payout 1 and Payout 2"):
        run("owed", "s", "-o", tmp_path / "pay.csv")


def test_a_bonus_on_an_open_sheet_is_called_off_only_once_the_sheet_is_discarded(link, admin_user):
    grant_bonus(Visit.objects.get(), 10, actor=admin_user, reason="Thanks", token="t")
    owed()
    with pytest.raises(ReflectError, match="is on Payout 1"):
        resolve_payment(Payment.objects.get(), "cancelled", actor=admin_user)
    run("owed", "s", "--payout", 1, "--discard")
    resolve_payment(Payment.objects.get(), "cancelled", actor=admin_user)
    with pytest.raises(CommandError, match="was discarded"):
        owed("--payout", 1, "--mark-paid")
    assert owed() == {"ann": "0.35"}


def test_the_pay_page_makes_downloads_marks_and_unmarks(link, page, admin_client):
    assert "They are owed $0.35" in page("fair_pay").text
    for _ in range(2):
        page("owed", {"make": ""})
    answer_one(link, "bob")
    assert "They are owed $0.35" in page("owed", {"mark_paid": "on", "payout": 1}).text
    assert "already marked" in page("owed", {"mark_paid": "on", "payout": 1}).text
    sheet = admin_client.get(page("fair_pay").link("Download payout 1"))
    assert amounts(sheet.getvalue().decode()) == {"ann": "0.35"}
    assert "They are owed $0.70" in page("owed", {"unmark": "on", "payout": 1}).text


SLOW_READER = """
import io, pathlib, time
from django.core.management import call_command
from reflect_site.actions.pay import Owed
from reflect_site.management.action_command import ActionCommand

class Waiting(io.StringIO):
    def write(self, text):
        pathlib.Path("reading").touch()
        time.sleep(600)

call_command(ActionCommand(Owed), "s", "--mark-paid", stdout=Waiting())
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


def test_a_paid_sheet_says_so_in_its_name(link, admin_client):
    owed("--mark-paid")
    sheet = admin_client.get(reverse("admin:study_payout_sheet", args=[Study.objects.get().pk, 1]))
    assert "payout-1-already-paid.csv" in sheet["Content-Disposition"]

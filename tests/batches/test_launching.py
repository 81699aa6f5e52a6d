"""A launch does what was confirmed: its cost, and each of its terms."""

import io

import pytest
from django.core.management import CommandError

import reflect
from collection.lib.errors import ReflectError
from collection.lib.watching import Watcher
from collection.models import Batch
from reflect_site.actions.launching import Launch
from tests.support.people import answers, fields_of
from tests.support.rules import check_rules
from tests.support.studies import answer_one, finished_study, join, launch, load, run, status

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.parametrize("typed", ["", "n\n"], ids=["a script", "a no"])
@pytest.mark.parametrize(("command", "cost"), [("launch s --stage 1", r"\$0\.50"), ("rate s", r"\$1\.50")])
def test_a_paid_link_needs_a_yes_and_the_refusal_gives_the_cost(monkeypatch, typed, command, cost):
    (finished_study if command == "rate s" else load)(1)
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    with pytest.raises(CommandError, match=f"nothing was done. To spend up to {cost}"):
        run(*command.split(), "--reward", "0.50")
    assert not Batch.objects.filter(imported=False).exists()
    assert "the work is unpaid" in run(*command.split())[0]


def test_a_run_at_an_endpoint_needs_a_yes_and_the_refusal_gives_the_cost(monkeypatch, chat):
    finished_study(1)
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    with pytest.raises(CommandError, match=r"nothing was done. To make \d+ calls?, add --yes"):
        run("label", "s", "--rubric", "ssi", "--model", "m")
    with pytest.raises(ReflectError, match=r"pass yes=True.\nThis makes \d+ calls?, .*tokens"):
        reflect.study("s").label("ssi", model="m")
    assert not chat.charged


@pytest.mark.parametrize(("option", "listed"), [("--bar-roster", "bob"), ("--admit-roster", "ann")])
def test_a_roster_given_with_a_second_launch_holds_even_for_those_at_work(option, listed):
    load(3)
    link = launch(1, "--reward", "1")
    bob = answer_one(link, "bob")
    reflect.roster("r", add=listed)
    printed = run("launch", "s", "--stage", 1, "--reward", "1", option, "r", "--yes")[0]
    assert ("the roster r" in printed, printed.splitlines()[-1]) == (True, link)
    assert "another group of people" in bob.press("Start the next task").text
    assert "another group of people" in join(link, "BOB").page.text
    assert join(link, "ann").page.stage == 1
    with pytest.raises(CommandError, match="close it and launch again"):
        launch(1, "--reward", "1")


def test_the_quote_and_the_batch_page_show_the_terms_that_apply_and_no_others(admin_client, prolific):
    load(4)
    reflect.roster("r", add="5" * 24)
    common = ["launch", "s", "--stage", 1, "--reward", "2", "--limit", 2, "--yes", "--admit-roster", "r"]
    link = ["--ask-payment", "Your IBAN", "--completion-code", "C0DE", "--hold-minutes", 45]
    listing = ["--channel", "prolific", "--devices", "desktop", "--content-warning", "Spiders"]
    for options, shown, absent in [
        (link, ["the roster r", "Your IBAN", "C0DE", "45 min"], ["Approved after", "Workers need"]),
        (
            listing,
            ["the roster r", "desktop", "Spiders", "48 hours"],
            ["Completion code", "Workers need", "grace"],
        ),
    ]:
        quote = run(*common, *options)[0]
        page = admin_client.get(f"/admin/collection/batch/{Batch.objects.latest('pk').pk}/change/").text
        for text in (quote, page):
            assert [each for each in shown + absent if each in text] == shown


def test_work_that_comes_in_during_a_relaunch_only_makes_it_smaller(page):
    load(3)
    link = launch(1, "--reward", "1")
    ann, bob = join(link, "ann"), join(link, "bob")
    run("close", "s")
    plan = (action := Launch(study="s", stage=1, reward="2")).plan(None)
    ann.submit(answers())
    batch = Batch.objects.get(pk=action.apply(plan, Watcher()).data["batch"])
    assert (plan.estimate["total_cents"], batch.capacity, batch.committed_cents) == (600, 2, 400)

    run("close", "s")
    form = fields_of(page("launch")) | {"stage": "1", "reward": "3"}
    confirm = page("launch", form).one("[name=confirm]").get("value")
    bob.submit(answers())
    page("launch", form | {"confirm": confirm})
    assert [(each["status"], each["tasks"]) for each in status()["batches"]][-1] == ("open", 1)
    check_rules("s")

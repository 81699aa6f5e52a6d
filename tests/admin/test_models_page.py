"""The table of runs, and the menus of the forms that start one."""

import json
from math import ceil

import pytest
from django.utils import timezone

import reflect
from collection.lib.errors import ReflectError
from collection.models import Job
from tests.support.admin import page_of, press
from tests.support.labels import log_study
from tests.support.studies import load, run

pytestmark = pytest.mark.django_db(transaction=True)
PRICE = "1000/2000"


def rows(page):
    cells = page("runs").tree.cssselect("table.runs tbody tr")
    return [[" ".join(each.text_content().split()) for each in [row[0][0], *row[1:]]] for row in cells]


def charged(chat):
    return f"${ceil(chat.prompt_tokens / 10 + chat.completion_tokens / 5) / 100:.2f}"


def test_a_run_from_a_page_or_a_script_is_listed_and_leads_to_its_results(page, admin_client, chat):
    load(2)
    reflect.study("s").generate(model="my_model", style="plain", name="mine", price=PRICE, yes=True)
    [(name, model, date, cost, state)] = rows(page)
    assert (name, model, cost, state) == ("Generating replies: mine", "my_model", charged(chat), "Done")
    assert f"{timezone.now():%b %Y}" in date
    assert "2 outputs" in page_of(admin_client.get(page("runs").link("Generating replies"))).text

    quote = press(admin_client, page("label"), "Show the cost", rubric="ssi", model="judge", systems="mine")
    assert "Waiting" in press(admin_client, quote, "Make").one("table.runs").text_content()
    run("sweep")
    assert rows(page)[0][:2] + rows(page)[0][3:4] == ["Labelling, round 1", "judge", "No price given"]
    assert page("runs").link("Labelling") == page("round", None, 1).url
    assert Job.objects.filter(kind__in=["label", "generate"]).count() == 2


def test_a_run_that_stops_at_its_cap_shows_its_cost_and_why_and_no_page_restarts_a_scripts_run(page, chat):
    load(10)
    with pytest.raises(ReflectError, match="cap"):
        reflect.study("s").generate(model="m", style="plain", max_tokens=50, price=PRICE, cap=0.7, yes=True)
    assert chat.prompt_tokens
    assert rows(page)[0][3:] == [charged(chat), "Failed"]
    assert "could pass the cap" in page("runs").one("details[open]").text_content()
    assert "can't be started again" in page("job", {"restart": Job.objects.get(kind="generate").pk}).text


def test_a_run_that_ends_in_tables_shows_none_as_text(page, chat):
    log_study(2)
    acts = json.dumps(dict.fromkeys(["clarification", "follow_up", "acknowledgment"], "no"))
    chat.decide = lambda body: (acts if body["model"] == "j" else "Fine.", "stop")
    run("grounding", "s", "--speaker", "Bo", "--model", "m", "--labeller", "j", "--yes")
    last_row = " ".join(Job.objects.get(kind="grounding").outcome.splitlines()[-1].split())
    assert "%" in last_row
    assert last_row not in page("runs").text
    assert page("runs").link("Measuring") == page("round", None, 1).url


def test_rounds_systems_and_speakers_are_chosen_from_what_exists(page, admin_client, chat):
    load(2)
    reflect.study("s").generate(model="my_model", style="plain", name="mine", yes=True)
    reflect.study("s").rate(systems="original,mine", yes=True)
    form = page("label")
    assert form.one("[name=round]").value_options == ["", "1"]
    assert form.one("[name=speaker]").value_options == ["", "Sam", "Friend"]
    assert form.tree.xpath("//*[@name='systems']/@value") == ["original", "reflect", "mine"]
    assert form.tree.xpath("//datalist/option/@value") == ["my_model"]
    quote = press(admin_client, form, "Show the cost", round=1, model="m", systems=["original", "mine"])
    assert quote.tree.xpath("//*[@name='systems'][@checked]/@value") == ["original", "mine"]
    assert "Make 4 calls" in quote.text

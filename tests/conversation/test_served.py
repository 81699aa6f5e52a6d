"""Talks against real server processes: racing, killed, and with models that reply in the background."""

import os

import pytest

from tests.standins.chat import Chat
from tests.support.lab import Lab
from tests.support.people import over_http
from tests.support.processes import wait_until
from tests.support.studies import needs_postgresql, write_jsonl
from tests.support.talks import Talker, finish_talk, scene
from tests.work.test_races import all_at_once


def open_on(site, scenes, *options):
    site.run("load", "s", write_jsonl(site.folder / "scenes.jsonl", map(scene, range(scenes))))
    usual = ["--turns", 2, "--reward", "1.00", "--yes"]
    return site.run("converse", "s", *usual, *options).stdout.splitlines()[-1]


def test_a_crowd_on_two_servers_is_paired_once_each_and_a_kill_loses_no_message(site):
    site.serve()
    other = site.url
    site.serve()
    link = open_on(site, 8, "--partner", "person", "--ask-before", "none")

    def come_in(person, number):
        person = Talker(person.send).join(link.replace(site.url, other) if number % 2 else link, f"w{number}")
        wait_until(lambda: person.reload() and person.step != "wait", "a partner")
        return person

    people = all_at_once(16, come_in)
    firsts = [each for each in people if each.step == "speak"]

    def send(person, number):
        person.page = firsts[number // 2].page
        person.press("Send", {"message": f"Copy {number}"})

    all_at_once(16, send)
    before = [each.reload().turns for each in people]
    assert (len(firsts), {len(each) for each in before}) == (8, {1})
    port = site.url.rpartition(":")[2]
    site.server.kill()
    site.server.wait()
    site.serve(port=port)

    assert [each.reload().turns for each in people] == before
    for turns in {each[0] for each in before}:
        finish_talk(*(each for each in people if each.page.turns[0] == turns))
    records = site.export("--format", "conversations")
    assert [(each["finished"], len(each["turns"])) for each in records] == [(True, 4)] * 8
    assert len({side["worker"] for each in records for side in each["sides"]}) == 16
    assert "Traceback" not in site.logged()


def talk_with_a_model(site, chat, start):
    site.env |= {"OPENAI_BASE_URL": chat.url, "OPENAI_API_KEY": chat.key, "REFLECT_SWEEP_SECONDS": "1"}
    start()
    link, person = open_on(site, 1, "--partner", "big", "--style", "reflect"), Talker(over_http())
    wait_until(lambda: person.join(link, "ana").step, "the model's trial")
    wait_until(lambda: person.go_on("ana") or person.step == "end", "the model's replies")
    assert (len(person.page.turns), person.promised_cents) == (4, 100)
    assert len(chat.charged) == 1 + 2 * (6 + 1)  # No call was made twice.
    assert "Traceback" not in site.logged()


def test_a_model_replies_under_serve(site):
    with Chat() as chat:
        talk_with_a_model(site, chat, site.serve)


@pytest.mark.long
@pytest.mark.lab
@needs_postgresql
def test_a_model_replies_on_a_labs_server(tmp_path):
    with Chat() as chat, Lab(tmp_path, os.environ["DATABASE_URL"]) as lab:
        talk_with_a_model(lab, chat, lambda: lab.up(long_job_services=()))

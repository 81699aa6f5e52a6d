import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from collection.models import Batch
from conversation.live.clock import tend_everything
from conversation.live.endings import leave
from reflect_site.services.stalls import stalls
from tests.support.admin import page_of
from tests.support.studies import launch, load, run, status
from tests.support.talks import let_time_pass, look, open_talks, pair, sit_down, take_turn, talk_to_the_end

pytestmark = pytest.mark.django_db


def test_status_and_pages_show_who_is_here_and_how_talks_ended(page, admin_client):
    study = load(4)
    with CaptureQueriesContext(connection) as queries:
        assert "Conversations" not in page("overview").text
        assert "live_conversations" not in status()
    assert not [each for each in queries if '"conversation_' in each["sql"]]
    assert "open conversations" in page("launch").text

    batch = open_talks(study)
    sit_down(batch, "ana")
    let_time_pass(8)
    finishers = pair(batch)
    finished = talk_to_the_end(finishers)
    leave(pair(batch, "cy", "di")[0])
    tend_everything()
    talkers, waiter = pair(batch, "ed", "flo"), sit_down(batch, "gus")
    take_turn(talkers[0])

    found = status()["live_conversations"]
    assert [each["worker"] for each in found["waiting"]] == [waiter.worker.pseudonym]
    assert [each["workers"] for each in found["talking"]] == [[each.worker.pseudonym for each in talkers]]
    assert (found["finished"], found["conditions"][0]["broke_off_as"]) == (1, {"left": 1})
    assert (found["waits"]["paired"], found["waits"]["alone"]) == (6, 0)
    assert found["waits"]["longest_seconds"] >= 8
    for text in (run("status", "s")[0], page("overview").text, page("talks").text):
        assert waiter.worker.pseudonym in text
        assert "someone left: 1" in text
        assert "Through Stage 1" not in text
        assert "Objections" not in text

    cells = [each.text_content() for each in page("talk", None, finished.pk).tree.iter("td")]
    asked = [each["about"] for each in batch.talk_setup.questions]
    first, second = (each.worker.platform_id for each in finishers)
    guess, own = f"{first} thinks {asked.index('other') + 1}", f"{second} thinks {asked.index('self') + 1}"
    assert cells[cells.index(f"{guess} at turn 2") + 1] == f"{own} at turn 2"
    for model, row in [("worker", finishers[0].worker), ("visit", finishers[0].visit)]:
        theirs = page_of(admin_client.get(reverse(f"admin:collection_{model}_change", args=[row.pk])))
        [link] = [each for each in theirs.tree.xpath("//a/@href") if f"conversations/?{model}=" in each]
        assert len(page_of(admin_client.get(link)).tree.xpath("//*[@id='talk-list']//tbody/tr")) == 1

    launch(1)
    assert {"Through Stage 1", "Between people"} <= set(run("status", "s")[0].replace("\n", "  ").split("  "))


def test_what_stalls_talks_comes_with_its_step(page):
    study = load(4)
    batch = open_talks(study)

    def codes():
        study.refresh_from_db()
        return [each.code for each in stalls(study) if each.code != "late_sweep"]

    for name in ("ana", "ben", "cy"):
        assert codes() == []
        seat = sit_down(batch, name)
        let_time_pass(300)
        assert look(seat).outcome == "no_partner"
    assert codes() == ["waiting_alone"]
    assert "Pause it" in page("overview").text
    leave(pair(batch, "di", "ed")[0])
    tend_everything()
    assert codes() == ["unconfirmed_talks"]
    Batch.objects.update(allowance_cents=3 * batch.talk_setup.wait_cents)
    assert codes() == ["unconfirmed_talks", "no_money_to_wait"]
    assert "reflect converse s" in run("status", "s")[0]
    run("close", "s")
    assert codes() == []
    assert "Pay your workers" in page("overview").text

"""What a cycle costs, and what happens to requests that no honest browser sends."""

from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.db import OperationalError, connection
from django.db.models import F
from django.test import Client
from django.test.utils import CaptureQueriesContext

from collection.models import Assignment, Inference, Study, Worker
from collection.work.flood_limits import IDLE_AFTER
from quality.review import sampling
from reflect_site.background.sweep import background_sweep, sweep
from tests.support.people import Person, answers, in_process, responses
from tests.support.studies import join, judge, launch, load, needs_postgresql, ready_for_stage_2, status

pytestmark = pytest.mark.django_db(transaction=True)


def from_network(address, forwarded=""):
    def send(method, url, data):
        parts = urlsplit(url)
        client = Client(REMOTE_ADDR=address, headers={"X-Forwarded-For": forwarded} if forwarded else {})
        response = getattr(client, method)(f"{parts.path}?{parts.query}", data)
        return response.status_code, response.content.decode(), response.headers

    return Person(send)


@pytest.mark.parametrize("size", [3, 30])
def test_a_stage_2_cycle_takes_at_most_20_queries_with_its_begin_and_commit(size):
    link = ready_for_stage_2(size)
    Study.objects.update(planted_percent=100)  # Which tasks get a check would otherwise differ by run.
    ann = join(link, "ann")
    with CaptureQueriesContext(connection) as queries:
        assert ann.submit(responses()).stage == 2
    assert len(queries) <= 20


def test_a_newcomer_gets_from_consent_to_their_task_in_at_most_32_queries():
    link, ann = ready_for_stage_2(2), Person()
    Study.objects.update(planted_percent=100)
    ann.open(f"{link}?worker=ann")
    with CaptureQueriesContext(connection) as queries:
        assert ann.consent().stage == 2
    assert len(queries) <= 32


def test_an_idle_sweep_takes_the_same_queries_at_any_size():
    counts = []
    for name, size in (("small", 2), ("large", 12)):
        link = ready_for_stage_2(size, name=name)
        judge(link, "ann")
        sweep()
        background_sweep()
        with CaptureQueriesContext(connection) as queries:
            background_sweep()
        counts.append(sum("ANALYZE" not in str(each["sql"]) for each in queries))
    assert counts[0] == counts[1]


@pytest.mark.parametrize("limit", ["PAUSE", "GATHERING_PER_TASK"])
def test_work_gathers_for_the_sample_until_a_pause_or_its_time_is_up(monkeypatch, limit):
    monkeypatch.setattr(sampling, "PAUSE", timedelta(hours=1))
    monkeypatch.setattr(sampling, "GATHERING_PER_TASK", timedelta(hours=1))
    link = ready_for_stage_2(2)
    judge(link, "ann")
    judge(link, "bob")
    background_sweep()
    assert status()["spot_checks"]["sampled"] == 0
    monkeypatch.setattr(sampling, limit, timedelta(0))
    background_sweep()
    assert status()["spot_checks"]["sampled"] == 1


def test_a_flood_of_invented_ids_leaves_half_the_tasks_and_no_rows_past_that(settings):
    settings.NEWCOMERS_PER_NETWORK = 4
    load(21)
    link = launch(1)
    regular = from_network("8.8.4.4").join(link, "regular")
    regular.submit_and_stop(answers())
    # A sender can write anything before the address that the proxy adds.
    flood = [from_network("127.0.0.1", f"9.9.9.{n}, 8.8.4.4").join(link, f"x{n}") for n in range(30)]
    assert sum(bool(each.page.stage) for each in flood) == 10
    assert "Many people on your network" in flood[-1].page.text
    assert flood[-1].request("post", flood[-1].page.url, {"consent": "on"}).stage is None
    assert Worker.objects.count() == 11
    assert regular.press("Start the next task").stage == 1
    assert from_network("127.0.0.1", "1.1.1.1").join(link, "other").page.stage == 1


def test_ids_gathered_slowly_cannot_all_claim_at_once(settings):
    settings.NEWCOMERS_PER_NETWORK = 2
    load(6)
    link, flood = launch(1), []
    for number in range(6):
        flood.append(from_network(f"2001:4860::{number + 1}").join(link, f"x{number}"))
        flood[-1].press("Return this task")
    pages = [each.request("post", each.page.url, {}) for each in flood]
    assert sum(bool(page.stage) for page in pages) == 3
    assert "Many people on your network" in pages[-1].text


def test_a_network_that_holds_a_whole_pilot_gives_idle_places_to_others():
    load(6)
    link = launch(1)
    flood = [from_network("8.8.4.4").join(link, f"x{n}") for n in range(6)]
    flood[0].press("Save a draft", {"answer_1": "typing"})
    assert "Every task is taken" in from_network("1.1.1.1").join(link, "ann").page.text
    Assignment.objects.update(started_at=F("started_at") - IDLE_AFTER)
    assert "Every task is taken" in from_network("8.8.4.4").join(link, "classmate").page.text
    assert from_network("1.1.1.1").join(link, "ann").work_to_the_end() == 3
    lost = Assignment.objects.filter(status="expired").values_list("worker__platform_id", flat=True)
    assert sorted(lost) == ["x1", "x2", "x3"]


def test_without_a_proxy_a_sender_cannot_name_their_own_network(settings):
    settings.NEWCOMERS_PER_NETWORK = 2
    load(4)
    link = launch(1)
    flood = [from_network("10.0.0.2", f"9.9.9.{n}").join(link, f"x{n}") for n in range(4)]
    assert sum(bool(each.page.stage) for each in flood) == 2


def test_a_nul_in_an_admin_address_is_refused(admin_client):
    assert admin_client.get("/admin/collection/batch/?status__exact=a%00b").status_code == 400


def test_invited_workers_are_never_a_crowd(settings):
    settings.NEWCOMERS_PER_NETWORK = 0
    load(1)
    link = launch(1, "--invite", "ann").split()[-1]
    assert Person().arrive(link).page.stage == 1


@pytest.fixture
def ann():
    load(2)
    return join(launch(1), "ann")


@pytest.mark.parametrize("page", ["", "draft/"])
def test_an_oversized_post_is_refused_unread(ann, page):
    with CaptureQueriesContext(connection) as queries:
        refused = Person().request("post", ann.page.url + page, answers("word " * 30_000))
    assert (refused.status, len(queries)) == (413, 0)
    assert "too much text" in refused.text
    assert ann.submit(answers("ok" + "😀" * 900)).url != refused.url


def test_too_many_fields_and_broken_forms_get_a_page(ann):
    path = urlsplit(ann.page.url).path
    for body, kind in (("a=1&" * 2000, "application/x-www-form-urlencoded"), ("x", "multipart/form-data")):
        response = Client().generic("POST", path, body, content_type=kind)
        assert response.status_code == 400
        assert "Nothing was submitted" in response.content.decode()


def test_nul_bytes_are_refused_wherever_they_come(ann):
    link = f"/work/{Worker.objects.get().visits.get().batch.key}/"
    for name in ("answer_2", "comment"):
        page = ann.submit(answers() | {name: "very\x00 tired"})
        assert "NUL" in page.error(name)
        assert page.value(name) == "very tired"
    assert not Inference.objects.exists()
    for address in (f"{link}?worker=a%00b", f"{link}?invite=a%00b", "/work/task/1%00/", "/work/visit/1%00/"):
        assert Person().open(address).status in {400, 404}
    assert ann.submit(answers() | {"pasted": "\x00"}).url != page.url


@pytest.mark.parametrize("failing", [1, 2, 5, 8, 12])
def test_whichever_query_fails_the_text_is_kept_and_a_retry_stores_it_once(failing):
    ann = join(ready_for_stage_2(2), "ann")
    form, seen = responses("</textarea> & <b>", objects_to=[2]), []

    def fail_once(execute, sql, *rest):
        seen.append(sql)
        if len(seen) == failing + 1:
            raise OperationalError("database or disk is full")
        return execute(sql, *rest)

    with connection.execute_wrapper(fail_once):
        code, html, headers = in_process("post", ann.page.url, form)
    assert code == 503
    assert "X-Frame-Options" not in headers
    outage = type(ann.page)(ann.page.url, code, html, headers)
    ann.page = outage
    assert (
        ann.press(
            "Try again", {box.name: outage.value(box.name) for box in outage.tree.iter("textarea")}
        ).stage
        == 2
    )
    stored = Assignment.objects.get(worker__platform_id="ann", status="counted").responses.order_by("pk")
    assert [each.text for each in stored] == [form[f"response_{n}"] for n in range(1, 6)]
    assert stored[1].replacement == form["reaction_2"]


@pytest.mark.lab
@needs_postgresql
def test_the_sweep_has_postgresql_plan_anew_for_a_table_that_has_outgrown_its_statistics():
    def known_rows():
        cursor.execute("SELECT reltuples FROM pg_class WHERE relname = 'collection_dialogue'")
        return cursor.fetchone()[0]

    cursor = connection.cursor()
    cursor.execute("TRUNCATE collection_dialogue CASCADE")  # Earlier tests may have left it large.
    cursor.execute("ALTER TABLE collection_dialogue SET (autovacuum_enabled = false)")
    load(500)
    background_sweep()
    assert known_rows() == 500
    load(600)
    background_sweep()
    assert known_rows() == 500

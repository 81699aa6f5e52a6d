"""Crowds against two real server processes that share one database."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.people import Person, answers, over_http
from tests.support.studies import dialogue, write_jsonl


def all_at_once(count, action):
    start = threading.Barrier(count)

    def run(number):
        person = Person(over_http())
        start.wait()
        return action(person, number)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))


@pytest.fixture
def links(site):
    """For each stage, its link on either server."""
    site.run("load", "s", write_jsonl(site.folder / "d.jsonl", [dialogue(n) for n in range(20)]))
    site.serve()
    first = site.url
    site.serve()
    launched = {stage: site.launch(stage) for stage in (1, 2)}
    yield {stage: [link, link.replace(site.url, first)] for stage, link in launched.items()}
    assert "Traceback" not in site.logged()
    assert "locked" not in site.logged()


def test_32_workers_racing_for_20_tasks_fill_each_place_once(site, links):
    for stage, places in ((1, 20), (2, 60)):

        def work(person, n, stage=stage):
            return person.join(links[stage][n % 2], f"stage{stage}-{n}").work_to_the_end(f"by w{n}")

        assert sum(all_at_once(32, work)) == places

    assert (site.status()["votes"], site.status()["surplus_assignments"]) == (300, 0)
    records = site.export()
    assert len(records) == 20
    assert all(len(set(each["responses_1"])) == len(each["responses_1"]) == 3 for each in records)


def test_one_worker_in_many_tabs_gets_one_hold_and_one_submission(site, links):
    def arrive(person, n):
        return person.request("post", f"{links[1][0]}?worker=ann", {"consent": "on"}).url

    [task] = set(all_at_once(12, arrive))
    all_at_once(12, lambda person, n: person.request("post", task, answers(f"tab {n}")))
    status = site.status()
    assert (status["inferences"]["total"], status["batches"][0]["held"]) == (5, 1)

import asyncio

import numpy as np
import pytest

import reflect
from collection.models import Batch
from tests.support.studies import dialogue, export, finished_study, join, status

pytestmark = pytest.mark.django_db(transaction=True)


def test_a_study_is_run_from_python(tmp_path):
    study = reflect.study("s")
    assert study.load([dialogue(1), dialogue(2, turns=np.array(["Hi", "Yes?", "Guess!"]))]).added == 2
    writers, judges = study.launch(stage=1), study.launch(2, invite="Ann Lee")
    assert (study.pause(stage=1), judges.tasks, list(judges.invites)) == ([writers.batch], 2, ["Ann Lee"])
    assert "paused" in join(writers.url, "ann").page.text
    study.resume()
    assert join(writers.url, "ann").work_to_the_end() == 2
    assert study.close() == [writers.batch, judges.batch]
    assert (study.status(), list(study.export())) == (status(), export())
    assert study.export_to(tmp_path / "raw.csv", "raw") == 10
    assert study.report(tmp_path / "report.html") == (tmp_path / "report.html").read_text()
    assert [each.name for each in reflect.studies()] == ["s"]


def test_a_paid_launch_or_round_gives_its_cost_and_waits_for_a_yes():
    finished_study(2)
    study, before = reflect.study("s"), Batch.objects.count()
    with pytest.raises(reflect.ReflectError, match=r"To spend up to \$1.50, pass yes=True"):
        study.rate(reward=0.25)
    assert Batch.objects.count() == before
    assert study.rate(reward=0.25, systems=["original", "reflect"], yes=True).round == 1
    assert study.ratings()["rounds"][0]["contexts"] == 2


def test_calls_and_exports_work_inside_an_event_loop():
    finished_study(60)

    async def cell():
        return list(reflect.study("s").export("flat"))

    assert asyncio.run(cell()) == export("--format", "flat") != []


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda study: study.load("missing.csv"), "can't be read"),
        (lambda study: study.load([{"speaker": "Sam"}]), "record 1: `turns` is missing"),
        (lambda study: study.load(7), "Give a path, or a list"),
        (lambda study: study.launch(stage=3), "Give one of both, 1, 2"),
        (lambda study: study.launch(stage=1, limt=3), "Did you mean `limit`"),
        (lambda study: study.launch(stage=1, limit="many"), "Give a whole number"),
        (lambda study: study.launch(stage=1, reward=-1), "is not an amount"),
        (lambda study: study.launch(stage=1, channel="post"), "Give one of link, "),
        (lambda study: study.settings(min_turns=0), "Give at least 1"),
        (lambda study: study.export("xml"), "no format named"),
        (lambda study: study.pause(), "No such batch"),
        (lambda study: study.rate("none"), "no rubric named"),
    ],
)
def test_every_mistake_raises_the_one_error_type(mistake, message):
    study = reflect.study("s")
    study.load([dialogue(1)])
    with pytest.raises(reflect.ReflectError, match=message):
        mistake(study)

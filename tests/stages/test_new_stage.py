"""A new stage is one module and a template."""

import re
from copy import deepcopy
from functools import partial
from pathlib import Path

import pytest
from django.urls import reverse

from collection.models import Worker
from collection.stages import STAGES, register
from tests.stages.titles import TitleStage
from tests.support.source import source_files
from tests.support.studies import answer_one, export, join, launch, load, run, status

# These make, load or chain the answers of one stage, or open its batches.
MAY_NAME_A_STAGE = (
    "collection/batches/handover.py",
    "collection/loading/",
    "collection/models/__init__.py",
    "collection/models/stages.py",
    "collection/stages/inferences.py",
    "collection/stages/responses.py",
    "collection/tasks/chaining.py",
    "collection/workers/unreviewed_work.py",
    "evaluation/generation/drafting.py",
    "evaluation/models/rounds.py",
    "evaluation/ratings/plans.py",
    "evaluation/ratings/stage.py",
    "quality/gaps.py",
    "reflect_site/actions/rating.py",
    "reflect_site/demo.py",
    "reflect_site/services/loading/work.py",
)


@pytest.fixture
def titles(settings, transactional_db):
    engines = deepcopy(settings.TEMPLATES)
    engines[1]["DIRS"].append(Path(__file__).with_name("templates"))
    settings.TEMPLATES = engines
    register(TitleStage())
    yield TitleStage.number
    del STAGES[TitleStage.number]


def open_link(stage):
    return launch(stage, "--reward", "0.10")


def give_a_title(link, worker_id):
    person = join(link, worker_id)
    assert "Name the talk" in person.page.text
    assert "Keep it <strong>short</strong>" in person.page.html
    person.submit_and_stop({"title": f"Good news by {worker_id}"})


def test_a_new_stage_runs_from_launch_to_report_and_is_not_taken_for_rating(titles, admin_client, tmp_path):
    study = load(2)
    answer_one(launch(1), "writer")
    before = export("--format", "reflect")
    link = open_link(titles)
    for worker_id in ("writer", "newcomer"):
        give_a_title(link, worker_id)

    roles = Worker.objects.order_by("pk").values_list("cohort", "is_rater")
    assert list(roles) == [(1, False), (None, False)]
    batch = status()["batches"][-1]
    assert (batch["stage"], batch["label"], batch["counted"], batch["status"]) == (
        40,
        "Titles",
        2,
        "finished",
    )
    assert export("--format", "reflect") == before

    def page(name, *arguments):
        answer = admin_client.get(reverse(f"admin:{name}", args=arguments))
        assert answer.status_code == 200
        return answer.text

    assert "<th>Stage 2</th><th>Titles</th></tr>" in page("study_overview", study.pk)
    assert "A title" in page("study_preview", study.pk, titles, "task")
    theirs = page("collection_worker_change", Worker.objects.get(platform_id="newcomer").pk)
    assert ("Good news by newcomer" in theirs, "Rater" in theirs, "No task yet" in theirs) == (
        True,
        False,
        False,
    )
    run("report", "s", "-o", tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text()
    assert ("Titles workers" in report, "Titles instructions" in report, "Ratings" in report) == (
        True,
        True,
        False,
    )
    answer_one(launch(1), "newcomer")
    assert Worker.objects.get(platform_id="newcomer").cohort == 1


@pytest.mark.parametrize("writes_first", [True, False])
def test_a_writer_is_not_kept_from_a_dialogue_in_a_new_stage_as_a_rater_would_be(titles, writes_first):
    load(1)
    steps = [partial(answer_one, launch(1)), partial(give_a_title, open_link(titles))]
    for step in steps if writes_first else reversed(steps):
        step("ann")
    assert [batch["counted"] for batch in status()["batches"]] == [1, 1]


def test_two_stages_cannot_share_a_number(monkeypatch):
    monkeypatch.setattr(TitleStage, "number", 3)
    with pytest.raises(ValueError, match="Ratings already has the number 3"):
        register(TitleStage())


def test_other_code_asks_for_a_trait_and_names_no_stage():
    constant = re.compile(r"\b(StageNumber|RATING_STAGE)\b|stage(__\w+)? *(==|!=|=|in) *[\[({]?\d(?!\)\.url)")
    naming = [path for path, source in source_files().items() if constant.search(source)]
    assert [path for path in naming if not path.startswith(MAY_NAME_A_STAGE)] == []

"""Data stored with a release opens whole.

Each folder has a backup of scripted work, and beside it what the commands of the commit that made it gave.

`format_1`, by commit 5973e4d, is paid, reviewed, flagged, rated, excluded and erased, by link and on the
MTurk stand-in.

`format_2`, by commit 3868bbd, has rounds, a model's labels, rosters, planted checks, a paid payout and two
open ones, and all three splits. `Ann` and `ann` are two writers, `late` has a lapsed hold with a draft,
`careless` was blocked and then excluded, and `leaver` is erased and still owed.
"""

import csv
import gzip
import json
from pathlib import Path

import pytest
from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import Count

from collection.models import (
    Assignment,
    Decided,
    Decision,
    Feedback,
    Job,
    Notice,
    PlantedCheck,
    Task,
    Visit,
    Worker,
)
from collection.work.identity import erased_id
from evaluation.models import Criterion, Item, Sample
from quality.models import Flag
from reflect_site.services.erasure import erase_worker
from tests.support.site import Site
from tests.support.studies import run
from tests.workers.leaver import files_holding

pytestmark = pytest.mark.once

KNOWN_DECISIONS = set(Decided) - {Decided.OTHER}


def cut_to(old, new):
    """The new result without the fields that have been added since."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: cut_to(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(cut_to, old, new))
    if isinstance(old, float) and new == pytest.approx(old, abs=1e-12):  # A sum's order moves its last bit.
        return old
    return new


def with_markup_escaped(records):
    marked, escaped = "what,<br>number 3 & <img src=x>", "what,&lt;br&gt;number 3 &amp; &lt;img src=x&gt;"
    return [each | {"dialogue": each["dialogue"].replace(marked, escaped)} for each in records]


def without_test_twins(records):
    """d1 and d12 were tests, but show the same turns as d11 and d2, which were in earlier splits."""
    return [each for each in records if each["id"] not in {"d1", "d12"}]


def with_finished(*positions):
    """These batches read as open, although all of their work was done."""

    def correct(statuses):
        for position in positions:
            statuses[0]["batches"][position]["status"] = "finished"
        return statuses

    return correct


def without_excluded_flags(statuses):
    """Of the open flags, 35 are an excluded worker's, and so don't wait."""
    return [statuses[0] | {"open_flags": statuses[0]["open_flags"] - 35}]


# Each turns a stored result into today's, where a later release has corrected it.
CORRECTIONS = {
    ("format_2", "export s --format reflect"): [with_markup_escaped],
    ("format_2", "export s --format release -o release"): [with_markup_escaped, without_test_twins],
    ("format_1", "status s --json"): [with_finished(0, 1, 3), without_excluded_flags],
    ("format_2", "status s --json"): [with_finished(0, 2)],
    ("format_2", "status log --json"): [with_finished(0)],
}


def without_corrected_statistics(command, result):
    """Keeps the values and counts of ratings. Intervals and distinct shares have new methods."""
    if not (command.startswith("ratings") and command.endswith("--json")):
        return result
    dropped = {"interval", "people_interval", "distinct_1", "distinct_2", "notes"}

    def kept(pairs):
        found = {key: value for key, value in pairs if key not in dropped}
        if "figures" in found:
            names = ["labeller", "by", "group", "criterion", "option"]
            found["figures"] = {str([each[name] for name in names]): each for each in found["figures"]}
        return found

    return json.loads(json.dumps(result), object_pairs_hook=kept)


def corrected(name, command, result):
    for correction in CORRECTIONS.get((name, command), []):
        result = correction(result)
    return without_corrected_statistics(command, result)


def result_of(command):
    printed, _ = run(*command.split(), *["--split", "all"] * ("--format training" in command))
    if command.startswith("roster"):
        return printed.split()
    if command.endswith(".csv"):
        with Path("table.csv").open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))
    if command.endswith("release"):
        printed = "".join(path.read_text() for path in sorted(Path("release/data").iterdir()))
    return [json.loads(each) for each in ([printed] if "--json" in command else printed.splitlines())]


def results_and_state(name, commands):
    """Runs inside the restored installation, so that all the commands share one process."""
    assert Decision.objects.exists()
    assert [str(each) for each in Decision.objects.all() if each.action not in KNOWN_DECISIONS] == []
    return [result_of(each) for each in commands], STATES[name]()


def opened(name, folder):
    """Restores a format's backup, holds each command to its stored result, and returns the state."""
    stored = Path(__file__).with_name(name)
    old = json.loads(gzip.decompress((stored / "results.json.gz").read_bytes()))
    with Site(folder, None) as site:
        site.run("restore", stored / "backup.zip")
        results, state = site.call(f"{__name__}:results_and_state", name, list(old))
    expected = {command: corrected(name, command, result) for command, result in old.items()}
    found = dict(zip(old, map(without_corrected_statistics, old, results), strict=True))
    assert cut_to(expected, found) == expected
    return state


def state_of_format_1():
    state = {
        "tasks": sorted(set(Task.objects.values_list("stage", "gap_number", "round"))),
        "attention": [each.attention for each in Visit.objects.exclude(attention_code="")],
        "erased": Worker.objects.filter(id_erased=True).count(),
        "uploads": list(
            Job.objects.filter(kind="upload").order_by("pk").values_list("upload__name", "state")
        ),
        "carried": Notice.objects.get().feedback.text,
        "untraced flags": Flag.objects.filter(kind="duplicate", quoted_worker=None).count(),
    }
    user, careless = User.objects.get(), Worker.objects.get(platform_id="careless")
    state["with worker"] = list(
        careless.assignments.order_by("pk").values_list("left_out_with_worker", flat=True)
    )
    erase_worker(Worker.objects.get(platform_id="writer"), actor=user)
    quoting = [
        Flag.objects.filter(reason__contains="café"),
        Feedback.objects.filter(question__contains="café"),
    ]
    return state | {"quotations": sum(rows.count() for rows in quoting)}


def state_of_format_2():
    state = {
        "writers": sorted(Worker.objects.filter(cohort=1).values_list("platform_id", flat=True)),
        "unsubmitted": list(Assignment.objects.filter(submitted_at=None).values_list("status", "draft")),
        "checks": [PlantedCheck.objects.count(), Assignment.objects.filter(passed_check=True).count()],
        "samples": list(Sample.objects.order_by("pk").values_list("round__rubric").annotate(Count("items"))),
        "picked": Item.objects.filter(picked=True).count(),
        "points": dict(Criterion.objects.exclude(points=None).values_list("key", "points")),
        "erased and owed": Worker.objects.get(erased_at__isnull=False).platform_id,
    }
    for name in ("careless", "hasty", "forgiven"):
        run("exclude", "s", name, "--undo")
    blocked = Worker.objects.filter(blocked=True, erased_at=None)
    state["still blocked"] = [each.platform_id for each in blocked]
    run("owed", "s", "--mark-paid")
    run("sweep")
    return state | {
        "files with the erased": sorted(files_holding(["leaver", "zebra"], settings.REFLECT_HOME))
    }


STATES = {"format_1": state_of_format_1, "format_2": state_of_format_2}


@pytest.mark.long
def test_a_backup_of_format_1_gives_the_same_exports_and_keeps_its_state(tmp_path):
    assert opened("format_1", tmp_path) == {
        "tasks": [[1, 0, None], [1, 1, None], [2, 0, None], [2, 1, None], [3, 0, 1]],
        "attention": ["A reviewer upheld a flag on its work."],
        "erased": 1,
        "uploads": [["bad.json", "failed"], ["waiting.json", "waiting"]],
        "carried": "Well done",
        "untraced flags": 0,
        "with worker": [False, True, True, True, True, True],
        "quotations": 0,
    }


@pytest.mark.long
def test_a_backup_of_format_2_gives_the_same_exports_and_keeps_its_state(tmp_path):
    assert opened("format_2", tmp_path) == {
        "writers": ["Ann", "ann"],
        "unsubmitted": [["expired", {"response_1": "Half a thought"}]],
        "checks": [12, 13],
        "samples": [["ssi", 8], ["counselling", 16]],
        "picked": 0,
        "points": {"warmth": 5} | dict.fromkeys(["understood", "specific", "enjoyed"], 5),  # And `partner`'s.
        "erased and owed": "leaver",
        "still blocked": ["careless"],
        "files with the erased": [],
    }


def test_an_erased_id_is_the_one_that_earlier_releases_stored(settings):
    settings.SECRET_KEY = "fixed"
    assert erased_id("ann") == "erased-d2f2c497f150189286f65c44"

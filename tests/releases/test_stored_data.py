"""Data stored with a release opens whole.

`format_1/backup.zip` was made by commit 5973e4d, from scripted work that is paid, reviewed, flagged, rated,
excluded and erased, by link and on the MTurk stand-in. Beside it is what that commit's commands gave.
"""

import csv
import gzip
import json
from pathlib import Path

import pytest
from django.contrib.auth.models import User

from collection.models import Feedback, Job, Notice, Task, Visit, Worker
from collection.work.identity import erased_id
from quality.models import Flag
from reflect_site.services.erasure import erase_worker
from tests.support.site import Site

FORMAT_1 = Path(__file__).with_name("format_1")

pytestmark = pytest.mark.once


def cut_to(old, new):
    """The new result without the fields that have been added since."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: cut_to(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(cut_to, old, new))
    if isinstance(old, float) and new == pytest.approx(old, abs=1e-12):  # A sum's order moves its last bit.
        return old
    return new


def result_of(site, command):
    printed = site.run(*command.split()).stdout
    if command.endswith(".csv"):
        with (site.folder / "table.csv").open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))
    if command.endswith("release"):
        printed = "".join(path.read_text() for path in sorted((site.folder / "release/data").iterdir()))
    return [json.loads(each) for each in ([printed] if "--json" in command else printed.splitlines())]


def migrated_state():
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


def test_a_backup_of_format_1_gives_the_same_exports_and_keeps_its_state(tmp_path):
    with Site(tmp_path, None) as site:
        site.run("restore", FORMAT_1 / "backup.zip")
        for command, old in json.loads(gzip.decompress((FORMAT_1 / "results.json.gz").read_bytes())).items():
            assert cut_to(old, result_of(site, command)) == old, command
        assert site.call(f"{__name__}:migrated_state") == {
            "tasks": [[1, 0, None], [1, 1, None], [2, 0, None], [2, 1, None], [3, 0, 1]],
            "attention": ["A reviewer upheld a flag on its work."],
            "erased": 1,
            "uploads": [["bad.json", "failed"], ["waiting.json", "waiting"]],
            "carried": "Well done",
            "untraced flags": 0,
            "with worker": [False, True, True, True, True, True],
            "quotations": 0,
        }


def test_an_erased_id_is_the_one_that_earlier_releases_stored(settings):
    settings.SECRET_KEY = "fixed"
    assert erased_id("ann") == "erased-d2f2c497f150189286f65c44"

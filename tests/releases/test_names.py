"""A program written against a release keeps working. Each .txt file here lists a release's names."""

import inspect
import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from collection.loading.files import parse_file
from collection.loading.options import ReadOptions
from collection.models import Batch, Worker
from collection.work.identity import Arrival, erased_id
from tests.support.studies import answer_one, launch, load

pytestmark = pytest.mark.filterwarnings("ignore:.*has moved to:DeprecationWarning")

RELEASED = [
    line
    for path in Path(__file__).parent.glob("*.txt")
    for line in path.read_text().splitlines()
    if not line.startswith("#")
]
QUEUED_BY_PATH = [
    "collection.tending.tend_if_due",
    "reflect_site.model_work.do_model_work",
    "reflect_site.sweep.background_sweep",
    "reflect_site.worker.Worker",
]


def problem_with(line):
    path, is_function, listed = line.rstrip(")").partition("(")
    try:
        found = pkgutil.resolve_name(path)
    except (ImportError, AttributeError) as error:
        return f"{path}: {error}"
    if not is_function:
        return None
    old, now = list(filter(None, listed.split(", "))), inspect.signature(found).parameters
    positional = [name for name, each in now.items() if each.kind == each.POSITIONAL_OR_KEYWORD]
    shared = [name for name in old if name in positional]
    required = {
        name
        for name, each in now.items()
        if each.default is each.empty and each.kind not in {each.VAR_KEYWORD, each.VAR_POSITIONAL}
    }
    fits = required <= set(old) <= now.keys() and positional[: len(shared)] == shared
    return None if fits else f"{line} now takes {list(now)}"


def test_every_released_name_is_importable_and_takes_its_arguments():
    assert len(RELEASED) > 500
    assert list(filter(None, map(problem_with, RELEASED))) == []


@pytest.mark.parametrize("path", QUEUED_BY_PATH)
def test_rq_finds_what_an_earlier_release_queued(path):
    from rq.utils import import_attribute

    assert callable(import_attribute(path))


@pytest.mark.parametrize(
    ("statement", "new_path"),
    [
        ("from collection.claims import claim", "collection.work.claims.claim"),
        ("from collection.batches import launch", "collection.batches.lifecycle.launch"),
        ("from collection.pay.decisions import reject", "collection.workers.exclusion.reject"),
        ("from quality import erasure; erasure.erase_worker", "reflect_site.services.erasure.erase_worker"),
    ],
)
def test_an_old_path_warns_of_the_new_one(statement, new_path):
    with pytest.warns(DeprecationWarning, match=f"moved to {new_path}"):
        exec(statement)


def test_an_old_path_works_as_a_programs_first_import_and_a_wrong_name_still_fails():
    program = "from quality.rates import PassRate\nfrom collection.money import nothing"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert "cannot import name 'nothing'" in result.stderr


@pytest.mark.django_db(transaction=True)
def test_functions_that_the_product_has_dropped_still_do_their_work(admin_user):
    from collection.visits import start_newcomer
    from quality.loading import preview
    from quality.uploads import accept_upload, load_upload, waiting_uploads

    from collection.workers import erase

    study, content = load(2), b'{"speaker": "Al", "turns": ["Hi"], "base_turn": 1}'
    assert "Would add 1" in preview("s", parse_file(content, "a.json", ReadOptions())).summary
    accept_upload(study, SimpleUploadedFile("a.json", content), ReadOptions(), dry_run=False)
    load_upload(waiting_uploads().get())
    assert (study.dialogues.count(), waiting_uploads().count()) == (3, 0)
    answer_one(launch(1), "ann")
    assert start_newcomer(Batch.objects.get(), Arrival("bob"), "").status == "held"
    assert start_newcomer(Batch.objects.get(), Arrival("ann"), "") is None
    assert erase(Worker.objects.get(platform_id="ann"), actor=admin_user)


def test_a_table_keeps_the_methods_that_it_was_released_with():
    from collection.loading.tables import Row, Table

    table = Table(["id", "turns"], iter([Row("line 2", ["7", " Hi "]), Row("line 3", ["", ""])]))
    assert not table.holds_batch_results
    assert list(table.named_rows(ReadOptions())) == [("line 2", {"id": "7", "turns": "Hi"})]


def test_an_erased_id_is_the_one_that_earlier_releases_stored(settings):
    settings.SECRET_KEY = "fixed"
    assert erased_id("ann") == "erased-d2f2c497f150189286f65c44"

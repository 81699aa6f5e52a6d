"""After an erasure, no file in the home and no new backup holds the worker, whatever is restored."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from collection.models import Study
from collection.work.identity import find_worker
from tests.support.people import Person, over_http
from tests.support.processes import wait_until
from tests.support.site import Site
from tests.support.studies import run
from tests.workers.leaver import ID, SECRETS, WORD, files_holding

pytestmark = pytest.mark.once


def commands(*lines):
    return [run(*each.split())[0] for each in lines]


def run_all(site, *lines):
    """Runs the commands in one process."""
    return site.call(f"{__name__}:commands", *lines)


def leaver_now():
    worker = find_worker(Study.objects.get(), ID)
    return [bool(worker.erased_at), worker.id_erased]


@pytest.fixture(scope="module")
def original(tmp_path_factory, readied_site):
    with Site(tmp_path_factory.mktemp("original"), None) as site:
        if "DATABASE_URL" not in readied_site.env:
            site.copy_tables_of(readied_site)
        site.call("tests.workers.leaver:in_an_installation")
        site.run("backup", "old.zip")
        yield site.folder


@pytest.fixture
def site(tmp_path, original):
    shutil.copytree(original, tmp_path, dirs_exist_ok=True)
    with Site(tmp_path, None) as site:
        site.home = tmp_path / "home"
        yield site


def keep_a_replaced_copy(site):
    return shutil.copy(site.folder / "old.zip", site.home / "before-restore-1.zip")


def test_erasing_while_serving_clears_every_file_once_a_reader_has_gone(site):
    kept = keep_a_replaced_copy(site)
    (site.home / "before-restore-2.zip").write_text(f"A damaged {WORD}")
    site.env["REFLECT_SWEEP_SECONDS"] = "1"
    site.serve()
    run_all(site, "owed s --mark-paid")
    with closing(sqlite3.connect(site.home / "reflect.sqlite3")) as reader:
        reader.execute("BEGIN")
        [(key,)] = reader.execute("SELECT key FROM collection_batch WHERE stage = 1")
        assert "Background work will finish" in site.run("erase", "s", ID, "--yes").stdout
        newcomer = Person(over_http())
        newcomer.open(f"{site.url}/work/{key}/?worker=cy")
        assert newcomer.press("Start the (first )?task", {"consent": "on", "pay_to": "cy@example.org"}).stage
        reader.rollback()
        wait_until(lambda: not reader.execute("SELECT 1 FROM collection_scrub").fetchall(), "the scrub")
    site.run("backup", "new.zip")
    assert files_holding(SECRETS, site.home, site.folder / "new.zip") == set()
    assert files_holding(["ann@example.org"], *site.home.glob("*.zip")) == {kept.name}


def test_a_restore_erases_again_over_a_damaged_database_and_under_another_key(site):
    (site.home / "secret_key").write_text("a newer key")
    run_all(site, f"erase s {ID} --yes", "owed s --mark-paid", "sweep")
    with (site.home / "reflect.sqlite3").open("r+b") as database:
        database.write(b"damaged" * 1000)
    assert "Erased 1 worker again" in site.run("restore", "old.zip").stdout
    assert files_holding(SECRETS, site.home) == set()
    assert site.call(f"{__name__}:leaver_now") == [True, True]
    assert len(list(site.home.glob("before-restore-*.zip"))) == 1


def test_a_restore_keeps_the_id_of_someone_who_is_owed_and_needs_no_log_from_an_earlier_version(site):
    run_all(site, f"erase s {ID} --yes")
    (site.home / "erasures.jsonl").unlink()
    site.run("restore", "old.zip")
    assert files_holding([WORD], site.home) == set()
    assert f"{ID},2,1.00" in run_all(site, "owed s --mark-paid", "sweep")[0]
    assert files_holding(SECRETS, site.home) == set()


def test_a_deleted_study_is_in_no_file_and_comes_back_only_when_asked_for(site):
    keep_a_replaced_copy(site)
    run_all(site, "owed s --mark-paid", f"roster good --remove {ID.upper()}", "delete s --yes")
    gone = [WORD, "Guess what", "ann@example.org"]
    assert files_holding(gone, site.home) == set()
    assert "Left out s" in site.run("restore", "old.zip").stdout
    assert files_holding(gone, site.home) == set()
    for each in site.home.glob("*.zip"):
        each.unlink()
    assert "Brought back s" in site.run("restore", "old.zip", "--with-deleted").stdout
    assert "Left out" not in run_all(site, "after_restore", "status s")[0]

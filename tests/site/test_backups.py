import signal
import sqlite3
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from collection.lib.atomic_files import scratch_beside, write_whole
from tests.support.people import Person, answers, over_http
from tests.support.processes import stop, wait_until
from tests.support.site import Site
from tests.support.studies import dialogue, write_jsonl

pytestmark = pytest.mark.once


@pytest.fixture
def site(tmp_path, readied_site):
    with Site(tmp_path, None) as site:
        if "DATABASE_URL" not in readied_site.env:
            site.copy_tables_of(readied_site)
        site.run("load", "s", write_jsonl(tmp_path / "d.jsonl", map(dialogue, range(400))))
        yield site


def test_a_backup_made_under_load_carries_on_elsewhere(site, tmp_path):
    site.serve()
    link = site.launch(1)
    waiting, busy = (Person(over_http()).join(link, name) for name in ("ann", "bob"))
    busy.submit(answers())
    with ThreadPoolExecutor() as pool:
        backup = pool.submit(site.run, "backup")
        while not backup.done() and busy.page.stage:
            busy.submit(answers())
    path = tmp_path / backup.result().stdout.strip()
    assert path.stat().st_mode & 0o077 == 0
    assert "Stop `reflect serve`" in site.run("restore", path, ok=False).stderr
    stop(site.server)

    with Site(tmp_path / "elsewhere", None) as elsewhere:
        elsewhere.run("restore", path)
        elsewhere.call("tests.support.rules.check_rules", "s")
        elsewhere.serve()
        Person(over_http()).request("post", waiting.page.url.replace(site.url, elsewhere.url), answers("ann"))
        kept = [record["id"] for record in elsewhere.export()]
    assert kept[:2] == ["d0", "d1"]


def test_a_restore_keeps_what_it_replaces_and_mends_a_damaged_database(site, tmp_path):
    site.run("backup", "-o", "one.zip")
    site.run("load", "s", write_jsonl(tmp_path / "more.jsonl", [dialogue(999)]))
    site.run("restore", "one.zip")
    assert site.status()["dialogues"] == 400
    [replaced] = (tmp_path / "home").glob("before-restore-*.zip")
    (tmp_path / "home/reflect.sqlite3").write_bytes(b"damaged" * 1000)
    site.run("restore", replaced.rename(tmp_path / "replaced.zip"))
    assert site.status()["dialogues"] == 401


def test_a_cut_off_or_newer_backup_changes_nothing(site, tmp_path):
    site.run("backup", "whole.zip")
    (tmp_path / "cut.zip").write_bytes((tmp_path / "whole.zip").read_bytes()[:-200])
    database = zipfile.ZipFile(tmp_path / "whole.zip").extract("reflect.sqlite3", tmp_path)
    with closing(sqlite3.connect(database)) as newer, newer:
        newer.execute("INSERT INTO django_migrations VALUES (999, 'collection', '9999_later', '2030-01-01')")
    with zipfile.ZipFile(tmp_path / "newer.zip", "w") as archive:
        archive.write(database, "reflect.sqlite3")
    with zipfile.ZipFile(tmp_path / "empty.zip", "w") as archive:
        archive.writestr("reflect.sqlite3", "")
    before = (tmp_path / "home/reflect.sqlite3").read_bytes()
    assert "not a whole backup" in site.run("restore", "cut.zip", ok=False).stderr
    assert "is damaged" in site.run("restore", "empty.zip", ok=False).stderr
    assert "newer version" in site.run("restore", "newer.zip", ok=False).stderr
    assert (tmp_path / "home/reflect.sqlite3").read_bytes() == before


def test_a_backup_replaces_only_a_backup_and_never_with_an_empty_one(site, tmp_path):
    for name in ("d.jsonl", "home/reflect.sqlite3-wal"):
        assert "won't be replaced" in site.run("backup", name, ok=False).stderr
    site.env["REFLECT_HOME"] = str(tmp_path / "mistyped")
    assert "holds no study" in site.run("backup", ok=False).stderr


def stopped_backup(site, folder, signal_number):
    """Sends the signal while the copy is being compressed, which its padding makes slow."""
    with closing(sqlite3.connect(site.folder / "home/reflect.sqlite3")) as database:
        database.execute("CREATE TABLE padding AS SELECT randomblob(100000000)")
    backup = site.start("backup", f"{folder}/")
    wait_until(lambda: list(folder.glob("*/reflect.sqlite3")), "the copy")
    backup.send_signal(signal_number)
    assert backup.wait(60) != 0


def test_a_terminated_backup_leaves_nothing(site, tmp_path):
    stopped_backup(site, tmp_path / "backups", signal.SIGTERM)
    assert list((tmp_path / "backups").iterdir()) == []


def test_what_a_killed_backup_leaves_is_private_and_goes_with_the_next(site, tmp_path):
    folder = tmp_path / "backups"
    stopped_backup(site, folder, signal.SIGKILL)
    assert {each.stat().st_mode & 0o077 for each in folder.iterdir()} == {0}
    site.run("backup", folder / "next.zip")
    assert list(folder.iterdir()) == [folder / "next.zip"]


def test_output_under_way_is_not_taken_for_abandoned(tmp_path):
    with scratch_beside(tmp_path / "slow") as scratch:
        (scratch / "half").touch()
        write_whole(tmp_path / "quick", ["text"])
        assert (scratch / "half").exists()


# Until the copy begins, no file can grow, as on a full disk. Mounting a small disk would need privileges.
WITH_A_FULL_HOME = """
import resource, sqlite3
from reflect_site.cli import main

limits = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))

def connect(*arguments, plain=sqlite3.connect, **options):
    database = plain(*arguments, **options)
    database.set_trace_callback(
        lambda query: query.startswith("VACUUM INTO") and resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    )
    return database

sqlite3.connect = connect
main()
"""


def test_a_backup_needs_no_room_in_the_home(site, tmp_path):
    command = [sys.executable, "-B", "-c", WITH_A_FULL_HOME, "backup", tmp_path / "rescued.zip"]
    result = subprocess.run(command, env=site.env, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    with Site(tmp_path / "elsewhere", None) as elsewhere:
        elsewhere.run("restore", tmp_path / "rescued.zip")
        assert elsewhere.status()["dialogues"] == 400

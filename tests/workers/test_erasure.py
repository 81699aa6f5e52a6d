"""What an erasure takes out of the rows, and what it leaves."""

import subprocess
from importlib import import_module

import psycopg
import pytest
from django.apps import apps
from django.conf import settings as django_settings
from django.contrib.admin.models import LogEntry
from django.contrib.sessions.models import Session
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.urls import reverse
from django.utils import timezone

import reflect
from collection.lib.redaction import without_names, without_quotations
from collection.models import Assignment, Batch, Decision, Dialogue, Scrub, Worker
from evaluation.generation.forgetting import learning_no_erased_text
from tests.support.admin import page_of, press
from tests.support.platforms import do_hit, launch_on
from tests.support.postgres import find_program
from tests.support.processes import wait_until
from tests.support.rules import check_rules
from tests.support.studies import (
    answer_one,
    change_terms,
    export,
    join,
    launch,
    let_holds_run_out,
    load,
    needs_postgresql,
    run,
)
from tests.workers.leaver import (
    ID,
    PAY_TO,
    SECRETS,
    WORD,
    columns_holding,
    files_holding,
    spread_the_leaver,
    trained_model,
    work_as_the_leaver,
)

pytestmark = pytest.mark.django_db(transaction=True)


def pay_and_sweep():
    run("owed", "s", "--mark-paid")
    run("sweep")


def test_the_text_goes_at_once_and_the_id_by_itself_once_they_are_paid():
    spread_the_leaver()
    assert len(columns_holding(SECRETS)) >= 20
    assert "id stays" in run("erase", "s", ID, "--yes")[0]
    run("sweep")
    assert columns_holding([WORD]) == set()
    assert f"{ID},2,1.00,0.10,0.00,1.10,USD,{PAY_TO}" in run("owed", "s")[0]
    run("sweep")
    assert Worker.objects.get(platform_id=ID).pay_to == PAY_TO  # A sheet that is only made pays nobody.
    pay_and_sweep()
    assert columns_holding(SECRETS) == set()
    check_rules("s")


def test_what_others_wrote_stays():
    study = spread_the_leaver()
    others = trained_model(study, "others", "d4")
    run("erase", "s", ID, "--yes")
    pay_and_sweep()
    reasons = set(Decision.objects.values_list("reason", flat=True))
    assert {"It ignores “[erased]”, sadly", "A friend of [erased]"} <= reasons
    assert [record["id"] for record in export()] == ["d4"]
    assert list(others.parent.iterdir()) == [others]
    assert (reflect.roster("good"), Batch.objects.get(stage=1).terms.allowlist) == (["ann"], ("ann",))
    assert Dialogue.objects.exclude(metadata={}).get().metadata["n"] == 1
    assert Session.objects.get().get_decoded() == {"kept": "yes"}


def test_a_deleted_study_leaves_nothing_but_the_rosters(admin_user):
    study = spread_the_leaver()
    LogEntry.objects.log_actions(admin_user.pk, [admin_user], 2)
    pay_and_sweep()
    run("delete", "s", "--yes")
    assert columns_holding([*SECRETS, "Guess what"]) == {"collection_rostermember.platform_id"}
    assert not (django_settings.REFLECT_HOME / "models" / study.key).exists()
    assert LogEntry.objects.get().object_repr == "admin"


def test_an_upgrade_scrubs_what_an_earlier_version_deleted():
    [name] = [
        name for _, name in MigrationLoader(None).disk_migrations if name.endswith("_scrubs_and_blocks")
    ]
    Scrub.objects.all().delete()
    import_module(f"collection.migrations.{name}").scrub_what_was_deleted(apps, None)
    assert Scrub.objects.count() == 1
    wait_until(is_scrubbed, "the scrub")


def test_an_allowlist_of_one_does_not_become_open_to_all():
    load(1)
    answer_one(launch(1), ID)
    change_terms(allowlist=(ID,))
    run("erase", "s", ID, "--yes")
    assert Batch.objects.get().terms.allowlist == ("[erased]",)


def test_a_lapsed_hold_is_closed_too():
    load(1)
    join(launch(1, "--reward", "1"), ID)
    let_holds_run_out()
    run("sweep")
    run("erase", "s", ID, "--yes")
    assert list(Assignment.objects.values_list("status", "keeps_pay")) == [("returned", False)]
    check_rules("s")


@pytest.mark.parametrize("order", [["Ann", "ann"], ["ann", "Ann"]])
def test_stored_workers_who_differ_in_case_are_erased_one_at_a_time(order):
    study = load(1)
    link = launch(1)
    for name in ("Ann", "ann"):
        study.workers.create(platform_id=name)
    reflect.roster("good", add=order)
    run("erase", "s", order[0], "--yes")
    assert Worker.objects.get(erased_at=None).platform_id == order[1]
    assert reflect.roster("good") == order[1:]
    run("erase", "s", order[1], "--yes")
    assert ["You have left" in join(link, name).page.text for name in order] == [True, True]


def test_an_erased_turker_is_paid_and_is_not_enrolled_anew(mturk):
    load(1)
    launch_on("mturk", 1)
    do_hit(mturk, "AZELDA")
    run("erase", "s", "AZELDA", "--yes")
    change_terms(approve_after_hours=0)
    for _ in range(3):
        run("sweep")
    assert (len(mturk.paid), Worker.objects.count(), columns_holding(["AZELDA"])) == (1, 1, set())


def test_the_search_that_led_to_the_page_is_not_kept(admin_client):
    load(1)
    answer_one(launch(1), ID)
    worker = Worker.objects.get()
    url = f"{reverse('admin:collection_worker_change', args=[worker.pk])}?_changelist_filters=q%3D{ID}"
    asked = press(admin_client, page_of(admin_client.get(url)), "Erase")
    told, again = (press(admin_client, asked, "Erase", answer_erase=worker.pseudonym).text for _ in range(2))
    assert "text and id are erased" in told
    assert ("sent before" in again, "Give feedback" in again) == (True, False)
    assert columns_holding([ID]) == set()


@pytest.mark.parametrize("command", [["erase", "s", ID], ["delete", "s"]])
def test_a_model_that_was_training_meanwhile_is_not_kept(tmp_path, command):
    study = load(1)
    answer_one(launch(1), ID)
    with learning_no_erased_text(study, tmp_path, read_at=timezone.now()):
        (tmp_path / "weights").touch()
    assert tmp_path.exists()
    with (
        pytest.raises(reflect.ReflectError, match="erased during the training"),
        learning_no_erased_text(study, tmp_path, read_at=timezone.now()),
    ):
        run(*command, "--yes")
    assert not tmp_path.exists()


@pytest.mark.parametrize(
    ("note", "left"),
    [
        ("She wrote: THEY WENT TO THE\nMARKET on a…", "She wrote: [erased]…"),
        ("他写道：今天天气很好我们一起去公园吧。好", "他写道：[erased]好"),
        ("İ, too: they went to the market", "İ, too: [erased]"),
        ("Too sad, and they went off", "Too sad, and they went off"),
    ],
)
def test_a_quotation_is_a_long_run_of_their_text_in_any_script(note, left):
    texts = ["They went to the market on a donkey", "今天天气很好我们一起去公园吧。", "sad"]
    assert without_quotations(texts, run=20, shortest=12)(note) == left


def test_an_id_is_erased_only_as_a_whole_word():
    assert (
        without_names(["ann", "a", ""])("Ann planned a walk (ann).") == "[erased] planned a walk ([erased])."
    )


def database_address():
    given = connection.get_connection_params()
    names = ["dbname", "user", "password", "host", "port"]
    return psycopg.conninfo.make_conninfo(**{name: given.get(name) for name in names})


def postgresql_files_holding(words):
    """Searches the files of the database's tables and indexes, and of the planner's statistics."""
    with connection.cursor() as cursor:
        cursor.execute("CHECKPOINT")
        cursor.execute(
            "SELECT relname, pg_read_binary_file(pg_relation_filepath(oid)) FROM pg_class"
            " WHERE pg_relation_filepath(oid) IS NOT NULL AND NOT relisshared"
        )
        return {name for name, content in cursor for word in words if word.encode() in content}


def is_scrubbed():
    run("sweep")
    return not Scrub.objects.exists()


@pytest.mark.lab
@needs_postgresql
@pytest.mark.parametrize("command", [["erase", "s", ID], ["delete", "s"]])
def test_postgresql_keeps_no_dead_row_once_an_older_reader_has_gone(command, tmp_path):
    work_as_the_leaver()
    pay_and_sweep()
    connection.cursor().execute("ANALYZE")
    with psycopg.connect(database_address()) as reader:
        reader.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        reader.execute("SELECT 1")
        assert "Background work will finish" in run(*command, "--yes")[0]
        assert "collection_inference" in postgresql_files_holding(SECRETS)
    wait_until(is_scrubbed, "the scrub")
    assert postgresql_files_holding(SECRETS) == set()
    subprocess.run([find_program("pg_dump"), "--file", tmp_path / "dump", database_address()], check=True)
    assert (files_holding(["collection_worker"], tmp_path), files_holding(SECRETS, tmp_path)) == (
        {"dump"},
        set(),
    )

"""A study comes out of a pack as it went in, beside the original, so that all of its keys differ."""

import re
from urllib.parse import quote

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.db import models

from collection.channels.link import tidied
from collection.lib.errors import ReflectError
from collection.lib.sources import Source
from collection.models import Assignment, Payment, Roster, Study, Visit
from collection.work.identity import erased_id
from evaluation.models import Rubric, Sample
from quality.models import Step
from quality.review.undoing import undo_latest
from reflect_site.actions import ACTIONS
from reflect_site.actions.callers import Caller
from reflect_site.packs import keys, shapes, tables
from tests.packs.whole_study import INVITED, LEAVER, REAL, everything_from, files_in, whole_study
from tests.support.designs import WITH_A_CONTROL, redesign
from tests.support.members import account
from tests.support.platforms import do_hit, launch_on
from tests.support.rules import check_places
from tests.support.studies import dialogue, load, run

pytestmark = pytest.mark.django_db(transaction=True)

# The columns that look as if they could hold a key or a secret, and what a pack does about each.
SUSPECT = re.compile(r"(^|_)(id|key|token|hash|secret|password|network|code|up_to)$")
ACCOUNTED_FOR = {
    "made anew": "study.key study.guest_key batch.key hit.token",
    "kept for exports": "study.last_given_id batch.given_id inference.given_id",
    "emptied": "visit.network assignment.network platformstate.completion_code platformstate.no_consent_code "
    "platformstate.groups_hash",
    "real ids": "worker.platform_id visit.platform_id message.platform_id rostermember.platform_id",
    "a platform's names for a batch": "platformstate.platform_id hit.platform_id",
    "no key of a row": "dialogue.public_id dialogue.given_id response.lot assignment.answers_hash "
    "modelrun.cap visit.attention_code criterion.key tokenuse.prompt_tokens tokenuse.reply_tokens "
    "tokenuse.uncounted_prompt_tokens tokenuse.uncounted_reply_tokens",
}


@pytest.mark.once
def test_every_model_and_every_column_that_could_hold_a_key_is_accounted_for():
    every = (each._meta for each in apps.get_models(include_auto_created=True))
    ours = [
        each.label_lower
        for each in every
        if each.app_label in {*tables.APPS, "reflect_site"} and not each.proxy
    ]
    listed = [*tables.PACKED, *" ".join(tables.LEFT_OUT.values()).split()]
    assert sorted([*ours, tables.ACCOUNTS, tables.TYPES]) == sorted(listed)

    fields = {
        f"{table}.{name}": each for table in tables.PACKED for name, each in tables.fields_of(table).items()
    }
    assert {name for name, each in fields.items() if isinstance(each, models.JSONField)} == set(
        shapes.JSON_SHAPES
    )
    suspects = {
        column.partition(".")[2]
        for column, each in fields.items()
        if (isinstance(each, models.BigIntegerField) or each.unique or SUSPECT.search(each.name))
        and not (each.is_relation or each.primary_key or each.name == "load_id" or column in keys.HIDDEN_KEYS)
    }
    assert suspects - {"user.username"} == set(" ".join(ACCOUNTED_FOR.values()).split())
    assert {to for table in tables.PACKED for to in tables.links_of(table).values()} <= set(tables.PACKED)
    assert set(keys.STEP_ITEMS) == set(Step.Kind.values)


def own_rows(study, table):
    rows = tables.model_of(table)._base_manager.filter(**{tables.path_to_study(table): study.pk})
    return rows.order_by("pk")


def by_place(study):
    """All of the study's rows, with each key as its row's place among the study's own."""
    ids = {table: list(own_rows(study, table).values_list("pk", flat=True)) for table in tables.OWN_TABLES}
    loads, found = {None: None}, {}

    def place(table, key):
        return ids[table].index(key) if key in ids[table] else None

    def older(table, mark):
        return sum(each <= mark for each in ids[table])

    for table in tables.OWN_TABLES[1:]:
        found[table] = rows = list(own_rows(study, table).values())
        for row in rows:
            for name, to in tables.links_of(table).items():
                if row[name] and to in ids:
                    row[name] = ids[to].index(row[name])
                elif row[name]:
                    row[name] = str(tables.model_of(to).objects.get(pk=row[name])).removesuffix(
                        " (elsewhere)"
                    )
            row["load_id"] = loads.setdefault(row.get("load_id"), len(loads))
            for name in (
                "id",
                "key",
                "token",
                "custody",
                "given_id",
                "network",
                "on_cohort_list",
                "roster_writer_id",
            ):
                row.pop(name, None)
    for row, stored in zip(found["collection.decision"], study.decisions.order_by("pk"), strict=True):
        row["subject_id"] = place(".".join(stored.subject_type.natural_key()), row["subject_id"])
    for row in found["collection.payout"]:
        row["lines"] = [[place("collection.worker", pk), *rest] for pk, *rest in row["lines"]]
        row["rewards"] = [[place("collection.visit", pk), cents] for pk, cents in row["rewards"]]
        row["bonuses"] = [place("collection.payment", pk) for pk in row["bonuses"]]
    for row in found["quality.step"]:
        row["item_id"] = place(keys.STEP_ITEMS[row["kind"]], row["item_id"])
        if row["kind"] == "check" and (reviewer := row["before"]["reviewer_id"]):
            row["before"]["reviewer_id"] = User.objects.get(pk=reviewer).username.removesuffix(" (elsewhere)")
    for row in [
        *found["quality.concern"],
        *(each["before"] for each in found["quality.step"] if each["kind"] == "concern"),
    ]:
        row["work"] = [place("collection.assignment", pk) for pk in row["work"]]
        row["dismissed_up_to"] = older("collection.assignment", row["dismissed_up_to"])
    for row in found["evaluation.sample"]:
        marks = zip(
            ["collection.response", "collection.inference", "evaluation.output"],
            ["response", "inference", "output"],
            strict=True,
        )
        row["newest"] = row["newest"] and [older(table, row["newest"][name]) for table, name in marks]
    return found


def changes_between(original, copy):
    """The columns that differ. The copy's last decision is its unpacking."""
    before, after = by_place(original), by_place(copy)
    assert after["collection.decision"].pop()["action"] == "unpacked"
    return {
        f"{table.partition('.')[2]}.{name}"
        for table in before
        for old, new in zip(before[table], after[table], strict=True)
        for name in old
        if old[name] != new[name]
    }


def as_if_named_s(files, name):
    return {file: text.replace(name, "s") for file, text in files.items()}


@pytest.mark.long
@pytest.mark.once
def test_a_copy_has_the_same_rows_exports_and_trail_and_one_without_ids_has_no_trace_of_them(tmp_path):
    study = whole_study()
    run("pack", "s", "-o", path := tmp_path / "s.zip")
    assert path.stat().st_mode & 0o077 == 0
    whole = b"".join(files_in(path).values()).decode()
    secrets = [*study.batches.values_list("key", flat=True), *Payment.objects.values_list("token", flat=True)]
    secrets += [
        *User.objects.values_list("password", flat=True),
        *study.invitations.values_list("name_hash", flat=True),
    ]
    assert [each for each in [*secrets, LEAVER, "zebra 0"] if each in whole] == []
    assert [each for each in REAL if each not in whole] == [LEAVER]

    ana = account("ana", "add_study")
    given = {"source": Source.at(path), "name": "twinned"}
    assert Caller(ana).perform(ACTIONS["unpack"].read(given)).data == {"study": "twinned", "moved": False}
    copy = Study.objects.get(name="twinned")
    # What was under way in the original has ended in the copy, and a member is not its own rater there.
    assert changes_between(study, copy) == {
        *("batch.status", "batch.ended", "batch.unfilled_places", "task.batch_id"),
        *(
            "task.free_places",
            "task.withheld",
            "assignment.status",
            "assignment.expires_at",
            "assignment.keeps_pay",
        ),
        "rater.user_id",
    }
    check_places(copy, list(Assignment.objects.filter(task__study=copy)))
    expected = everything_from("s")
    assert as_if_named_s(everything_from("twinned"), "twinned") == expected

    # The reviewer keeps her name, and the account of that name gets neither her decisions nor a role.
    assert {str(each.actor) for each in copy.decisions.exclude(actor=None)} == {"rae (elsewhere)", "ana"}
    assert [(str(each.user), each.role) for each in copy.members.all()] == [("ana", "owner")]
    stand_in = User.objects.get(username="rae (elsewhere)")
    assert not (stand_in.is_active)
    assert not (stand_in.is_staff)
    assert not (stand_in.has_usable_password())
    assert {each.full_name for each in Roster.objects.all()} == {"/troublemakers", "ana/troublemakers"}
    assert {each.full_name for each in copy.rubrics.all()} == {"/ssi", "ana/kind"}
    assert copy.batches.get(number=1).bar_roster.maker == ana
    assert copy.invitations.get().name_hash == erased_id(tidied(INVITED))

    run("pack", "s", "--without-ids", "-o", path)
    shared = b"".join(files_in(path).values()).decode().lower()
    # A pseudonym is drawn at random, so only a hash of an id, or what keys one, could lead back to it.
    hashes = [study.key, study.workers.get(id_erased=True).platform_id, "s3cr3t", "x@y.example"]
    hashes += filter(
        None,
        [
            *Visit.objects.values_list("network", flat=True),
            *Assignment.objects.values_list("network", flat=True),
        ],
    )
    assert [each for each in [*REAL, quote(INVITED), *hashes, *secrets] if each.lower() in shared] == []
    run("unpack", path, "--name", "shared")
    flat = run("export", "shared", "--format", "flat")[0]
    assert re.sub(r"\[removed \d+\]", "writer-7731", flat) == expected["flat.jsonl"] != flat
    with pytest.raises(ReflectError, match="without its workers' ids"):
        Caller(None, yes=True).perform(ACTIONS["launch"].read({"study": "shared", "stage": 2}))

    # Every decision can be undone in the copy, and that leaves the original alone.
    before, steps = by_place(study), Step.objects.filter(study=copy).exclude(item_id=0)
    while steps.exists():
        undo_latest(copy.pk, steps.order_by("pk"), actor=ana)
    assert by_place(study) == before
    assert not copy.flags.exclude(state="open").exists()
    assert Sample.objects.filter(round__study=copy).exists()
    run("delete", "twinned", "--yes")
    assert by_place(study) == before
    assert Rubric.objects.filter(name="kind").count() == 2


@pytest.mark.once
def test_cuts_conditions_and_tickets_come_along(mturk, tmp_path):
    study = load([dialogue(number, base_turn=[1, 3]) for number in (1, 2)])
    redesign(conditions=WITH_A_CONTROL)
    launch_on("mturk", 1)
    do_hit(mturk, "A1WORKER")
    assert study.dialogues.exclude(cut_of=None).count() == 2
    assert Visit.objects.get().has_ticket
    run("pack", "s", "-o", tmp_path / "s.zip")
    run("unpack", tmp_path / "s.zip", "--name", "twinned")
    closing = {
        "batch.status",
        "batch.ended",
        "batch.unfilled_places",
        "task.batch_id",
        "platformstate.due_at",
    }
    assert changes_between(study, Study.objects.get(name="twinned")) == closing

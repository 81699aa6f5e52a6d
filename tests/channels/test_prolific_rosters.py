"""Prolific recruits by a roster as it is now."""

from importlib import import_module
from pathlib import Path
from unittest.mock import Mock

import pytest

import collection.migrations
import reflect
from collection.models import Batch, PlatformState, Study
from reflect_site.services.erasure import erase_worker
from tests.support.people import Person
from tests.support.platforms import do_submission, launch_on, newest_study, participant
from tests.support.studies import load, run, status

pytestmark = pytest.mark.django_db(transaction=True)
ANN, BOB, CY = participant(1), participant(2), participant(3)
EITHER_ROSTER = pytest.mark.parametrize(
    ("option", "after_the_edit"), [("--admit-roster", [BOB]), ("--bar-roster", [ANN, CY])]
)


@pytest.fixture(autouse=True)
def _study(prolific):
    load(3)
    reflect.roster("r", add=[ANN, "someone by link"])


def swap_ann_for_bob():
    reflect.roster("r", add=[BOB], remove=[ANN])


def invited(prolific):
    return [each for each in (ANN, BOB, CY) if prolific.has_place(newest_study(prolific)["id"], each)]


@EITHER_ROSTER
@pytest.mark.parametrize("when", ["before the study exists", "in the draft", "while it runs", "in a pause"])
def test_prolific_invites_by_the_present_roster(prolific, option, after_the_edit, when):
    if when == "before the study exists":
        prolific.fail_next("POST studies/", "fail")
    launch_on("prolific", 1, option, "r", *["--draft"] * (when == "in the draft"))
    assert bool(prolific.studies) == (when != "before the study exists")
    if when == "in a pause":
        run("pause", "s")
        run("sweep")
    swap_ann_for_bob()
    if command := {"in the draft": "publish", "in a pause": "resume"}.get(when):
        run(command, "s")
    run("sweep")
    assert invited(prolific) == after_the_edit
    assert do_submission(prolific, after_the_edit[0]).tasks_done == 3


def test_someone_who_came_in_just_before_their_removal_gets_no_task_and_is_paid(prolific):
    launch_on("prolific", 1, "--admit-roster", "r", "--approve-after-hours", 0)
    submission_id, url = prolific.start(newest_study(prolific)["id"], ANN)
    swap_ann_for_bob()
    person = Person()
    assert "paid in full" in person.open(url).text
    prolific.complete(submission_id, person.press("Finish").one("code").text)
    run("sweep")
    assert ([each.cents for each in prolific.paid], status()["inferences"]["total"]) == ([150], 0)


def test_a_draft_is_not_published_until_its_group_has_the_edit(prolific):
    launch_on("prolific", 1, "--admit-roster", "r", "--draft")
    swap_ann_for_bob()
    prolific.garble["GET participant-groups/{id}/participants/"] = lambda body: "<html>"
    run("publish", "s")
    run("sweep")
    assert (invited(prolific), status()["stalls"][0]["code"]) == ([], "unread_reply")
    prolific.garble.clear()
    run("sweep")
    assert invited(prolific) == [BOB]


def test_an_edit_that_is_undone_after_reaching_prolific_halfway_is_undone_there_too(prolific):
    launch_on("prolific", 1, "--admit-roster", "r")
    swap_ann_for_bob()
    prolific.fail_next("POST participant-groups/{id}/participants/", "fail", times=6)
    run("sweep")
    reflect.roster("r", add=[ANN], remove=[BOB])
    run("sweep")
    assert invited(prolific) == [ANN]


def test_an_allowlist_and_a_roster_both_hold(prolific):
    launch_on("prolific", 1, "--admit-roster", "r", "--allowlist", f"{ANN},{BOB}")
    reflect.roster("r", add=[BOB, CY])
    run("sweep")
    assert invited(prolific) == [ANN, BOB]


def test_an_emptied_roster_pauses_the_study_until_it_has_someone(prolific, page):
    launch_on("prolific", 1, "--admit-roster", "r")
    reflect.roster("r", remove=[ANN])
    run("sweep")
    assert (newest_study(prolific)["status"], status()["stalls"][0]["code"]) == ("PAUSED", "empty_roster")
    assert "roster" in page("overview").link("Add people to it")
    reflect.roster("r", add=[CY])
    run("sweep")
    assert (invited(prolific), status()["stalls"]) == ([CY], [])


def test_an_erased_id_leaves_prolifics_group_and_a_close_empties_it(prolific, admin_user):
    reflect.roster("r", add=[BOB])
    launch_on("prolific", 1, "--admit-roster", "r")
    erase_worker(Study.objects.get().workers.create(platform_id=ANN), actor=admin_user)
    run("sweep")
    assert ANN not in str([prolific.groups, prolific.studies, Batch.objects.values().get()])
    run("close", "s")
    run("sweep")
    assert BOB not in str(prolific.groups)


def test_an_unchanged_roster_costs_no_call(prolific):
    launch_on("prolific", 1, "--admit-roster", "r")
    prolific.calls.clear()
    run("sweep")
    assert prolific.calls
    assert not [call for call in prolific.calls if "groups" in call]


@EITHER_ROSTER
def test_a_draft_that_was_stored_with_a_copy_of_its_roster_goes_out_with_the_present_one(
    prolific, option, after_the_edit
):
    launch_on("prolific", 1, option, "r", "--draft", "--countries", "US")
    kind = "custom_allowlist" if option == "--admit-roster" else "custom_blocklist"
    own = PlatformState.objects.get().filters
    with_copy = [{"filter_id": kind, "selected_values": [ANN]}, *own]
    PlatformState.objects.update(filters=with_copy, admit_group="", bar_group="", groups_hash="")
    newest_study(prolific)["filters"] = with_copy
    [migration] = Path(collection.migrations.__file__).parent.glob("*_rosters_out_of_filters.py")
    # The migration reads the columns that a batch had then.
    old = Mock(
        filters=with_copy, allowlist="", **Batch.objects.values("admit_roster_id", "bar_roster_id").get()
    )
    apps = Mock(**{"get_model.return_value.objects.exclude.return_value": [old]})
    import_module(f"collection.migrations.{migration.stem}").drop_copies(apps, None)
    old.save.assert_called_once_with(update_fields=["filters"])
    PlatformState.objects.update(filters=old.filters)
    assert old.filters == own
    swap_ann_for_bob()
    run("publish", "s")
    run("sweep")
    assert invited(prolific) == after_the_edit
    assert all(each in newest_study(prolific)["filters"] for each in own)


def test_an_id_in_capitals_reaches_prolifics_group(prolific):
    barred = participant(0xABC)
    reflect.roster("r", add=[barred.upper()])
    launch_on("prolific", 1, "--bar-roster", "r")
    assert invited(prolific) == [BOB, CY]
    assert not prolific.has_place(newest_study(prolific)["id"], barred)

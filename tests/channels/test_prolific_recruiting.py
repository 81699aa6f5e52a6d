import pytest
from django.core.management import CommandError

import reflect
from collection.models import Batch
from tests.support.admin import press
from tests.support.people import Person, fields_of
from tests.support.platforms import do_submission, launch_on, newest_study, participant
from tests.support.studies import load, run, status

pytestmark = pytest.mark.django_db(transaction=True)

ANN, BOB = participant(1), participant(2)


def filters_of(prolific):
    return {
        each["filter_id"]: each.get("selected_values") or each["selected_range"]
        for each in newest_study(prolific)["filters"]
        if each["filter_id"] != "participant_group_blocklist"
    }


@pytest.fixture(autouse=True)
def _study(prolific):
    load(4)


def test_by_default_it_asks_for_fluent_people_and_counts_the_reading(prolific):
    assert "Eligible 25,000 people" in " ".join(launch_on("prolific", 1, "--tasks-per-visit", 2).split())
    assert filters_of(prolific)["fluent-languages"] == ["19"]
    assert newest_study(prolific)["estimated_completion_time"] == 2 * 1 + 2


@pytest.mark.parametrize("way", ["command", "admin", "python"])
def test_a_researcher_recruits_whom_they_need(prolific, page, way):
    launch_on("prolific", 1, "--limit", 1, "--title", "Pilot")
    pilot = newest_study(prolific)["id"]
    screeners = ["age = 18-40", "Student Status=yes", "Fluent languages=German, French", "Approval Rate=any"]
    terms = {
        "countries": "de,Kenya,UK",
        "devices": "desktop, Tablet",
        "title": "Chat",
        "description": "A <b>\nB",
    }
    terms |= {"content_warning": "Grief", "tasks_per_visit": 1, "visits_per_person": 2}
    if way == "command":
        options = [part for name, value in terms.items() for part in (f"--{name.replace('_', '-')}", value)]
        launch_on(
            "prolific", 1, *options, *(f"--filter={each}" for each in screeners), "--exclude-study", "pilot"
        )
    elif way == "python":
        terms |= {"channel": "prolific", "reward": 1, "exclude_studies": ["pilot"]}
        reflect.study("s").launch(1, filters=screeners, yes=True, **terms)
    else:
        form = fields_of(page("launch")) | terms | {"stage": "1", "channel": "prolific", "reward": "1"}
        form |= {"filters": "\r\n".join(screeners), "exclude_studies": "pilot"}
        page("launch", form | {"confirm": page("launch", form).one("[name=confirm]").get("value")})
    run("sweep")
    assert filters_of(prolific) == {
        "age": {"lower": 18, "upper": 40},
        "approval_numbers": {"lower": 100},
        "current-country-of-residence": ["3", "118", "0"],
        "fluent-languages": ["25", "23"],
        "previous_studies_blocklist": [pilot],
        "student-status": ["0"],
    }
    study = newest_study(prolific)
    assert (study["name"], study["description"]) == ("Chat", "<p>A &lt;b&gt;</p><p>B</p>")
    assert (study["device_compatibility"], study["content_warning_details"]) == (
        ["desktop", "tablet"],
        "Grief",
    )
    assert [do_submission(prolific, ANN).tasks_done for _ in range(2)] == [1, 1]
    assert not prolific.has_place(study["id"], ANN)


def test_an_allowlist_from_a_file_admits_only_its_people(prolific, tmp_path):
    (tmp_path / "ids.csv").write_text(f"{ANN}\r\n\r\n{ANN}\r\n", encoding="utf-8-sig")
    assert "fewer than 25" in launch_on("prolific", 1, "--allowlist", tmp_path / "ids.csv")
    assert filters_of(prolific) == {"custom_allowlist": [ANN]}
    assert [prolific.has_place(newest_study(prolific)["id"], each) for each in (ANN, BOB)] == [True, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--filter", "Agee=18-40"], "no filter named “Agee”. It has: Age"),
        (["--filter", "Age=young"], "takes a range"),
        (["--filter", "Age"], "is not a filter"),
        (["--countries", "KR"], "Korea, South"),
        (["--allowlist", "missing.csv"], "is not a Prolific id"),
        (["--devices", "watch"], "devices: Give any of desktop"),
        (["--channel", "link", "--draft"], "applies only to Prolific"),
    ],
)
def test_a_wrong_term_is_named_and_launches_nothing(options, message):
    with pytest.raises(CommandError, match=message):
        launch_on("prolific", 1, *options)
    assert not Batch.objects.exists()


@pytest.mark.parametrize("where", ["command", "admin", "prolific"])
def test_a_draft_can_be_previewed_and_recruits_only_once_it_is_published(prolific, page, where, admin_client):
    launch_on("prolific", 1, "--draft")
    run("sweep")
    study = newest_study(prolific)
    assert (study["status"], status()["stalls"][0]["code"]) == ("UNPUBLISHED", "draft")
    assert "This is a preview" in Person().open(prolific.preview_url(study["id"])).text
    if where == "command":
        run("publish", "s")
    elif where == "admin":
        press(admin_client, page("overview"), "Publish it")
    else:
        study["status"] = "ACTIVE"
    run("sweep")
    assert (prolific.has_place(study["id"], ANN), status()["stalls"], len(prolific.studies)) == (True, [], 1)


def test_coming_again_is_not_paid_for_when_there_is_no_task(prolific):
    launch_on("prolific", 1, "--tasks-per-visit", 2, "--visits-per-person", 2)
    do_submission(prolific, ANN)
    _, url = prolific.start(newest_study(prolific)["id"], ANN)
    run("close", "s")
    assert "paid in full" not in Person().open(url).text

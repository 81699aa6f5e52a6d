"""What holds for actions, however they are called."""

import inspect
import io
import json

import jsonschema
import pytest
import yaml
from django.core.exceptions import PermissionDenied
from django.core.management import CommandError, call_command
from django.urls import reverse

import reflect
from collection.lib.errors import ReflectError
from collection.models import Batch, Job, Payment, Study, Visit
from reflect_site.actions.callers import Caller
from reflect_site.actions.launching import Launch
from reflect_site.actions.options import options_of
from reflect_site.actions.pay import Owed
from reflect_site.services.study_settings import Settings
from tests.support.admin import page_of, press
from tests.support.labels import BETTER, COUNSELLING
from tests.support.members import member
from tests.support.people import Person
from tests.support.site import ROOT
from tests.support.studies import answer_one, command, dialogue, finished_study, launch, load, run

pytestmark = pytest.mark.django_db(transaction=True)


def test_invite_only_from_python_opens_no_public_link():
    load(1)
    assert reflect.study("s").launch(1, invite_only=True).url is None
    assert "personal link" in Person().open(f"/work/{Batch.objects.get().key}/").text


@pytest.mark.parametrize(
    ("call", "code", "message"),
    [
        (lambda s: s.launch(1, fills_gaps=True), "unknown_option", "Did you mean `fill_gaps`"),
        (lambda s: s.launch(1, countries="US"), "does_not_apply", "countries: This applies only to"),
        (lambda s: s.launch(1, channel="prolific", invite="ann"), "does_not_apply", "invite: Only a link"),
        (lambda s: s.launch(1, reward_2="1"), "does_not_apply", "only with both stages"),
        (lambda s: s.launch(1, limit=""), "bad_input", "limit: Give a whole number"),
        (lambda s: s.launch(1, min_approved=100), "does_not_apply", "min_approved: This applies only to"),
        (lambda s: s.launch(1, admit_roster=""), "bad_input", "admit_roster: This can't be blank"),
        (lambda s: s.rate(bar_roster=" "), "bad_input", "bar_roster: This can't be blank"),
        (lambda s: s.launch(1, invite=[""]), "bad_input", "invite: This can't be blank"),
        (lambda s: s.launch(1, channel="prolific", allowlist=""), "bad_input", "allowlist: This can't be"),
        (lambda s: s.launch(1, 2), "bad_input", r"Call it as launch\(stage, \*"),
        (lambda s: s.rate(fill_gaps=True), "unknown_option", "fill_gaps"),
        (lambda s: s.pause(batch="x"), "bad_input", "batch: Give a whole number"),
        (lambda s: s.pause(dry_run=True), "unknown_option", "dry_run"),
        (lambda s: s.label("ssi", learn=True, retry=True), "does_not_apply", "calls no model"),
        (lambda s: s.delete(upload="", yes=True), "bad_input", "upload: This can't be blank"),
        (lambda s: s.delete(dialogue=None, yes=True), "bad_input", "can't be blank"),
        (lambda s: s.delete(dialogue=[], yes=True), "bad_input", "dialogue: "),
        (lambda s: s.launch(1, reward=5, budget=1, yes=True), "over_budget", "budget is left"),
    ],
)
def test_a_mistake_has_a_code_and_changes_nothing(call, code, message):
    finished_study(1)
    load([dialogue(1, id="new")])
    before = Batch.objects.count()
    with pytest.raises(ReflectError, match=message) as refusal:
        call(reflect.study("s"))
    assert (refusal.value.code, Batch.objects.count()) == (code, before)


def test_python_and_the_admin_ask_before_a_repeated_paid_round(page, admin_client):
    finished_study(1)
    study = reflect.study("s")
    study.rate()
    with pytest.raises(
        ReflectError, match=r"(?s)Pay for another round.*spend up to \$3.*rates the same systems"
    ):
        study.rate(reward=1)
    quoted = press(admin_client, page("rate"), "Show the cost", reward="1")
    assert "nothing was done" in press(admin_client, quoted, "Launch for").text
    assert Study.objects.get().rounds.count() == 1
    press(admin_client, quoted, "Launch for", answer_repeated_round="on")
    assert "rates the same systems" in " ".join(study.rate(reward=1, yes=True).warnings)
    assert Study.objects.get().rounds.count() == 3


def test_a_dry_run_gives_its_estimate_as_json_and_stores_nothing(chat):
    load(2)
    written = json.loads(run("draft", "s", "--model", "m", "--dry-run", "--json")[0])
    assert (written["code"], written["calls"], written["tokens"] > 100) == ("planned", 10, True)
    quoted = json.loads(run("launch", "s", "--stage", 1, "--reward", "0.10", "--dry-run", "--json")[0])
    assert (quoted["tasks"], quoted["total_cents"], quoted["questions"][0]["code"]) == (2, 20, "cost")
    assert "low_pay" in [each["code"] for each in quoted["notes"]]
    assert reflect.study("s").launch(1, reward="0.10", dry_run=True).total_cents == 20
    assert (chat.charged, Batch.objects.count()) == ([], 0)


def test_a_refusal_is_json_too():
    load(1)
    with pytest.raises(CommandError):
        call_command(command("pause"), "s", "--json", stdout=(printed := io.StringIO()))
    assert json.loads(printed.getvalue())["code"] == "no_batch"


def test_a_form_that_has_launched_does_not_launch_again_after_back(page, admin_client):
    load(3)
    quoted = press(admin_client, page("launch"), "Show the cost", stage="1", limit="1")
    press(admin_client, quoted, "Launch")
    answer_one(launch(1, "--limit", 1), "ann")
    run("erase", "s", "ann", "--yes")
    assert "sent already" in press(admin_client, quoted, "Show the cost").text
    assert Batch.objects.count() == 2


def test_a_bonus_is_paid_only_for_the_amount_on_its_button(page, admin_client):
    load(1)
    answer_one(launch(1), "ann")
    asked = press(
        admin_client, page("bonus"), "Bonus", visit=Visit.objects.get().pk, amount="1", text="Thanks"
    )
    again = press(admin_client, asked, "Pay a bonus of $1.00", amount="100")
    assert not Payment.objects.exists()
    press(admin_client, again, "Pay a bonus of $100.00")
    assert Payment.objects.get().cents == 10_000


def test_the_right_to_launch_is_no_right_to_change_the_budget():
    user = member(load(1), "researcher", only=["collection.add_batch"])
    with pytest.raises(PermissionDenied):
        Caller(user).perform(Launch(study="s", stage=1, budget="900"))
    assert Caller(user).perform(Launch(study="s", stage=1)).data["tasks"] == 1


def test_the_admin_makes_an_empty_roster_and_a_mistyped_command_does_not(admin_client):
    press(
        admin_client, page_of(admin_client.get(reverse("admin:action", args=["roster"]))), "Save", name="new"
    )
    with pytest.raises(CommandError, match="no roster named"):
        run("roster", "nwe")
    assert (run("roster", "new")[0], run("roster")[0]) == ("", "Roster  People\nnew     0\n")


def test_a_job_makes_no_more_calls_than_were_confirmed(page, admin_client, chat):
    load(1)
    press(admin_client, press(admin_client, page("draft"), "Show the cost", model="m"), "Make 5 calls")
    load(3)
    run("run_jobs")
    assert (Job.objects.get(kind="draft").error[:27], chat.charged) == ("It would now make 15 calls,", [])


def test_only_a_shell_names_a_path_on_the_server(admin_user, tmp_path, page):
    load(1)
    with pytest.raises(ReflectError, match="Only a shell"):
        Caller(admin_user).perform(Owed(study="s", output=str(tmp_path / "sheet.csv")))
    page("owed", {"output": tmp_path / "sheet.csv"})
    assert list(tmp_path.iterdir()) == []


def test_pythons_help_lists_the_options():
    method = reflect.study("s").load
    assert "language" in inspect.signature(method).parameters
    assert "language: of all that workers see" in method.__doc__


def test_every_setting_has_a_field_and_comes_back(page):
    load(1)
    pages = page("collection_study_change").html + page("base_turns").html
    keys = {each.name for each in options_of(Settings)}
    assert keys == set(reflect.study("s").settings(min_score="", budget=""))
    assert [key for key in keys - {"wording"} if f'name="{key}' not in pages] == []


def test_the_schemas_take_what_reflect_takes_and_catch_what_it_refuses():
    settings, rubric = (json.loads(run("schema", name)[0]) for name in ("settings", "rubric"))
    documented = (ROOT / "docs/reference/studies.md").read_text().split("```yaml")[1].split("```")[0]
    load(1)
    shipped = [yaml.safe_load(path.read_text()) for path in ROOT.glob("evaluation/*/shipped_rubrics/*.yaml")]
    with_meanings = {
        "name": "m",
        "criteria": [{"key": "a", "question": "A?", "options": {"x": "So", "y": None}}],
    }
    for data in (yaml.load(documented, yaml.CSafeLoader), yaml.safe_load(run("settings", "s")[0])):
        jsonschema.validate(data, settings)
    for data in (*shipped, BETTER, COUNSELLING, with_meanings):
        jsonschema.validate(data, rubric)
    assert len(shipped) == 9
    bad = [
        (settings, each) for each in ({"sed": 1}, {"min_turns": 0}, {"questions": []}, {"currency": "YEN"})
    ]
    bad += [(rubric, COUNSELLING | each) for each in ({"raters": 50}, {"criteria": [{"key": "a"}]})]
    for schema, data in bad:
        assert not jsonschema.Draft202012Validator(schema).is_valid(data)
        with pytest.raises(ReflectError):
            reflect.rubric(data) if schema is rubric else reflect.study("s").settings(**data)

"""A batch's terms are one value: each is stored, shown and compared, or else refused."""

import pytest
from django.core.management import CommandError

import reflect
from collection.batches import terms as words
from collection.batches.requests import request_batch
from collection.channels import CHANNELS
from collection.lib.errors import ReflectError
from collection.lib.inputs import BadInput, option
from collection.models import Batch, PlatformState, Roster, Study
from collection.models.terms import LinkTerms, Terms
from reflect_site.actions.launching import Launch
from tests.support.platforms import launch_on
from tests.support.studies import change_terms, launch, load

pytestmark = pytest.mark.django_db

ANN = "5" * 24
# For each term, a value that is not its default.
CHOSEN = {
    "reward": "2", "limit": 1, "hold_minutes": 45, "minutes_per_task": 7, "tasks_per_visit": 3,
    "admit_roster": "in", "bar_roster": "out", "fill_gaps": True, "judgments_only": True, "invite_only": True,
    "ask_payment": "Your IBAN", "id_parameter": "pid", "completion_code": "C0DE",
    "return_url": "https://panel.example/back", "approve_after_hours": 0, "countries": "DE",
    "min_approval_rate": 99, "min_approved": 5, "title": "Chat", "description": "Talk",
    "content_warning": "Grief", "devices": "mobile", "visits_per_person": 2, "filters": "Age=18-40",
    "allowlist": ANN, "exclude_studies": "6" * 24, "draft": True,
}  # fmt: skip
FOR_LINKS = {"invite_only", "ask_payment", "id_parameter", "completion_code", "return_url"}
FOR_PLATFORMS = {"approve_after_hours", "countries", "min_approval_rate", "min_approved"}
FOR_PROLIFIC = {
    "title", "description", "content_warning", "devices", "visits_per_person", "filters", "allowlist",
    "exclude_studies", "draft",
}  # fmt: skip


@pytest.fixture
def study():
    for name in ("in", "out"):
        Roster.objects.create(name=name)
    return load(2)


def refused(study, stage, **terms):
    """The term that a request is refused for, if any."""
    try:
        request_batch(study, stage, Terms.read(terms))
    except BadInput as error:
        assert (error.code, "--" in str(error)) == ("does_not_apply", False)  # noqa: PT017
        return error.path[0]
    return None


def open_batch(study, stage=2, **terms):
    return Batch.objects.get(pk=reflect.study(study.name).launch(stage, yes=True, **terms).batch)


@pytest.mark.parametrize(
    ("channel", "foreign"),
    [
        ("link", FOR_PLATFORMS | FOR_PROLIFIC),
        ("prolific", FOR_LINKS),
        ("mturk", FOR_LINKS | FOR_PROLIFIC | {"tasks_per_visit"}),
    ],
)
def test_a_channel_refuses_each_term_that_it_would_ignore(study, channel, foreign):
    assert CHOSEN.keys() == Terms.model_fields.keys() - {"channel"}
    found = {refused(study, 2, channel=channel, **{name: value}) for name, value in CHOSEN.items()}
    assert found - {None} == foreign


@pytest.mark.parametrize(
    ("stage", "terms", "term"),
    [
        (1, {"judgments_only": True}, "judgments_only"),
        (2, {"judgments_only": True, "fill_gaps": True}, "judgments_only"),
        (3, {"judgments_only": True}, "judgments_only"),
        (3, {"fill_gaps": True}, "fill_gaps"),
        (1, {"invite_only": True, "id_parameter": "pid"}, "id_parameter"),
    ],
)
def test_a_term_that_could_have_no_effect_is_refused(study, stage, terms, term):
    assert refused(study, stage, **terms) == term


@pytest.mark.parametrize(
    ("options", "term"),
    [
        (["--allowlist", ANN, "--min-approved", 5], "min_approved"),
        (["--allowlist", ANN, "--min-approval-rate", 95], "min_approval_rate"),
        (["--filter", "Approval Rate=90-", "--min-approval-rate", 99], "min_approval_rate"),
        (["--filter", "current-country-of-residence=any", "--countries", "US"], "countries"),
    ],
)
def test_prolific_refuses_a_term_that_another_would_replace(study, prolific, options, term):
    with pytest.raises(CommandError, match=term.replace("_", "-")):
        launch_on("prolific", 1, *options)
    assert not Batch.objects.exists()


def test_a_relaunch_with_any_other_term_is_another_batch(study):
    first = open_batch(study)
    others = CHOSEN.keys() - FOR_PLATFORMS - FOR_PROLIFIC - {"admit_roster", "bar_roster"}
    for name in others:
        with pytest.raises(ReflectError, match=r"close it and launch again|no Stage 2 gaps"):
            open_batch(study, **{name: CHOSEN[name]})
    assert open_batch(study) == open_batch(study, minutes_per_task=first.terms.minutes_per_task) == first


def test_a_relaunch_keeps_its_link_when_the_usual_time_for_a_task_has_moved(study):
    link = launch(1)
    change_terms(minutes_per_task=9)
    load(3)
    assert (launch(1), Batch.objects.get().terms.minutes_per_task) == (link, 9)


def test_a_relaunch_keeps_its_link_when_its_roster_has_been_renamed(study, admin_client):
    first = open_batch(study, admit_roster="in")
    admin_client.post(f"/admin/collection/roster/{first.admit_roster_id}/change/", {"name": "good"})
    assert open_batch(study, admit_roster="good") == first


def test_a_quote_changes_neither_the_request_nor_the_study(study, prolific):
    asked = Terms.read({"channel": "prolific", "reward": 2})
    quoted = Launch(study=study.name, stage=1, channel="prolific", reward="2", budget="50").plan(None).subject
    [quote] = quoted.quotes
    assert (quote.request.terms, quoted.study.budget_cents, Study.objects.get().budget_cents) == (
        asked,
        None,
        None,
    )
    assert quote.price.terms == asked.but(tasks_per_visit=2, minutes_per_task=2)
    with pytest.raises(ReflectError, match=r"of the \$1\.00 budget"):
        Launch(study=study.name, stage=1, channel="prolific", reward="2", budget="1").plan(None)


def test_every_term_is_stored_and_only_a_platform_batch_has_a_platform_state(study, prolific):
    link, listed = open_batch(study, limit=1), open_batch(study, channel="prolific", reward=2)
    assert Batch.objects.filter(terms__has_keys=list(Terms.model_fields)).count() == 2
    assert (link.terms, PlatformState.objects.get().batch) == (Terms(limit=1, minutes_per_task=3), listed)


def test_a_newly_declared_term_is_shown_as_it_is_declared(monkeypatch):
    class Extra(LinkTerms):
        seats: int = option(0, "how many may work at once", label="At once")

    class AllTerms(Extra, Terms):
        pass

    monkeypatch.setattr(words, "Terms", AllTerms)
    monkeypatch.setattr(CHANNELS["link"], "term_groups", (Extra,))
    assert [words.terms_of(each) for each in (AllTerms(), AllTerms(seats=4))] == [[], [("At once", "4")]]


def test_invite_only_from_python_opens_no_public_link(study):
    assert reflect.study("s").launch(1, invite_only=True).url is None

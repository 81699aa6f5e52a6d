"""Launching from the page, and what it then shows of a batch."""

import pytest
from django.core.management import CommandError
from django.urls import reverse

import reflect
from collection.lib.errors import ReflectError
from collection.models import Batch, Study
from tests.support.admin import page_of, press
from tests.support.platforms import launch_on
from tests.support.studies import launch, load, run, status

pytestmark = pytest.mark.django_db(transaction=True)


def test_only_the_fields_that_apply_are_shown(page, admin_client):
    load(1)

    def shown(**chosen):
        form = page_of(admin_client.get(page("launch").url, chosen)).one("#action")
        return set(form.xpath(".//*[@name][not(ancestor::*[@hidden])]/@name"))

    by_link, on_prolific = {"ask_payment", "invite", "return_url"}, {"title", "countries", "draft"}
    assert (by_link - shown(), on_prolific & shown()) == (set(), set())
    assert (on_prolific - shown(channel="prolific"), by_link & shown(channel="prolific")) == (set(), set())
    assert on_prolific & shown(channel="mturk") == {"countries"}
    assert shown() - shown(stage=1) == {"reward_2", "judgments_only"}
    assert shown() - shown(stage=2) == {"reward_2", "hold_for_review"}


def test_a_refused_field_is_in_sight_even_where_it_does_not_apply(page, admin_client):
    load(1)
    refused = press(admin_client, page("launch"), "Show the cost", title="Chat", stage=1, reward_2="")
    assert refused.tree.xpath("//*[@class='errorlist'][not(ancestor::*[@hidden])]")
    assert "applies only to Prolific" in refused.text


def test_success_shows_each_link_first_with_a_button_that_copies_it(page, admin_client):
    load(1)
    quote = press(admin_client, page("launch"), "Show the cost", reward="0.50")
    shown = press(admin_client, quote, "Launch for up to")
    first_panel = shown.one("#panels .panel")
    links = [each["url"] for each in status()["batches"]]
    assert first_panel.xpath(".//button/@data-copy") == links
    assert shown.text.count(links[0]) == 1


def test_pages_number_batches_within_their_study_and_commands_keep_their_ids(admin_client):
    load(1, name="earlier")
    launch(1, name="earlier")
    load(1)
    launch(1)
    study, batch = Study.objects.get(name="s"), Batch.objects.latest("pk")
    dashboard = page_of(admin_client.get(reverse("admin:study_overview", args=[study.pk])))
    assert "1. Stage 1, link" in dashboard.text
    assert "Batch 1 (Stage 1, link) is paused" in press(admin_client, dashboard, "Pause").text
    assert f"Batch {batch.pk}: Stage 1, link, paused (number 1 on pages)" in run("status", "s")[0]
    assert f"Batch {batch.pk} (Stage 1, link) is open" in run("resume", "s", "--batch", batch.pk)[0]


@pytest.mark.parametrize("is_paused", [False, True])
def test_a_draft_is_previewed_and_published_and_never_resumed(page, admin_client, prolific, is_paused):
    load(5)
    launch_on("prolific", 1, "--draft")
    with pytest.raises(CommandError, match="No such batch of s is paused, stopped or open"):
        run("resume", "s")
    if is_paused:
        run("pause", "s")
    [platform_id], shown = prolific.studies, page("overview")
    assert shown.link("Preview it on Prolific").endswith(f"/studies/{platform_id}")
    assert "Your consent" in admin_client.get(shown.link("Preview its pages")).text
    assert "Resume" not in shown.text
    press(admin_client, shown, "Publish")
    run("sweep")
    assert prolific.studies[platform_id]["status"] == "ACTIVE"


def test_a_return_address_takes_only_the_workers_id():
    load(1)
    with pytest.raises(ReflectError, match=r"Nothing fills in \{id\}"):
        reflect.study("s").launch(stage=1, return_url="https://panel.example/done?id={id}", yes=True)

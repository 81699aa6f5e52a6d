"""Finding a response, and saying truly why it was dropped."""

from importlib import import_module

import pytest
from django.apps import apps
from django.urls import reverse
from lxml import html

from collection.models import Decided, Decision, Response, Worker
from collection.models.decisions import Ground
from quality.models import Removal, Step
from tests.review.pages import flag_on, page_of
from tests.support.studies import export, join, judge, launch, ready_for_stage_2, run, status

pytestmark = pytest.mark.django_db(transaction=True)


def found(client, **query):
    listed = client.get(reverse("admin:quality_reviewedresponse_changelist"), query).context["cl"]
    return {each.pk for each in listed.result_list}


def keys(**fields):
    return set(Response.objects.filter(**fields).values_list("pk", flat=True))


def test_responses_are_found_by_worker_dialogue_and_words(admin_client):
    link = ready_for_stage_2(2)
    for name in ("ann", "bob"):
        judge(link, name, objects_to=[1])
    Worker.objects.filter(platform_id="ann").update(platform_id="P123")
    ann = Worker.objects.get(platform_id="P123")
    for words, expected in {
        ann.pseudonym: keys(assignment__worker=ann),
        "p123": keys(assignment__worker=ann),
        "d2": keys(inference__dialogue__public_id="d2"),
        f"{ann.pseudonym} d2": keys(assignment__worker=ann, inference__dialogue__public_id="d2"),
        '"else 1 by bob"': keys(assignment__worker__platform_id="bob", plausible=False),
    }.items():
        assert found(admin_client, q=words) == expected != set(), words


def test_a_drop_keeps_its_ground_in_the_status_the_export_and_the_list(judged, decide, admin_client):
    responses = list(Response.objects.filter(inference__in=judged[2:]))
    page = html.fromstring(admin_client.get(page_of("reviewedresponse", responses[0])).text)
    buttons = [each.get("value") for each in page.cssselect(".grounds button")]
    assert "Give a reason" in decide("reviewedresponse", responses[0], "drop-other").text
    assert "Choose one" in decide("reviewedresponse", responses[0], "drop-rude").text
    for response, button in zip(responses, buttons, strict=False):
        decide("reviewedresponse", response, button, reason="Seen")
    assert (status()["dropped_as"], status()["responses"]) == (
        dict.fromkeys(Ground.values, 1),
        11 - len(Ground),
    )
    exported = {each["response"]: each["dropped_as"] for each in export("--format", "raw") if each["dropped"]}
    assert exported == {each.text: ground for each, ground in zip(responses, Ground.values, strict=False)}
    assert found(admin_client, show="harmful") == {responses[0].pk}


def test_an_off_topic_drop_is_never_called_harmful_and_leaves_a_gap(judged, decide):
    response = judged[2].responses.first()
    flag_on(response, "unrelated")
    flag_on(response, "abusive")
    response.flags.filter(kind="unrelated").update(priority=0.5)
    decide("flag", response.flags.first(), "drop-off_topic")
    for printed in (run("status", "s")[0], run("report", "s")[0]):
        assert ("off topic: 1" in printed, "harmful: " in printed) == (True, False)
    assert join(launch(2, "--fill-gaps"), "dee").work_to_the_end("dee") == 1
    assert len(export()[0]["responses_3"]) == 3


def test_drops_stored_without_a_ground_get_the_one_that_their_record_proves(judged, decide):
    by_button, typed, flagged, restored = Response.objects.filter(inference__in=judged[2:])[:4]
    for response, reason in [(by_button, "It is harmful"), (typed, "Off topic"), (restored, "It is harmful")]:
        decide("reviewedresponse", response, "drop", reason=reason)
    decide("flag", flag_on(flagged, "unrelated"), "dropped")
    decide("reviewedresponse", restored, "restore")
    Removal.objects.update(ground="other")
    Decision.objects.filter(action=Decided.RESPONSE_DROPPED).update(action=Decided.DROPPED, details={})
    for step in Step.objects.filter(kind="removal"):
        Step.objects.filter(pk=step.pk).update(before=bool(step.before))

    import_module("quality.migrations.0010_grounds_of_stored_drops").add_grounds(apps, None)
    decide("reviewedresponse", restored, "undo")
    assert dict(Removal.objects.values_list("response", "ground")) == {
        by_button.pk: "harmful",
        typed.pk: "other",
        flagged.pk: "off_topic",
        restored.pk: "harmful",
    }

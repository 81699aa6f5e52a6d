"""Keeps a batch's Prolific study open for as many people as there is work for."""

import math
from typing import Any

from django.db import transaction
from django.db.models import Count, Q

from collection.addresses import batch_url
from collection.channels.errors import Refused
from collection.channels.prolific import account, syncing
from collection.channels.prolific.client import ProlificClient
from collection.channels.prolific.places import people_needed
from collection.lib.text import count_of
from collection.models import Assignment, Batch, Visit
from collection.pay.budget import OVER_BUDGET, reserve
from collection.stages import STAGES
from collection.studies import audit
from collection.tasks.offering import more_to_come

ARRIVAL_QUERY = "?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
COUNTRY_CHOICES = {"GB": "0", "US": "1"}
FREES_A_PLACE = {Visit.State.REJECTED, Visit.State.ABANDONED}


def publish(client: ProlificClient, batch: Batch, barred_list_id: str) -> str:
    """Returns what held it up."""
    study = client.get(f"studies/{batch.platform_id}/") if batch.platform_id else None
    if study and study["status"] == "PAUSED" and not batch.paused_on_platform:
        adopt_pause(batch)
    if batch.status != Batch.Status.OPEN:
        if study:
            stop_recruiting(client, batch, study)
        return ""

    submissions = syncing.submissions(client, batch)
    occupied, needed = count_places(batch, submissions)
    places = occupied + needed
    held_up = unreturned_refusals(batch, submissions)
    if not reserve(batch, places * batch.unit_cost_cents):
        places, held_up = batch.committed_cents // batch.unit_cost_cents, f"{OVER_BUDGET} {held_up}".strip()
    if places <= occupied:
        # Places can't be lowered, so a pause keeps people from taking one that has no work behind it.
        if study and study["total_available_places"] > occupied:
            stop_recruiting(client, batch, study)
        return held_up

    study = study or find_or_create_study(client, batch, places, barred_list_id)
    if study["status"] == "COMPLETED" and study["total_available_places"] > occupied:
        return "The study was stopped on Prolific. Close this batch, and launch again to go on."
    if places > study["total_available_places"]:
        client.send("PATCH", f"studies/{batch.platform_id}/", json={"total_available_places": places})
    if action := {"UNPUBLISHED": "PUBLISH", "PAUSED": "START"}.get(study["status"]):
        transition(client, study, action)
    remember_pause(batch, False)
    return held_up


def unreturned_refusals(batch: Batch, submissions: list[dict[str, Any]]) -> str:
    ids = [
        each["id"]
        for each in submissions
        if each.get("study_code") == batch.no_consent_code and each["status"] == "AWAITING REVIEW"
    ]
    advice = "They keep their places, and Prolific pays them after 21 days unless you settle them there."
    return f"Some who didn't take part have not returned the study: {', '.join(ids)}. {advice}" if ids else ""


def count_places(batch: Batch, submissions: list[dict[str, Any]]) -> tuple[int, int]:
    """The study's places that are in use, and how many more people there is work for."""
    quota = batch.tasks_per_visit or 1
    states = {each["id"]: syncing.STATES.get(each["status"]) for each in submissions}
    at_work = {visit_id: quota for visit_id, state in states.items() if state == Visit.State.WORKING}
    holding = Count("assignments", filter=Q(assignments__status=Assignment.Status.HELD))
    for visit in batch.visits.filter(platform_id__in=at_work, state=Visit.State.WORKING).annotate(
        held=holding
    ):
        at_work[visit.platform_id] = 0 if visit.finished_at else max(0, quota - visit.tasks_done - visit.held)
    free_places = batch.tasks.filter(free_places__gt=0).values_list("free_places", flat=True)
    # A short visit is paid in full, so none is recruited while more tasks may come.
    needed = people_needed(free_places, quota, at_work=at_work.values(), only_full=more_to_come(batch))
    return sum(state not in FREES_A_PLACE for state in states.values()), needed


def stop_recruiting(client: ProlificClient, batch: Batch, study: dict[str, Any]) -> None:
    if batch.status == Batch.Status.CLOSED:
        if study["status"] in {"ACTIVE", "PAUSED"}:
            transition(client, study, "STOP")
    elif study["status"] == "ACTIVE":
        remember_pause(batch, True)
        transition(client, study, "PAUSE")


def remember_pause(batch: Batch, paused: bool) -> None:
    batch.paused_on_platform = paused
    batch.save(update_fields=["paused_on_platform"])


@transaction.atomic
def adopt_pause(batch: Batch) -> None:
    """Someone paused the study on Prolific's own site. Only a person may start it again."""
    remember_pause(batch, True)
    if Batch.objects.filter(pk=batch.pk, status=Batch.Status.OPEN).update(status=Batch.Status.PAUSED):
        audit.record(batch.study, batch, "Paused on Prolific", actor=None)
    batch.refresh_from_db()


def transition(client: ProlificClient, study: dict[str, Any], action: str) -> None:
    path = f"studies/{study['id']}/"
    try:
        # What a repeat does is unknown. After a lost reply, the next job reads the status first.
        client.post(f"{path}transition/", {"action": action}, repeatable=False)
    except Refused:
        if client.get(path)["status"] == study["status"]:  # Otherwise it filled up, or the like, meanwhile.
            raise


def find_or_create_study(client: ProlificClient, batch: Batch, places: int, barred_list_id: str) -> Any:
    project, name = account.project_id(client), f"reflect-{batch.key}"
    listed = client.pages(f"projects/{project}/studies/")
    study = next((each for each in listed if each.get("internal_name") == name), None)
    if study is None:
        body = study_body(batch, barred_list_id)
        body |= {"project": project, "internal_name": name, "total_available_places": places}
        study = client.post("studies/", body, repeatable=False)
    batch.platform_id = study["id"]
    batch.save(update_fields=["platform_id"])
    return study


def study_body(batch: Batch, barred_list_id: str) -> dict[str, Any]:
    stage, quota = STAGES[batch.stage], batch.tasks_per_visit or 1
    minutes = quota * (batch.minutes_per_task or stage.usual_minutes)
    least_allowed = math.ceil(2 + 2 * minutes + 2 * math.sqrt(minutes))
    declined = {"action": "REQUEST_RETURN", "return_reason": "Did not take part"}
    return {
        "name": stage.title,
        "description": f"<p>{stage.summary} There are up to {count_of(quota, 'short task')}.</p>",
        "external_study_url": batch_url(batch) + ARRIVAL_QUERY,
        "prolific_id_option": "url_parameters",
        "estimated_completion_time": minutes,
        "maximum_allowed_time": min(23 * 60, max(least_allowed, batch.hold_minutes + minutes)),
        "reward": batch.unit_reward_cents,
        "completion_codes": [
            {
                "code": batch.completion_code,
                "code_type": "COMPLETED",
                "actions": [{"action": "MANUALLY_REVIEW"}],
            },
            {"code": batch.no_consent_code, "code_type": "NO_CONSENT", "actions": [declined]},
        ],
        "filters": filters(batch, barred_list_id),
    }


def filters(batch: Batch, barred_list_id: str) -> list[dict[str, Any]]:
    chosen: list[dict[str, Any]] = []
    if barred_list_id:
        chosen.append({"filter_id": "participant_group_blocklist", "selected_values": [barred_list_id]})
    if batch.countries:
        values = [COUNTRY_CHOICES[country] for country in batch.countries.split(",")]
        chosen.append({"filter_id": "current-country-of-residence", "selected_values": values})
    if batch.min_approval_rate:
        rate = {"lower": batch.min_approval_rate, "upper": 100}
        chosen.append({"filter_id": "approval_rate", "selected_range": rate})
    if batch.min_approved:
        chosen.append({"filter_id": "approval_numbers", "selected_range": {"lower": batch.min_approved}})
    return chosen

"""Keeps a batch's Prolific study open for as many people as there is work for."""

import math
from collections.abc import Collection
from html import escape
from typing import Any

from django.db import transaction
from django.db.models import Count, Q
from django.utils.translation import ngettext

from collection.addresses import batch_url
from collection.channels.errors import Refused
from collection.channels.prolific import account, syncing
from collection.channels.prolific.client import ProlificClient
from collection.channels.prolific.places import people_needed
from collection.lib.languages import speaking
from collection.lib.text import listed
from collection.models import Assignment, Batch, Visit
from collection.pay.budget import note_shortfall, reserve
from collection.stages import STAGES
from collection.studies import audit
from collection.tasks.offering import more_to_come

ARRIVAL_QUERY = "?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
FREES_A_PLACE = set(Visit.ENDED_UNPAID)
FULL_OR_STOPPED = {"AWAITING REVIEW", "COMPLETED"}
STOPPED = "The study was stopped on Prolific."


def publish(client: ProlificClient, batch: Batch, barred_list_id: str) -> str:
    """Returns what held it up."""
    submissions = syncing.submissions(client, batch)
    study = client.get(f"studies/{batch.platform_id}/") if batch.platform_id else None
    if study:
        if study["status"] in {"PAUSED", *FULL_OR_STOPPED}:
            submissions = syncing.submissions(client, batch)  # It may have filled up since they were read.
        follow_prolific(batch, study, submissions)
    if batch.status != Batch.Status.OPEN:
        if study:
            stop_recruiting(client, batch, study)
        return ""
    if batch.stopped_on_platform:
        raise Refused(STOPPED)
    occupied, needed = count_places(batch, submissions)
    places, warnings = occupied + needed, [unreturned_refusals(batch, submissions)]
    if study and (unclear := {each["status"] for each in submissions} - syncing.STATES.keys()):
        # Such a submission may be about to free its place, and places can't be lowered again.
        places = min(places, study["total_available_places"])
        warnings.append(f"No place is added while a submission is {', '.join(sorted(unclear))}.")
    reserve(batch, places * batch.unit_cost_cents)
    warnings.append(note_shortfall(batch, places * batch.unit_cost_cents))
    places = min(places, batch.committed_cents // batch.unit_cost_cents)
    if batch.draft:
        if not study:
            find_or_create_study(client, batch, max(1, places), barred_list_id)
    elif places > occupied:
        recruit(client, batch, study or find_or_create_study(client, batch, places, barred_list_id), places)
        remember(batch, paused_on_platform=False, places_refilled=count_in(submissions, FREES_A_PLACE))
    elif study and study["total_available_places"] > occupied:
        stop_recruiting(client, batch, study)  # A pause keeps people from a place with no work behind it.
    return " ".join(filter(None, warnings))


def count_in(submissions: list[dict[str, Any]], states: Collection[str]) -> int:
    return sum(syncing.STATES.get(each["status"]) in states for each in submissions)


def follow_prolific(batch: Batch, study: dict[str, Any], submissions: list[dict[str, Any]]) -> None:
    """Takes over what a person did on Prolific's own site.

    A study that has filled up reads as a paused or stopped one does, even after a place is freed. What tells
    them apart is whether its finished and newly freed submissions add up to its places.
    """
    not_at_work = len(submissions) - count_in(submissions, [Visit.State.WORKING])
    has_filled = not_at_work - batch.places_refilled >= study["total_available_places"]
    if study["status"] == "ACTIVE":
        refilled = count_in(submissions, FREES_A_PLACE)
        remember(batch, draft=False, stopped_on_platform=False, places_refilled=refilled)
    elif study["status"] == "PAUSED" and not (has_filled or batch.paused_on_platform):
        adopt_pause(batch)
    elif study["status"] in FULL_OR_STOPPED and not has_filled and batch.status != Batch.Status.CLOSED:
        remember(batch, stopped_on_platform=True)


def recruit(client: ProlificClient, batch: Batch, study: dict[str, Any], places: int) -> None:
    if places > study["total_available_places"]:
        path = f"studies/{batch.platform_id}/"
        client.send("PATCH", path, json={"total_available_places": places})
        study = client.get(path)  # More places start a full study again.
    if action := {"UNPUBLISHED": "PUBLISH", "PAUSED": "START", "AWAITING REVIEW": "START"}.get(
        study["status"]
    ):
        transition(client, study, action)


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
    at_work = {visit_id: quota for visit_id, state in states.items() if state in {Visit.State.WORKING, None}}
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
        remember(batch, paused_on_platform=True)
        transition(client, study, "PAUSE")


def remember(batch: Batch, **changes: object) -> None:
    if any(getattr(batch, name) != value for name, value in changes.items()):
        vars(batch).update(changes)
        batch.save(update_fields=list(changes))


@transaction.atomic
def adopt_pause(batch: Batch) -> None:
    """Someone paused the study on Prolific's own site. Only a person may start it again."""
    remember(batch, paused_on_platform=True)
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
    studies = client.pages(f"projects/{project}/studies/")
    study = next((each for each in studies if each.get("internal_name") == name), None)
    if study is None:
        body = study_body(batch, barred_list_id)
        body |= {"project": project, "internal_name": name, "total_available_places": places}
        study = client.post("studies/", body, repeatable=False)
    batch.platform_id = study["id"]
    batch.save(update_fields=["platform_id"])
    return study


def study_body(batch: Batch, barred_list_id: str) -> dict[str, Any]:
    (title, summary), quota = STAGES[batch.stage].listing(batch.study), batch.tasks_per_visit or 1
    minutes = batch.unit_minutes
    with speaking(batch.study.language):
        length = ngettext("There is %(num)s short task.", "There are up to %(num)s short tasks.", quota)
    description = batch.description or f"{summary} {length % {'num': quota}}"
    warning = {"content_warnings": ["sensitive"], "content_warning_details": batch.content_warning}
    least_allowed = math.ceil(2 + 2 * minutes + 2 * math.sqrt(minutes))
    declined = {"action": "REQUEST_RETURN", "return_reason": "Did not take part"}
    return {
        "name": batch.title or title,
        "description": "".join(f"<p>{escape(line, quote=False)}</p>" for line in listed(description, "\n")),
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
        "device_compatibility": listed(batch.devices),
        "submissions_config": {"max_submissions_per_participant": batch.visits_per_person},
        **(warning if batch.content_warning else {}),
    }


def filters(batch: Batch, barred_list_id: str) -> list[dict[str, Any]]:
    other_cohort = {"filter_id": "participant_group_blocklist", "selected_values": [barred_list_id]}
    return [*([other_cohort] if barred_list_id else []), *batch.filters]

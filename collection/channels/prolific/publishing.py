"""Keeps a batch's Prolific study open for as many people as there is work for."""

import math
from collections.abc import Collection
from contextlib import suppress
from html import escape
from typing import Any

from django.db import transaction
from django.utils.translation import ngettext

from collection.addresses import batch_url
from collection.channels.errors import Refused, Unreadable, UnreadReplies
from collection.channels.prolific import account, roster_groups, syncing
from collection.channels.prolific.audience import admitted_now
from collection.channels.prolific.client import ProlificClient
from collection.channels.prolific.replies import Place, Study
from collection.db.locks import lock_study
from collection.lib.languages import speaking
from collection.lib.text import listed
from collection.models import Batch, Decided, Visit
from collection.pay.budget import note_shortfall, reserve
from collection.stages import STAGES
from collection.studies import audit
from collection.work.staffing import people_by_condition

ARRIVAL_QUERY = "?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
FREES_A_PLACE = set(Visit.ENDED_UNPAID)
FULL_OR_STOPPED = {"AWAITING REVIEW", "COMPLETED"}
STOPPED = "The study was stopped on Prolific."


def publish(client: ProlificClient, batch: Batch, barred_list_id: str) -> str:
    """Makes the study recruit as many people as the batch needs now. Returns what held that up."""
    try:
        study, submissions = read_state(client, batch)
    except Unreadable:
        if batch.status != Batch.Status.OPEN:
            with suppress(Refused):  # The study may have stopped already.
                stop_recruiting(client, batch, "ACTIVE")
        raise
    if batch.status != Batch.Status.OPEN:
        if study:
            stop_recruiting(client, batch, study.status)
        with suppress(Refused):  # Nobody is being recruited, and payments must go on.
            roster_groups.update_groups(client, batch)
        return ""
    if batch.platform_state.stopped_on_platform:
        raise Refused(STOPPED)
    unread = UnreadReplies()
    with unread:
        follow_rosters(client, batch, study)
    on_offer = study.total_available_places if study else 0
    occupied, places, warning = plan_places(batch, submissions, on_offer)
    if not batch.platform_state.is_draft and places <= occupied:
        if study and on_offer > occupied:
            # A pause keeps people from a place with no work or no money behind it.
            stop_recruiting(client, batch, study.status)
    elif not unread:  # An out-of-date list must not go out.
        if not study:
            find_or_create_study(client, batch, max(1, places), barred_list_id)
        if not batch.platform_state.is_draft:
            recruit(client, batch, study or read_study(client, batch), places)
            refilled = count_in(submissions, FREES_A_PLACE)
            batch.platform_state.remember(paused_on_platform=False, places_refilled=refilled)
    unread.raise_any()
    return warning


def read_study(client: ProlificClient, batch: Batch) -> Study:
    return client.get(Study, f"studies/{batch.platform_id}/")


def read_state(client: ProlificClient, batch: Batch) -> tuple[Study | None, list[Place]]:
    if not batch.platform_id:
        return None, []
    submissions, study = syncing.places_taken(client, batch), read_study(client, batch)
    if study.status in {"PAUSED", *FULL_OR_STOPPED}:
        submissions = syncing.places_taken(client, batch)  # The study may have filled up meanwhile.
    follow_prolific(batch, study, submissions)
    return study, submissions


def follow_rosters(client: ProlificClient, batch: Batch, study: Study | None) -> None:
    if study is None or study.status == "UNPUBLISHED":
        roster_groups.create_groups(client, batch)
    roster_groups.update_groups(client, batch)
    if study and study.status == "UNPUBLISHED":
        roster_groups.attach_to_draft(client, batch)


def plan_places(batch: Batch, submissions: list[Place], on_offer: int) -> tuple[int, int, str]:
    """Returns the places in use, those that the study should have and can pay for, and what held it up."""
    occupied, needed = count_places(batch, submissions)
    warnings = [unreturned_refusals(batch, submissions)]
    if batch.platform_state.admit_group and not admitted_now(batch):
        needed = 0
    # A study's places can't be lowered, so recruiting one person opens all that are free.
    places = max(occupied + needed, on_offer) if needed else occupied
    if unclear := {each.status for each in submissions} - syncing.STATES.keys():
        places = min(places, on_offer)  # Such a submission may be about to free its place.
        warnings.append(f"No place is added while a submission is {', '.join(sorted(unclear))}.")
    reserve(batch, places * batch.unit_cost_cents)
    warnings.append(note_shortfall(batch, places * batch.unit_cost_cents))
    places = min(places, batch.committed_cents // batch.unit_cost_cents)
    return occupied, places if places >= on_offer else occupied, " ".join(filter(None, warnings))


def has_ended(client: ProlificClient, batch: Batch) -> bool:
    if batch.platform_id and read_study(client, batch).status == "ACTIVE":
        return False
    recorded = set(batch.visits.exclude(state=Visit.State.WORKING).values_list("platform_id", flat=True))
    return all(
        syncing.STATES.get(each.status) in FREES_A_PLACE or each.id in recorded
        for each in syncing.places_taken(client, batch)
    )


def count_in(submissions: list[Place], states: Collection[str]) -> int:
    return sum(syncing.STATES.get(each.status) in states for each in submissions)


def follow_prolific(batch: Batch, study: Study, submissions: list[Place]) -> None:
    """Takes over what a person did on Prolific's own site.

    A study that has filled up reads as a paused or stopped one does, even after a place is freed. What tells
    them apart is whether its finished and newly freed submissions add up to its places.
    """
    not_at_work = len(submissions) - count_in(submissions, [Visit.State.WORKING])
    has_filled = not_at_work - batch.platform_state.places_refilled >= study.total_available_places
    if study.status == "ACTIVE":
        refilled = count_in(submissions, FREES_A_PLACE)
        batch.platform_state.remember(is_draft=False, stopped_on_platform=False, places_refilled=refilled)
    elif study.status == "PAUSED" and not (has_filled or batch.platform_state.paused_on_platform):
        adopt_pause(batch)
    elif study.status in FULL_OR_STOPPED and not has_filled and batch.status != Batch.Status.CLOSED:
        batch.platform_state.remember(stopped_on_platform=True)


def recruit(client: ProlificClient, batch: Batch, study: Study, places: int) -> None:
    if places > study.total_available_places:
        client.send("PATCH", f"studies/{batch.platform_id}/", json={"total_available_places": places})
        study = read_study(client, batch)  # More places start a full study again.
    if action := {"UNPUBLISHED": "PUBLISH", "PAUSED": "START", "AWAITING REVIEW": "START"}.get(study.status):
        transition(client, batch, study.status, action)


def unreturned_refusals(batch: Batch, submissions: list[Place]) -> str:
    code = batch.platform_state.no_consent_code
    ids = [each.id for each in submissions if each.study_code == code and each.status == "AWAITING REVIEW"]
    advice = "They keep their places, and Prolific pays them after 21 days unless you settle them there."
    return f"Some who didn't take part have not returned the study: {', '.join(ids)}. {advice}" if ids else ""


def count_places(batch: Batch, submissions: list[Place]) -> tuple[int, int]:
    """Counts the study's places that are in use, and how many more people there is work for."""
    states = {each.id: syncing.STATES.get(each.status) for each in submissions}
    at_work = {visit_id for visit_id, state in states.items() if state in {Visit.State.WORKING, None}}
    started = batch.visits.filter(platform_id__in=at_work, state=Visit.State.WORKING)
    if batch.traits.conditions_in(batch.study):
        started = started.exclude(worker__condition="", finished_at=None)
    # Whoever has a place, and has yet to start or be drawn, is one of the people that there is work for.
    on_their_way = at_work - set(started.values_list("platform_id", flat=True))
    needed = max(0, sum(people_by_condition(batch, started).values()) - len(on_their_way))
    return sum(state not in FREES_A_PLACE for state in states.values()), needed


def stop_recruiting(client: ProlificClient, batch: Batch, status: str) -> None:
    if batch.status == Batch.Status.CLOSED:
        if status in {"ACTIVE", "PAUSED"}:
            transition(client, batch, status, "STOP")
    elif status == "ACTIVE":
        batch.platform_state.remember(paused_on_platform=True)
        transition(client, batch, status, "PAUSE")


@transaction.atomic
def adopt_pause(batch: Batch) -> None:
    """Takes over a pause that was made on Prolific's own site. Only a person may start the study again."""
    lock_study(batch.study_id)
    batch.platform_state.remember(paused_on_platform=True)
    if Batch.objects.filter(pk=batch.pk, status=Batch.Status.OPEN).update(status=Batch.Status.PAUSED):
        audit.record(batch.study, batch, Decided.PAUSED_ON_PLATFORM, actor=None, platform="Prolific")
    batch.refresh_from_db()


def transition(client: ProlificClient, batch: Batch, status: str, action: str) -> None:
    try:
        # What a repeat does is unknown. After a lost reply, the next job reads the status first.
        client.post(f"studies/{batch.platform_id}/transition/", {"action": action}, repeatable=False)
    except Refused:
        if read_study(client, batch).status == status:  # Otherwise it filled up, or the like, meanwhile.
            raise


def find_or_create_study(client: ProlificClient, batch: Batch, places: int, barred_list_id: str) -> None:
    project, name = account.project_id(client), f"reflect-{batch.key}"
    own = {"project": project, "internal_name": name, "total_available_places": places}
    found = account.find(client, name, f"projects/{project}/studies/")
    study_id = found or account.create(client, "studies/", study_body(batch, barred_list_id) | own)
    batch.platform_state.remember(platform_id=study_id)


def study_body(batch: Batch, barred_list_id: str) -> dict[str, Any]:
    (title, summary), quota = STAGES[batch.stage].listing(batch.study), batch.terms.tasks_per_visit or 1
    minutes = batch.unit_minutes
    with speaking(batch.study.language):
        length = ngettext("There is %(num)s short task.", "There are up to %(num)s short tasks.", quota)
    description = batch.terms.description or f"{summary} {length % {'num': quota}}"
    warning = {"content_warnings": ["sensitive"], "content_warning_details": batch.terms.content_warning}
    least_allowed = math.ceil(2 + 2 * minutes + 2 * math.sqrt(minutes))
    completed = {"action": "MANUALLY_REVIEW"}
    declined = {"action": "REQUEST_RETURN", "return_reason": "Did not take part"}
    return {
        "name": batch.terms.title or title,
        "description": "".join(f"<p>{escape(line, quote=False)}</p>" for line in listed(description, "\n")),
        "external_study_url": batch_url(batch) + ARRIVAL_QUERY,
        "prolific_id_option": "url_parameters",
        "estimated_completion_time": minutes,
        "maximum_allowed_time": min(23 * 60, max(least_allowed, batch.terms.hold_minutes + minutes)),
        "reward": batch.unit_reward_cents,
        "completion_codes": [
            {"code": batch.platform_state.completion_code, "code_type": "COMPLETED", "actions": [completed]},
            {"code": batch.platform_state.no_consent_code, "code_type": "NO_CONSENT", "actions": [declined]},
        ],
        "filters": roster_groups.with_groups(batch.platform_state.filters, batch, barred_list_id),
        "device_compatibility": list(batch.terms.devices),
        "submissions_config": {"max_submissions_per_participant": batch.terms.visits_per_person},
        **(warning if batch.terms.content_warning else {}),
    }

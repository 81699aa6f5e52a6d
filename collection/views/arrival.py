"""The first page: the reason why there is no work, or else instructions and consent."""

from dataclasses import replace

from django.db import transaction
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from collection.addresses import visit_path
from collection.channels import CHANNELS
from collection.db.prepared import first
from collection.db.queries import batch_with_key, check_questions_of
from collection.models import Batch, Worker
from collection.views.guests import guest_named_by, guest_token, guests_in, remembering
from collection.views.pages import link_tally, page, speak, to_next_task, worker_view
from collection.views.preview import task_preview, welcome_preview
from collection.views.welcome import ConsentForm, check_questions, welcome_page
from collection.work.conditions import draw, needs_a_draw
from collection.work.eligibility import TaskSearch
from collection.work.feedback import feedback_between_tasks
from collection.work.flood_limits import network_of
from collection.work.identity import Arrival, find_worker
from collection.work.refusals import (
    Refusal,
    barred_by_roster,
    barred_person,
    has_another_role,
    refusal_for,
    refusal_for_hit,
)
from collection.work.staffing import short_of_people
from collection.work.visits import (
    enrol,
    find_visit,
    finish,
    has_consented_before,
    is_paid_without_work,
    record_failed_check,
    set_pay_to,
    start_visit,
)


def find_batch(key: str) -> Batch:
    if (batch := first(batch_with_key(key))) is None:
        raise Http404
    speak(batch)
    return batch


@worker_view
def arrive(request: HttpRequest, key: str) -> HttpResponse:
    batch = find_batch(key)
    arrival = CHANNELS[batch.channel].arrival(batch, request.GET)
    if arrival.preview:
        if arrival.hit or request.method == "POST":
            return task_preview(batch, arrival.hit.task if arrival.hit else None)
        return welcome_preview(batch, request.get_full_path())
    if arrival.minted:
        return arrive_as_guest(request, batch, arrival)

    worker = find_worker(batch.study, arrival.worker_id)
    # Ids that differ only in case can be stored apart, and are most likely one person.
    if has_another_role(batch, (each for each in arrival.namesakes if each != worker)):
        return refusal_page(request, batch, arrival, worker, Refusal.OTHER_COHORT)
    # People with ids may share a browser, but a guest may be anyone.
    guests = guests_in(request, batch.study)
    guest_ids = [each for each in (guests.current, *guests.others) if each]
    may_be_a_guest = guest_ids and not batch.channel_traits.recruits
    if may_be_a_guest and has_another_role(batch, batch.study.workers.filter(platform_id__in=guest_ids)):
        return refusal_page(request, batch, arrival, worker, Refusal.SHARED_BROWSER)
    return admit(request, batch, arrival, worker)


def arrive_as_guest(request: HttpRequest, batch: Batch, arrival: Arrival) -> HttpResponse:
    """Knows a guest by their cookie or their posted form, and never by the address, which people share."""
    study = batch.study
    guests = guests_in(request, study)
    in_form = guest_named_by(study, request.POST.get("guest", ""))
    guest_id = guests.current or (in_form not in guests.others and in_form) or arrival.worker_id
    arrival, worker = replace(arrival, worker_id=guest_id), find_worker(study, guest_id)
    others = study.workers.filter(Q(platform_id__in=guests.others) | Q(pseudonym__in=guests.others))
    if has_another_role(batch, others):
        return refusal_page(request, batch, arrival, worker, Refusal.SHARED_BROWSER)
    response = admit(request, batch, arrival, worker)
    return remembering(request, response, study, worker or find_worker(study, guest_id))


def refusal_page(
    request: HttpRequest,
    batch: Batch,
    arrival: Arrival,
    worker: Worker | None,
    refusal: Refusal,
    *,
    is_paid: bool = False,
) -> HttpResponse:
    # Anyone can open a platform's page under another's id, so only a link's shows what is personal.
    own = worker if not batch.channel_traits.recruits else None
    return page(
        "work/refusal.jinja",
        batch,
        worker=worker,
        guest_id=arrival.worker_id if worker and arrival.minted else "",
        refusal=refusal,
        is_paid=is_paid,
        tally=own and link_tally(own),
        feedback=own and feedback_between_tasks(own, is_last_page=True),
        address=request.get_full_path(),
    )


def admit(request: HttpRequest, batch: Batch, arrival: Arrival, worker: Worker | None) -> HttpResponse:
    posted, address = request.method == "POST", request.get_full_path()
    if visit := find_visit(batch, worker, arrival):
        return to_next_task(visit) if posted else redirect(visit_path(visit))
    network = "" if arrival.vouched_for else network_of(request, batch)
    if arrival.hit and arrival.hit.task:
        refusal = refusal_for_hit(batch, arrival.hit.task, worker)
    else:
        refusal = refusal_for(batch, worker, network, is_new=True)
    refusal = barred_by_roster(batch, arrival.worker_id) or refusal
    is_paid = is_paid_without_work(batch, refusal, worker)
    if is_paid and posted:
        visit = start_visit(batch, arrival, consented=ConsentForm(request.POST, []).is_valid())
        finish(visit)
        return redirect(visit_path(visit))
    if refusal:
        return refusal_page(request, batch, arrival, worker, refusal, is_paid=is_paid)
    is_new = worker is None or worker.cohort is None
    # With conditions, the check follows the draw, since it asks about the condition's own instructions.
    condition = worker.condition if worker and is_new and batch.traits.has_conditions else ""
    form = ConsentForm(
        request.POST if posted else None,
        check_questions(batch, condition) if is_new else [],
        ask_payment="" if worker and worker.pay_to else batch.terms.ask_payment,
    )
    if form.is_valid():
        pay_to = form.cleaned_data.get("pay_to", "")
        if not (needs_a_draw(batch, worker) and check_questions_of(batch.study_id, batch.stage)):
            return to_next_task(start_visit(batch, arrival, network, pay_to=pay_to))
        worker = enrol_and_draw(batch, arrival, pay_to)
        condition = worker.condition
        form = ConsentForm(None, check_questions(batch, condition))
    if form.failed_check:
        worker = record_failed_check(batch, arrival, form.attempt_hash())
        if barred_person(batch, worker):
            return refusal_page(request, batch, arrival, worker, Refusal.FAILED_CHECK)
    if has_consented_before(batch, worker) and "pay_to" not in form.fields:
        return page("work/welcome_back.jinja", batch, address=address)
    # With the new guest's id in the form, consent that is sent twice makes one guest.
    token = guest_token(batch.study, arrival.worker_id) if arrival.minted else ""
    return welcome_page(batch, form, address, worker=worker, guest_token=token, condition=condition)


@transaction.atomic
def enrol_and_draw(batch: Batch, arrival: Arrival, pay_to: str) -> Worker:
    worker = enrol(batch, arrival)
    among = TaskSearch.of(batch, worker).open_conditions() or batch.traits.conditions_in(batch.study)
    draw(worker, batch.study, short_of_people(batch, among))
    if pay_to:
        set_pay_to(worker, pay_to)
    return worker

"""The first page: the reason why there is no work, or else instructions and consent."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from collection.addresses import visit_path
from collection.channels import CHANNELS
from collection.db.prepared import first
from collection.db.queries import batch_with_key
from collection.models import Batch, Worker
from collection.models.work import GUEST_ID
from collection.views.guests import remember_guest, remembered_guest
from collection.views.pages import page, speak, to_next_task, worker_view
from collection.views.preview import task_preview, welcome_preview
from collection.views.welcome import ConsentForm, check_questions, welcome_page
from collection.work.flood_limits import network_of
from collection.work.identity import Arrival, find_worker
from collection.work.refusals import Refusal, barred_by_roster, barred_person, refusal_for, refusal_for_hit
from collection.work.visits import (
    find_visit,
    finish,
    has_consented_before,
    is_paid_without_work,
    record_failed_check,
    start_visit,
)


@worker_view
def arrive(request: HttpRequest, key: str) -> HttpResponse:
    batch = first(batch_with_key(key))
    if batch is None:
        raise Http404
    speak(batch)
    arrival = CHANNELS[batch.channel].arrival(batch, request.GET)
    posted = request.method == "POST"
    if arrival.preview:
        if arrival.hit or posted:
            return task_preview(batch, arrival.hit.task if arrival.hit else None)
        return welcome_preview(batch, request.get_full_path())
    worker = find_worker(batch.study, arrival.worker_id)
    if not GUEST_ID.fullmatch(arrival.worker_id):
        return admit(request, batch, arrival, worker)
    # An id that has done nothing yet, as in a second tab, gives way to the one that this browser has used.
    guest_id = (worker is None and remembered_guest(request, batch.study)) or arrival.worker_id
    if guest_id != arrival.worker_id or (arrival.minted and not posted):
        query = request.GET.copy()
        query[batch.id_parameter] = guest_id
        return redirect(f"{request.path}?{query.urlencode()}")
    response = admit(request, batch, arrival, worker)
    if worker or (posted and find_worker(batch.study, guest_id)):
        remember_guest(request, response, batch.study, guest_id)
    return response


def admit(request: HttpRequest, batch: Batch, arrival: Arrival, worker: Worker | None) -> HttpResponse:
    posted, address = request.method == "POST", request.get_full_path()
    if visit := find_visit(batch, worker, arrival):
        return to_next_task(visit) if posted else redirect(visit_path(visit))
    network = "" if arrival.vouched_for else network_of(request, batch)
    if arrival.hit:
        refusal = refusal_for_hit(arrival.hit, worker)
    else:
        refusal = refusal_for(batch, worker, network, is_new=True)
    refusal = barred_by_roster(batch, arrival.worker_id) or refusal
    is_paid = is_paid_without_work(batch, refusal, worker)
    if is_paid and posted:
        visit = start_visit(batch, arrival, consented=ConsentForm(request.POST, []).is_valid())
        finish(visit)
        return redirect(visit_path(visit))
    if refusal:
        return page(
            "work/refusal.jinja", batch, worker=worker, refusal=refusal, is_paid=is_paid, address=address
        )
    form = ConsentForm(
        request.POST if posted else None,
        check_questions(batch) if worker is None or worker.cohort is None else [],
        ask_payment="" if worker and worker.pay_to else batch.ask_payment,
    )
    if form.is_valid():
        return to_next_task(start_visit(batch, arrival, network, pay_to=form.cleaned_data.get("pay_to", "")))
    if form.failed_check:
        worker = record_failed_check(batch, arrival, form.attempt_hash())
        if barred_person(batch, worker):
            return page("work/refusal.jinja", batch, worker=worker, refusal=Refusal.FAILED_CHECK)
    if has_consented_before(batch, worker) and "pay_to" not in form.fields:
        return page("work/welcome_back.jinja", batch, address=address)
    return welcome_page(batch, form, address, worker=worker)

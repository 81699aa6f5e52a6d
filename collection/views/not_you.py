"""The page on which the next person at a shared computer starts as a new guest."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from collection.addresses import site_url, visit_path
from collection.pay.owed import account_of
from collection.views.arrival import find_batch
from collection.views.guests import guest_named_by, guests_in, remember
from collection.views.pages import page, worker_view
from collection.work.identity import find_worker


@worker_view
def not_you(request: HttpRequest, key: str, token: str) -> HttpResponse:
    batch = find_batch(key)
    if not (guest_id := guest_named_by(batch.study, token)):
        raise Http404
    if request.method == "POST":
        response = redirect("work:arrive", key)
        remember(request, response, batch.study, guests_in(request, batch.study).setting_aside(guest_id))
        return response
    worker = find_worker(batch.study, guest_id)
    visit = worker.visits.last() if worker else None
    return page(
        "work/not_you.jinja",
        batch,
        leaving_id=guest_id,
        owed=account_of(worker).owed if worker else 0,
        own_url=visit and site_url() + visit_path(visit),
        address=request.path,
    )

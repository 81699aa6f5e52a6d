"""The first page: the reason why there is no work, or else instructions and consent."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from collection.addresses import visit_path
from collection.channels import CHANNELS
from collection.claims import refusal_for, refusal_for_hit
from collection.models import Batch, Wording
from collection.stages import STAGES
from collection.views.pages import page, to_next_task, worker_view
from collection.views.preview import task_preview
from collection.visits import (
    find_visit,
    find_worker,
    finish,
    has_consented_before,
    is_paid_without_work,
    start_visit,
)


class ConsentForm(forms.Form):
    consent = forms.BooleanField(
        label="I have read the above, and I agree to take part.",
        error_messages={"required": "Tick the box to take part. If you'd rather not, just close this page."},
    )

    def clean_consent(self) -> bool:
        # Django reads any value but "false" as a tick, "no" included.
        if self.data["consent"].lower() not in {"on", "yes", "true", "1"}:
            raise forms.ValidationError(self.fields["consent"].error_messages["required"])
        return True


@worker_view
def arrive(request: HttpRequest, key: str) -> HttpResponse:
    batch = get_object_or_404(Batch.objects.select_related("study"), key=key)
    arrival = CHANNELS[batch.channel].arrival(batch, request.GET)
    posted = request.method == "POST"
    if arrival.preview:
        if arrival.hit or posted:
            return task_preview(batch, arrival.hit.task if arrival.hit else None)
        return welcome_page(batch, ConsentForm(), request.get_full_path(), preview=True)
    if arrival.minted and not posted:
        query = request.GET.copy()
        query[batch.id_parameter] = arrival.worker_id
        return redirect(f"{request.path}?{query.urlencode()}")

    worker = find_worker(batch, arrival)
    if visit := find_visit(batch, worker, arrival):
        return to_next_task(visit) if posted else redirect(visit_path(visit))
    refusal = refusal_for_hit(arrival.hit, worker) if arrival.hit else refusal_for(batch, worker)
    is_paid = is_paid_without_work(batch, refusal)
    if is_paid and posted:
        visit = start_visit(batch, arrival, consented=ConsentForm(request.POST).is_valid())
        finish(visit)
        return redirect(visit_path(visit))
    if refusal:
        return page(
            "work/refusal.html", batch, refusal=refusal, is_paid=is_paid, address=request.get_full_path()
        )

    form = ConsentForm(request.POST if posted else None)
    if form.is_valid():
        return to_next_task(start_visit(batch, arrival))
    if has_consented_before(batch, worker):
        return page("work/welcome_back.html", batch, address=request.get_full_path())
    return welcome_page(batch, form, request.get_full_path())


def welcome_page(batch: Batch, form: ConsentForm, address: str, *, preview: bool = False) -> HttpResponse:
    return page(
        "work/welcome.html",
        batch,
        form=form,
        address=address,
        preview=preview,
        consent=batch.study.wording(Wording.Kind.CONSENT),
        instructions=batch.study.wording(STAGES[batch.stage].instructions),
    )

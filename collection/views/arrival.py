"""The first page: the reason why there is no work, or else instructions and consent."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from collection.addresses import visit_path
from collection.channels import CHANNELS
from collection.claims import refusal_for
from collection.models import Batch, Wording
from collection.stages import STAGES
from collection.views.pages import page, to_next_task, worker_view
from collection.visits import find_visit, find_worker, start_visit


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
    if arrival.minted and not posted:
        query = request.GET.copy()
        query[batch.id_parameter] = arrival.worker_id
        return redirect(f"{request.path}?{query.urlencode()}")

    worker = find_worker(batch, arrival)
    if visit := find_visit(batch, worker, arrival):
        return to_next_task(visit) if posted else redirect(visit_path(visit))
    if refusal := refusal_for(batch, worker):
        return page("work/refusal.html", batch, refusal=refusal)

    form = ConsentForm(request.POST if posted else None)
    if form.is_valid():
        return to_next_task(start_visit(batch, arrival))
    return page(
        "work/welcome.html",
        batch,
        form=form,
        address=request.get_full_path(),
        consent=batch.study.wording(Wording.Kind.CONSENT),
        instructions=batch.study.wording(STAGES[batch.stage].instructions),
    )

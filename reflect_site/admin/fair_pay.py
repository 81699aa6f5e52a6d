from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from collection.admin.base import actor
from collection.batches.progress import spending
from collection.lib.errors import ReflectError
from collection.lib.text import count_of
from collection.models import Study
from collection.pay.fair import pay_top_ups, top_ups, total_cents
from reflect_site.admin.pages import study_page, study_view


class ConfirmForm(forms.Form):
    total = forms.IntegerField()


@study_view("add_payment")
def fair_pay_page(request: HttpRequest, study: Study) -> HttpResponse:
    form = ConfirmForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            count = pay_top_ups(study, form.cleaned_data["total"], actor=actor(request))
        except ReflectError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, f"Added {count_of(count, 'bonus', 'bonuses')} to the ledger.")
            return redirect(request.path)
    owed = top_ups(study)
    return study_page(
        request,
        study,
        "fair_pay",
        form=form,
        top_ups=owed,
        total=total_cents(owed),
        spending=spending(study),
        has_links=study.batches.filter(channel="link").exists(),
    )

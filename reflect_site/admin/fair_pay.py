from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from collection.admin.base import actor, telling_refusals
from collection.batches.progress import spending
from collection.lib.errors import ReflectError
from collection.lib.text import count_of
from collection.models import Payout, Study
from collection.pay.fair import pay_top_ups, top_ups, total_cents
from collection.pay.payouts import discard_payout, find_payout, make_payout, mark_paid, unmark_paid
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
    owed, money = top_ups(study), spending(study)
    payouts = study.payouts.defer("lines", "rewards", "bonuses").reverse()
    return study_page(
        request,
        study,
        "fair_pay",
        form=form,
        top_ups=owed,
        total=total_cents(owed),
        spending=money,
        owed=money.owed_cents,
        on_no_sheet=money.owed_cents - sum(each.cents for each in payouts if each.state == Payout.State.OPEN),
        payouts=payouts,
        changed_pay_details=study.workers.exclude(earlier_pay_to="").count(),
        needs_reconciling=study.batches.filter(platform_state__needs_reconciling=True).exists(),
        has_links=study.batches.filter(channel="link").exists(),
    )


def the_payout(pk: int, number: int | None = None) -> QuerySet[Payout]:
    return Payout.objects.filter(study=pk, number=number or 0)


@study_view("add_payment", the_payout)
@require_POST
def change_payouts(request: HttpRequest, study: Study, number: int | None = None) -> HttpResponse:
    """Makes a payout or, given its number, marks, unmarks or discards one."""
    with telling_refusals(request):
        if number is None:
            made = make_payout(study, actor=actor(request))
            messages.success(
                request,
                f"{made}, of {made.total}, is ready to download."
                if made
                else "All that is owed is on a sheet.",
            )
        elif "discard" in request.POST:
            discard_payout(find_payout(study, number), actor=actor(request))
            messages.success(request, f"Payout {number} is discarded. Don't pay from its sheet.")
        elif "unmark" in request.POST:
            unmark_paid(find_payout(study, number), actor=actor(request))
            messages.success(request, f"Payout {number} is owed again.")
        else:
            mark_paid(find_payout(study, number), actor=actor(request))
            messages.success(request, f"Payout {number} is marked as paid.")
    return redirect("admin:study_fair_pay", study.pk)

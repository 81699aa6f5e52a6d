"""A visit's work beside the decisions on its pay."""

from functools import partial
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from collection.admin.base import CentsField, RecordAdmin, ShowFilter, actor, admin_page, for_each
from collection.admin.forms import form_for
from collection.channels import PLATFORMS
from collection.lib.errors import ReflectError
from collection.models import Message, Visit
from collection.models.studies import new_key
from collection.pay import decisions as pay
from collection.studies import audit
from collection.workers.exclusion import leave_out_visit, reject


class PayForm(forms.Form):
    decision = forms.CharField()
    text = forms.CharField(required=False, max_length=4096, widget=forms.Textarea({"rows": 3}))
    amount = CentsField(required=False, widget=forms.TextInput({"size": 6, "inputmode": "decimal"}))
    category = forms.CharField(required=False)
    also_leave_out = forms.BooleanField(required=False, initial=True)
    token = forms.CharField(max_length=24, initial=new_key, widget=forms.HiddenInput)


def decide(visit: Visit, choice: dict[str, Any], user: User) -> str:
    text = choice["text"].replace("\r\n", "\n")
    match choice["decision"]:
        case "approve":
            pay.approve(visit, actor=user, reason=text)
            return "Approved."
        case "reject":
            terms = {name: choice[name] for name in ("category", "also_leave_out")}
            reject(visit, actor=user, feedback=text, **terms)
            return "Rejected."
        case "return":
            pay.request_return(visit, actor=user, reason=text)
            return "A return will be requested."
        case "message":
            pay.send_message(visit, actor=user, text=text)
            return "The message will be sent."
        case "bonus":
            pay.grant_bonus(visit, choice["amount"] or 0, actor=user, reason=text, token=choice["token"])
            return "The bonus is in the ledger."
        case "read":
            Message.objects.filter(visit__worker=visit.worker_id).update(is_read=True)
            return "Their messages are marked as read."
        case "leave-out":
            leave_out_visit(visit, actor=user, reason=text)
            return "The work is left out of the data set."
    raise ReflectError("Choose one of the decisions on this page.")


class VisitFilter(ShowFilter):
    views = {
        "all": ("All", Q()),
        "attention": ("Needs a person", ~Q(attention_code="")),
        "messages": (
            "Has an unread message",
            Q(pk__in=Message.objects.filter(is_read=False).values("visit")),
        ),
    }


@admin.register(Visit)
class VisitAdmin(RecordAdmin):
    list_display = ["__str__", "worker_id_", "batch", "state", "tasks_done", "started_at", "attention"]
    list_filter = [VisitFilter, "batch__study", "state"]
    list_select_related = ["worker", "batch"]
    search_fields = ["worker__platform_id", "worker__pseudonym", "platform_id"]
    actions = ["approve"]

    @admin.display(description="worker", ordering="worker__platform_id")
    def worker_id_(self, visit: Visit) -> str:
        return visit.worker.platform_id

    @admin.action(description="Approve and pay the selected visits", permissions=["change"])
    def approve(self, request: HttpRequest, visits: QuerySet[Visit]) -> None:
        for_each(request, visits, partial(pay.approve, actor=actor(request)), "Approved")

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        visit = self.item_for(request, object_id)
        form = form_for(request, PayForm)
        if form.is_valid():
            try:
                messages.success(request, decide(visit, form.cleaned_data, actor(request)))
            except ReflectError as error:
                form.add_error(None, str(error))
            else:
                return redirect(request.path)
        work = visit.assignments.exclude(submitted_at=None).select_related("task__dialogue").order_by("-pk")
        return admin_page(
            self,
            request,
            "admin/visit.html",
            f"{visit} by {visit.worker.platform_id}",
            visit=visit,
            form=form,
            platform=PLATFORMS.get(visit.batch.channel),
            may_decide=self.has_change_permission(request),
            undecided=visit.state == Visit.State.SUBMITTED and not pay.is_decided(visit),
            timed_out=pay.is_unpaid_after_time_out(visit),
            letters=Message.objects.filter(visit__worker=visit.worker_id),
            work=work.prefetch_related("inferences__question", "responses__inference")[:20],
            sent=[*visit.payments.order_by("pk"), *visit.notices.order_by("pk")],
            history=audit.history(visit),
        )

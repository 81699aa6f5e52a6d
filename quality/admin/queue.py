"""What every review queue shares: a list, and a page that shows one item beside its dialogue."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html

from collection.admin.base import RecordAdmin, actor, admin_page
from collection.lib.errors import ReflectError
from collection.models import Dialogue, Inference, Response
from collection.studies import audit
from collection.workers.feedback import send_feedback
from quality.review.leases import lease_next, release_lease, take_lease


class DecisionForm(forms.Form):
    decision = forms.CharField()
    reason = forms.CharField(required=False, max_length=1000)
    about = forms.IntegerField(required=False, min_value=0)
    seen = forms.IntegerField(required=False, help_text="How many decisions the page showed.")

    def clean(self) -> None:
        # A button may carry a ready reason, as in "drop: Not plausible". A typed one goes before it.
        decision, _, ready_reason = self.cleaned_data.get("decision", "").partition(": ")
        self.cleaned_data |= {"decision": decision, "reason": self.cleaned_data.get("reason") or ready_reason}


class QueueAdmin(RecordAdmin):
    ordering = ["pk"]
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False
    change_list_template = "admin/review/list.html"

    review_template: str
    decision_form: type[DecisionForm] = DecisionForm
    study_path: str
    waiting: Q

    def dialogue_of(self, item: Any) -> Dialogue:
        raise NotImplementedError

    def answers_of(self, item: Any) -> Sequence[Inference | Response]:
        """The workers' answers that the item is about, which feedback can name."""
        raise NotImplementedError

    def subject_of(self, item: Any) -> Model:
        """The row that decisions on this item are recorded against."""
        return item  # type: ignore[no-any-return]

    def details_of(self, item: Any) -> dict[str, Any]:
        return {}

    def decide(self, item: Any, choice: dict[str, Any], reviewer: User) -> str | None:
        """Carries out a DecisionForm. Returns what was done, or None to stay on the item."""
        raise NotImplementedError

    def get_urls(self) -> list[URLPattern]:
        name = f"{self.opts.app_label}_{self.opts.model_name}_next"
        view = self.admin_site.admin_view(self.next_view)
        return [
            path("next/", view, name=name),
            path("next/<int:study_id>/", view, name=name),
            *super().get_urls(),
        ]

    def page_of(self, name: str, *args: int) -> str:
        return reverse(f"admin:{self.opts.app_label}_{self.opts.model_name}_{name}", args=args)

    def queue(self, request: HttpRequest, study_id: int | None) -> QuerySet[Any]:
        waiting = self.get_queryset(request).filter(self.waiting)
        return waiting.filter(**{self.study_path: study_id}) if study_id else waiting

    def next_view(self, request: HttpRequest, study_id: int | None = None) -> HttpResponse:
        if not self.has_change_permission(request):
            raise PermissionDenied
        ahead = from_script(request)
        if item_id := lease_next(self.queue(request, study_id), actor(request), also_own=not ahead):
            return redirect(self.page_of("change", item_id))
        if ahead:
            return HttpResponse(status=204)
        messages.success(request, "Nothing more is waiting for you here.")
        return redirect(self.page_of("changelist"))

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        item = self.item_for(request, object_id)
        dialogue = self.dialogue_of(item)
        form = self.decision_form(request.POST if request.method == "POST" else None)
        if form.is_valid():
            try:
                outcome = self.carry_out(item, form.cleaned_data, actor(request))
            except ReflectError as error:
                form.add_error(None, str(error))
            else:
                return self.move_on(request, item, dialogue.study_id, outcome)

        queue = self.queue(request, dialogue.study_id)
        may_decide = self.has_change_permission(request)
        is_waiting = queue.filter(pk=item.pk).exists()
        holder = (
            take_lease(self.model, item.pk, actor(request)) if may_decide and is_waiting else request.user
        )
        return admin_page(
            self,
            request,
            self.review_template,
            f"Review {self.opts.verbose_name}",
            item=item,
            dialogue=dialogue,
            form=form,
            answers=self.answers_of(item),
            may_decide=may_decide and holder == request.user,
            other_reviewer=holder if holder != request.user else None,
            is_waiting=is_waiting,
            waiting=queue.count(),
            next_page=self.page_of("next", dialogue.study_id),
            history=list(audit.history(self.subject_of(item))),
            **self.details_of(item),
        )

    @transaction.atomic
    def carry_out(self, item: Model, choice: dict[str, Any], reviewer: User) -> str | None:
        if choice["decision"] == "feedback":
            answers = self.answers_of(item)
            if (choice["about"] or 0) >= len(answers):
                raise unknown_decision()
            send_feedback(answers[choice["about"] or 0], choice["reason"], actor=reviewer)
            return None
        if (holder := take_lease(self.model, item.pk, reviewer)) != reviewer:
            raise ReflectError(f"{holder} has this open.")
        if choice["seen"] not in {None, audit.history(self.subject_of(item)).count()}:
            raise ReflectError("Someone decided on this after you opened it. Nothing was changed.")
        outcome = self.decide(item, choice, reviewer)
        release_lease(item)
        return outcome

    def move_on(self, request: HttpRequest, item: Model, study_id: int, outcome: str | None) -> HttpResponse:
        here = self.page_of("change", item.pk)
        if from_script(request):
            return JsonResponse({"outcome": outcome})
        if outcome is None:
            messages.success(request, "Done.")
            return redirect(here)
        messages.success(request, format_html('{} <a href="{}">Go back to it</a>', outcome, here))
        return redirect(self.page_of("next", study_id))


def from_script(request: HttpRequest) -> bool:
    return request.headers.get("X-Requested-With") == "review.js"


def unknown_decision() -> ReflectError:
    return ReflectError("Choose one of the decisions on this page.")

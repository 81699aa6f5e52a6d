"""What every review queue shares: a list, and a page that shows one item beside its dialogue."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Model, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from django.utils.html import format_html

from collection.admin.base import RecordAdmin, actor, admin_page
from collection.admin.forms import AS_OF, form_for
from collection.lib.errors import ReflectError
from collection.lib.text import count_of
from collection.models import Dialogue, Feedback, Inference, Response
from collection.studies import audit
from collection.workers.feedback import send_feedback
from quality.review.leases import lease_next, let_go, release_lease, take_lease
from quality.verdicts import why_left_out

STAYING_OUTCOMES = {
    "feedback": "Feedback sent.",
    "undo": "Undone.",
    "drop": "Response dropped.",
    "restore": "Response restored.",
}


class DecisionForm(forms.Form):
    decision = forms.CharField()
    reason = forms.CharField(required=False, max_length=1000)
    feedback = forms.CharField(required=False, max_length=1000)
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

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        chosen = request.GET.get(f"{self.study_path}__id__exact", "")
        start = self.page_of("next", *([int(chosen)] if chosen.isdecimal() else []))
        return super().changelist_view(request, {"start_page": start})

    def next_view(self, request: HttpRequest, study_id: int | None = None) -> HttpResponse:
        """The script asks ahead of time, and says which items to `keep` for this reviewer meanwhile."""
        if not self.has_change_permission(request):
            raise PermissionDenied
        queue, reviewer = self.queue(request, study_id), actor(request)
        keep = [int(pk) for pk in request.GET.getlist("keep") if pk.isdecimal() and len(pk) < 18]
        let_go(self.model, reviewer, keep=keep)
        if item_id := lease_next(queue.exclude(pk__in=keep), reviewer, also_own=True):
            return redirect(self.page_of("change", item_id))
        taken = queue.exclude(pk__in=keep).count()
        note = (
            f"Other reviewers have the rest open: {count_of(taken, 'item')}."
            if taken
            else "Nothing more is waiting for you here."
        )
        if from_script(request):
            return JsonResponse({"outcome": note})
        messages.success(request, note)
        return redirect(self.page_of("changelist"))

    def gone(self, request: HttpRequest) -> HttpResponse:
        note = "That item is no longer there. Its work may have been erased or left out."
        if from_script(request):
            return JsonResponse({"outcome": note}, status=410)
        messages.warning(request, note)
        return redirect(self.page_of("changelist"))

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            item = self.item_for(request, object_id)
        except Http404:
            return self.gone(request)
        dialogue = self.dialogue_of(item)
        form = form_for(request, self.decision_form)
        if form.is_valid():
            try:
                outcome = self.carry_out(item, form.cleaned_data, actor(request))
            except ReflectError as error:
                form.add_error(None, str(error))
            else:
                return self.move_on(request, item, dialogue.study_id, outcome, form.cleaned_data["decision"])

        queue = self.queue(request, dialogue.study_id)
        answers = self.answers_of(item)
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
            answers=answers,
            left_out=next(filter(None, map(why_left_out, answers)), ""),
            told=Feedback.objects.filter(worker=answers[0].assignment.worker_id).order_by("-pk")[:5]
            if answers
            else [],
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
            self.coach(item, choice["feedback"] or choice["reason"], choice["about"] or 0, reviewer)
            return None
        if (holder := take_lease(self.model, item.pk, reviewer)) != reviewer:
            raise ReflectError(f"{holder} has this open.")
        if choice["seen"] not in {None, audit.history(self.subject_of(item)).count()}:
            raise ReflectError("Someone decided on this after you opened it. Nothing was changed.")
        outcome = self.decide(item, choice, reviewer)
        release_lease(item)
        if choice.get("feedback"):
            self.coach(item, choice["feedback"], choice["about"] or 0, reviewer)
            return outcome and f"{outcome} Feedback sent."
        return outcome

    def coach(self, item: Model, text: str, about: int, reviewer: User) -> None:
        if about >= len(answers := self.answers_of(item)):
            raise unknown_decision()
        send_feedback(answers[about], text, actor=reviewer)

    def move_on(
        self, request: HttpRequest, item: Model, study_id: int, outcome: str | None, decision: str = ""
    ) -> HttpResponse:
        here = self.page_of("change", item.pk)
        stayed = STAYING_OUTCOMES.get(decision, "Done.")
        if from_script(request):
            # With this time, an undo is refused if anyone has decided since.
            return JsonResponse({"outcome": outcome or stayed, AS_OF: timezone.now().isoformat()})
        if outcome is None:
            messages.success(request, stayed)
            return redirect(here)
        messages.success(request, format_html('{} <a href="{}">Go back to it</a>', outcome, here))
        return redirect(self.page_of("next", study_id))


def from_script(request: HttpRequest) -> bool:
    return request.headers.get("X-Requested-With") == "review.js"


def unknown_decision() -> ReflectError:
    return ReflectError("Choose one of the decisions on this page.")

"""What every review queue shares: a list, and a page that shows one item beside its dialogue."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html

from collection import decisions
from collection.admin.base import RecordAdmin, actor, admin_page
from collection.errors import ReflectError
from collection.models import Dialogue


class DecisionForm(forms.Form):
    decision = forms.CharField()
    reason = forms.CharField(required=False, max_length=1000)


class QueueAdmin(RecordAdmin):
    ordering = ["pk"]
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False

    review_template: str
    decision_form: type[DecisionForm] = DecisionForm
    study_path: str
    waiting: Q

    def dialogue_of(self, item: Any) -> Dialogue:
        raise NotImplementedError

    def subject_of(self, item: Any) -> Model:
        """The row that decisions on this item are recorded against."""
        return item  # type: ignore[no-any-return]

    def details_of(self, item: Any) -> dict[str, Any]:
        return {}

    def decide(self, item: Any, choice: dict[str, Any], reviewer: User) -> str | None:
        """Carries out a DecisionForm. Returns what was done, or None to stay on the item."""
        raise NotImplementedError

    def page_of(self, name: str, *args: int) -> str:
        return reverse(f"admin:{self.opts.app_label}_{self.opts.model_name}_{name}", args=args)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        item = self.item_for(request, object_id)
        dialogue = self.dialogue_of(item)
        queue = self.get_queryset(request).filter(self.waiting, **{self.study_path: dialogue.study_id})
        form = self.decision_form(request.POST if request.method == "POST" else None)
        if form.is_valid():
            try:
                with transaction.atomic():
                    outcome = self.decide(item, form.cleaned_data, actor(request))
            except ReflectError as error:
                form.add_error(None, str(error))
            else:
                return self.move_on(request, item, queue, outcome)
        following = next_in(queue, item)
        context = {
            "item": item,
            "dialogue": dialogue,
            "form": form,
            "may_decide": self.has_change_permission(request),
            "waiting": queue.count(),
            "next_page": following and self.page_of("change", following),
            "history": decisions.history(self.subject_of(item)),
            **self.details_of(item),
        }
        return admin_page(self, request, self.review_template, f"Review {self.opts.verbose_name}", **context)

    def move_on(
        self, request: HttpRequest, item: Model, queue: QuerySet[Any], outcome: str | None
    ) -> HttpResponse:
        here = self.page_of("change", item.pk)
        if outcome is None:
            return redirect(here)
        messages.success(request, format_html('{} <a href="{}">Go back to it</a>', outcome, here))
        following = next_in(queue, item)
        return redirect(self.page_of("change", following) if following else self.page_of("changelist"))


def next_in(queue: QuerySet[Any], item: Model) -> int | None:
    ids = queue.order_by("pk").values_list("pk", flat=True)
    return ids.filter(pk__gt=item.pk).first() or ids.filter(pk__lt=item.pk).first()


def unknown_decision() -> ReflectError:
    return ReflectError("Choose one of the decisions on this page.")

"""What admin forms share. `reflect_site.admin.acting_once` says how they come to act once."""

from dataclasses import dataclass
from typing import Any, TypeVar

from django import forms
from django.http import HttpRequest, QueryDict

Form = TypeVar("Form", bound=forms.BaseForm)
AS_OF = "as_of"


@dataclass
class Typed:
    """What a form held when it was refused as stale."""

    values: QueryDict
    is_shown: bool = False


def form_for(request: HttpRequest, form_class: type[Form], *, button: str = "", **options: Any) -> Form:
    """The form as it was posted, or else a fresh one, which holds what a stale page had in it.

    On a page with several forms, `button` names the one that sends this form.
    """
    if request.method == "POST" and (not button or button in request.POST):
        return form_class(request.POST, request.FILES, **options)
    form, typed = form_class(**options), getattr(request, "typed", None)
    if typed and (not button or button in typed.values):
        typed.is_shown = True
        form.initial = dict(form.initial) | {
            name: field.widget.value_from_datadict(typed.values, {}, name)
            for name, field in form.fields.items()
            if not field.widget.is_hidden
        }
    return form

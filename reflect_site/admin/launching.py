"""Launching with a cost preview, and steering the batches that run."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.crypto import salted_hmac
from django.views.decorators.http import require_POST

from collection.admin.base import CentsField, actor, telling_refusals
from collection.admin.forms import form_for
from collection.batches.lifecycle import close_batch, pause_batch, publish_batch, resume_batch
from collection.batches.quotes import Quote
from collection.batches.requests import request_batch
from collection.channels import CHANNELS
from collection.channels.base import BatchRequest
from collection.channels.link import invite
from collection.lib.errors import ReflectError
from collection.lib.money import decimal_amount
from collection.lib.text import listed
from collection.models import Batch, Roster, StageNumber, Study
from collection.models.studies import new_key
from collection.models.terms import LinkTerms, PlatformTerms, ProlificTerms, Terms
from evaluation.draws import SPLITS
from evaluation.models import Rubric
from evaluation.models.rounds import RATING_STAGE
from reflect_site.admin.pages import study_page, study_view
from reflect_site.services.launching import LaunchPlan, launch_plan, plan_launch, plan_rating

GROUPS = {
    "": ["stages", "channel", "reward_1", "reward_2", "limit", "fill_gaps", "judgments_only"],
    "Time": ["hold_minutes", "minutes_per_task", "tasks_per_visit"],
    "Rosters": ["admit_roster", "bar_roster"],
    **{group.heading: list(group.model_fields) for group in (LinkTerms, PlatformTerms, ProlificTerms)},
}


def term_field(name: str) -> forms.Field:
    """Makes the form's field for a term. `Terms` checks what is typed."""
    term = Terms.model_fields[name]
    text = term.description or ""
    shown: dict[str, Any] = {
        "label": term.title,
        "help_text": f"{text[0].upper()}{text[1:]}.",
        "required": False,
    }
    if name.endswith("_roster"):
        return forms.ModelChoiceField(Roster.objects.all(), to_field_name="name", **shown)
    if term.annotation is bool:
        return forms.BooleanField(**shown)
    if term.annotation in (int, int | None):
        return forms.IntegerField(initial=term.default, **shown)
    is_long = name in {"description", "filters", "allowlist", "exclude_studies"}
    widget = forms.Textarea({"rows": 3}) if is_long else None
    return forms.CharField(initial=term.default or "", widget=widget, **shown)


class LaunchForm(forms.Form):
    GROUPS = GROUPS
    stages = forms.ChoiceField(
        choices=[("12", "Both stages"), *((str(n), label) for n, label in StageNumber.choices)]
    )
    channel = forms.ChoiceField(
        choices=[(name, each.label[0].upper() + each.label[1:]) for name, each in CHANNELS.items()]
    )
    reward_1 = CentsField(label="Reward for a Stage 1 task", required=False, help_text="Such as 0.50.")
    reward_2 = CentsField(label="Reward for a Stage 2 task", required=False)
    token = forms.CharField(initial=new_key, widget=forms.HiddenInput)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields |= {name: term_field(name) for name in Terms.model_fields.keys() - {"channel", "reward"}}

    def groups(self) -> list[tuple[str, list[forms.BoundField], bool]]:
        fields = {
            title: [self[name] for name in names if name in self.fields]
            for title, names in self.GROUPS.items()
        }
        return [(title, each, any(field.errors for field in each)) for title, each in fields.items()]

    def request(self, study: Study, stage: int, cents: int | None) -> BatchRequest:
        typed = self.cleaned_data | {"reward": decimal_amount(cents or 0)}
        given = {name: str(typed[name]) for name in Terms.model_fields if typed.get(name) not in (None, "")}
        if typed.get("stages") == "12" and stage == StageNumber.INFERENCES:
            given.pop("judgments_only")
        # The key is unique, so a confirmation that is posted twice launches once.
        key = salted_hmac(str(stage), self.cleaned_data["token"], algorithm="sha1").hexdigest()[:24]
        return request_batch(study, stage, Terms.read(given), key=key)

    def requests(self, study: Study) -> list[BatchRequest]:
        return [
            self.request(study, int(stage), self.cleaned_data[f"reward_{stage}"])
            for stage in self.cleaned_data["stages"]
        ]

    def plan(self, requests: list[BatchRequest]) -> LaunchPlan:
        return plan_launch(requests)


class RateForm(LaunchForm):
    GROUPS = GROUPS | {
        "": [
            "round",
            "rubric",
            "systems",
            "speaker",
            "split",
            "raters",
            "limit",
            "every_item",
            "channel",
            "reward",
        ]
    }
    round = forms.IntegerField(
        required=False,
        min_value=1,
        max_value=30_000,
        help_text="An earlier round to go on with. Empty for a new one.",
    )
    rubric = forms.ModelChoiceField(
        Rubric.objects.order_by("name"),
        to_field_name="name",
        initial="ssi",
        empty_label=None,
        help_text="An earlier round keeps its own.",
    )
    systems = forms.CharField(
        required=False, help_text="Such as original,reflect. Empty for the rubric's usual ones."
    )
    speaker = forms.CharField(required=False, help_text="To label every turn of this speaker.")
    split = forms.ChoiceField(required=False, choices=[(each, each) for each in ["", *SPLITS]])
    raters = forms.IntegerField(required=False, help_text="For each item. Empty for the rubric's number.")
    every_item = forms.BooleanField(
        required=False, help_text="All responses or inferences, and not one for each context."
    )
    reward = CentsField(label="Reward for a task", required=False, help_text="Such as 0.30.")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        shown = {"token", *(name for names in self.GROUPS.values() for name in names)}
        self.fields = {name: field for name, field in self.fields.items() if name in shown}
        self.fields[
            "limit"
        ].help_text = (
            "Dialogues or inferences for a new round. For an earlier one, a random sample of this many items."
        )

    def requests(self, study: Study) -> list[BatchRequest]:
        return [self.request(study, RATING_STAGE, self.cleaned_data["reward"])]

    def plan(self, requests: list[BatchRequest]) -> LaunchPlan:
        given = self.cleaned_data
        return plan_rating(
            requests[0],
            rubric=given["rubric"].name,
            systems=listed(given["systems"]),
            round_number=given["round"],
            **{name: given[name] for name in ("raters", "speaker", "split", "every_item")},
        )


def summary(quotes: list[Quote]) -> str:
    """What a person confirms: the batches with their prices, and then their tasks and cents in all."""
    batches = ";".join(
        f"{each.price.terms.channel},{each.request.stage},{each.price.terms.reward_cents}" for each in quotes
    )
    return f"{batches}/{sum(each.tasks for each in quotes)}/{sum(each.total_cents for each in quotes)}"


def covers(confirmed: str, quotes: list[Quote]) -> bool:
    """Whether a confirmed summary still holds. Work that came in meanwhile only makes a launch smaller."""
    (batches, *sizes), (batches_now, *sizes_now) = confirmed[:1000].split("/"), summary(quotes).split("/")
    return (batches, len(sizes)) == (batches_now, len(sizes_now)) and all(
        then.isdecimal() and int(now) <= int(then) for then, now in zip(sizes, sizes_now, strict=True)
    )


@study_view("add_batch")
def launch_page(request: HttpRequest, study: Study) -> HttpResponse:
    initial = {"fill_gaps": "gaps" in request.GET, "stages": request.GET.get("stage")}
    return quote_and_launch(request, study, form_for(request, LaunchForm, initial=initial))


@study_view("add_batch")
def rate_page(request: HttpRequest, study: Study) -> HttpResponse:
    rubrics = {str(number): name for number, name in study.rounds.values_list("number", "rubric")}
    number = request.GET.get("round", "")
    initial = {"round": number, "rubric": rubrics[number]} if number in rubrics else {}
    return quote_and_launch(request, study, form_for(request, RateForm, initial=initial))


def quote_and_launch(request: HttpRequest, study: Study, form: LaunchForm) -> HttpResponse:
    cautions: list[str] = []
    quotes: list[Quote] = []
    warning = currency_change = ""
    if form.is_valid():
        warning = CHANNELS[form.cleaned_data["channel"]].launch_warning()
        try:
            requests = form.requests(study)
            if study.batches.filter(key__in=[each.key for each in requests]).exists():
                messages.warning(
                    request, "That form has been launched already. Use this new one to launch more."
                )
                return redirect(request.path)
            if warning and "anyway" not in request.POST:
                raise ReflectError(warning)
            plan = form.plan(requests)
            cautions = plan.warnings() + (plan.round.warnings() if plan.round else [])
            quotes, currency_change = plan.quotes, plan.currency_change
            accepts = "accept_currency" in request.POST
            is_confirmed = covers(request.POST.get("confirm", ""), quotes)
            if is_confirmed and (accepts or not currency_change):
                opened = launch_plan(plan, actor=actor(request), accept_currency=accepts)
                messages.success(request, f"Open: {', '.join(str(each.batch) for each in opened)}.")
                return redirect("admin:study_overview", study.pk)
            if "confirm" in request.POST:
                cause = "of the currency" if is_confirmed else "the cost has changed"
                messages.warning(
                    request, f"Nothing was launched, because {cause}. Check it, and press Launch again."
                )
        except ReflectError as error:
            quotes = []
            form.add_error(None, str(error))
    total = sum(quote.total_cents for quote in quotes)
    return study_page(
        request,
        study,
        "launch",
        form=form,
        quotes=quotes,
        cautions=cautions,
        summary=summary(quotes),
        total=total,
        warning=warning,
        currency_change=currency_change,
    )


def the_batch(pk: int, batch_id: int) -> QuerySet[Batch]:
    return Batch.objects.filter(study=pk, pk=batch_id)


@study_view("change_batch", the_batch)
@require_POST
def change_batch(request: HttpRequest, study: Study, batch_id: int) -> HttpResponse:
    changes: dict[str, Any] = {
        "Paused": pause_batch,
        "Resumed": resume_batch,
        "Closed": close_batch,
        "Published": publish_batch,
    }
    batch = get_object_or_404(study.batches, pk=batch_id)
    if change := changes.get(request.POST.get("change", "")):
        with telling_refusals(request):
            change(batch, actor=actor(request))
            messages.success(request, f"{batch} is {batch.state}.")
    return redirect("admin:study_overview", study.pk)


class InviteForm(forms.Form):
    names = forms.CharField(widget=forms.Textarea({"rows": 6}), label="Names, one on each line")


@study_view("change_batch", the_batch)
def invites_page(request: HttpRequest, study: Study, batch_id: int) -> HttpResponse:
    batch = get_object_or_404(study.batches, pk=batch_id, channel="link")
    form, links = form_for(request, InviteForm), {}
    if form.is_valid():
        try:
            names = filter(None, map(str.strip, form.cleaned_data["names"].splitlines()))
            links = {name: invite(batch, name) for name in names}
        except ReflectError as error:
            form.add_error("names", str(error))
    return study_page(request, study, "invites", batch=batch, form=form, links=links.items())

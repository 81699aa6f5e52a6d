"""Launching a batch or a rating round: first a plan with its cost, then the launch of exactly that plan."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from collection.batches.lifecycle import launch, open_twin
from collection.batches.quotes import (
    Quote,
    places_to_judge_again,
    quote_for,
    reopening_quotes,
    unoffered_places,
    why_nothing_to_launch,
)
from collection.channels import link
from collection.channels.base import BatchRequest
from collection.db.locks import lock_study
from collection.lib.errors import ReflectError
from collection.lib.money import format_money, parse_cents
from collection.lib.text import count_of
from collection.models import Batch, Study
from collection.pay.budget import require_within_budget
from collection.tasks.planted import stock_checks
from evaluation.models import Round
from evaluation.ratings.plans import Plan, plan_round, plan_sample
from evaluation.ratings.qualification import places_lacking, take_more_candidates
from evaluation.ratings.rounds import find_round, new_round
from evaluation.ratings.rubrics import find_rubric
from quality.gaps import GAP_FINDERS
from reflect_site.services.settings import apply_settings
from reflect_site.services.settings_schema import cleaned


@dataclass(frozen=True)
class LaunchPlan:
    study: Study
    quotes: list[Quote]
    settings: Mapping[str, Any] = field(default_factory=dict)  # These change together with the launch.
    round: Plan | None = None
    enlarged: Round | None = None  # A qualification round that is to take more candidates.

    @property
    def total_cents(self) -> int:
        return sum(quote.total_cents for quote in self.quotes)

    @property
    def total(self) -> str:
        return self.quotes[0].money(self.total_cents)

    @property
    def budget_cents(self) -> int | None:
        """The budget that holds once the plan's settings are stored."""
        return parse_cents(new) if (new := self.settings.get("budget")) else self.study.budget_cents

    def warnings(self) -> list[str]:
        """Says what else the launch does, and names the work on gaps that its total doesn't cover."""
        if self.enlarged:
            return [f"This closes the running batches of {self.enlarged}. Send candidates the new link."]
        if not any(quote.reopens or quote.request.terms.fill_gaps for quote in self.quotes):
            return []
        if count := len(places_to_judge_again(self.study)) - sum(quote.more_room for quote in self.quotes):
            return [
                f"Not in this total: Stage 2 for {count_of(count, 'dialogue')} whose inferences were "
                "left out. Fill Stage 2's gaps for that or, if its batch is closed, launch it again."
            ]
        return []

    @property
    def currency_change(self) -> str:
        """What would become of the budget, if the platform's account pays in another currency."""
        study, quote = self.study, self.quotes[-1]
        if self.budget_cents is None or quote.price.currency == study.currency:
            return ""
        before, after = format_money(self.budget_cents, study.currency), quote.money(self.budget_cents)
        return f"This account pays in {quote.price.currency}, so the budget of {before} would become {after}."


@dataclass(frozen=True)
class Launched:
    batch: Batch
    invites: dict[str, str]  # Each invited person's own link.


def plan_launch(requests: list[BatchRequest], **settings: Any) -> LaunchPlan:
    """Prices one stage, or both in order. Nothing is stored or changed."""
    settings, quotes = given_settings(settings), quotes_for(requests)
    if not quotes[0].tasks and not open_twin(quotes[0].request):
        raise ReflectError(why_nothing_to_launch(quotes[0].request))
    return within_budget(LaunchPlan(requests[0].study, quotes, settings))


def plan_rating(
    request: BatchRequest,
    *,
    rubric: str = "ssi",
    systems: Sequence[str] = (),
    round_number: int | None = None,
    raters: int | None = None,
    speaker: str = "",
    split: str = "",
    every_item: bool = False,
    **settings: Any,
) -> LaunchPlan:
    """Prices a new round, or what an earlier one still lacks."""
    study, limit, settings = request.study, request.terms.limit, given_settings(settings)
    if not round_number:
        rated = new_round(study, find_rubric(rubric), systems, speaker=speaker, split=split, raters=raters)
        drawn = plan_round(rated, limit, every_item=every_item)
        return within_budget(LaunchPlan(study, [quote_round(request, rated, drawn)], settings, drawn))
    rated = find_round(study, round_number)
    if every_item or split not in {"", rated.split}:
        raise ReflectError(f"{rated} keeps its own items. Open a new round for other ones.")
    if not set(systems) <= set(rated.systems):
        raise ReflectError(f"{rated} has only these systems: {', '.join(rated.systems)}.")
    if raters is not None and raters != rated.raters:
        has_tasks = study.tasks.filter(round=rated.number).exists()
        is_raised = has_tasks and bool(rated.pass_mark) and raters > rated.raters
        if (has_tasks and not is_raised) or not 1 <= raters <= rated.most_raters:
            raise ReflectError(f"{rated} has {rated.raters} raters, and that can't change to {raters}.")
        rated.raters = raters
        if is_raised:
            quote = quote_round(request, rated, None, pool=places_lacking(rated))
            return within_budget(LaunchPlan(study, [quote], settings, enlarged=rated))
    planned = plan_sample(rated, limit, speaker=speaker, systems=systems)
    return within_budget(LaunchPlan(study, [quote_round(request, rated, planned)], settings, planned))


def quote_round(request: BatchRequest, rated: Round, planned: Plan | None, pool: Sequence[int] = ()) -> Quote:
    """Prices the round's waiting tasks, and those that are planned."""
    request = replace(request, round=rated.number, instructions=rated.instructions)
    if not planned:
        return quote_for(request, pool=pool)
    if planned.is_uneven:  # The limit has counted dialogues or items, and a batch would take it for tasks.
        request = replace(request, terms=request.terms.but(limit=None))
    return quote_for(request, planned.tasks, minutes=planned.minutes_per_task)


def given_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    return cleaned({key: value for key, value in settings.items() if value is not None})


def within_budget(plan: LaunchPlan) -> LaunchPlan:
    require_within_budget(plan.study, plan.total_cents, new_budget_cents=plan.budget_cents)
    return plan


def quotes_for(requests: list[BatchRequest]) -> list[Quote]:
    """Prices batches that are launched together, in stage order, with the gap tasks that they ask for."""
    quotes: list[Quote] = []
    for request in requests:
        new_tasks = GAP_FINDERS[request.stage](request.study) if request.terms.fill_gaps else []
        upcoming = sum(len(each.new_tasks) for each in quotes)
        quotes += reopening_quotes(request.study, request.stage) if request.terms.fill_gaps else []
        if new_tasks or upcoming or unoffered_places(request.kind, 1) or (len(requests) == 1 and not quotes):
            quotes.append(quote_for(request, new_tasks, upcoming=upcoming))
    if not quotes:
        raise ReflectError(why_nothing_to_launch(requests[0]))
    return quotes


@transaction.atomic
def launch_plan(
    plan: LaunchPlan, *, actor: User | None, invite: Sequence[str] = (), accept_currency: bool = False
) -> list[Launched]:
    """Opens all of the plan's batches or none. A plan whose batches' keys are stored has been launched."""
    if plan.currency_change and not (accept_currency or "budget" in plan.settings):
        raise ReflectError(
            f"Nothing was launched. {plan.currency_change} Give the budget again, in that currency.",
            code="currency",
        )
    lock_study(plan.study.pk)
    keys = [quote.request.key for quote in plan.quotes if not quote.reopens]
    batches = list(plan.study.batches.filter(key__in=keys))
    if not batches:
        apply_settings(plan.study, plan.settings, actor=actor)
        if plan.round:
            plan.round.instructions.save()
        if plan.enlarged:
            take_more_candidates(plan.enlarged)
        batches = [launch(quote, actor=actor) for quote in plan.quotes]
        if plan.round:
            plan.round.store()
        if any(batch.traits.judges for batch in batches):
            stock_checks(plan.study)
    return [Launched(batch, {name: link.invite(batch, name) for name in invite}) for batch in batches]

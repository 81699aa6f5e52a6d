"""Launching a batch or a rating round: first a plan with its cost, then the launch of exactly that plan."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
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
from collection.channels import CHANNELS, link
from collection.channels.base import PROLIFIC_TERMS
from collection.db.locks import lock_study
from collection.lib import shapes
from collection.lib.errors import ReflectError
from collection.lib.money import format_money, parse_cents
from collection.lib.text import count_of
from collection.models import Batch, StageNumber, Study
from collection.pay.budget import require_within_budget
from collection.tasks.planted import stock_checks
from collection.workers.rosters import find_roster
from evaluation.models import Round
from evaluation.ratings.plans import Plan, plan_round, plan_sample
from evaluation.ratings.qualification import places_lacking, take_more_candidates
from evaluation.ratings.rounds import find_round, new_round
from evaluation.ratings.rubrics import find_rubric
from quality.gaps import missing_inferences, missing_responses
from reflect_site.services.settings import apply_settings
from reflect_site.services.settings_schema import cleaned

# The batch's fields that a researcher may set.
TERMS = [
    "channel", "limit", "fills_gaps", "invite_only", "hold_minutes", "minutes_per_task", "tasks_per_visit",
    "id_parameter", "completion_code", "return_url", "approve_after_hours", "countries", "min_approval_rate",
    "min_approved", "ask_payment", "judgments_only", "admit_roster", "bar_roster", *PROLIFIC_TERMS,
]  # fmt: skip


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

    def warnings(self) -> list[str]:
        """Says what else the launch does, and names the work on gaps that its total doesn't cover."""
        if self.enlarged:
            return [f"This closes the running batches of {self.enlarged}. Send candidates the new link."]
        if not any(quote.reopens or quote.batch.fills_gaps for quote in self.quotes):
            return []
        whole_tasks = Batch(study=self.study, stage=StageNumber.RESPONSES)
        if count := len(places_to_judge_again(whole_tasks)) - sum(quote.more_room for quote in self.quotes):
            return [
                f"Not in this total: Stage 2 for {count_of(count, 'dialogue')} whose inferences were "
                "left out. Fill Stage 2's gaps for that or, if its batch is closed, launch it again."
            ]
        return []

    @property
    def currency_change(self) -> str:
        """What would become of the budget, if the platform's account pays in another currency."""
        study, quote = self.study, self.quotes[-1]
        if study.budget_cents is None or quote.batch.currency == study.currency:
            return ""
        before, after = format_money(study.budget_cents, study.currency), quote.money(study.budget_cents)
        return f"This account pays in {quote.batch.currency}, so the budget of {before} would become {after}."


@dataclass(frozen=True)
class Launched:
    batch: Batch
    invites: dict[str, str]  # Each invited person's own link.


def draft_batch(study: Study, stage: int, reward: object = None, **terms: Any) -> Batch:
    """An unsaved batch. A term that is None keeps its default."""
    shapes.mapping(terms, (), TERMS)
    if study.archived:
        raise ReflectError(f"{study.name} is archived. Bring it back before you launch it.")
    given = {
        name: ("," if name in {"countries", "devices"} else "\n").join(map(str, value))
        if isinstance(value, list | tuple)
        else value
        for name, value in terms.items()
        if value is not None
    }
    for name in given.keys() & {"admit_roster", "bar_roster"}:
        given[name] = find_roster(str(given[name]))
    draft = Batch(study=study, stage=stage, reward_cents=parse_cents(str(reward or 0)), **given)
    if draft.channel not in CHANNELS:
        raise ReflectError(f"There is no channel named “{draft.channel}”. There are: {', '.join(CHANNELS)}.")
    if draft.judgments_only and (stage != StageNumber.RESPONSES or draft.fills_gaps):
        raise ReflectError("Only a Stage 2 batch that fills no gaps can ask for judgments alone.")
    if draft.channel != "prolific":
        for name in PROLIFIC_TERMS:
            if getattr(draft, name) != getattr(Batch(), name):
                raise ReflectError(f"“{name.replace('_', ' ')}” applies only to Prolific.")
    return draft


def plan_launch(drafts: list[Batch], **settings: Any) -> LaunchPlan:
    """Prices one stage, or both in order. Nothing is stored."""
    study = drafts[0].study
    settings = with_new_budget(study, settings)
    return LaunchPlan(study, priced(study, drafts), settings)


def plan_rating(
    draft: Batch,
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
    study = draft.study
    settings = with_new_budget(study, settings)
    if not round_number:
        rated = new_round(study, find_rubric(rubric), systems, speaker=speaker, split=split, raters=raters)
        drawn = plan_round(draft, rated, every_item=every_item)
        return LaunchPlan(study, [quote_for(draft, drawn.tasks)], settings, drawn)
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
            draft.round, draft.instructions = rated.number, rated.instructions
            return LaunchPlan(study, [quote_for(draft, pool=places_lacking(rated))], settings, enlarged=rated)
    planned = plan_sample(draft, rated, speaker=speaker, systems=systems)
    return LaunchPlan(study, [quote_for(draft, planned.tasks if planned else ())], settings, planned)


def with_new_budget(study: Study, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the settings that were given. A new budget counts for the quote, but isn't stored yet."""
    given = cleaned({key: value for key, value in settings.items() if value is not None})
    if given.get("budget"):
        study.budget_cents = parse_cents(given["budget"])
    return given


def priced(study: Study, drafts: list[Batch]) -> list[Quote]:
    quotes = quotes_for(drafts)
    if not quotes[0].tasks and not open_twin(quotes[0].batch):
        raise ReflectError(why_nothing_to_launch(quotes[0].batch))
    require_within_budget(study, sum(quote.total_cents for quote in quotes))
    return quotes


def quotes_for(drafts: list[Batch]) -> list[Quote]:
    """Prices batches that are launched together, in stage order, with the gap tasks that they ask for."""
    quotes: list[Quote] = []
    for draft in drafts:
        find = missing_inferences if draft.stage == StageNumber.INFERENCES else missing_responses
        new_tasks = find(draft.study) if draft.fills_gaps else []
        upcoming = sum(len(each.new_tasks) for each in quotes)
        quotes += reopening_quotes(draft.study, draft.stage) if draft.fills_gaps else []
        if new_tasks or upcoming or unoffered_places(draft, 1) or (len(drafts) == 1 and not quotes):
            quotes.append(quote_for(draft, new_tasks, upcoming=upcoming, alone=False))
    if not quotes:
        raise ReflectError(why_nothing_to_launch(drafts[0]))
    return quotes


@transaction.atomic
def launch_plan(
    plan: LaunchPlan, *, actor: User | None = None, invite: Sequence[str] = (), accept_currency: bool = False
) -> list[Launched]:
    """Opens all of the plan's batches or none. A plan whose batches' keys are stored has been launched."""
    if plan.currency_change and not (accept_currency or "budget" in plan.settings):
        raise ReflectError(
            f"Nothing was launched. {plan.currency_change} Give the budget again, in that currency.",
            code="currency",
        )
    lock_study(plan.study.pk)
    keys = [quote.batch.key for quote in plan.quotes if not quote.reopens]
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
        if any(batch.stage == StageNumber.RESPONSES for batch in batches):
            stock_checks(plan.study)
    return [Launched(batch, {name: link.invite(batch, name) for name in invite}) for batch in batches]

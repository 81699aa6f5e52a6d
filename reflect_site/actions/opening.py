"""What all actions that open a batch share: the terms, the quote, its questions, and the opening."""

from dataclasses import dataclass, replace
from typing import Any

from django.conf import settings
from django.db import transaction

from collection.access.rights import require
from collection.access.spending import require_spending_through
from collection.addresses import shared_url
from collection.batches.lifecycle import launch
from collection.batches.quotes import Quote
from collection.batches.requests import request_batch
from collection.batches.terms import terms_of, what_room_waits_for
from collection.channels import CHANNELS, link
from collection.channels.base import BatchRequest
from collection.db.locks import lock_study
from collection.lib.errors import Note, Remedy
from collection.lib.inputs import Amount, Lines, option
from collection.lib.money import format_money, parse_cents
from collection.lib.text import count_of
from collection.lib.watching import Outcome, Watcher
from collection.models import Batch, Study
from collection.models.terms import ChannelTerms, LinkTerms, unchecked_terms
from collection.pay.budget import require_within_budget
from collection.stages import STAGES
from collection.studies.showing import check_shown_fields
from reflect_site.actions.base import COST, Actor, Plan, Question, StudyAction
from reflect_site.services.settings import apply_settings
from reflect_site.services.study_settings import Settings


@dataclass(frozen=True)
class Quoted:
    study: Study
    quotes: list[Quote]


class Opening(StudyAction, ChannelTerms):
    permission, switches = "collection.add_batch", ("yes", "dry_run")

    invite: Lines = option(
        (),
        "the names that get a personal link; then only those links work",
        not_blank=True,
        placeholder="NAME",
        heading=LinkTerms.heading,
    )
    budget: Amount | None = option(
        None, "set the most that the whole study may spend", placeholder="500", heading="The study's settings"
    )

    def authorize(self, actor: Actor) -> None:
        """Checks the grant before anything is quoted, since a quote already calls the platform."""
        super().authorize(actor)
        require_spending_through(actor, CHANNELS[self.channel])

    def request(self, study: Study, stage: int, **changes: object) -> BatchRequest:
        if not CHANNELS[self.channel].takes("invite_only"):
            self.refuse(["invite"], "Only a link has personal links.")
        terms = unchecked_terms(vars(self) | {"invite_only": self.invite_only or bool(self.invite)} | changes)
        return request_batch(study, stage, terms, named=self.model_fields_set)

    def settings(self) -> dict[str, Any]:
        """The study's settings that change together with the launch."""
        return self.model_dump(include=set(Settings.model_fields), exclude_none=True)

    def cautions(self) -> list[Question]:
        warning = CHANNELS[self.channel].launch_warning()
        return (
            [Question(f"{warning} Try this channel anyway?", "closed_channel", "go on anyway")]
            if warning
            else []
        )

    def planned(
        self, actor: Actor, quoted: Quoted, notes: list[Note], questions: list[Question]
    ) -> Plan[Any]:
        """Holds the quotes against the budget, and adds their cost, warnings and questions."""
        if self.settings():
            require(actor, "collection.change_study")
        study, quotes = quoted.study, quoted.quotes
        notes += check_shown_fields(study, study.show)
        cents, last = sum(each.total_cents for each in quotes), quotes[-1]
        budget = parse_cents(self.budget) if self.budget else study.budget_cents
        require_within_budget(study, cents, new_budget_cents=budget)
        if budget is not None and last.price.currency != study.currency:
            change = (
                f"This account pays in {last.price.currency}, so the budget of "
                f"{format_money(budget, study.currency)} would become {last.money(budget)}."
            )
            if self.budget:
                notes.append(Note(change, "currency"))
            else:
                # A yes in advance doesn't answer this, since a script may not know the account's currency.
                remedy = Remedy("To give the budget in that currency", budget=None)
                text = f"{change} Is that the budget you want?"
                questions.append(Question(text, "currency", otherwise=remedy))
        if cents:
            questions.append(
                Question(f"Launch for up to {last.money(cents)}?", COST, f"spend up to {last.money(cents)}")
            )
        batches = [
            {
                "stage": each.request.stage,
                "channel": each.price.terms.channel,
                "reward": each.price.terms.reward,
            }
            for each in quotes
        ]
        estimate = {"tasks": sum(each.tasks for each in quotes), "total_cents": cents}
        return Plan(
            actor,
            quoted,
            estimate | {"currency": last.price.currency, "batches": batches},
            [(each.request.kind.stage_label, rows_of(each)) for each in quotes],
            [*dict.fromkeys(note for each in quotes for note in each.warnings()), *notes],
            questions,
        )

    def open(self, plan: Plan[Any]) -> list[Batch]:
        return [launch(quote, actor=plan.actor) for quote in plan.subject.quotes]

    def apply(self, plan: Plan[Quoted], watcher: Watcher) -> Outcome:
        """Opens all of the plan's batches or none. A plan whose batches' keys are stored has been applied."""
        study = plan.subject.study
        keys = [each.request.key for each in plan.subject.quotes if not each.reopens]
        with transaction.atomic():
            lock_study(study.pk)
            if not (batches := list(study.batches.filter(key__in=keys))):
                apply_settings(study, self.settings(), actor=plan.actor)
                batches = self.open(plan)
            opened = [
                {"batch": each.pk, "url": shared_url(each), "round": each.round}
                | {"invites": {name: link.invite(each, name) for name in self.invite}}
                for each in batches
            ]
        data = (
            plan.estimate | opened[-1] | {"batches": opened, "warnings": [each.text for each in plan.notes]}
        )
        summary = "\n".join(
            line for pair in zip(batches, opened, strict=True) for line in announcement(*pair)
        )
        return Outcome(summary, data, [note for each in batches for note in next_steps(each)])

    def start(self, plan: Plan[Quoted], watcher: Watcher) -> Outcome:
        """Leaves the shared links out of the summary, since the next page has each with its Copy button."""
        outcome = self.apply(plan, watcher)
        links = {each["url"] for each in outcome.data["batches"]}
        return replace(outcome, summary="\n".join(x for x in outcome.summary.splitlines() if x not in links))


def rows_of(quote: Quote) -> list[tuple[str, str]]:
    noun = STAGES[quote.request.stage].task_noun
    return quote.rows() if quote.tasks or quote.reopens else terms_of(quote.price.terms, noun)


def announcement(batch: Batch, opened: dict[str, Any]) -> list[str]:
    """Says that the batch is open. Its link comes last, where a script can pick it up."""
    state = "a draft" if batch.state == "draft" else "open"
    later = f" {batch.room:,} of them wait for {what_room_waits_for(batch)}." if batch.room else ""
    links = [f"{name}: {url}" for name, url in opened["invites"].items()] or filter(None, [opened["url"]])
    return [f"{batch} is {state} for {count_of(batch.capacity, batch.traits.task_noun)}.{later}", *links]


def next_steps(batch: Batch) -> list[Note]:
    if batch.state == "draft":
        return [Note("Background work creates it on its platform, unpublished.", "draft")]
    if batch.channel_traits.is_published:
        return [Note("Background work now publishes it.", "publishing")]
    name = batch.terms.id_parameter
    steps = {
        "local_link": not settings.PUBLIC_URL
        and "The link reaches only this computer until REFLECT_PUBLIC_URL is set.",
        "panel": name != "worker"
        and f"The panel must add each person's id to the link, in the parameter {name}.",
    }
    return [Note(str(text), code) for code, text in steps.items() if text]

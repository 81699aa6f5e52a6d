"""What a launch would cost, worked out before anything is stored or published."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.db.models import Exists, F, OuterRef, Sum, Value

from collection.batches.terms import terms_of
from collection.channels import CHANNELS
from collection.channels.base import Price
from collection.lib.errors import ReflectError
from collection.lib.money import format_money
from collection.lib.text import count_of, listed
from collection.models import Assignment, Batch, StageNumber, Study, Task
from collection.models.tasks import UNFINISHED
from collection.pay.budget import require_within_budget
from collection.stages import STAGES
from collection.tasks.offering import batches_with_room, waiting_tasks

TIMINGS_TO_TRUST = 20
LARGEST_TOTAL_CENTS = 10**9


@dataclass(frozen=True)
class Quote:
    batch: Batch
    places: list[int]  # For each task, the workers that it wants.
    price: Price
    new_tasks: Sequence[Task] = ()  # Unsaved; the launch stores them.
    from_pool: int = 0  # How many of the tasks were there, or sure to come, before this launch.
    reopens: bool = False  # It gives a running batch the money for places that have reopened.
    more_room: int = 0  # Of a reopening's tasks, those that are yet to be written again.
    launched_before: int = 0  # The tasks of its kind that had been launched when it was made.

    @property
    def tasks(self) -> int:
        return len(self.places)

    @property
    def total_cents(self) -> int:
        return self.price.units * self.batch.unit_cost_cents

    @property
    def hourly_cents(self) -> int:
        return self.batch.unit_reward_cents * 60 // self.batch.unit_minutes

    def money(self, cents: int) -> str:
        return format_money(cents, self.batch.currency)

    def rows(self) -> list[tuple[str, str]]:
        batch, price = self.batch, self.price
        units = count_of(price.units, CHANNELS[batch.channel].unit)
        spare = f", {price.spare_units} of them spare" if price.spare_units else ""
        rows = [("Tasks", f"{self.tasks:,}, with {count_of(sum(self.places), 'assignment')} in all")]
        if self.reopens:
            rows = [("Reopens", f"{units} of {batch}, at that batch's price")]
        reading = f" and {batch.reading_minutes} min of reading a visit" if batch.reading_minutes else ""
        if batch.reward_cents:
            rows += [
                ("Reward", f"{batch.reward} a task"),
                ("Rewards", f"{self.money(price.units * batch.unit_reward_cents)} for {units}{spare}"),
                ("Fees", self.money(price.units * batch.unit_fee_cents)),
                ("Total", self.money(self.total_cents)),
                (
                    "Hourly rate",
                    f"{self.money(self.hourly_cents)} at {batch.minutes_per_task} min a task{reading}",
                ),
            ]
        else:
            rows.append(("Reward", "none, so the work is unpaid"))
        if percent := STAGES[batch.stage].planted_percent(batch):
            paid = ", which the task's reward pays for" if batch.reward_cents else ""
            rows.append(("Checks", f"up to {percent}% of tasks show one more item{paid}"))
        if price.eligible is not None:
            # Prolific gives any number under 25 as zero.
            rows.append(
                (
                    "Eligible",
                    count_of(price.eligible, "person", "people")
                    if price.eligible
                    else "fewer than 25 people",
                )
            )
        if price.balance_cents is not None:
            rows.append(("Balance", self.money(price.balance_cents)))
        return rows + terms_of(batch)

    def warnings(self) -> list[str]:
        warnings = []
        if self.batch.reward_cents and self.hourly_cents < (target := self.batch.study.target_hourly_cents):
            warnings.append(f"That is less than the target of {self.money(target)} an hour.")
        if self.price.balance_cents is not None and self.price.balance_cents < self.total_cents:
            warnings.append("The balance is below the total. The batch will stop when it runs out.")
        is_plain_link = not (self.batch.on_platform or self.batch.is_for_a_panel or self.batch.invite_only)
        if is_plain_link and self.batch.reward_cents and not self.batch.ask_payment:
            warnings.append(
                "A guest who opens this link without an id is told to send you their id to be paid. "
                "The batch can ask how to pay them instead."
            )
        closed = self.batch.study.batches.filter(stage=self.batch.stage, status=Batch.Status.CLOSED)
        if closed.filter(visits__assignments__status__in=[Assignment.Status.HELD, Assignment.Status.PENDING]):
            warnings.append(
                "A closed batch still has work under way. Launching now may buy those tasks twice."
            )
        return warnings


def quote_for(
    draft: Batch,
    new_tasks: Sequence[Task] = (),
    *,
    upcoming: int = 0,
    alone: bool = True,
    pool: Sequence[int] = (),
) -> Quote:
    """Checks and completes the unsaved batch's terms. For a platform, this asks its API.

    `upcoming` is the number of Stage 1 gap tasks that will be launched together with it. Unless it is
    launched `alone`, the caller holds the total against the budget. `pool` has the places of the
    tasks that will be waiting, where the launch itself changes that.
    """
    study = draft.study
    draft.countries = ",".join(name.upper() if len(name) == 2 else name for name in listed(draft.countries))
    check_terms(draft)
    draft.currency = study.currency
    draft.minutes_per_task = draft.minutes_per_task or usual_minutes(study, draft.stage)
    usual_places, launched_before = STAGES[draft.stage].places(study), tasks_launched(draft)
    pool = (pool or unoffered_places(draft, usual_places))[: draft.limit]
    new_tasks = new_tasks[: draft.limit and draft.limit - len(pool)]
    places = [*pool, *(task.places for task in new_tasks), *[usual_places] * upcoming][: draft.limit]
    if not places and draft.on_platform:
        raise ReflectError(why_nothing_to_launch(draft))
    price = CHANNELS[draft.channel].price(draft, places)
    draft.currency, draft.unit_fee_cents = price.currency or study.currency, price.unit_fee_cents
    quote = Quote(draft, places, price, new_tasks, len(pool), launched_before=launched_before)
    check_currency(study, quote)
    if alone:
        check_money(study, quote)
    return quote


def reopening_quotes(study: Study, stage: int) -> list[Quote]:
    """For each running batch of the stage that lacks the money for places that have reopened."""
    running = study.batches.filter(stage=stage).exclude(status=Batch.Status.CLOSED).order_by("pk")
    newest_whole, quotes = running.filter(fills_gaps=False).last(), []
    for batch in running.filter(reward_cents__gt=0):
        places = list(batch.tasks.filter(withheld__gt=0).values_list("withheld", flat=True))
        units = -(-batch.lacks_cents // batch.unit_cost_cents) if batch.on_platform else sum(places)
        again = places_to_judge_again(batch) if batch == newest_whole else []
        units += CHANNELS[batch.channel].units_for(batch, again)
        if units:
            quotes.append(
                Quote(batch, places + again or [1] * units, Price(units), reopens=True, more_room=len(again))
            )
    return quotes


def places_to_judge_again(batch: Batch) -> list[int]:
    """The places of the Stage 2 tasks that replace those of left-out work, and that no batch waits for."""
    if batch.stage != StageNumber.RESPONSES:
        return []
    tasks = batch.study.tasks.filter(stage=batch.stage, gap_number=0)
    launched = tasks.filter(dialogue=OuterRef("dialogue"), withdrawn=False).exclude(UNFINISHED, batch=None)
    replaced = tasks.filter(~Exists(launched), withdrawn=True, dialogue__withdrawn=False)
    count = replaced.values("dialogue").distinct().count()
    return unoffered_places(batch, STAGES[batch.stage].places(batch.study))[:count]


def tasks_launched(draft: Batch) -> int:
    alike = draft.study.batches.filter(stage=draft.stage, fills_gaps=draft.fills_gaps, round=draft.round)
    tasks: int = alike.aggregate(tasks=Sum("capacity", default=0))["tasks"]
    return tasks


def check_currency(study: Study, quote: Quote) -> None:
    if quote.batch.currency != study.currency and study.batches.filter(reward_cents__gt=0).exists():
        raise ReflectError(
            f"The study counts in {study.currency}, but this account pays {quote.batch.currency}."
        )


def check_money(study: Study, quote: Quote) -> None:
    check_currency(study, quote)
    if quote.total_cents > LARGEST_TOTAL_CENTS:
        raise ReflectError(f"One batch can cost at most {quote.money(LARGEST_TOTAL_CENTS)}.")
    require_within_budget(study, quote.total_cents)


def check_terms(batch: Batch) -> None:
    try:
        batch.clean_fields(exclude=["instructions"])  # A new round's are stored with the launch.
    except ValidationError as error:
        problems = [
            f"{name.replace('_', ' ')}: {' '.join(texts)}" for name, texts in error.message_dict.items()
        ]
        raise ReflectError("\n  ".join(["The batch was not opened:", *problems])) from error


def usual_minutes(study: Study, stage: int) -> int:
    """The median of the study's latest timings, once it has enough of them."""
    done = Assignment.objects.filter(task__study=study, task__stage=stage, status=Assignment.Status.COUNTED)
    seconds = list(done.filter(seconds__gt=0).order_by("-pk").values_list("seconds", flat=True)[:500])
    if len(seconds) < TIMINGS_TO_TRUST:
        return STAGES[stage].usual_minutes
    return min(240, max(1, round(statistics.median(seconds) / 60)))


def why_nothing_to_launch(draft: Batch) -> str:
    study = draft.study
    if draft.fills_gaps:
        waiting = waiting_tasks(Batch(study=study, stage=draft.stage)).count()
        advice = f" Whole tasks that wait for an ordinary launch: {waiting:,}." if waiting else ""
        return f"{study.name} has no {draft.get_stage_display()} gaps, other than those being filled.{advice}"
    if not study.dialogues.filter(base_turn__isnull=False).exists():
        return f"No dialogue of {study.name} has a base turn yet."
    others = study.batches.filter(stage=draft.stage).exclude(status=Batch.Status.CLOSED)
    offered = f", or offered by {' and '.join(map(str, others))}" if others else ""
    advice = " To change a batch's terms, close it and launch again." if others else ""
    return f"Every {draft.get_stage_display()} task of {study.name} is done{offered}.{advice}"


def unoffered_places(draft: Batch, places: int) -> list[int]:
    """For each task, ready or still to come, that no batch has been launched for: the workers it lacks."""
    alike = batches_with_room().filter(
        study=draft.study, stage=draft.stage, fills_gaps=draft.fills_gaps, round=draft.round
    )
    promised: int = alike.aggregate(room=Sum("room", default=0))["room"]
    ready = waiting_tasks(draft).annotate(lacking=F("places") - F("counted"), later=Value(0), key=F("pk"))
    to_come = STAGES[draft.stage].sources_of_tasks_to_come(draft)
    later = to_come.annotate(lacking=Value(places), later=Value(1), key=F("pk"))
    # One statement reads both, or a task that a submission makes in between would be missed.
    columns = ["later", "lacking", "key"]
    rows = ready.order_by().values_list(*columns).union(later.order_by().values_list(*columns), all=True)
    return [lacking for _later, lacking, _key in sorted(rows)][promised:]

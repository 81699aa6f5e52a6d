"""What a launch would cost, worked out before anything is stored or published."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.db.models import Exists, OuterRef, Sum

from collection.batches.terms import terms_of
from collection.batches.unoffered import Unoffered, unoffered_places, unoffered_tasks
from collection.channels import CHANNELS
from collection.channels.base import BatchRequest, Price
from collection.lib.errors import Note, ReflectError
from collection.lib.money import format_money
from collection.lib.text import count_of
from collection.models import Assignment, Batch, Study, Task
from collection.models.batches import TaskKind
from collection.models.stages import stages_with
from collection.models.tasks import UNFINISHED
from collection.models.terms import Terms
from collection.pay.questionnaire import NO_QUESTIONNAIRE, QuestionnairePay, questionnaire_pay
from collection.stages import STAGES
from collection.tasks.offering import waiting_tasks

TIMINGS_TO_TRUST = 20
LARGEST_TOTAL_CENTS = 10**9


@dataclass(frozen=True)
class Quote:
    request: BatchRequest
    places: list[int]  # For each task, the workers that it wants.
    price: Price
    new_tasks: Sequence[Task] = ()  # Unsaved; the launch stores them.
    from_pool: int = 0  # How many of the tasks were there, or sure to come, before this launch.
    reopens: Batch | None = None  # The running batch that gets the money for places that have reopened.
    more_room: int = 0  # Of a reopening's tasks, those that are yet to be written again.
    launched_before: int = 0  # The tasks of its kind that had been launched when it was made.
    questionnaire: QuestionnairePay = NO_QUESTIONNAIRE
    allowance_cents: int = 0  # For the bonuses that the stage grants by itself.
    own_rows: Sequence[tuple[str, str]] = ()  # What the stage has to say of these tasks.

    @property
    def tasks(self) -> int:
        return len(self.places)

    @property
    def total_cents(self) -> int:
        return self.work_cents + self.allowance_cents

    @property
    def work_cents(self) -> int:
        price = self.price
        return price.units * (price.unit_reward_cents + price.unit_fee_cents + self.unit_bonus_cents)

    @property
    def unit_bonus_cents(self) -> int:
        return self.questionnaire.unit_bonus_cents(self.price.terms)

    @property
    def hourly_cents(self) -> int:
        """The lower of the rates with and without a questionnaire that is paid as a bonus."""
        cents, minutes = self.price.unit_reward_cents, self.price.unit_minutes
        extra = self.questionnaire if self.unit_bonus_cents else NO_QUESTIONNAIRE
        return min(cents * 60 // minutes, (cents + extra.cents) * 60 // (minutes + extra.minutes))

    @property
    def conditions(self) -> list[str]:
        return STAGES[self.request.stage].conditions_in(self.request.study)

    def money(self, cents: int) -> str:
        return format_money(cents, self.price.currency)

    def rows(self) -> list[tuple[str, str]]:
        request, price, terms = self.request, self.price, self.price.terms
        units = count_of(price.units, CHANNELS[terms.channel].unit)
        spare = f", {price.spare_units} of them spare" if price.spare_units else ""
        noun = STAGES[request.stage].task_noun
        if self.reopens and not price.units:
            return [("Adds to", str(self.reopens)), *self.own_rows, ("Total", self.money(self.total_cents))]
        in_all = f"{self.tasks:,}, with {count_of(sum(self.places), 'assignment')} in all"
        rows = [(f"{noun.capitalize()}s", in_all)]
        if self.reopens:
            rows = [("Reopens", f"{units} of {self.reopens}, at that batch's price")]
        rows += self.own_rows
        if self.conditions:
            rows.append(("Conditions", f"{', '.join(self.conditions)}; each has its own tasks and workers"))
        if terms.reward_cents:
            minutes = price.platform_settings.get("reading_minutes")
            reading = f" and {minutes} min of reading a visit" if minutes else ""
            pace = f"{terms.minutes_per_task} min a {noun}{reading}"
            if self.questionnaire.minutes:
                pace += f", and {self.questionnaire.minutes} min for the questionnaire"
            reward = self.reopens.reward if self.reopens else self.money(terms.reward_cents)
            rows += [
                ("Reward", f"{reward} a {noun}{', to each person' * (noun != 'task')}"),
                ("Rewards", f"{self.money(price.units * price.unit_reward_cents)} for {units}{spare}"),
                ("Fees", self.money(price.units * price.unit_fee_cents)),
                *self.questionnaire.rows(terms, price.units, price.currency),
                ("Total", self.money(self.total_cents)),
                ("Hourly rate", f"{self.money(self.hourly_cents)} at {pace}"),
            ]
        else:
            rows.append(("Reward", "none, so the work is unpaid"))
            rows += self.questionnaire.rows(terms, price.units, price.currency)
        if percent := STAGES[request.stage].planted_percent(request.study, request.round):
            paid = ", which the task's reward pays for" if terms.reward_cents else ""
            rows.append(("Checks", f"up to {percent}% of tasks show one more item{paid}"))
        if price.eligible is not None:
            # Prolific gives any number under 25 as zero.
            people = count_of(price.eligible, "person", "people")
            rows.append(("Eligible", people if price.eligible else "fewer than 25 people"))
        if price.balance_cents is not None:
            rows.append(("Balance", self.money(price.balance_cents)))
        return rows + terms_of(terms, noun)

    def warnings(self) -> list[Note]:
        study, terms, balance = self.request.study, self.price.terms, self.price.balance_cents
        notes = []
        if terms.reward_cents and self.hourly_cents < (target := study.target_hourly_cents):
            pay = f"{self.request.kind.label} pays {self.money(self.hourly_cents)} an hour."
            notes.append(
                Note(f"{pay} That is less than the target of {self.money(target)} an hour.", "low_pay")
            )
        if self.tasks and not terms.reward_cents and study.batches.filter(reward_cents__gt=0).exists():
            notes.append(Note(f"{self.request.kind.label} is unpaid, unlike earlier work here.", "unpaid"))
        if balance is not None and balance < self.total_cents:
            notes.append(
                Note("The balance is below the total. The batch will stop when it runs out.", "low_balance")
            )
        if (
            self.conditions
            and self.tasks
            and not (terms.tasks_per_visit or CHANNELS[terms.channel].is_published)
        ):
            text = (
                f"With no limit on a visit, {count_of(study.votes_required, 'worker')} can do all of a "
                "condition. Comparing conditions needs many workers in each, so limit the tasks in a visit."
            )
            notes.append(Note(text, "few_workers"))
        notes += CHANNELS[terms.channel].warnings(terms)
        closed = study.batches.filter(stage=self.request.stage, status=Batch.Status.CLOSED)
        if STAGES[self.request.stage].is_live:  # Its work under way is never bought again.
            return notes
        if closed.filter(visits__assignments__status__in=[Assignment.Status.HELD, Assignment.Status.PENDING]):
            text = "A closed batch still has work under way. Launching now may buy those tasks twice."
            notes.append(Note(text, "work_under_way"))
        return notes


def quote_for(
    request: BatchRequest,
    new_tasks: Sequence[Task] = (),
    *,
    upcoming: int = 0,
    pool: Sequence[int] = (),
    minutes: int | None = None,
    allowance_cents: int = 0,
) -> Quote:
    """Prices the request, and changes nothing. For a platform, this asks its API.

    `upcoming` is the number of Stage 1 gap tasks that will be launched together with it. `pool` has the
    places of the tasks that will be waiting, where the launch itself changes that. `minutes` is the
    caller's estimate for a task, in place of the study's timings.
    """
    study, terms = request.study, request.terms
    limit = None if STAGES[request.stage].is_live else terms.limit  # A live stage's caller has applied it.
    usual_places, launched_before = STAGES[request.stage].places(study), tasks_launched(request.kind)
    unoffered = [*map(Unoffered, pool[:limit])] or unoffered_tasks(request.kind, usual_places, limit)
    pool = [each.lacking for each in unoffered]
    limit = limit and max(limit, len(pool))  # A context's tasks come together.
    new_tasks = new_tasks[: limit and limit - len(pool)]
    following = [usual_places] * upcoming * study.judging_conditions
    places = [*pool, *(task.places for task in new_tasks), *following][:limit]
    if not places and CHANNELS[terms.channel].is_published:
        raise ReflectError(why_nothing_to_launch(request))
    minutes = terms.minutes_per_task or minutes or usual_minutes(study, request.stage, terms)
    conditions = [each.condition for each in unoffered] + [task.condition for task in new_tasks]
    timed = replace(request, terms=terms.but(minutes_per_task=minutes), conditions=conditions)
    price = CHANNELS[terms.channel].price(timed, places)
    quote = Quote(request, places, price, new_tasks, len(pool), launched_before=launched_before)
    quote = replace(quote, questionnaire=questionnaire_pay(study, terms), allowance_cents=allowance_cents)
    check_money(study, quote)
    return quote


def reopening_quotes(study: Study, stage: int) -> list[Quote]:
    """Prices the reopened places of each running batch of the stage that lacks the money for them."""
    running = study.batches.filter(stage=stage).exclude(status=Batch.Status.CLOSED).order_by("pk")
    newest_whole, quotes = running.filter(fills_gaps=False).last(), []
    for batch in running.filter(reward_cents__gt=0):
        again = places_to_judge_again(study) if batch.traits.judges and batch == newest_whole else []
        quotes.append(reopening_quote(batch, again))
    return [each for each in quotes if each.price.units]


def reopening_quote(batch: Batch, again: Sequence[int] = ()) -> Quote:
    """Prices the batch's withheld places, and those of the tasks that are to be written `again`."""
    places = list(batch.tasks.filter(withheld__gt=0).values_list("withheld", flat=True))
    price = CHANNELS[batch.channel].price_of_reopening(batch, places, list(again))
    request = BatchRequest(batch.study, batch.stage, batch.terms, round=batch.round)
    pay = QuestionnairePay(batch.questionnaire_minutes, batch.questionnaire_cents)
    places = [*places, *again] or [1] * price.units
    return Quote(request, places, price, reopens=batch, more_room=len(again), questionnaire=pay)


def places_to_judge_again(study: Study) -> list[int]:
    """Lists the places of Stage 2 tasks that replace left-out work's, and that no batch waits for."""
    kind = TaskKind(study.pk, stages_with(judges=True)[0])
    tasks = study.tasks.filter(stage=kind.stage, gap_number=0)
    slot = ["dialogue", "part", "condition"]
    successors = tasks.filter(withdrawn=False, **{name: OuterRef(name) for name in slot})
    launched = successors.exclude(UNFINISHED, batch=None)
    replaced = tasks.filter(~Exists(launched), withdrawn=True, dialogue__withdrawn=False)
    count = replaced.values(*slot).distinct().count()
    return unoffered_places(kind, STAGES[kind.stage].places(study))[:count]


def tasks_launched(kind: TaskKind) -> int:
    tasks: int = Batch.objects.filter(**kind._asdict()).aggregate(tasks=Sum("capacity", default=0))["tasks"]
    return tasks


def check_money(study: Study, quote: Quote) -> None:
    """Refuses a second currency, and a total too large to store. The budget is checked for a whole launch."""
    if (currency := quote.price.currency) != study.currency and study.batches.filter(reward_cents__gt=0):
        raise ReflectError(f"The study counts in {study.currency}, but this account pays {currency}.")
    if quote.total_cents > LARGEST_TOTAL_CENTS:
        raise ReflectError(f"One batch can cost at most {quote.money(LARGEST_TOTAL_CENTS)}.")


def usual_minutes(study: Study, stage: int, terms: Terms) -> int:
    """Estimates a task's time: the median of the study's latest timings, once it has enough of them."""
    done = Assignment.objects.filter(task__study=study, task__stage=stage, status=Assignment.Status.COUNTED)
    seconds = list(done.filter(seconds__gt=0).order_by("-pk").values_list("seconds", flat=True)[:500])
    if len(seconds) < TIMINGS_TO_TRUST:
        return STAGES[stage].usual_minutes + STAGES[stage].added_minutes(study, terms)
    return min(240, max(1, round(statistics.median(seconds) / 60)))


def why_nothing_to_launch(request: BatchRequest) -> str:
    study, kind = request.study, request.kind
    if kind.fills_gaps:
        waiting = waiting_tasks(TaskKind(study.pk, kind.stage)).count()
        advice = f" Whole tasks that wait for an ordinary launch: {waiting:,}." if waiting else ""
        return f"{study.name} has no {kind.stage_label} gaps, other than those being filled.{advice}"
    if not study.dialogues.filter(base_turn__isnull=False).exists():
        return f"No dialogue of {study.name} has a base turn yet."
    others = study.batches.filter(stage=kind.stage).exclude(status=Batch.Status.CLOSED)
    offered = f", or offered by {' and '.join(map(str, others))}" if others else ""
    advice = " To change a batch's terms, close it and launch again." if others else ""
    return f"Every {kind.stage_label} task of {study.name} is done{offered}.{advice}"

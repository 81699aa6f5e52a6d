"""Keeps the tokens that a run uses, says what they cost, and holds the run to its cap."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from itertools import accumulate
from math import ceil
from typing import Any

from django.db import transaction

from collection.db.locks import lock_study
from collection.lib.errors import Note, ReflectError, Remedy
from collection.lib.inputs import BadInput
from collection.lib.money import format_money, parse_cents
from collection.lib.text import count_of
from collection.lib.watching import Outcome, Watcher
from collection.models import Study
from evaluation.llm.base import Body, Meter, Usage
from evaluation.llm.choosing import ModelOptions
from evaluation.llm.planned import Cost, PlannedRun
from evaluation.models import TokenUse
from evaluation.spending.prices import UNLIMITED_REPLY, most_for, prices_of, reply_limit

Work = Callable[[Watcher], Outcome]


@dataclass(frozen=True)
class Part:
    """A system that a run writes, or a labeller in a round, with the calls and tokens still to send."""

    name: str
    round: int | None
    settings: dict[str, Any]
    calls: int
    tokens: int

    @property
    def model(self) -> str:
        return str(self.settings["model"])

    @property
    def reply_tokens(self) -> int:
        return self.calls * (reply_limit(self.settings) or UNLIMITED_REPLY)


def counted(row: TokenUse) -> Usage:
    return Usage(row.prompt_tokens, row.reply_tokens)


def uncounted(row: TokenUse) -> Usage:
    return Usage(row.uncounted_prompt_tokens, row.uncounted_reply_tokens)


class Budget:
    """A run's prices and cap. The cap is on its parts, so it counts what earlier starts spent on them."""

    def __init__(self, study: Study, options: ModelOptions, parts: list[Part]) -> None:
        self.study, self.parts, self.rows = study, parts, list[TokenUse]()
        self.prices = prices_of({each.model for each in parts}, options.price)
        self.currency = next((each.currency for each in self.prices.values()), "")
        self.cap = None if options.cap is None else parse_cents(options.cap)
        self.has_limits = all(reply_limit(each.settings) for each in parts)
        if self.cap is not None and not self.prices:
            raise BadInput(("cap",), "A cap needs a price.", code="does_not_apply")
        if self.cap is not None and not self.has_limits:
            remedy = Remedy("To limit them", max_tokens=None)
            raise ReflectError(
                "No cap can hold while replies may be of any length.", remedy, code="max_tokens"
            )

    def money(self, cents: Decimal | int) -> str:
        return format_money(ceil(cents), self.currency)

    def cents(self, used: Iterable[tuple[str, Usage]]) -> Decimal:
        """The cost of tokens, each with its model."""
        return sum((self.prices[model].cents(tokens) for model, tokens in used), Decimal())

    def cost(self) -> Decimal:
        """The most that this run can have cost so far."""
        return self.cents((row.model, counted(row) + uncounted(row)) for row in self.rows)

    def spent(self) -> Decimal:
        """The most that all runs of these parts can have cost, with the calls under way."""
        own = {(each.name, each.round, each.model) for each in self.parts}
        rows = self.study.token_uses.filter(name__in=[each.name for each in self.parts])
        return self.cents(
            (row.model, counted(row) + uncounted(row))
            for row in rows
            if (row.name, row.round, row.model) in own
        )

    def meter(self, name: str, round: int | None = None) -> Meter:
        model = next(each.model for each in self.parts if (each.name, each.round) == (name, round))
        self.rows.append(row := TokenUse(study=self.study, name=name, round=round, model=model))
        return StoredMeter(self, row)

    def planned(self, work: Work, notes: list[Note]) -> PlannedRun:
        calls, tokens = sum(each.calls for each in self.parts), sum(each.tokens for each in self.parts)
        if not self.prices:
            return PlannedRun(work, calls, tokens, notes)
        return PlannedRun(partial(self.with_the_bill, work), calls, tokens, notes, cost=self.expected_cost())

    def expected_cost(self) -> Cost:
        prompts = self.cents((each.model, Usage(prompt=each.tokens)) for each in self.parts)
        cents = ceil(
            prompts + self.cents((each.model, Usage(reply=each.reply_tokens)) for each in self.parts)
        )
        length = (
            "is as long as it may be"
            if self.has_limits
            else f"without a limit takes {UNLIMITED_REPLY:,} tokens"
        )
        text = (
            f"It costs about {self.money(cents)} if every reply {length}. "
            f"The prompts alone cost about {self.money(prompts)}."
        )
        if self.cap is None:
            return Cost(cents, self.currency, text)
        spent = self.spent()
        text += f" It stops at the cap of {self.money(self.cap)}"
        text += f", of which earlier runs have used {self.money(spent)}." if spent else "."
        left = max(0, ceil(self.cap - spent))
        return Cost(min(cents, left), self.currency, text, is_the_cap=left <= cents)

    def with_the_bill(self, work: Work, watcher: Watcher) -> Outcome:
        """Does the work, and adds what it cost to its outcome or its error."""
        try:
            outcome = work(watcher)
            if self.cap is not None and self.cost() and self.spent() > self.cap:
                passed = f"It passed the cap of {self.money(self.cap)}"
                cause = "because the endpoint doesn't keep to the limit on tokens."
                raise ReflectError(f"{outcome.summary} {passed}, {cause}", code="no_limit")
        except ReflectError as error:
            if not self.cost():
                raise
            raise ReflectError(f"{error}\n{self.bill()}", *error.remedies, code=error.code) from error
        except KeyboardInterrupt:
            watcher.note(self.bill(), "cost")
            raise
        finally:
            watcher.cost = (ceil(self.cost()), self.currency)
        used = sum(map(counted, self.rows), Usage())
        data = {"total_cents": ceil(self.cost()), "currency": self.currency}
        data |= {"prompt_tokens": used.prompt, "reply_tokens": used.reply}
        return replace(outcome, summary=f"{outcome.summary}\n{self.bill()}", data=outcome.data | data)

    def bill(self) -> str:
        used, cost = sum(map(counted, self.rows), Usage()), self.money(self.cost())
        tokens = f"{count_of(used.prompt, 'token')} in and {used.reply:,} out"
        if calls := sum(row.uncounted_calls for row in self.rows):
            cost = f"{'at most' if self.has_limits else 'about'} {cost}"
            tokens += f", and {count_of(calls, 'call')} that gave no count"
        text = f"This run cost {cost}, for {tokens}."
        if (spent := self.spent()) > self.cost():
            text += f" With earlier runs of the same work, that makes {self.money(spent)}."
        return text


class StoredMeter(Meter):
    """Stores the most that a call can use before it is sent, so that not even a crash can hide its cost."""

    def __init__(self, budget: Budget, row: TokenUse) -> None:
        self.budget, self.row, self.is_overrun = budget, row, False

    @transaction.atomic
    def hold(self, bodies: list[Body], *, can_wait: bool) -> int:
        most = list(map(most_for, bodies))
        if (cap := self.budget.cap) is not None:
            if self.is_overrun or not all(map(reply_limit, bodies)):
                raise ReflectError(
                    "Stopped, because the endpoint doesn't keep to the limit on tokens, so no cap can hold.",
                    code="no_limit",
                )
            lock_study(self.row.study_id)  # Another process may be at another part of the same run.
            left, price = cap - self.budget.spent(), self.budget.prices[self.row.model]
            most = most[: sum(total <= left for total in accumulate(map(price.cents, most)))]
            if not (most or can_wait):
                raise ReflectError(
                    f"Stopped, because another call could pass the cap of {self.budget.money(cap)}. "
                    "The replies so far are stored.",
                    Remedy("To go on under a higher one", cap=None),
                    code="cap",
                )
        if most:
            self.change_uncounted(most, +1)
            self.row.save()
        return len(most)

    def settle(self, ended: list[tuple[Body, Usage | None]]) -> None:
        known = [(most_for(body), used) for body, used in ended if used is not None]
        price = self.budget.prices.get(self.row.model)
        for most, used in known:
            self.row.calls += used != Usage()
            self.row.prompt_tokens += used.prompt
            self.row.reply_tokens += used.reply
            self.is_overrun |= price is not None and price.cents(used) > price.cents(most)
        if known:
            self.change_uncounted([most for most, _ in known], -1)
            self.row.save(force_update=True)

    def change_uncounted(self, calls: list[Usage], sign: int) -> None:
        self.row.uncounted_calls += sign * len(calls)
        self.row.uncounted_prompt_tokens += sign * sum(each.prompt for each in calls)
        self.row.uncounted_reply_tokens += sign * sum(each.reply for each in calls)

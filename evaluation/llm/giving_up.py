"""Stops a run whose every reply is useless, before it has paid for many."""

from collections.abc import Iterable
from typing import Any

from collection.lib.errors import ReflectError, Remedy
from collection.lib.watching import Watcher
from evaluation.llm.base import Model, Reply, Request, Store

WASTED_BEFORE_GIVING_UP = 5
# Replies that are whole but unusable may be a hard stretch of the data.
UNUSABLE_BEFORE_GIVING_UP = 25


class Tally:
    def __init__(self) -> None:
        self.usable = self.unusable = self.cut_off = self.failed = 0
        self.last_failure, self.may_give_up = "", True

    def count(self, reply: Reply, *, is_usable: bool) -> None:
        if is_usable:
            self.usable += 1
        elif reply.failure:
            self.failed, self.last_failure = self.failed + 1, reply.failure
        elif reply.cut_off:
            self.cut_off += 1
        elif not reply.refused:
            self.unusable += 1

    def check(self, settings: dict[str, Any]) -> None:
        if self.usable or not self.may_give_up:
            return
        if self.cut_off >= WASTED_BEFORE_GIVING_UP:
            most = settings.get("max_tokens")
            limit = f"the limit of {most:,}" if most else "the model's own limit of"
            raise ReflectError(
                f"Stopped, because the first {self.cut_off} replies all ran past {limit} "
                "tokens. A model that thinks first spends them on that.",
                Remedy("To run it again with more", max_tokens=None),
                code="max_tokens",
            )
        if self.failed >= WASTED_BEFORE_GIVING_UP:
            raise ReflectError(
                f"Stopped, because the first {self.failed} calls all failed. {self.last_failure}"
            )
        if self.unusable >= UNUSABLE_BEFORE_GIVING_UP:
            raise ReflectError(f"Stopped, because none of the first {self.unusable} replies could be used.")

    def run(
        self,
        model: Model,
        requests: Iterable[Request],
        settings: dict[str, Any],
        store: Store,
        watcher: Watcher,
    ) -> None:
        def after(steps: int) -> None:
            for notice in model.notices:
                watcher.note(notice, "endpoint")
            watcher.advance(steps)
            self.check(settings)

        model.complete_all(requests, settings, store=store, after=after)
        if self.failed:
            text = f"Calls that failed, and that another run will make again: {self.failed:,}."
            watcher.note(f"{text} {self.last_failure}", "failed_calls")

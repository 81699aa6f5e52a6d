"""What a quote says about the models, and the opening of their run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

from collection.lib.errors import Note
from collection.lib.inputs import BadInput
from collection.lib.money import parse_cents
from collection.lib.text import count_of
from collection.models import Dialogue
from conversation.live.locks import lock_run
from conversation.models import ModelRun, Partner, Setup
from conversation.partners.costs import (
    in_words,
    inferences_of,
    most_for_talk,
    most_for_trial,
    price_of,
    scene_bytes,
)

TRIAL = (
    "Background work first tries each model with one short message. "
    "Nobody is recruited or let in until all have answered."
)
NO_PRICE = "No price is given, so the cap counts tokens, and what they cost is not known here."


@dataclass(frozen=True)
class ModelQuote:
    partners: Sequence[Partner]
    calls: int
    scene_bytes: int
    most: int  # All that the talks can use.
    cap: int | None

    @property
    def cap_in_words(self) -> str:
        return in_words(self.cap or 0, self.partners[0])

    @property
    def question(self) -> str:
        """What must be confirmed. Models that run here cost nothing."""
        return "" if self.cap is None else f"Let the models use up to {self.cap_in_words} at the endpoint?"

    @property
    def estimate(self) -> dict[str, Any]:
        price = price_of(self.partners[0])
        cap = {"model_cents": self.cap, "model_currency": price.currency} if price else {"tokens": self.cap}
        return {"calls": self.calls} | ({} if self.cap is None else cap)

    def rows(self) -> list[tuple[str, str]]:
        calls = f"about {count_of(self.calls, 'call')}"
        if self.cap is None:
            return [("Models", f"{calls}, which run here and cost nothing")]
        if self.cap < self.most:
            reach = f"Recruiting stops there. All could use up to {in_words(self.most, self.partners[0])}"
        else:
            reach = "That is enough if every message is as long as it may be, so expect far less"
        return [
            ("Models", f"{calls} to the endpoint"),
            ("Cap on models", f"{self.cap_in_words}, apart from the workers' pay and the budget. {reach}"),
        ]

    def notes(self) -> list[Note]:
        is_in_tokens = self.cap is not None and not self.partners[0].price
        return [Note(TRIAL, "trial"), *[Note(NO_PRICE, "no_price")] * is_in_tokens]


def quote_models(
    setup: Setup,
    partners: Sequence[Partner],
    dialogues: Iterable[Dialogue],
    talks: Sequence[int],
    cap: str | None,
) -> ModelQuote:
    """Works out the cap for so many talks with each partner. The setup and the partners may be unsaved."""
    run = ModelRun(setup=setup, scene_bytes=scene_bytes(setup, dialogues))
    each_talk = [most_for_talk(each, run) for each in partners]
    # One talk more allows for what those that break off have used.
    least = ceil(sum(map(most_for_trial, partners)) + max(each_talk))
    most = least + ceil(sum(number * amount for number, amount in zip(talks, each_talk, strict=True)))
    chosen = most if cap is None else parse_cents(cap)
    if chosen < least:
        problem = f"Give at least {in_words(least, partners[0])}, which is what one conversation can use."
        raise BadInput(("cap",), problem)
    calls = sum(
        1 + number * setup.turns * (1 + inferences_of(each, setup))
        for number, each in zip(talks, partners, strict=True)
    )
    return ModelQuote(partners, calls, run.scene_bytes, most, None if partners[0].local else chosen)


def open_models(setup: Setup, quote: ModelQuote) -> ModelRun:
    """Stores the cap that was confirmed. A batch that grows gets it on top of its own."""
    ModelRun.objects.get_or_create(setup=setup, defaults={"stop": ModelRun.Stop.UNTRIED})
    run = lock_run(setup.pk)
    run.scene_bytes = max(run.scene_bytes, quote.scene_bytes)
    run.cap = None if quote.cap is None else (run.cap or 0) + quote.cap
    run.save(update_fields=["scene_bytes", "cap"])
    return run

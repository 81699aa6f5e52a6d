"""The prices that a researcher gives, and the most tokens that a call can take."""

import json
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from decimal import Decimal

from collection.lib.inputs import BadInput
from evaluation.llm.base import Body, Usage

NUMBER = r"[0-9]{1,6}(?:\.[0-9]{1,6})?|\.[0-9]{1,6}"
PRICE = re.compile(rf"(?:(.+?)\s*=\s*)?({NUMBER})\s*/\s*({NUMBER})(?:\s*([A-Za-z]{{3}}))?")
CENTS_FOR_A_TOKEN = Decimal(100) / 1_000_000
TEMPLATE_TOKENS = 300  # Room for what a server's chat template adds to a prompt.
UNLIMITED_REPLY = 1000  # The tokens to reckon with for a reply that has no limit.


@dataclass(frozen=True)
class Price:
    """The price of a million tokens."""

    prompt: Decimal
    reply: Decimal
    currency: str

    def __str__(self) -> str:
        return f"{self.prompt:f}/{self.reply:f} {self.currency}"

    def cents(self, used: Usage) -> Decimal:
        """The exact cost, since most calls cost far less than a cent."""
        return (used.prompt * self.prompt + used.reply * self.reply) * CENTS_FOR_A_TOKEN


def prices_of(models: Collection[str], given: Iterable[str]) -> dict[str, Price]:
    """Each model's price, or nothing if none is given. One that names no model is for all the others."""
    named: dict[str, Price] = {}
    for text in given:
        if not (found := PRICE.fullmatch(text.strip())):
            raise bad_price(f"“{text}” is not a price. Write it like 3/15, or 0.4/2 EUR.")
        model, prompt, reply, currency = found.groups("")
        if model and model not in models:
            raise bad_price(f"This run doesn't call “{model}”. It calls {', '.join(sorted(models))}.")
        if model in named:
            raise bad_price("Give one price for each model, like MODEL=3/15.")
        named[model] = Price(Decimal(prompt), Decimal(reply), currency.upper() or "USD")
    if len({each.currency for each in named.values()}) > 1:
        raise bad_price("Give every price in the same currency.")
    if named and "" not in named and (lacking := sorted(set(models) - named.keys())):
        raise bad_price(f"Give a price for {lacking[0]} too, like {lacking[0]}=3/15.")
    return {model: named.get(model) or named[""] for model in models if named}


def bad_price(problem: str) -> BadInput:
    return BadInput(("price",), problem)


def reply_limit(settings: Body) -> int | None:
    """The most tokens that one call's replies may take. With `n`, it has several."""
    limits = [settings[name] for name in ("max_tokens", "max_completion_tokens") if name in settings]
    numbers = [settings.get("n", 1), *limits]
    if not (limits and all(isinstance(each, int) and 0 < each < 10**9 for each in numbers)):
        return None
    return int(numbers[0] * max(limits))


def most_for(body: Body) -> Usage:
    """The most that a call can use. No tokenizer makes more than one token of a byte."""
    sent = len(json.dumps(body, ensure_ascii=False).encode())
    return Usage(sent + TEMPLATE_TOKENS, reply_limit(body) or UNLIMITED_REPLY)

"""Money is whole cents everywhere; these turn it into and out of what people type."""

import re
from decimal import Decimal

from collection.lib.errors import ReflectError

SYMBOLS = {"USD": "$", "GBP": "£", "EUR": "€"}


def parse_cents(amount: str) -> int:
    if not re.fullmatch(r"\d{1,7}(\.\d{1,2})?|\.\d{1,2}", amount.strip()):
        raise ReflectError(f"“{amount}” is not an amount. Write it like 0.50, with no currency sign.")
    return int(Decimal(amount) * 100)


def decimal_amount(cents: int) -> str:
    return f"{Decimal(cents) / 100:.2f}"


def format_money(cents: int, currency: str) -> str:
    return f"{SYMBOLS.get(currency, currency + ' ')}{Decimal(cents) / 100:,.2f}"

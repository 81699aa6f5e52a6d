"""Numbers and money as the active language writes them."""

from decimal import Decimal

from babel.numbers import format_currency, format_decimal
from django.utils.translation import get_language


def active_locale() -> str:
    return (get_language() or "en").partition("-")[0]


def local_number(number: int) -> str:
    return format_decimal(number, locale=active_locale())


def local_money(cents: int, currency: str) -> str:
    return format_currency(Decimal(cents) / 100, currency, locale=active_locale())

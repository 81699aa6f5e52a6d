"""The languages that workers can be shown, and numbers and money as the active one writes them."""

import re
from decimal import Decimal
from pathlib import Path

from babel import Locale
from babel.numbers import format_currency, format_decimal
from django.conf import settings
from django.utils.translation import get_language, override


def active_locale() -> str:
    return (get_language() or "en").partition("-")[0]


def local_number(number: int) -> str:
    return format_decimal(number, locale=active_locale())


def local_money(cents: int, currency: str) -> str:
    return format_currency(Decimal(cents) / 100, currency, locale=active_locale())


# Django's own messages in Chinese are under its script's name.
DJANGO_CODES = {"zh": "zh-hans"}


def language_choices() -> list[tuple[str, str]]:
    """Lists English, and each language that has a catalogue."""
    found = (path for each in settings.LOCALE_PATHS for path in Path(each).glob("*/LC_MESSAGES/django.mo"))
    codes = {"en", *(path.parents[1].name.partition("_")[0] for path in found)}
    names = {code: Locale.parse(code).english_name or code for code in codes}
    return sorted(names.items(), key=lambda each: each[1])


def language_code(given: str) -> str:
    """Returns the code for a language that is given as "de", "de-DE" or "German"."""
    by_name = {name.casefold(): code for code, name in language_choices()}
    is_traditional = given.lower().replace("_", "-") in {"zh-tw", "zh-hk", "zh-hant"}
    return given if is_traditional else by_name.get(given.casefold(), re.split("[-_]", given.lower())[0])


def django_code(language: str) -> str:
    return DJANGO_CODES.get(language, language)


def speaking(language: str) -> override:
    """Makes the language the active one for a `with` block."""
    return override(django_code(language))

"""Worker pages use Jinja, which renders them several times as fast as Django's own engine."""

from functools import cache
from typing import Any

from django.template.defaultfilters import linebreaksbr, pluralize
from django.templatetags.static import static
from jinja2 import Environment

from collection.stages.answer_checks import MAX_ANSWER_LENGTH


def environment(**options: Any) -> Environment:
    jinja = Environment(**options, trim_blocks=True, lstrip_blocks=True)
    jinja.globals |= {"static": cache(static), "answer_limit": MAX_ANSWER_LENGTH}
    jinja.filters |= {"linebreaksbr": linebreaksbr, "pluralize": pluralize}
    return jinja

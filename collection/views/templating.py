"""Worker pages use Jinja, which renders them several times as fast as Django's own engine."""

from functools import cache
from typing import Any, cast

from django.template.defaultfilters import linebreaksbr
from django.templatetags.static import static
from django.utils import translation
from jinja2 import Environment
from markupsafe import Markup

from collection.lib.languages import local_money, local_number
from collection.lib.shown_fields import shown_fields
from collection.lib.text import direction_of
from collection.stages.answer_checks import MAX_ANSWER_LENGTH
from collection.views.wording import filled


def gettext(message: str, **values: object) -> Markup:
    """Does what Jinja's own does, without its three calls through the context for each of a page's texts."""
    text = Markup(translation.gettext(message))
    return text % values if "%" in text else text


def environment(**options: Any) -> Environment:
    jinja: Any = Environment(**options, trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.i18n"])
    jinja.install_gettext_callables(translation.gettext, translation.ngettext, newstyle=True)
    jinja.globals |= {
        "_": gettext,
        "static": cache(static),
        "answer_limit": MAX_ANSWER_LENGTH,
        "shown_fields": shown_fields,
        "language": translation.get_language,
        "is_right_to_left": translation.get_language_bidi,
    }
    jinja.filters |= {
        "linebreaksbr": linebreaksbr,
        "direction": direction_of,
        "filled": filled,
        "money": local_money,
        "number": local_number,
    }
    return cast(Environment, jinja)

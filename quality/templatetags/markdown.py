import re

from django import template
from django.utils.safestring import SafeString

register = template.Library()


@register.filter
def plain(value: object) -> SafeString:
    """Keeps text from being read as Markdown or HTML."""
    return SafeString(re.sub(r"[\\`*_\[\]<>|&$]", r"\\\g<0>", " ".join(str(value).split())))

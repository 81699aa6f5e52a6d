"""Takes the place of Django's own `csrf_token`, so that no admin form can lack its page's time."""

from django import template
from django.template.context import Context
from django.template.defaulttags import CsrfTokenNode
from django.utils.html import format_html

from collection.admin.forms import AS_OF

register = template.Library()


@register.simple_tag(takes_context=True)
def csrf_token(context: Context) -> str:
    token = CsrfTokenNode().render(context)
    if began_at := getattr(getattr(context, "request", None), "began_at", None):
        return format_html('{}<input type="hidden" name="{}" value="{}">', token, AS_OF, began_at.isoformat())
    return token

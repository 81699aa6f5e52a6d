from typing import Any

from django import template
from django.template.context import Context

from conversation.models import Talk
from conversation.transcripts import transcript_of

register = template.Library()


@register.inclusion_tag("admin/talks/transcript.html", takes_context=True)
def transcript(context: Context, talk: Talk) -> dict[str, Any]:
    """Shows a whole talk. The review queues use this tag too, since they can't import its app."""
    return transcript_of(talk)._asdict() | {"perms": context["perms"]}

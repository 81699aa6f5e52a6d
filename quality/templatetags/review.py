from django import template

from collection.lib.shown_fields import ShownField, shown_fields
from collection.models import Dialogue, Study

register = template.Library()


@register.filter
def fields_shown_in(dialogue: Dialogue, study: Study) -> list[ShownField]:
    return shown_fields(study.show, dialogue)

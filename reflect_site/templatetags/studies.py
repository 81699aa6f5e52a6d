from django import template
from django.db.models import QuerySet

from collection.models import Study

register = template.Library()


@register.simple_tag
def newest_studies() -> QuerySet[Study]:
    return Study.objects.order_by("-pk")[:10]

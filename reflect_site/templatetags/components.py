from typing import Any

from django import template

from reflect_site.admin.prose import as_prose
from reflect_site.admin.terms import TERMS

register = template.Library()
register.filter(as_prose)


@register.inclusion_tag("admin/components/terms.html")
def explain(*terms: str | list[str]) -> dict[str, Any]:
    """Takes terms, or lists of them."""
    names = [name for each in terms for name in ([each] if isinstance(each, str) else each)]
    return {"terms": [TERMS[name].partition(name) for name in names if name]}

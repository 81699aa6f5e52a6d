from django import template

from quality.export.omissions import omissions

register = template.Library()
register.simple_tag(omissions)

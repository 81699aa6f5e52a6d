"""Django's pages for accounts, without its two widgets that screen readers can't name."""

from typing import Any

from django import forms
from django.contrib.auth import admin as auth_admin
from django.db.models import ManyToManyField

TICKS: Any = {ManyToManyField: {"widget": forms.CheckboxSelectMultiple({"class": "ticks"})}}


class UserAdmin(auth_admin.UserAdmin[Any]):
    filter_horizontal = ()
    formfield_overrides = TICKS
    readonly_fields = ["last_login", "date_joined"]


class GroupAdmin(auth_admin.GroupAdmin):
    filter_horizontal = ()
    formfield_overrides = TICKS

"""The two groups that staff accounts are put in."""

from typing import Any

from django.apps import apps
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission

# No page of the review app shows a platform id or moves money.
APPS_OF_ROLE = {"Reviewers": ["quality"], "Researchers": ["quality", "collection", "evaluation"]}


def ensure_roles(**signal_arguments: Any) -> None:
    for label in APPS_OF_ROLE["Researchers"]:
        create_permissions(apps.get_app_config(label), verbosity=0)
    for name, labels in APPS_OF_ROLE.items():
        group, _ = Group.objects.get_or_create(name=name)
        group.permissions.add(*Permission.objects.filter(content_type__app_label__in=labels))

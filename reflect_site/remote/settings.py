"""Django's settings for a client. It needs the apps for their options and words, and has no database."""

from pathlib import Path

import django_stubs_ext

django_stubs_ext.monkeypatch()

INSTALLED_APPS = [
    "reflect_site",
    "conversation",
    "evaluation",
    "quality",
    "collection",
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "axes",
]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
LOCALE_PATHS = [Path(__file__).resolve().parents[2] / "collection" / "locale"]
TIME_ZONE, LANGUAGE_CODE = "UTC", "en"

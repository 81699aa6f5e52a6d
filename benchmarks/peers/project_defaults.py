"""The settings of a new Django project, with persistent connections to the benchmark's PostgreSQL."""

import os
from typing import Any
from urllib.parse import urlsplit

address = urlsplit(os.environ["DATABASE_URL"])
DEFAULTS: dict[str, Any] = {
    "SECRET_KEY": "only for a benchmark on loopback",
    "ALLOWED_HOSTS": ["127.0.0.1"],
    "USE_TZ": True,
    "STATIC_URL": "/static/",
    "DATABASES": {
        "default": {
            "ENGINE": "django.db.backends.postgresql",
            "NAME": address.path.lstrip("/"),
            "USER": address.username,
            "HOST": address.hostname,
            "PORT": address.port,
            "CONN_MAX_AGE": 600,
        }
    },
    "INSTALLED_APPS": [
        f"django.contrib.{name}"
        for name in ("admin", "auth", "contenttypes", "sessions", "messages", "staticfiles")
    ],
    "MIDDLEWARE": [
        "django.middleware.security.SecurityMiddleware",
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
        "django.middleware.clickjacking.XFrameOptionsMiddleware",
    ],
}

"""Importing this readies a scratch installation on SQLite, so that a benchmark can't touch real data."""

import atexit
import os
import shutil
import tempfile

import django

from reflect_site.database import ready_database

home = tempfile.mkdtemp(prefix="reflect-benchmark-")
atexit.register(shutil.rmtree, home, ignore_errors=True)
for name in ("DATABASE_URL", "REDIS_URL", "REFLECT_PUBLIC_URL"):
    os.environ.pop(name, None)
os.environ |= {"REFLECT_HOME": home, "DJANGO_SETTINGS_MODULE": "reflect_site.settings"}
django.setup()
ready_database()

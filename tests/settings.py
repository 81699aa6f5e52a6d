"""The product's settings, kept away from the developer's own data."""

import atexit
import os
import shutil
import tempfile

os.environ["REFLECT_HOME"] = tempfile.mkdtemp(prefix="reflect-tests-")
atexit.register(shutil.rmtree, os.environ["REFLECT_HOME"], ignore_errors=True)
os.environ.pop("REFLECT_PUBLIC_URL", None)

from reflect_site.settings import *  # noqa: F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

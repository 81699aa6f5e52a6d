"""What the settings read from outside the code: the home folder, its secret and the public address."""

import secrets
from pathlib import Path
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock

DATABASE_FILE = "reflect.sqlite3"
KEY_FILE = "secret_key"


def ready_home(path: str) -> Path:
    home = Path(path).expanduser().resolve()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (home / "setup.lock").touch()
    except OSError as error:
        raise ImproperlyConfigured(f"REFLECT_HOME ({home}) can't be used: {error.strerror}.") from error
    return home


def setup_lock(home: Path) -> FileLock:
    """Keeps two commands that start together from both setting up the same home."""
    return FileLock(home / "setup.lock")


def stored_secret_key(home: Path) -> str:
    path = home / KEY_FILE
    with setup_lock(home):
        path.touch(mode=0o600)
        if not path.read_text():
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text().strip()


def checked_public_url(url: str) -> str:
    parts = urlsplit(url.strip().rstrip("/"))
    if url and not (parts.scheme in {"http", "https"} and parts.hostname and not parts.path + parts.query):
        raise ImproperlyConfigured(
            f"REFLECT_PUBLIC_URL must be a scheme and a host, such as https://reflect.example.org, not {url}."
        )
    return parts.geturl()

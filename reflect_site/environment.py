"""What the settings read from outside the code: the home folder, its secret, and addresses."""

import re
import secrets
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock

DATABASE_FILE = "reflect.sqlite3"
KEY_FILE = "secret_key"
ERASURE_LOG_FILE = "erasures.jsonl"
# This file tells `doctor` that other computers can reach a server that has no public URL.
REFUSES_OTHERS_FILE = "refuses_others"
FRAMING_ORIGIN = re.compile(r"https?://(\*\.)?[a-z0-9-]+(\.[a-z0-9-]+)*(:[0-9]+)?", re.IGNORECASE | re.ASCII)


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


def checked_proxies(text: str) -> list[IPv4Network | IPv6Network]:
    try:
        return [ip_network(each, strict=False) for each in text.split()]
    except ValueError as error:
        raise ImproperlyConfigured(
            "REFLECT_TRUSTED_PROXIES must be addresses or ranges with spaces between them, "
            f"such as 10.0.0.5 10.1.0.0/16, not {text}."
        ) from error


def checked_frame_ancestors(text: str) -> list[str]:
    origins = [each.rstrip("/") for each in text.split()]
    if not all(map(FRAMING_ORIGIN.fullmatch, origins)):
        raise ImproperlyConfigured(
            "REFLECT_FRAME_ANCESTORS must be schemes and hosts with spaces between them, "
            f"such as https://survey.example.org https://*.qualtrics.com, not {text}."
        )
    return origins

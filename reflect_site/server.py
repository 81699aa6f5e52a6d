"""The default set-up's server: waitress, with the sweep on a thread."""

import signal
import threading
from collections.abc import Callable
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth.models import User
from waitress.server import create_server

from collection.addresses import SERVED_AT_FILE
from collection.lib.errors import ReflectError
from collection.loading.containers import MAX_FILE_MEGABYTES
from reflect_site.background.job_process import stop_job_process
from reflect_site.background.sweep import sweep_until
from reflect_site.wsgi import application

ADMIN_NAME = "admin"
ALL_INTERFACES = {"0.0.0.0", "::"}


def create_first_admin(password: str) -> bool:
    if User.objects.filter(is_superuser=True).exists() or User.objects.filter(username=ADMIN_NAME).exists():
        return False
    User.objects.create_superuser(ADMIN_NAME, password=password)
    return True


def serve(host: str, port: int, *, on_listening: Callable[[], None]) -> None:
    """Serves until interrupted. `on_listening` runs once the port is ours and links name it."""
    try:
        server = create_server(
            application,
            host=host,
            port=port,
            threads=4,
            connection_limit=1000,
            asyncore_use_poll=True,
            max_request_body_size=(MAX_FILE_MEGABYTES + 10) * 1_000_000,
            clear_untrusted_proxy_headers=False,  # The flood limits read X-Forwarded-For.
            # Behind a proxy or tunnel, the public address says how people reach us.
            url_scheme=urlsplit(settings.PUBLIC_URL).scheme or "http",
        )
    except (OSError, ValueError) as error:
        raise ReflectError(
            f"Can't listen on {host}:{port} ({error}). Try another --port or --host."
        ) from error

    name = "127.0.0.1" if host in ALL_INTERFACES else f"[{host}]" if ":" in host else host
    settings.ALLOWED_HOSTS.append(name)
    (settings.REFLECT_HOME / SERVED_AT_FILE).write_text(
        f"http://{name}:{getattr(server, 'effective_port', port)}"
    )
    on_listening()

    stopped = threading.Event()
    if not settings.REDIS_URL:
        threading.Thread(target=sweep_until, args=[stopped], name="sweep", daemon=True).start()
    # waitress lets running requests finish when it is interrupted.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        server.run()
    finally:
        stopped.set()
        stop_job_process()

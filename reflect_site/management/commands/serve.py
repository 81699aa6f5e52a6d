import secrets
from argparse import ArgumentParser
from typing import Any

from collection.addresses import shared_url, site_url
from collection.models import Batch
from collection.models.channel_traits import by_link
from reflect_site.management.base import ReflectCommand, whole_number
from reflect_site.server import ADMIN_NAME, create_first_admin, refuses_others, serve


class Command(ReflectCommand):
    help = "Serve the worker pages and the admin, and do the background work."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", metavar="H", help="default: %(default)s")
        parser.add_argument(
            "--port", type=whole_number(0, 65535), default=8000, metavar="N", help="default: %(default)s"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if refuses_others(options["host"]):
            self.warn("Other computers are refused until REFLECT_PUBLIC_URL names the address that they use.")
        serve(options["host"], options["port"], on_listening=self.announce)

    def announce(self) -> None:
        self.stdout.write(f"Admin:    {site_url()}/admin/")
        password = secrets.token_hex(10)
        if create_first_admin(password):
            self.stdout.write(f"Username: {ADMIN_NAME}\nPassword: {password}")
            self.note(
                f"The password is shown only now. `reflect changepassword {ADMIN_NAME}` sets a new one."
            )
        else:
            self.note(
                f"If you have lost your password, `reflect changepassword {ADMIN_NAME}` sets a new one."
            )
        for batch in Batch.objects.filter(by_link(), status=Batch.Status.OPEN).select_related("study"):
            self.stdout.write(f"{batch.study}, {batch.label}: {shared_url(batch) or 'by invitation'}")
        self.note("Serving. Press Ctrl-C to stop.")

from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User
from django.core.management import call_command
from django.utils.crypto import salted_hmac

from collection.addresses import batch_url, site_url
from collection.models import Batch
from reflect_site import demo
from reflect_site.actions.loading import Select
from reflect_site.management.action_command import ActionCommand
from reflect_site.management.base import ReflectCommand, whole_number
from reflect_site.server import ADMIN_NAME, create_first_admin, serve


class Command(ReflectCommand):
    help = "Set up sample studies and serve them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--port", type=whole_number(0, 65535), default=8000, metavar="N", help="default: %(default)s"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        study = demo.load_open_study()
        call_command(ActionCommand(Select), study.name, stdout=self.stdout, stderr=self.stderr)
        batches = demo.open_both_stages(study)
        talks = demo.open_conversations()
        demo.make_log_study()
        demo.make_finished_study()
        serve("127.0.0.1", options["port"], on_listening=lambda: self.announce(batches, talks))

    def announce(self, batches: list[Batch], talks: Batch | None) -> None:
        # Derived from this home's random key, so that every run of the demo can print it.
        password = salted_hmac("demo password", ADMIN_NAME, algorithm="sha1").hexdigest()[:20]
        create_first_admin(password)
        admin = User.objects.filter(username=ADMIN_NAME).first()
        if admin is None or not admin.check_password(password):
            password = f"(the one that you have; `reflect changepassword {ADMIN_NAME}` sets a new one)"
        self.stdout.write(
            f"\nAdmin:    {site_url()}/admin/\nUsername: {ADMIN_NAME}\nPassword: {password}\n\n"
        )
        for batch in batches:
            self.stdout.write(f"Try {batch.get_stage_display()}: {batch_url(batch)}")
        self.stdout.write(
            f"\nThose links lead to the study “{demo.OPEN_STUDY}”. Scripted workers have finished "
            f"“{demo.FINISHED_STUDY}”,\nso it has something to review and export. "
            f"“{demo.LOG_STUDY}” has a labelled chat log under Ratings."
        )
        if talks:
            self.stdout.write(
                f"\nTo try a live conversation in “{demo.TALK_STUDY}”, open each of these in a tab:"
            )
            for name in ("first", "second"):
                self.stdout.write(f"  {batch_url(talks)}?worker={name}")
        self.note("Serving. Press Ctrl-C to stop.")

"""Stands in for Django's `flush`, which ends each test by making every permission and rubric again."""

from django.core.management.commands import flush

from tests.support.seed_rows import reset_to_seed_rows


class Command(flush.Command):
    def handle(self, **options):
        reset_to_seed_rows()

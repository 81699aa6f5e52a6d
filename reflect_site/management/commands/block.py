from reflect_site.management.worker_command import StandingCommand
from reflect_site.services.worker_decisions import block


class Command(StandingCommand):
    help = "Give a worker no new task."
    decide = staticmethod(block)

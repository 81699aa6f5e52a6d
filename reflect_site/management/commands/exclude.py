from reflect_site.management.worker_command import StandingCommand
from reflect_site.services.worker_decisions import exclude


class Command(StandingCommand):
    help = "Leave all of a worker's work out of the data set. It is still paid."
    decide = staticmethod(exclude)

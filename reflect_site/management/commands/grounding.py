from collection.models import Job
from reflect_site.management.run_command import RunCommand


class Command(RunCommand):
    kind = Job.Kind.GROUNDING

"""Studies with conditions or several sets of inferences, made through the product's own pages."""

from collection.models import Study, Worker
from reflect_site.services.settings import apply_settings
from tests.support.people import responses
from tests.support.studies import join, launch, load

WITH_A_CONTROL = [{"name": "reflect"}, {"name": "reflex", "inferences": False}]


def redesign(name="s", **settings):
    study = Study.objects.get(name=name)
    apply_settings(study, settings, actor=None)
    return Study.objects.get(name=name)


def designed(records=1, *options, **settings):
    """Loads the dialogues, does Stage 1, and returns Stage 2's link. The options are its launch's."""
    load(records)
    study, link = redesign(**settings), launch(1)
    for number in range(study.inferences_per_question):
        join(link, f"writer{number}").work_to_the_end(f"by writer {number}")
    return launch(2, *options)


def controlled(records=1, *options, **settings):
    return designed(records, *options, **{"conditions": WITH_A_CONTROL} | settings)


def condition_of(worker_id, name="s"):
    return Worker.objects.get(study__name=name, platform_id=worker_id).condition


def fill_stage_2(link, prefix="judge", objects_to=()):
    """New workers come, and do all that they can, until one finds nothing. Returns how many worked."""
    for number in range(1000):
        person = join(link, f"{prefix}{number}")
        if not person.page.stage:
            return number
        for done in range(10_000):
            if not person.page.stage:
                break
            person.submit(responses(f"by {prefix}{number} in task {done}", objects_to=objects_to))
    raise AssertionError("Stage 2 never ends")

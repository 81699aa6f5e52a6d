"""People who come from a stand-in platform, and the ledger to hold against it."""

from datetime import timedelta

from django.utils import timezone

from collection.models import Payment, Visit
from tests.support.people import Person
from tests.support.studies import run


def launch_on(channel, stage, *options):
    if channel == "prolific":  # With the time for reading, a longer task would pay under Prolific's minimum.
        options = ("--minutes-per-task", 1, *options)
    output, _ = run(
        "launch", "s", "--stage", stage, "--channel", channel, "--reward", "0.50", "--yes", *options
    )
    run("sweep")
    return output


def hand_back(mturk, person):
    form = person.page.one("[data-hand-back]")
    assert form.action == f"{mturk.url}/mturk/externalSubmit"
    mturk.submit(form.fields["assignmentId"], {"receipt": form.fields["receipt"]})


def accept_hit(mturk, worker_id, hit_id=None):
    return Person().arrive(mturk.accept(hit_id or mturk.available(worker_id)[0], worker_id))


def do_hit(mturk, worker_id):
    person = accept_hit(mturk, worker_id)
    assert person.work_to_the_end(worker_id) == 1
    hand_back(mturk, person)
    run("sweep")
    return Visit.objects.latest("pk")


def newest_study(prolific):
    return list(prolific.studies.values())[-1]


def start_submission(prolific, participant, study=None):
    submission_id, url = prolific.start((study or newest_study(prolific))["id"], participant)
    return submission_id, Person().arrive(url)


def do_submission(prolific, participant, study=None):
    submission_id, person = start_submission(prolific, participant, study)
    person.work_to_the_end(participant)
    prolific.complete(submission_id, person.page.link("Return to Prolific").rpartition("cc=")[2])
    run("sweep")
    return Visit.objects.get(platform_id=submission_id)


def participant(number):
    return f"{number:024x}"


def assert_ledger_matches(platform):
    ledger = Payment.objects.filter(state="done").values_list(
        "kind", "visit__worker__platform_id", "visit__platform_id", "cents", "fee_cents"
    )
    assert sorted(ledger) == sorted(map(tuple, platform.paid))


def pass_time(monkeypatch, platform, **amount):
    now, passed = timezone.now, timedelta(**amount)
    monkeypatch.setattr(timezone, "now", lambda: now() + passed)
    platform.advance(passed.total_seconds())

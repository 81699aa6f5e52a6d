"""Keeps people from a model that may not answer: one that is untried, keeps failing, or is at its cap."""

from decimal import Decimal

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet

from collection.access.rights import SPEND_ON_MODELS, require
from collection.batches.lifecycle import pause_batch
from collection.db.locks import lock_study
from collection.lib.errors import ReflectError
from collection.models import Batch, Task
from collection.models.tasks import UNFINISHED
from collection.work.refusals import Refusal
from conversation.live.times import FOR_THE_MODEL
from conversation.models import ModelRun, Setup, Talk
from conversation.partners.costs import in_words, most_for_talk, most_for_trial, spent_by

Stop, Ending = ModelRun.Stop, Talk.Ending
GOES_ON = [Stop.NONE, Stop.UNTRIED]
# A model keeps failing once it has ended so many of its latest talks.
FAILURES, LATEST_TALKS = 3, 10
TOO_SLOW = f"No reply came within {FOR_THE_MODEL.seconds} seconds."


def runs_not_closed() -> QuerySet[ModelRun]:
    runs = ModelRun.objects.exclude(setup__batch__status=Batch.Status.CLOSED)
    return runs.select_related("setup__batch").order_by("pk")


def tasks_to_start(setup: Setup) -> QuerySet[Task]:
    return Task.objects.filter(UNFINISHED, batch=setup.batch_id, talk=None, dialogue__withdrawn=False)


def needed_for_one_more(run: ModelRun) -> Decimal:
    """Returns the cap that would see the talks under way to their end, and whichever starts next."""
    partners = {each.pk: each for each in run.setup.partners.all()}
    under_way = run.setup.talks.filter(ending=Ending.NOT_YET).values_list("partner", "said")
    rests = [(partners[pk], said // 2 + 1) for pk, said in under_way]
    needed = sum(rests.count(each) * most_for_talk(each[0], run, each[1]) for each in set(rests))
    needed += max(most_for_talk(each, run) for each in partners.values())
    if run.stop:
        needed += sum(map(most_for_trial, partners.values()))
    return needed + spent_by(partners.values())


def is_at_its_cap(run: ModelRun) -> bool:
    return run.cap is not None and needed_for_one_more(run) > run.cap


def lacks_a_cap(setup: Setup) -> bool:
    run = runs_not_closed().filter(setup=setup).first()
    return run is not None and run.stop == Stop.CAP and is_at_its_cap(run)


def model_refusal(setup: Setup) -> Refusal | None:
    """Finds why nobody may start a talk with the setup's models now."""
    run = ModelRun.objects.filter(setup=setup).first()
    if run is None:
        return None
    run.setup = setup
    if run.stop:
        return Refusal.STARTING if run.stop == Stop.UNTRIED else Refusal.PAUSED
    return Refusal.ALL_HELD if is_at_its_cap(run) else None


def awaits_trial(batch: Batch) -> bool:
    return ModelRun.objects.filter(setup__batch=batch).exclude(stop=Stop.NONE).exists()


@transaction.atomic
def stop(run: ModelRun, why: str, problem: str = "") -> None:
    """Lets nobody more in, and pauses the batch, so that a platform stops recruiting."""
    batch = run.setup.batch
    lock_study(batch.study_id)
    rows = runs_not_closed().filter(pk=run.pk)
    if rows.filter(Q() if why == Stop.RESTORED else Q(stop__in=GOES_ON)).update(stop=why, problem=problem):
        pause_batch(batch, actor=None)


def failure_of(talk: Talk) -> str:
    """Says why the model failed in this talk. The clock ends a talk without a cause of its own."""
    return talk.failure or TOO_SLOW


def stop_if_needed(run: ModelRun) -> None:
    talks = run.setup.talks.all()
    telling = talks.filter(ending__in=[Ending.FINISHED, Ending.MODEL_FAILED]).order_by("-ended_at")
    telling = telling.filter(ended_at__gt=run.tried_at) if run.tried_at else telling
    for partner in run.setup.partners.filter(
        pk__in=telling.filter(ending=Ending.MODEL_FAILED).values("partner")
    ):
        failed = [
            each for each in telling.filter(partner=partner)[:LATEST_TALKS] if each.ending != Ending.FINISHED
        ]
        if len(failed) >= FAILURES:
            problem = (
                f"“{partner}” failed in {len(failed)} of its latest conversations. {failure_of(failed[0])}"
            )
            return stop(run, Stop.FAILING, problem)
    # Talks use less than is set aside for them, so a link waits for them. A platform's recruits can't.
    may_wait = (
        not run.setup.batch.channel_traits.is_published and talks.filter(ending=Ending.NOT_YET).exists()
    )
    if not may_wait and tasks_to_start(run.setup).exists() and is_at_its_cap(run):
        stop(run, Stop.CAP)
    return None


def stop_after_restore() -> int:
    """Stops every run, since a backup doesn't know what was said or spent after it. Returns how many."""
    runs = list(runs_not_closed())
    for run in runs:
        stop(run, Stop.RESTORED)
    closed = ModelRun.objects.filter(setup__talks__ending=Ending.NOT_YET)
    ModelRun.objects.filter(pk__in=closed.values("pk")).update(stop=Stop.RESTORED)
    return len(runs)


def try_again(batch: Batch, actor: User | None) -> None:
    """Has a resumed batch's models answer a trial before anyone is let in."""
    run = runs_not_closed().filter(setup__batch=batch).first()
    if run is None:
        return
    if run.cap is not None:
        require(actor, SPEND_ON_MODELS)
    if run.stop == Stop.CAP and is_at_its_cap(run):
        raise ReflectError(
            f"{batch} has used up its cap on models. To raise it, open the same conversations again.",
            code="cap",
        )
    if run.stop:
        ModelRun.objects.filter(pk=run.pk).update(stop=Stop.UNTRIED, problem="")


def problem_of(run: ModelRun) -> str:
    if run.stop == Stop.CAP:
        partners = list(run.setup.partners.all())
        spent, cap = (in_words(each, partners[0]) for each in (spent_by(partners), run.cap or 0))
        return f"Its models have used {spent}, and another conversation could pass their cap of {cap}."
    if run.stop == Stop.RESTORED:
        return "It was restored from a backup, and what its models used after that is not counted."
    return run.problem

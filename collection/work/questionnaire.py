"""Who has yet to answer the questionnaire, and storing their answers once."""

from django.db import transaction
from django.utils import timezone

from collection.db.locks import lock, lock_worker, unless_held_up
from collection.models import Batch, Visit, Worker
from collection.pay.budget import can_pay_a_questionnaire
from collection.pay.fair import ALWAYS_COUNTED_SECONDS, LONGEST_IN_MEDIANS
from collection.pay.questionnaire import pay_for_questionnaire
from collection.studies.rubric_copies import minutes_for
from collection.work.refusals import barred_person


def asks_questionnaire(batch: Batch) -> bool:
    """A paid batch asks only if its price covers that, so that nobody gives their time for nothing."""
    return bool(batch.study.questionnaire and (batch.questionnaire_cents or not batch.reward_cents))


def awaits_questionnaire(visit: Visit) -> bool:
    """Whether the visit gets no task until its worker has answered. It makes no query."""
    worker = visit.worker
    may_answer = (
        visit.is_live and worker.consent_id is not None and not (worker.erased_at or visit.finished_at)
    )
    return may_answer and worker.questionnaire is None and asks_questionnaire(visit.batch)


@transaction.atomic
def store_answers(visit: Visit, answers: dict[str, str]) -> bool:
    """Returns False if the worker has answered or been erased meanwhile."""
    visit.worker = lock_worker(visit.worker_id)
    if not awaits_questionnaire(visit):
        return False
    visit.worker.questionnaire = answers
    Worker.objects.filter(pk=visit.worker_id).update(questionnaire=answers)
    # A visit starts with consent, which leads straight here. The cap keeps a break from counting as work.
    usual = 60 * minutes_for(visit.batch.study.questionnaire)
    spent = round((timezone.now() - visit.started_at).total_seconds())
    visit.questionnaire_seconds = max(0, min(spent, max(ALWAYS_COUNTED_SECONDS, LONGEST_IN_MEDIANS * usual)))
    visit.save(update_fields=["questionnaire_seconds"])
    return True


@unless_held_up()
def pay_without_a_task(visit: Visit) -> None:
    """Pays a link's worker whose task went to someone else while they answered, if the batch has the money.

    Otherwise their first task pays, whenever it comes.
    """
    batch = visit.batch
    if batch.questionnaire_cents and not batch.channel_traits.pays_visits:
        [study], [worker], _ = lock(study=batch.study_id, workers=visit.worker_id)
        if not barred_person(batch, worker) and can_pay_a_questionnaire(study, batch):
            pay_for_questionnaire(visit)

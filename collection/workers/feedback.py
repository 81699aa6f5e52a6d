"""Coaching: a reviewer's words on one answer, for the worker who wrote it."""

from django.contrib.auth.models import User
from django.db import transaction
from django.utils.translation import gettext as _

from collection.lib.errors import ReflectError
from collection.lib.languages import speaking
from collection.models import Inference, Response, Visit, Worker
from collection.pay.decisions import send_message


def in_reply_to(inference: str) -> str:
    return _("In reply to “%(inference)s”") % {"inference": inference}


@transaction.atomic
def send_feedback(answer: Inference | Response, text: str, *, actor: User) -> None:
    if not text.strip():
        raise ReflectError("Write the feedback in the box first.")
    work = answer.assignment
    with speaking(work.worker.study.language):
        question = answer.question_text if isinstance(answer, Inference) else in_reply_to(answer.basis)
    quoted = None
    if isinstance(answer, Response):
        quoted = work.worker if answer.replacement else answer.inference.assignment.worker
    Worker.objects.filter(pk=work.worker_id).update(has_new_feedback=True)
    feedback = work.worker.feedback.create(
        question=question, quoted_worker=quoted, answer=answer.text, text=text.strip(), author=actor
    )
    if work.placed_by_platform:
        # Anyone can open a HIT under another's id, so its page never shows what is personal.
        decided = work.worker.visits.filter(state__in=[Visit.State.APPROVED, Visit.State.REJECTED])
        visit = decided.exclude(hit=None).last() or work.visit
        send_message(visit, actor=actor, text=feedback.as_message, feedback=feedback)
    elif work.visit.batch.on_platform and (work.visit.finished_at or not work.visit.is_live):
        # Their visit is over, so there may be no next task to show it on.
        send_message(work.visit, actor=actor, text=feedback.as_message, feedback=feedback)

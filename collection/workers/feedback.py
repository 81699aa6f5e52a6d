"""Coaching: a reviewer's words on one answer, for the worker who wrote it."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from collection.lib.errors import ReflectError
from collection.models import Assignment, Feedback, Inference, Response, Visit, Worker
from collection.pay.decisions import send_message


def in_reply_to(inference: str) -> str:
    return f"In reply to “{inference}”"


@transaction.atomic
def send_feedback(answer: Inference | Response, text: str, *, actor: User) -> None:
    if not text.strip():
        raise ReflectError("Write the feedback in the box first.")
    work = answer.assignment
    question = answer.question_text if isinstance(answer, Inference) else in_reply_to(answer.basis)
    Worker.objects.filter(pk=work.worker_id).update(has_new_feedback=True)
    work.worker.feedback.create(question=question, answer=answer.text, text=text.strip(), author=actor)
    if work.placed_by_platform:
        # Anyone can open a HIT under another's id, so its page never shows what is personal.
        decided = work.worker.visits.filter(state__in=[Visit.State.APPROVED, Visit.State.REJECTED])
        visit = decided.exclude(hit=None).last() or work.visit
        send_message(visit, actor=actor, text=f"{question}\nYou wrote: {answer.text}\n\n{text.strip()}")


def unseen_feedback(assignment: Assignment) -> QuerySet[Feedback]:
    """Feedback sent before this task began, which its page therefore shows from the start."""
    unseen = Feedback.objects.filter(worker=assignment.worker_id, seen_at=None)
    return unseen.filter(sent_at__lte=assignment.started_at).order_by("pk")


def may_show_feedback(assignment: Assignment) -> bool:
    return assignment.worker.has_new_feedback and assignment.visit.is_verified


def feedback_to_show(assignment: Assignment) -> list[Feedback]:
    return list(unseen_feedback(assignment)) if may_show_feedback(assignment) else []


def mark_feedback_seen(assignment: Assignment) -> None:
    """Under the worker's lock."""
    if may_show_feedback(assignment):
        unseen_feedback(assignment).update(seen_at=timezone.now())
        worker = assignment.worker
        worker.has_new_feedback = worker.feedback.filter(seen_at=None).exists()
        worker.save(update_fields=["has_new_feedback"])

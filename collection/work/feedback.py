"""Showing a worker the feedback that reviewers wrote for them."""

from django.db.models import QuerySet
from django.utils import timezone

from collection.models import Assignment, Feedback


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

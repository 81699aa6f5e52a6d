"""Showing a worker the feedback that reviewers wrote for them."""

from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from collection.models import Assignment, Feedback, Visit, Worker


def unseen_feedback(assignment: Assignment) -> QuerySet[Feedback]:
    """Feedback sent before this task began, which its page therefore shows from the start."""
    unseen = Feedback.objects.filter(worker=assignment.worker_id, seen_at=None)
    return unseen.filter(sent_at__lte=assignment.started_at).order_by("pk")


def may_show_feedback(assignment: Assignment) -> bool:
    return assignment.worker.has_new_feedback and assignment.visit.is_verified


def feedback_to_show(assignment: Assignment) -> list[Feedback]:
    return list(unseen_feedback(assignment)) if may_show_feedback(assignment) else []


def mark_feedback_seen(assignment: Assignment) -> None:
    """Marks what a task's page showed as seen, once that task is submitted."""
    if may_show_feedback(assignment):
        unseen_feedback(assignment).update(seen_at=assignment.submitted_at)
        worker = assignment.worker
        worker.has_new_feedback = worker.feedback.filter(seen_at=None).exists()
        worker.save(update_fields=["has_new_feedback"])


def is_personal(visit: Visit) -> bool:
    """Whether only its worker can open the visit's pages. Anyone can open a HIT under another's id."""
    return visit.is_verified and visit.hit_id is None


def feedback_between_tasks(worker: Worker, *, is_last_page: bool) -> list[Feedback]:
    """The feedback that no submitted task has shown. With no next task to head, it counts as seen here."""
    if not worker.has_new_feedback:
        return []
    last_work = worker.assignments.aggregate(at=Max("submitted_at", default=timezone.now()))["at"]
    shown = list(worker.feedback.filter(Q(seen_at=None) | Q(seen_at__gt=last_work)).order_by("pk"))
    if is_last_page and (unseen := [each.pk for each in shown if each.seen_at is None]):
        Feedback.objects.filter(pk__in=unseen).update(seen_at=timezone.now())
    return shown

"""The audit trail. Call `record` inside the transaction that makes the change."""

from collections.abc import Iterable

from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.db.models import Model, QuerySet

from collection.lib.errors import ReflectError
from collection.models import Decision, Study


def record(study: Study, subject: Model, action: str, *, actor: User | None, reason: str = "") -> None:
    Decision.objects.create(study=study, subject=subject, action=action, actor=actor, reason=reason.strip())


def record_all(
    study: Study, actions: Iterable[tuple[Model, str]], *, actor: User | None, reason: str = ""
) -> None:
    Decision.objects.bulk_create(
        Decision(study=study, subject=subject, action=action, actor=actor, reason=reason.strip())
        for subject, action in actions
    )


def require_reason(reason: str) -> None:
    if not reason.strip():
        raise ReflectError("Give a reason for this decision.")


def history(subject: Model) -> QuerySet[Decision]:
    subject_type = ContentType.objects.get_for_model(subject)
    decisions = Decision.objects.filter(subject_type=subject_type, subject_id=subject.pk)
    return decisions.select_related("actor").order_by("-pk")

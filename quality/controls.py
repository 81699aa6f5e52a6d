"""How queries reach the replies of a control, which have no inference to lead to their dialogue."""

from django.db.models import QuerySet

from collection.models import Response, Study

CONDITION = "assignment__task__condition"


def dialogue_path(study: Study) -> str:
    """The path from a response to its dialogue. Without a control, the shorter one reaches them all."""
    return "assignment__task__dialogue" if study.has_control else "inference__dialogue"


def responses_in(study: Study) -> QuerySet[Response]:
    """All of the study's votes and replies, whether or not they count."""
    if study.has_control:
        return Response.objects.filter(assignment__task__study=study)
    return Response.objects.filter(inference__question__study=study)

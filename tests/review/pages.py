from django.urls import reverse

from collection.models import Assignment, Inference
from quality.flags.new_work import note_open_flags
from quality.models import Flag


def page_of(queue, item):
    return reverse(f"admin:quality_{queue}_change", args=[item.pk])


def flag_on(item, kind="abusive"):
    """Flags a task, an inference or a response."""
    if isinstance(item, Assignment):
        work, answer = item, {}
    else:
        work, answer = item.assignment, {"inference" if isinstance(item, Inference) else "response": item}
    flag = Flag.objects.create(study=work.task.study, assignment=work, kind=kind, priority=1, **answer)
    note_open_flags(Assignment.objects.filter(pk=work.pk))
    return flag

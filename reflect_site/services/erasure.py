"""Erasing a worker, with what flags and feedback quote of their text."""

from django.contrib.auth.models import User
from django.db import transaction

from collection.models import Feedback, Inference, Notice, Response, Worker
from collection.workers.feedback import in_reply_to
from collection.workers.standing import erase
from quality.flags.answers import quoted
from quality.models import Flag


@transaction.atomic
def erase_worker(worker: Worker, *, actor: User) -> bool:
    """Returns whether their id went too."""
    rows = [
        *Inference.objects.filter(assignment__worker=worker).values_list("text"),
        *Response.objects.filter(assignment__worker=worker).values_list("text", "replacement"),
    ]
    texts = {text for row in rows for text in row if text}
    quotations = set(map(quoted, texts))
    Flag.objects.filter(assignment__worker=worker).delete()
    for flag in worker.study.flags.all():
        if quotation := next((each for each in quotations if each in flag.reason), None):
            flag.reason = flag.reason.replace(quotation, "(since erased)")
            flag.save(update_fields=["reason"])
    quoting = Feedback.objects.filter(worker__study=worker.study, question__in=map(in_reply_to, texts))
    quoting.update(question="")
    for notice in Notice.objects.filter(visit__batch__study=worker.study, kind=Notice.Kind.MESSAGE):
        if heading := next((each for each in map(in_reply_to, texts) if notice.text.startswith(each)), None):
            notice.text = notice.text.removeprefix(heading).lstrip()
            notice.save(update_fields=["text"])
    return erase(worker, actor=actor)

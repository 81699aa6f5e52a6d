"""Finds the ratings and labels that are free text, since an erasure must reach them."""

from collections.abc import Iterator

from django.db.models import Q, QuerySet

from collection.models import Study, Worker
from evaluation.models import Label, Rater, Rating, Round


def free_texts(study: Study) -> tuple[QuerySet[Rating], QuerySet[Label]]:
    """Workers' texts, and those of files and models. Each row's `value` is the text."""
    is_text = Q(pk__in=[])
    for rated in Round.with_deleted.filter(study=study):
        is_text |= Q(item__round=rated, criterion__in=rated.text_keys)
    return Rating.objects.filter(is_text), Label.objects.filter(is_text)


def loaded_texts_of(worker: Worker) -> QuerySet[Label]:
    """The texts that a file gave under the worker's id."""
    names = [worker.platform_id, worker.pseudonym]
    return free_texts(worker.study)[1].filter(rater__kind=Rater.Kind.PERSON, rater__name__in=names)


def rating_texts_of(worker: Worker) -> Iterator[str]:
    for rows in (free_texts(worker.study)[0].filter(assignment__worker=worker), loaded_texts_of(worker)):
        yield from rows.values_list("value", flat=True)


def erase_loaded_texts(worker: Worker) -> None:
    loaded_texts_of(worker).delete()

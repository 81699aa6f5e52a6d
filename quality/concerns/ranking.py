"""The one order in which workers with concerns are listed."""

from django.db.models import OrderBy, OuterRef, Subquery, Sum

from quality.models import Concern


def worst_first(worker: str = "pk") -> OrderBy:
    """Several concerns weigh more than one. `worker` is the path from the listed rows to their worker."""
    standing = Concern.objects.filter(Concern.STANDING, worker=OuterRef(worker)).values("worker")
    return Subquery(standing.annotate(weight=Sum("priority")).values("weight")).desc(nulls_last=True)

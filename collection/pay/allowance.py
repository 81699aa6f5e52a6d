"""Money that a link batch sets aside for bonuses that its stage grants by itself, as for waiting."""

from collections.abc import Iterable

from django.db.models import Q, Sum

from collection.models import Batch, Payment, Visit
from collection.models.studies import new_key

TOKEN_START = "a-"
FROM_AN_ALLOWANCE = Q(token__startswith=TOKEN_START)


def allowance_left(batch: Batch) -> int:
    """A bonus that was cancelled stays spent here, since it may be granted again by undoing that."""
    granted = Payment.objects.filter(FROM_AN_ALLOWANCE, visit__batch=batch)
    cents: int = granted.aggregate(cents=Sum("cents", default=0))["cents"]
    return batch.allowance_cents - cents


def unspent_allowances(batches: Iterable[Batch]) -> int:
    """Sums what these batches may still grant. Nobody waits in a closed one, so that has freed its rest."""
    running = [each for each in batches if each.allowance_cents and each.status != Batch.Status.CLOSED]
    return sum(map(allowance_left, running))


def grant_from_allowance(visit: Visit, cents: int, reason: str) -> None:
    """Grants a bonus. The stage made sure of the money before it promised any."""
    if cents:
        token = TOKEN_START + new_key()[len(TOKEN_START) :]
        visit.payments.create(
            kind=Payment.Kind.BONUS, cents=cents, currency=visit.batch.currency, reason=reason, token=token
        )

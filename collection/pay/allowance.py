"""Money that a link batch sets aside for bonuses that its stage grants by itself, as for waiting."""

from django.db.models import Q, Sum

from collection.models import Batch, Payment, Visit
from collection.models.studies import new_key

TOKEN_START = "a-"
FROM_AN_ALLOWANCE = Q(token__startswith=TOKEN_START)


def allowance_left(batch: Batch) -> int:
    granted = Payment.objects.filter(FROM_AN_ALLOWANCE, visit__batch=batch)
    cents: int = granted.aggregate(cents=Sum("cents", default=0))["cents"]
    return batch.allowance_cents - cents


def grant_from_allowance(visit: Visit, cents: int, reason: str) -> None:
    """Grants a bonus. The stage made sure of the money before it promised any."""
    if cents:
        token = TOKEN_START + new_key()[len(TOKEN_START) :]
        visit.payments.create(
            kind=Payment.Kind.BONUS, cents=cents, currency=visit.batch.currency, reason=reason, token=token
        )

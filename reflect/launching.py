"""The step that `launch` and `rate` share."""

from collections.abc import Sequence
from typing import Any

from collection.addresses import shared_url
from collection.batches.requests import request_batch
from collection.channels import CHANNELS
from collection.channels.base import BatchRequest
from collection.lib.errors import ReflectError
from collection.models import Study
from collection.models.terms import Terms
from reflect.results import Launch
from reflect_site.services.launching import LaunchPlan, launch_plan


def checked_request(
    study: Study, stage: int, given: dict[str, Any], *, invited: bool, yes: bool
) -> BatchRequest:
    terms = Terms.read({name: value for name, value in given.items() if value is not None})
    request = request_batch(study, stage, terms.but(invite_only=terms.invite_only or invited))
    if not yes and (warning := CHANNELS[terms.channel].launch_warning()):
        raise ReflectError(f"{warning} To go on anyway, pass yes=True.")
    return request


def open_plan(plan: LaunchPlan, invite: Sequence[str], *, yes: bool) -> Launch:
    warnings = [
        *(text for quote in plan.quotes for text in quote.warnings()),
        *plan.warnings(),
        *filter(None, [plan.currency_change]),
        *(plan.round.warnings() if plan.round else []),
    ]
    if plan.total_cents and not yes:
        cost = [f"{label}: {value}" for quote in plan.quotes for label, value in quote.rows()]
        question = f"Nothing was launched. To spend up to {plan.total}, pass yes=True."
        raise ReflectError("\n".join([question, *cost, *warnings]), code="unconfirmed")
    launched = launch_plan(plan, actor=None, invite=invite)[-1]
    batch = launched.batch
    url = shared_url(batch)
    return Launch(
        batch.pk,
        url,
        launched.invites,
        sum(quote.tasks for quote in plan.quotes),
        plan.total_cents,
        batch.currency,
        batch.round,
        warnings,
    )

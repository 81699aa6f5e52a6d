"""What a visit costs on Prolific. An adjustment on its site can raise the reward of a published study."""

from django.db import transaction

from collection.channels.prolific.client import ProlificClient
from collection.channels.prolific.replies import Cost, Study, StudyReward
from collection.db.locks import lock_study
from collection.models import Batch, Decided, Payment
from collection.pay.budget import visits_taken
from collection.studies import audit


def fee_for(client: ProlificClient, reward_cents: int) -> int:
    one_visit = {"reward": reward_cents, "total_available_places": 1}
    cost = client.ask(Cost, "study-cost-calculator/", one_visit, repeatable=True).total_cost
    return max(0, round(cost) - reward_cents)


def read_back_reward(client: ProlificClient, batch: Batch) -> None:
    path = f"studies/{batch.platform_id}/"
    cents = round(client.get(StudyReward, path).reward)
    if cents != batch.unit_reward_cents:
        adopt_reward(batch, cents, fee_for(client, cents), client.get(Study, path).total_available_places)


@transaction.atomic
def adopt_reward(batch: Batch, cents: int, fee_cents: int, places: int) -> None:
    """Changes every reward in the ledger, since Prolific makes up the difference to those already paid."""
    study = lock_study(batch.study_id)
    batch.refresh_from_db()
    rise = max(0, cents + fee_cents - batch.unit_cost_cents)
    # Raising the reward confirmed the study's present places. A budget still caps those that are not taken.
    confirmed = batch.committed_cents + rise * places if study.budget_cents is None else batch.committed_cents
    batch.remember(
        platform_reward_cents=cents,
        unit_fee_cents=fee_cents,
        committed_cents=max(confirmed, visits_taken(batch) * (cents + fee_cents)),
    )
    rewards = Payment.objects.filter(visit__batch=batch, kind=Payment.Kind.REWARD)
    rewards.update(cents=cents, fee_cents=fee_cents)
    details: audit.Details = {"cents": cents, "currency": batch.currency, "platform": "Prolific"}
    audit.record(study, batch, Decided.REWARD_CHANGED, actor=None, **details)

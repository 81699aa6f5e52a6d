"""Keeps one HIT on offer for each unfinished task of a batch."""

import re
from collections import defaultdict
from datetime import timedelta
from typing import Any

from django.db.models import Case, F, Q, Sum, When
from django.utils import timezone

from collection.addresses import batch_url
from collection.channels.errors import Refused, UnreadReplies
from collection.channels.mturk.client import MTurkClient, external_question
from collection.channels.mturk.replies import NewHitType, OneHit
from collection.lib.money import decimal_amount
from collection.models import Batch, Hit, Visit
from collection.models.tasks import UNFINISHED
from collection.pay.budget import note_shortfall, reserve
from collection.stages import STAGES

LIFETIME = timedelta(days=30)
MOST_ASSIGNMENTS = 9  # A HIT made with fewer than ten can never reach ten.
LOCALE = "00000000000000000071"
PERCENT_APPROVED = "000000000000000000L0"
NUMBER_APPROVED = "00000000000000000040"


def requirement(kind: str, comparator: str, **values: Any) -> dict[str, Any]:
    guard = "DiscoverPreviewAndAccept"
    return {"QualificationTypeId": kind, "Comparator": comparator, "ActionsGuarded": guard, **values}


def create_hit_type(client: MTurkClient, batch: Batch, barred_list_id: str) -> str:
    terms = batch.terms
    requirements = [requirement(barred_list_id, "DoesNotExist")] if barred_list_id else []
    for kind, least in [(PERCENT_APPROVED, terms.min_approval_rate), (NUMBER_APPROVED, terms.min_approved)]:
        if least:
            requirements.append(requirement(kind, "GreaterThanOrEqualTo", IntegerValues=[least]))
    countries = [{"Country": country} for country in terms.countries]
    requirements.append(requirement(LOCALE, "In", LocaleValues=countries))
    title, summary = STAGES[batch.stage].listing(batch.study)
    reply = client.ask(
        NewHitType,
        "create_hit_type",
        Title=title,
        Description=summary,
        Keywords="writing,dialogue,conversation,research",
        Reward=decimal_amount(batch.reward_cents),
        AssignmentDurationInSeconds=terms.hold_minutes * 60,
        # Only a backstop: we approve sooner, except what waits for a person.
        AutoApprovalDelayInSeconds=(terms.approve_after_hours + 7 * 24) * 3600,
        QualificationRequirements=requirements,
    )
    return reply.HITTypeId


def assignments_bought(batch: Batch) -> int:
    """Counts the assignments that the batch may have to pay for. A lapsed HIT gets more only if needed."""
    is_over = Q(lapsed=True) & ~Q(task__in=batch.tasks.filter(UNFINISHED))
    of_each = Case(When(is_over, then="submitted"), default="wanted")
    bought: int = batch.hits.aggregate(bought=Sum(of_each, default=0))["bought"]
    return bought - batch.visits.filter(state=Visit.State.REJECTED).count()


def plan_hits(batch: Batch) -> str:
    """Writes down the assignments that tasks lack, as far as the money goes. Returns what held it up."""
    hits_by_task = defaultdict(list)
    for hit in batch.hits.order_by("pk"):
        hits_by_task[hit.task_id].append(hit)
    tasks = batch.tasks.filter(UNFINISHED).order_by("pk")
    needed = assignments_bought(batch) if tasks else 0
    reserve(batch, needed * batch.unit_cost_cents)  # A batch that had settled gave up its unused money.
    for task in tasks:
        hits = hits_by_task[task.pk]
        lacking = task.places - task.counted - sum(hit.wanted - hit.submitted for hit in hits)
        if lacking <= 0 or any(hit.wanted > hit.published for hit in hits):
            continue
        needed += lacking
        if not reserve(batch, needed * batch.unit_cost_cents):
            continue
        if hits and hits[-1].wanted + lacking <= MOST_ASSIGNMENTS:
            Hit.objects.filter(pk=hits[-1].pk).update(wanted=hits[-1].wanted + lacking)
        else:
            batch.hits.create(task=task, wanted=lacking)
    return note_shortfall(batch, needed * batch.unit_cost_cents)


def update_hits(client: MTurkClient, batch: Batch) -> None:
    """Creates, extends, renews and expires HITs until they match the rows."""
    is_open = batch.status == Batch.Status.OPEN
    needed = set(batch.tasks.filter(UNFINISHED).values_list("pk", flat=True)) if is_open else set()
    unchanged = Batch.objects.filter(pk=batch.pk, status=batch.status)
    is_funded = assignments_bought(batch) * batch.unit_cost_cents <= batch.committed_cents
    unread = UnreadReplies()
    for hit in batch.hits.filter(submitted__lt=F("wanted")).order_by("pk"):
        now = timezone.now()
        with unread:
            if hit.task_id not in needed:
                if hit.expires_at and hit.expires_at > now:
                    set_expiry(client, hit, -timedelta(minutes=1))
                continue
            if hit.published < hit.wanted:
                if not unchanged.exists():  # A pause needn't wait for hundreds of HITs to go out.
                    break
                (extend if hit.platform_id else create)(client, hit)
            if is_funded and hit.expires_at and hit.expires_at < now + timedelta(days=1):
                set_expiry(client, hit, LIFETIME)
    unread.raise_any()


def create(client: MTurkClient, hit: Hit) -> None:
    """Creates the HIT once. For 24 hours its token stops a repeat; by then the sync has found it."""
    try:
        hit.platform_id = client.ask(
            OneHit,
            "create_hit_with_hit_type",
            HITTypeId=hit.batch.platform_id,
            MaxAssignments=hit.wanted,
            LifetimeInSeconds=int(LIFETIME.total_seconds()),
            Question=external_question(f"{batch_url(hit.batch)}?hit={hit.token}"),
            RequesterAnnotation=hit.token,
            UniqueRequestToken=hit.token,
        ).HITId
    except Refused as error:
        existing = re.search(r'ID "?([A-Z0-9]+)"? already exists', str(error))
        if not existing:
            raise
        hit.platform_id = existing[1]
    hit.published, hit.expires_at = hit.wanted, timezone.now() + LIFETIME
    hit.save()


def extend(client: MTurkClient, hit: Hit) -> None:
    try:
        client.call(
            "create_additional_assignments_for_hit",
            HITId=hit.platform_id,
            NumberOfAdditionalAssignments=hit.wanted - hit.published,
            UniqueRequestToken=f"{hit.token}-{hit.wanted}",
        )
    except Refused:  # MTurk also refuses a repeated token.
        if client.ask(OneHit, "get_hit", HITId=hit.platform_id).MaxAssignments < hit.wanted:
            raise
    hit.published = hit.wanted
    hit.save()


def set_expiry(client: MTurkClient, hit: Hit, from_now: timedelta) -> None:
    hit.expires_at, hit.lapsed = timezone.now() + from_now, False
    try:
        client.call("update_expiration_for_hit", HITId=hit.platform_id, ExpireAt=hit.expires_at)
    except Refused as error:
        if not re.search("idempotency|does not exist|Disposed", str(error)):
            raise
    hit.save()

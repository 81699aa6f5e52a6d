"""Makes MTurk offer the HITs that a batch has planned, and no others."""

import re
from datetime import timedelta
from typing import Any

from django.db.models import F
from django.utils import timezone

from collection.addresses import batch_url
from collection.channels.errors import Refused, UnreadReplies
from collection.channels.mturk.client import MTurkClient, external_question
from collection.channels.mturk.planning import assignments_bought, needed_hits
from collection.channels.mturk.replies import NewHitType, OneHit
from collection.lib.money import decimal_amount
from collection.models import Batch, Hit
from collection.pay.questionnaire import minutes_allowed, note_for_listing
from collection.stages import STAGES

LIFETIME = timedelta(days=30)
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
        Description=f"{summary} {note_for_listing(batch)}".strip(),
        Keywords="writing,dialogue,conversation,research",
        Reward=decimal_amount(batch.reward_cents),
        AssignmentDurationInSeconds=minutes_allowed(batch) * 60,
        # Only a backstop: we approve sooner, except what waits for a person.
        AutoApprovalDelayInSeconds=(terms.approve_after_hours + 7 * 24) * 3600,
        QualificationRequirements=requirements,
    )
    return reply.HITTypeId


def update_hits(client: MTurkClient, batch: Batch) -> None:
    """Creates, extends, renews and expires HITs until they match the rows."""
    needed = needed_hits(batch) if batch.status == Batch.Status.OPEN else set()
    unchanged = Batch.objects.filter(pk=batch.pk, status=batch.status)
    is_funded = assignments_bought(batch) * batch.unit_cost_cents <= batch.committed_cents
    unread = UnreadReplies()
    for hit in batch.hits.filter(submitted__lt=F("wanted")).order_by("pk"):
        now = timezone.now()
        with unread:
            if hit.pk not in needed:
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

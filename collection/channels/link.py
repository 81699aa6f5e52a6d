"""A plain link, handed out by the researcher or by a panel such as CloudResearch or SONA."""

import re
import secrets
from urllib.parse import quote

from django.core import signing
from django.http import QueryDict

from collection.addresses import batch_url
from collection.channels.base import BadArrival, Channel, HandBack, Price
from collection.lib.errors import ReflectError
from collection.models import Batch, Visit
from collection.work.identity import Arrival

MAX_ID_LENGTH = 128
# Such as %SURVEY_CODE% or ${e://Field/id}. Taken as an id, it would make everyone one worker.
UNFILLED_PLACEHOLDER = re.compile(r"%.*%|\$?\{.*\}")


def invites(batch: Batch) -> signing.Signer:
    return signing.Signer(salt=f"invite to {batch.key}", sep=".")


def invite_url(batch: Batch, name: str) -> str:
    """A link that works only as this person. Blocking them revokes it."""
    if not (0 < len(name) <= MAX_ID_LENGTH and name.isprintable()):
        raise ReflectError(f"A name must be 1 to {MAX_ID_LENGTH} ordinary characters.")
    return f"{batch_url(batch)}?invite={quote(invites(batch).sign(name), safe='')}"


class LinkChannel(Channel):
    name = "link"
    label = "a link"

    def arrival(self, batch: Batch, query: QueryDict) -> Arrival:
        if batch.invite_only or "invite" in query:
            try:
                return Arrival(invites(batch).unsign(query.get("invite", "")), vouched_for=True)
            except signing.BadSignature:
                raise BadArrival("This study needs the personal link from your invitation.") from None
        worker_id = (query.get(batch.id_parameter) or query.get("worker") or "").strip()
        # A panel can't credit an id that we made up.
        from_panel = batch.id_parameter != "worker" or "{worker}" in batch.return_url
        if not worker_id and not from_panel:
            return Arrival(f"guest-{secrets.token_hex(10)}", minted=True)
        if len(worker_id) > MAX_ID_LENGTH or not worker_id.isprintable():
            raise BadArrival(f"The id in this link must be at most {MAX_ID_LENGTH} ordinary characters.")
        if not worker_id or UNFILLED_PLACEHOLDER.fullmatch(worker_id):
            raise BadArrival("Your id was not filled into this link. Open it from the site that invited you.")
        return Arrival(worker_id)

    def hand_back(self, visit: Visit) -> HandBack:
        url = visit.batch.return_url.replace("{worker}", quote(visit.worker.platform_id, safe=""))
        return HandBack(code=visit.batch.completion_code, url=url)

    def price(self, draft: Batch, places: list[int]) -> Price:
        return Price(units=sum(places))

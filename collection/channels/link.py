"""A plain link, handed out by the researcher or by a panel such as CloudResearch or SONA."""

import re
import secrets
import unicodedata
from collections.abc import Sequence
from urllib.parse import quote

from django.core import signing
from django.http import QueryDict
from django.utils.translation import gettext as _

from collection.addresses import batch_url
from collection.channels.base import BadArrival, BatchRequest, Channel, HandBack, Price, does_not_apply
from collection.db.queries import invitations_of
from collection.lib.errors import Note, ReflectError, Remedy
from collection.models import Batch, Invitation, Visit, Worker
from collection.models.channel_traits import LINK
from collection.models.terms import LinkTerms, Terms
from collection.models.work import GUEST_ID
from collection.work.identity import Arrival, erased_id, find_worker, namesakes_of

MAX_ID_LENGTH = 128
# Such as %SURVEY_CODE%, ${e://Field/id} or undefined. Taken as an id, it would make everyone one worker.
UNFILLED_PLACEHOLDER = re.compile(
    r"%.*%|[$#]?\{.*\}|\[.*\]|<.*>|ID|(?i:undefined|null|none|nan|(prolific_?)?pid|(worker|participant)_?id)"
)
# An address reads + as a space, and panels seldom escape it.
EMAIL_WITH_SPACES = re.compile(r"[^ @]+( [^ @]+)+@[^ @]+\.[^ @]+")


def invites(batch: Batch) -> signing.Signer:
    return signing.Signer(salt=f"invite to {batch.key}", sep=".")


def invite(batch: Batch, name: str) -> str:
    """Returns a link that works only as this person, and keeps their name from anyone who has a plain one.

    Blocking the person revokes the link.
    """
    if not (0 < len(name) <= MAX_ID_LENGTH and name.isprintable()):
        raise ReflectError(f"A name must be 1 to {MAX_ID_LENGTH} ordinary characters.")
    reserve_name(batch, name)
    return f"{batch_url(batch)}?invite={quote(invites(batch).sign(name), safe='')}"


def reserve_name(batch: Batch, name: str) -> None:
    Invitation.objects.get_or_create(study_id=batch.study_id, name_hash=erased_id(tidied(name)))


def tidied(given: str) -> str:
    """Returns the id without what a second ? has added to it, in the form that all its spellings share."""
    worker_id = unicodedata.normalize("NFC", re.split(r"\?[\w.-]+=", given, maxsplit=1)[0].strip())
    return worker_id.replace(" ", "+") if EMAIL_WITH_SPACES.fullmatch(worker_id) else worker_id


def as_stored(batch: Batch, given: str) -> str:
    """Tidies the id, unless a worker is stored under an untidy spelling of it."""
    worker_id = tidied(given)
    for spelling in dict.fromkeys([given, unicodedata.normalize("NFD", worker_id)]):
        if spelling != worker_id and find_worker(batch.study, spelling):
            return spelling
    return worker_id


def in_stored_case(worker_id: str, namesakes: Sequence[Worker]) -> str:
    """Spells an id that a person typed as the study first met it."""
    stored = [each.platform_id for each in namesakes]
    return stored[0] if stored and worker_id not in stored else worker_id


def invited(batch: Batch, token: str) -> Arrival:
    try:
        name = invites(batch).unsign(token)
    except signing.BadSignature:
        raise BadArrival(_("This study needs the personal link from your invitation.")) from None
    reserve_name(batch, name)
    stored = as_stored(batch, name)
    return Arrival(stored, vouched_for=True, namesakes=namesakes_of(batch.study, stored))


def unusable_id() -> BadArrival:
    problem = _("The id in this link must be at most %(limit)s ordinary characters.")
    return BadArrival(problem % {"limit": MAX_ID_LENGTH})


class LinkChannel(Channel):
    name = LINK
    label = "a link"
    term_groups = (*Channel.term_groups, LinkTerms)

    def arrival(self, batch: Batch, query: QueryDict) -> Arrival:
        if batch.terms.invite_only or "invite" in query:
            return invited(batch, query.get("invite", ""))
        given = [
            value.strip()
            for name in (batch.terms.id_parameter, "worker")
            for value in reversed(query.getlist(name))
            # A guest's id is shown on their pages and sent to researchers, so it proves nothing.
            if value.strip() and not GUEST_ID.fullmatch(tidied(value).lower())
        ]
        # A panel can't credit an id that we made up.
        if not (given or batch.terms.id_parameter != "worker" or "{worker}" in batch.terms.return_url):
            return Arrival(f"guest-{secrets.token_hex(10)}", minted=True)
        if not all(len(each) <= 1000 and each.isprintable() for each in given):
            raise unusable_id()
        filled = [each for each in given if tidied(each) and not UNFILLED_PLACEHOLDER.fullmatch(tidied(each))]
        if not filled:
            raise BadArrival(
                _("Your id was not filled into this link. Open it from the site that invited you.")
            )
        if len(worker_id := tidied(filled[0])) > MAX_ID_LENGTH:
            raise unusable_id()
        stored = as_stored(batch, filled[0])
        namesakes = namesakes_of(batch.study, stored)
        if not batch.terms.is_for_a_panel:
            stored = in_stored_case(stored, namesakes)
        if any(invitations_of(batch.study_id, erased_id(each)) for each in {worker_id, stored}):
            raise BadArrival(_("This study needs the personal link from your invitation."))
        return Arrival(stored, namesakes=namesakes)

    def hand_back(self, visit: Visit) -> HandBack:
        url = visit.batch.terms.return_url.replace("{worker}", quote(visit.worker.platform_id, safe=""))
        return HandBack(code=visit.batch.terms.completion_code, url=url)

    def check_terms(self, terms: Terms) -> None:
        if terms.invite_only and "id_parameter" in terms.chosen():
            raise does_not_apply("id_parameter", "A personal link names its worker, so no parameter is read.")

    def warnings(self, terms: Terms) -> list[Note]:
        if not terms.reward_cents or terms.ask_payment or terms.is_for_a_panel or terms.invite_only:
            return []
        text = "A guest who opens this link without an id is told to send you their id to be paid."
        return [Note(text, "guests", (Remedy("To ask how to pay them instead", ask_payment=None),))]

    def price(self, request: BatchRequest, places: list[int]) -> Price:
        terms, currency = request.terms, request.study.currency
        return Price(terms, currency, sum(places), terms.reward_cents, terms.minutes_per_task or 1)

"""A plain link, handed out by the researcher or by a panel such as CloudResearch or SONA."""

import re
import secrets
from urllib.parse import quote

from django.http import QueryDict

from collection.channels.base import Arrival, BadArrival, Channel, HandBack, Price
from collection.models import Batch, Visit

MAX_ID_LENGTH = 128
# Such as %SURVEY_CODE% or ${e://Field/id}. Taken as an id, it would make everyone one worker.
UNFILLED_PLACEHOLDER = re.compile(r"%.*%|\$?\{.*\}")


class LinkChannel(Channel):
    name = "link"
    label = "a link"

    def arrival(self, batch: Batch, query: QueryDict) -> Arrival:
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

    def price(self, draft: Batch, tasks: int, places: int) -> Price:
        return Price(units=tasks * places)

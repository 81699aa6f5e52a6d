"""How Prolific spells replies, errors and pages."""

import json
from http import HTTPStatus
from urllib.parse import urlencode

from tests.standins.base import Reply
from tests.standins.prolific_rules import Refusal, need

PAGE_SIZE = 20


def reply(status, body):
    return Reply(status, "" if body is None else json.dumps(body), {"Content-Type": "application/json"})


def error(status, detail):
    title = HTTPStatus(status).phrase
    return reply(status, {"error": {"status": status, "error_code": 1, "title": title, "detail": detail}})


def body_of(request):
    if request.headers.get_content_type() != "application/json":
        raise Refusal("Send application/json.", 415)
    try:
        return json.loads(request.body)
    except ValueError:
        raise Refusal("JSON parse error.") from None


def find(records, key):
    if key not in records:
        raise Refusal("Not found.", 404)
    return records[key]


def number(query, name, default, least=1):
    text = query.get(name, str(default))
    need(text.isdecimal() and int(text) >= least, name, f"Expected a whole number from {least}.")
    return int(text)


def paged(request, items, numbered=False):
    """Submissions come in numbered pages, and everything else by limit and offset."""
    items, query = list(items), request.query
    if numbered:
        size, page = number(query, "page_size", PAGE_SIZE), number(query, "page", 1)
        start, onward = (page - 1) * size, {"page": page + 1}
    else:
        size, start = number(query, "limit", PAGE_SIZE), number(query, "offset", 0, least=0)
        onward = {"offset": start + size}
    if start and start >= len(items):
        raise Refusal("Invalid page.", 404)
    href = f"http://{request.headers['Host']}{request.path}?{urlencode(query | onward)}"
    links = {"next": {"href": href if start + size < len(items) else None}}
    return 200, {"results": items[start : start + size], "_links": links, "meta": {"count": len(items)}}


def listed_submission(work):
    shared = {key: work[key] for key in ("id", "status", "started_at", "completed_at", "return_requested")}
    return {**shared, "participant_id": work["participant"], "study_code": work["entered_code"]}


def listed_study(study):
    keys = ("id", "name", "internal_name", "metadata", "status", "reward", "total_available_places")
    return {key: study[key] for key in (*keys, "places_taken", "total_cost", "date_created")}


def listed_group(group):
    shared = {key: group[key] for key in ("id", "name", "workspace_id")}
    return {**shared, "participant_count": len(group["participant_ids"])}


def members_of(group):
    return [{"participant_id": member} for member in group["participant_ids"]]

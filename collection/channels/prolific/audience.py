"""Turns whom a researcher wants to recruit into Prolific's filters, by the names that Prolific lists."""

import re
from difflib import get_close_matches
from typing import Any

from babel import Locale

from collection.channels.errors import Refused, Unreadable, UnreadReplies
from collection.channels.prolific.client import ProlificClient
from collection.channels.prolific.replies import Eligible, KnownFilter
from collection.lib.errors import ReflectError
from collection.lib.text import comparable, first_few, listed
from collection.models import Batch, Roster

Filter = dict[str, Any]

FLUENCY, RESIDENCE, EARLIER_STUDIES = (
    "fluent-languages",
    "current-country-of-residence",
    "previous_studies_blocklist",
)
PROLIFIC_ID = re.compile("[0-9a-f]{24}")
RANGE = re.compile(
    r"(\d+(?:\.\d+)?|\d{4}-\d\d-\d\d)?\s*(?:-|\N{EN DASH}|to|\.\.)\s*(\d+(?:\.\d+)?|\d{4}-\d\d-\d\d)?"
)
ENGLISH = Locale("en")


def named(name: str, names: dict[str, str], what: str) -> str:
    """`names` has the readable name of each key. Either may be given, in any case."""
    found = [key for key, readable in names.items() if comparable(name) == comparable(readable)]
    if len(found) > 1:
        raise ReflectError(f"“{name}” is the name of more than one {what}. Give its id: {', '.join(found)}.")
    if found or name in names:
        return found[0] if found else name
    close = get_close_matches(name, names.values(), cutoff=0.5) or first_few(list(names.values()), 10)
    raise ReflectError(f"Prolific has no {what} named “{name}”. It has: {'; '.join(close) or 'none'}.")


def choose(known: KnownFilter, values: list[str]) -> Filter:
    keys = [named(value, known.choices or {}, f"choice of {known.title}") for value in values]
    return {"filter_id": known.filter_id, "selected_values": keys}


def bound(text: str) -> int | float | str:
    return text if "-" in text else float(text) if "." in text else int(text)


def screener(known: KnownFilter, text: str) -> Filter:
    if known.type != "range":
        # A choice's own name may hold a comma, so the whole text is tried first.
        is_one = comparable(text) in map(comparable, (known.choices or {}).values())
        return choose(known, [text] if is_one else listed(text, ";" if ";" in text else ","))
    found = RANGE.fullmatch(text)
    if not found or not any(found.groups()):
        raise ReflectError(f"{known.title} takes a range, such as 18-40, 18- or -40.")
    ends = {end: bound(value) for end, value in zip(("lower", "upper"), found.groups(), strict=True) if value}
    return {"filter_id": known.filter_id, "selected_range": ends}


def known_filters(client: ProlificClient, workspace: str) -> dict[str, KnownFilter]:
    """Prolific lists hundreds. One that can't be read is left out, and matters only if it is asked for."""
    known, unread = {}, UnreadReplies()
    with unread:
        for each in client.each(KnownFilter, "filters/", workspace_id=workspace):
            known[each.filter_id] = each
    if missing := {FLUENCY, RESIDENCE} - known.keys():
        raise Unreadable(str(unread) or f"Prolific's filters lack {' and '.join(sorted(missing))}.")
    return known


def audience(client: ProlificClient, workspace: str, draft: Batch) -> list[Filter]:
    """The filters that are fixed at the launch. Rosters can change, so they go as groups instead."""
    known = known_filters(client, workspace)
    titles = {key: each.title for key, each in known.items()}
    chosen = {each["filter_id"]: each for each in usual_filters(draft, known)}
    for line in listed(draft.screeners, "\n"):
        name, _, text = map(str.strip, line.partition("="))
        if not text:
            raise ReflectError(f"“{line}” is not a filter. Write its name first, as in Age=18-40.")
        key = named(name, titles, "filter")
        chosen.pop(key, None)
        if text.lower() != "any":
            chosen[key] = screener(known[key], text)
    return list(chosen.values())


def participants_on(roster: Roster | None) -> list[str]:
    """A roster may also hold people from other channels."""
    ids = dict.fromkeys(map(str.lower, roster.ids() if roster else []))
    return [each for each in ids if PROLIFIC_ID.fullmatch(each)]


def admitted_now(batch: Batch) -> list[str]:
    """Those on the admitting roster whom neither the allowlist nor the barring roster keeps out."""
    people = set(participants_on(batch.admit_roster)) - set(participants_on(batch.bar_roster))
    allowed = listed(batch.allowlist, r",;\s")
    return sorted(people.intersection(allowed) if allowed else people)


def usual_filters(draft: Batch, known: dict[str, KnownFilter]) -> list[Filter]:
    """Those that have options of their own. People who are listed by id need no record and no fluency."""
    chosen: list[Filter] = []
    people = listed(draft.allowlist, r",;\s")
    if draft.admit_roster and not admitted_now(draft):
        raise ReflectError(f"The roster {draft.admit_roster} holds no Prolific id that can be recruited.")
    if people:
        if wrong := next((each for each in people if not PROLIFIC_ID.fullmatch(each)), None):
            raise ReflectError(f"“{wrong[:40]}” in the allowlist is not a Prolific id.")
        chosen.append({"filter_id": "custom_allowlist", "selected_values": list(dict.fromkeys(people))})
    elif not draft.admit_roster:
        chosen.append(choose(known[FLUENCY], [ENGLISH.languages[draft.study.language.partition("-")[0]]]))
        if draft.min_approval_rate:
            rate = {"lower": draft.min_approval_rate, "upper": 100}
            chosen.append({"filter_id": "approval_rate", "selected_range": rate})
        if draft.min_approved:
            chosen.append({"filter_id": "approval_numbers", "selected_range": {"lower": draft.min_approved}})
    if countries := listed(draft.countries):
        names = [ENGLISH.territories.get("GB" if each == "UK" else each, each) for each in countries]
        chosen.append(choose(known[RESIDENCE], names))
    if studies := listed(draft.exclude_studies, "\n"):
        earlier = (known[EARLIER_STUDIES].choices or {}) if EARLIER_STUDIES in known else {}
        ids = [each if PROLIFIC_ID.fullmatch(each) else named(each, earlier, "study") for each in studies]
        chosen.append({"filter_id": EARLIER_STUDIES, "selected_values": ids})
    return chosen


def eligible_count(client: ProlificClient, workspace: str, draft: Batch) -> int | None:
    """A quote creates no group, so here the rosters count as lists of ids."""
    filters = {each["filter_id"]: each for each in draft.filters}
    for kind, ids in [
        ("custom_allowlist", admitted_now(draft)),
        ("custom_blocklist", participants_on(draft.bar_roster)),
    ]:
        if ids:
            filters[kind] = {"filter_id": kind, "selected_values": ids}
    body = {"filters": list(filters.values()), "workspace_id": workspace}
    try:
        return client.ask(Eligible, "eligibility-count/", body, repeatable=True).count
    except Refused as refusal:
        if refusal.code == "400":  # The study would be refused for the same filters.
            raise
    except Unreadable:
        pass  # A quote is complete without the count.
    return None

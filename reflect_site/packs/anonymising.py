"""Takes workers' real ids and pay details out of a pack's rows."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cache
from itertools import count
from os.path import commonprefix
from typing import Any
from urllib.parse import quote

from django.db.models import CharField, JSONField, TextField

from collection.lib.redaction import SHORTEST_NAME
from evaluation.models import Rater
from quality.models import Flag
from reflect_site.packs.tables import ACCOUNTS, MEMBERS, ROSTER_MEMBERS, TYPES, Row, fields_of

REMOVED = "[removed]"
DROPPED_TABLES = {"collection.message", ROSTER_MEMBERS, MEMBERS}
# These hold an id, or words of a worker, a platform or a refused file that may hold one that we don't know.
EMPTIED: dict[str, Row] = {
    "collection.worker": {"pay_to": "", "earlier_pay_to": ""},
    "collection.visit": {"submit_to": "", "on_cohort_list": True},
    "collection.assignment": {"draft": {}, "draft_times": {}, "comment": ""},
    "collection.platformstate": {"filters": []},
    "collection.payment": {"error": ""},
    "collection.notice": {"error": ""},
    "collection.job": {"outcome": "", "error": ""},
    "collection.upload": {"options": {}},
    "conversation.seat": {"draft": {}},
}
# What researchers wrote, which is no part of the data set. Even an id that is an everyday word goes from it.
NOTES = {
    "collection.decision.reason",
    "collection.feedback.text",
    "collection.notice.text",
    "collection.payment.reason",
    "collection.upload.name",
    "evaluation.labelload.file_name",
    "evaluation.finallabel.note",
    "evaluation.itemcomment.text",
}
CODES = {"action", "channel", "fingerprint", "key", "pseudonym", "token"}
EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+")


def is_distinctive(name: str) -> bool:
    """Whether a name would not turn up in a text by chance, as Ann or cash would."""
    return len(name) >= 12 or (len(name) >= 6 and not name.replace(" ", "").isalpha())


def any_of(names: Collection[str]) -> str:
    """A pattern for the longest of the names. It branches by letter, so many names don't slow it."""
    start, branches = commonprefix(list(names)), defaultdict(list)  # noqa: RUF071
    for name in names:
        branches[name[len(start) : len(start) + 1]].append(name[len(start) :])
    may_end = branches.pop("", None) is not None
    if not branches:
        return re.escape(start) if names else "(?!)"
    return f"{re.escape(start)}(?:{'|'.join(map(any_of, branches.values()))}){'?' * may_end}"


@cache
def text_columns(table: str) -> dict[str, int | None]:
    """The columns that can hold people's words, each with its longest length."""
    return {
        name: field.max_length
        for name, field in fields_of(table).items()
        if isinstance(field, CharField | TextField | JSONField) and not field.choices and name not in CODES
    }


class Anonymiser:
    def __init__(self, pseudonyms: dict[str, str], others: Iterable[str]) -> None:
        """`pseudonyms` are by real id. `others` are pay details, and ids of submissions or on lists."""
        self.raters = pseudonyms | {each: each for each in pseudonyms.values()}
        self.rater_numbers, self.numbers = count(1), dict[str, int]()
        real = {each for each in [*pseudonyms, *others] if len(each) >= SHORTEST_NAME}
        real -= set(pseudonyms.values())
        self.names = {form.lower() for each in real for form in (each, quote(each, safe=""))}
        distinctive = any_of({each for each in self.names if is_distinctive(each)})
        words = any_of({each for each in self.names if not is_distinctive(each)})
        self.in_data = re.compile(distinctive, re.IGNORECASE)
        self.in_notes = re.compile(rf"{distinctive}|(?<![^\W_])(?:{words})(?![^\W_])", re.IGNORECASE)

    def placeholder(self, found: re.Match[str]) -> str:
        """Numbers the names as they turn up, so that two texts which differed still do."""
        return f"[removed {self.numbers.setdefault(found[0], len(self.numbers) + 1)}]"

    def from_data(self, text: str) -> str:
        return self.in_data.sub(self.placeholder, text)

    def from_note(self, text: str) -> str:
        return EMAIL.sub(REMOVED, self.in_notes.sub(self.placeholder, text))

    def from_metadata(self, text: str) -> str:
        """A file of results leaves its other columns in a dialogue's metadata, where a cell may be an id."""
        return REMOVED if text.lower() in self.names else self.from_data(text)

    def row(self, table: str, row: Row) -> Row:
        if table in {ACCOUNTS, TYPES}:
            return row
        row |= EMPTIED.get(table, {}) | self.replacements(table, row)
        is_comment = table == "evaluation.labelchange" and not row["criterion"]
        is_note = is_comment or (table == "quality.flag" and row["kind"] in Flag.REPORTS)
        for name, longest in text_columns(table).items():
            if value := row[name]:
                clean = self.from_note if is_note or f"{table}.{name}" in NOTES else self.from_data
                row[name] = cleaned(value, self.from_metadata if name == "metadata" else clean)
                if longest:
                    row[name] = row[name][:longest]
        return row

    def replacements(self, table: str, row: Row) -> Row:
        match table:
            case "collection.worker" if not (row["model"] or row["unidentified"]):
                return {"platform_id": row["pseudonym"]}
            case "collection.visit" if row["platform_id"]:
                return {"platform_id": str(row["id"])}
            case "collection.batch":
                return {"terms": row["terms"] | harmless_terms(row["terms"])}
            case "collection.job":
                return {"result": row["result"] | {"warnings": []}}
            case "evaluation.rater" if row["kind"] == Rater.Kind.PERSON and not row["in_team"]:
                # A labels file may name its raters by their ids on a platform.
                if row["name"] not in self.raters:
                    self.raters[row["name"]] = f"(rater {next(self.rater_numbers)})"
                return {"name": self.raters[row["name"]]}
            case "collection.dialogue":  # A spreadsheet's numeric id is a number here.
                ids = (key for key, each in row["metadata"].items() if self.is_numeric_id(each))
                return {"metadata": row["metadata"] | dict.fromkeys(ids, REMOVED)}
        return {}

    def is_numeric_id(self, value: object) -> bool:
        return type(value) is int and str(value) in self.names and is_distinctive(str(value))


def harmless_terms(terms: Row) -> Row:
    return {
        "allowlist": [REMOVED] * bool(terms["allowlist"]),
        "filters": [each for each in terms["filters"] if "list" not in each.partition("=")[0].lower()],
        "completion_code": REMOVED * bool(terms["completion_code"] or terms["return_url"]),
        "return_url": "",
    }


def cleaned(value: Any, clean: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, dict):
        return {clean(key): cleaned(each, clean) for key, each in value.items()}
    return [cleaned(each, clean) for each in value] if isinstance(value, list | tuple) else value

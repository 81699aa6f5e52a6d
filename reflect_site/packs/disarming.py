"""Takes from a row what belongs to its home: secrets, paths, and all that could start work or a call.

Packing does this so that a pack holds none of it. Unpacking does it again, since anyone can write a pack.
"""

from typing import Any

from collection.models import Job
from evaluation.paper.model_settings import CREDENTIAL
from reflect_site.packs.tables import Row

NOT_SHOWN = "(not shown)"
SHOWN_ARGUMENTS = {"model", "system", "from_system", "undo", "local", "price", Job.MOST_CALLS}
SHOWN_RESULTS = {"round", "system", "warnings", "notes", "cents", "currency"}
PLATFORM_TEXTS = ["completion_code", "no_consent_code", "admit_group", "bar_group", "groups_hash"]
PLATFORM_PROBLEMS = ["follow_up_problem", "warning", "unread_reply", "stop_reason"]
RESET: dict[str, Row] = {
    "collection.platformstate": {
        **dict.fromkeys(PLATFORM_TEXTS + PLATFORM_PROBLEMS, ""),
        **{"due_at": None, "failures": 0, "needs_reconciling": False},
    },
    "collection.visit": {"network": ""},
    "collection.assignment": {"network": ""},
    "conversation.seat": {"browser": ""},
    "collection.upload": {"dry_run": False, "fields": [], "preview": []},
}


def disarmed(table: str, row: Row) -> Row:
    row |= RESET.get(table, {})
    if table == "collection.job":
        row["state"] = Job.State.CANCELLED if row["state"] in Job.UNFINISHED else row["state"]
        row["arguments"] = {key: each for key, each in row["arguments"].items() if key in SHOWN_ARGUMENTS}
        row["result"] = {key: each for key, each in row["result"].items() if key in SHOWN_RESULTS}
        row["result"][Job.RAN_DIRECTLY] = True  # No page offers to start such a job again.
    if table in {"evaluation.system", "evaluation.rater", "conversation.partner"}:
        row["settings"] = without_credentials(row["settings"])
    if table == "evaluation.system":
        # Deleting a study deletes the folder that its system names.
        details = {key: each for key, each in row["details"].items() if key != "folder"}
        row["details"] = without_credentials(details)
    return row


def without_credentials(value: Any) -> Any:
    """Hides a model's parameters that are named like a credential, in a dict or as `name=value`."""
    if isinstance(value, dict):
        return {
            name: NOT_SHOWN
            if CREDENTIAL.search(name) and not isinstance(each, dict)
            else without_credentials(each)
            for name, each in value.items()
        }
    if isinstance(value, list):
        return [
            without_credentials(each)
            for each in value
            if not (isinstance(each, str) and "=" in each and CREDENTIAL.search(each))
        ]
    return value

"""Keeps a batch's rosters on Prolific as participant groups.

A published study's filters are frozen, but a change to a group that they name takes effect at once.
"""

import hashlib
import json

from collection.channels.prolific import account
from collection.channels.prolific.audience import Filter, participants_on
from collection.channels.prolific.client import ProlificClient
from collection.channels.prolific.replies import Member, StudyFilters
from collection.lib.chunks import in_chunks
from collection.models import Batch

ALLOWED_GROUPS, BLOCKED_GROUPS = "participant_group_allowlist", "participant_group_blocklist"
IDS_IN_A_CALL = 1_000


def create_groups(client: ProlificClient, batch: Batch) -> None:
    state = batch.platform_state
    if batch.admit_roster_id and not state.admit_group:
        state.remember(admit_group=account.group_id(client, f"Reflect {batch.key} admitted"), groups_hash="")
    if batch.bar_roster_id and not state.bar_group:
        state.remember(bar_group=account.group_id(client, f"Reflect {batch.key} barred"), groups_hash="")


def update_groups(client: ProlificClient, batch: Batch) -> None:
    """Gives each group its roster's present ids. A closed batch's groups are emptied, so no id lingers."""
    state = batch.platform_state
    rosters = {state.admit_group: batch.admit_roster, state.bar_group: batch.bar_roster}
    is_closed = batch.status == Batch.Status.CLOSED
    wanted = {
        group: [] if is_closed else participants_on(roster) for group, roster in rosters.items() if group
    }
    wanted_hash = hashlib.sha256(json.dumps(wanted).encode()).hexdigest()
    if wanted and wanted_hash != state.groups_hash:
        state.remember(groups_hash="")  # If this breaks off, the groups match no list.
        for group, ids in wanted.items():
            set_members(client, group, set(ids))
        state.remember(groups_hash=wanted_hash)


def set_members(client: ProlificClient, group: str, ids: set[str]) -> None:
    path = f"participant-groups/{group}/participants/"
    present = {each.participant_id for each in client.each(Member, path)}
    for method, changed in [("DELETE", present - ids), ("POST", ids - present)]:
        for some in in_chunks(sorted(changed), IDS_IN_A_CALL):
            client.send(method, path, json={"participant_ids": some})


def with_groups(filters: list[Filter], batch: Batch, cohort_group: str = "") -> list[Filter]:
    """Adds the batch's groups to these filters, merged, since Prolific takes one entry of each kind."""
    by_kind = {each.get("filter_id"): each for each in filters}
    for kind, group in [
        (BLOCKED_GROUPS, cohort_group),
        (BLOCKED_GROUPS, batch.platform_state.bar_group),
        (ALLOWED_GROUPS, batch.platform_state.admit_group),
    ]:
        groups = by_kind.get(kind, {}).get("selected_values") or []
        if group and group not in groups:
            by_kind[kind] = {"filter_id": kind, "selected_values": [*groups, group]}
    return list(by_kind.values())


def attach_to_draft(client: ProlificClient, batch: Batch) -> None:
    """Makes an unpublished study recruit by the groups, in place of any fixed copy of a roster."""
    state = batch.platform_state
    if not (state.admit_group or state.bar_group):
        return
    path = f"studies/{batch.platform_id}/"
    present = client.get(StudyFilters, path).filters
    if with_groups(present, batch) != present:
        copies = {"custom_allowlist": state.admit_group, "custom_blocklist": state.bar_group}
        kept = [each for each in present if not copies.get(each.get("filter_id", ""))]
        own = [each for each in state.filters if copies.get(each["filter_id"])]
        client.send("PATCH", path, json={"filters": with_groups([*kept, *own], batch)})

"""Every version of the texts that a study's workers read."""

from collections.abc import Iterator

from collection.models import Study
from quality.export.records import Record

WORDING_COLUMNS = {
    "wording_version": "int", "kind": "string", "condition": "string", "created_at": "time", "text": "string",
}  # fmt: skip


def wording_versions(study: Study) -> dict[int, int]:
    """Numbers all of the study's texts from 1, by their ids. An edit adds a row, so no number changes."""
    ids = study.wordings.order_by("pk").values_list("pk", flat=True)
    return {pk: version for version, pk in enumerate(ids, start=1)}


def wording_rows(study: Study) -> Iterator[Record]:
    wordings, versions = list(study.wordings.order_by("pk")), wording_versions(study)
    for wording in wordings:
        yield {
            "wording_version": versions[wording.pk],
            "kind": wording.kind,
            "condition": wording.condition or None,
            "created_at": wording.created_at.isoformat(timespec="seconds"),
            "text": wording.text,
        }

"""Stores the splits that exports gave until now, each dialogue's file, and what it replaced.

The rule for the splits is a copy, so that it stays as it was whatever the rest of the code becomes.
"""

import hashlib
import unicodedata
from collections import defaultdict
from typing import Any

from django.db import migrations
from django.db.models import Exists, OuterRef

IDS_PER_QUERY = 500


def event_of(context: str, turns: list[str]) -> str:
    folded = unicodedata.normalize("NFKC", context).casefold()
    letters = "".join(char for char in folded if unicodedata.category(char)[0] in "LMN")
    return letters or context or "\n".join(turns)


def store_splits(apps: Any, schema_editor: Any) -> None:
    Dialogue, Task = apps.get_model("collection", "Dialogue"), apps.get_model("collection", "Task")
    written = Task.objects.filter(dialogue=OuterRef("pk"), stage=1, counted__gt=0)
    for study_id, seed in apps.get_model("collection", "Study").objects.values_list("pk", "seed"):
        groups, chosen = defaultdict[bytes, list[int]](list), defaultdict[str, list[int]](list)
        answered = Dialogue.objects.filter(Exists(written), study=study_id)
        for pk, context, turns in answered.values_list("pk", "context", "turns").iterator():
            groups[hashlib.sha256(f"{seed}\n{event_of(context, turns)}".encode()).digest()].append(pk)
        total, placed = sum(map(len, groups.values())), 0
        for key in sorted(groups):
            middle = 100 * (placed + len(groups[key]) / 2) / total
            chosen["train" if middle < 60 else "validation" if middle < 70 else "test"] += groups[key]
            placed += len(groups[key])
        for split, ids in chosen.items():
            for start in range(0, len(ids), IDS_PER_QUERY):
                Dialogue.objects.filter(pk__in=ids[start : start + IDS_PER_QUERY]).update(split=split)


def link_uploads(apps: Any, schema_editor: Any) -> None:
    Dialogue = apps.get_model("collection", "Dialogue")
    Link = apps.get_model("collection", "Upload").dialogues.through
    rows = Dialogue.objects.exclude(upload=None).values_list("pk", "upload")
    Link.objects.bulk_create(
        (Link(dialogue_id=pk, upload_id=upload) for pk, upload in rows), batch_size=IDS_PER_QUERY
    )


def link_versions(apps: Any, schema_editor: Any) -> None:
    Dialogue = apps.get_model("collection", "Dialogue")
    withdrawn = Dialogue.objects.filter(
        study=OuterRef("study"), public_id=OuterRef("given_id"), pk__lt=OuterRef("pk"), withdrawn=True
    )
    Dialogue.objects.exclude(given_id="").update(replaces=withdrawn.values("pk")[:1])


class Migration(migrations.Migration):
    dependencies = [("collection", "0016_splits_and_replacements")]

    operations = [
        migrations.RunPython(step, migrations.RunPython.noop)
        for step in (store_splits, link_uploads, link_versions)
    ]

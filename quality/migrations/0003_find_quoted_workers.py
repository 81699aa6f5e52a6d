"""Finds whose text each stored flag quotes, so that erasing that worker reaches it."""

from typing import Any

from django.db import migrations


def quotation(text: str) -> str:
    line = " ".join(text.split())
    return f"“{line if len(line) <= 200 else line[:200] + '…'}”"


def find_quoted_workers(apps: Any, schema_editor: Any) -> None:
    flags = apps.get_model("quality", "Flag").objects
    for flag in flags.filter(kind__in=["unrelated", "paraphrases"]).exclude(response=None).iterator():
        source = flag.response if flag.response.replacement else flag.response.inference
        flags.filter(pk=flag.pk).update(quoted_worker=source.assignment.worker_id)
    duplicates = flags.filter(kind="duplicate")
    for study_id in set(duplicates.values_list("study", flat=True)):
        writers = {}
        for name in ("Inference", "Response"):
            answers = apps.get_model("collection", name).objects.filter(assignment__task__study=study_id)
            for text, worker_id in (
                answers.order_by("-pk").values_list("text", "assignment__worker").iterator()
            ):
                writers[name == "Response", quotation(text)] = worker_id  # The earliest writer wins.
        for flag in duplicates.filter(study=study_id):
            key = (flag.response_id is not None, flag.reason.partition(": ")[2])
            flags.filter(pk=flag.pk).update(quoted_worker=writers.get(key))


class Migration(migrations.Migration):
    dependencies = [("quality", "0002_quoted_worker")]
    operations = [migrations.RunPython(find_quoted_workers)]

from typing import Any

from django.db import migrations

PART_BYTES = 1_000_000


def into_parts(apps: Any, schema_editor: Any) -> None:
    Upload, KeptFile = (apps.get_model("collection", name) for name in ("Upload", "KeptFile"))
    # An empty file whose job has yet to refuse it is kept too.
    ended = Upload.objects.filter(content=b"").exclude(job__state__in=["waiting", "running"])
    for upload in Upload.objects.exclude(job=None).exclude(pk__in=ended.values("pk")).iterator(1):
        content = bytes(upload.content)
        kept = KeptFile.objects.create(
            study_id=upload.study_id, job_id=upload.job_id, name=upload.name, size=len(content)
        )
        for start in range(0, len(content), PART_BYTES):
            kept.parts.create(content=content[start : start + PART_BYTES])


class Migration(migrations.Migration):
    dependencies = [("collection", "0035_loads_in_steps")]

    operations = [migrations.RunPython(into_parts, migrations.RunPython.noop)]

import hashlib
import json
from typing import Any

from django.db import migrations, models


def fingerprint(*content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def link_cuts(apps: Any, schema_editor: Any) -> None:
    """A dialogue that a file listed with two base turns was stored twice. Only the fingerprints show it."""
    dialogues, cuts = apps.get_model("collection", "Dialogue")._base_manager, []
    columns = ["pk", "study", "fingerprint", "base_turn", "speakers", "context", "speaker", "turns"]
    rows = dialogues.filter(origin__in=["file", "researcher"]).values_list(*columns)
    for pk, study, own, turn, speakers, *text in rows.iterator(200):
        for names in [[], *[[speakers]] * bool(speakers)]:
            if own == fingerprint(*text, f"base turn {turn}", *names):
                cuts.append((pk, study, fingerprint(*text, *names)))
    for pk, study, shared in cuts:
        if first := dialogues.filter(study=study, fingerprint=shared).values_list("pk", flat=True).first():
            dialogues.filter(pk=pk).update(cut_of=first)
            apps.get_model("collection", "Study")._base_manager.filter(pk=study).update(has_cuts=True)


class Migration(migrations.Migration):
    dependencies = [
        ("collection", "0043_model_drafts_and_tickets"),
    ]

    operations = [
        migrations.AddField(
            model_name="dialogue",
            name="cut_rule",
            field=models.CharField(
                blank=True, help_text="`all` or `best:N`, by which its cuts are chosen again.", max_length=10
            ),
        ),
        migrations.RunPython(link_cuts, migrations.RunPython.noop),
    ]

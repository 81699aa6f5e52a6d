"""Makes way for a mended file: the dialogues that it gives other text for."""

from django.contrib.auth.models import User

from collection.batches.removal import delete_dialogues, seen_among, withdraw_dialogues
from collection.db.locks import lock
from collection.lib.text import count_of
from collection.loading.records import DialogueRecord
from collection.models import Study


def make_way_for(study: Study, records: list[DialogueRecord], *, actor: User | None) -> list[str]:
    """Deletes the outdated dialogues, or withdraws those that were seen. Returns what it did."""
    lock(study=study.pk, tasks=study.tasks.all())
    ids, fingerprints = {each.id for each in records}, {each.fingerprint for each in records}
    stored = study.dialogues.values_list("pk", "public_id", "given_id", "fingerprint")
    outdated = study.dialogues.filter(
        pk__in=[
            pk
            for pk, own, given, fingerprint in stored
            if (given or own) in ids and fingerprint not in fingerprints
        ]
    )
    withdrawn = withdraw_dialogues(study, seen_among(outdated), actor=actor)
    deleted = delete_dialogues(study, outdated.exclude(pk__in=seen_among(outdated)), actor=actor)
    give_back_ids(study, fingerprints)
    notes = [f"Deleted {count_of(deleted, 'dialogue')} that the file replaces."] if deleted else []
    if withdrawn:
        notes.append(
            f"Withdrew {count_of(withdrawn, 'dialogue')} that the file replaces. Their work is kept."
        )
    return notes


def give_back_ids(study: Study, fingerprints: set[str]) -> None:
    """A mended dialogue that an earlier load stored as `bakery-2` becomes `bakery`."""
    renamed = study.dialogues.exclude(given_id="")
    for dialogue in renamed.exclude(pk__in=seen_among(renamed)):
        if dialogue.fingerprint in fingerprints and not study.dialogues.filter(public_id=dialogue.given_id):
            dialogue.public_id, dialogue.given_id = dialogue.given_id, ""
            dialogue.save(update_fields=["public_id", "given_id"])

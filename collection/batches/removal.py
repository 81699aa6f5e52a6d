"""Taking dialogues out of a study's work, and out of the batches that were launched for them."""

from collections import Counter

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet, Sum

from collection.db.locks import lock
from collection.db.staging import refuse_during_load, unless_loading
from collection.db.steps import in_steps
from collection.lib.errors import ReflectError
from collection.lib.text import count_of, first_few
from collection.models import Batch, Decided, Dialogue, PendingLoad, Study, Task, Upload
from collection.models.tasks import SEEN, UNFINISHED
from collection.places import give_up_room, take_from_batches
from collection.stages import STAGES
from collection.studies import audit
from collection.studies.awaited import rooms_per_dialogue, stop_awaiting
from collection.studies.cuts import note_cuts, row_noun, rows_named
from collection.tasks.offering import batches_with_room, waiting_tasks
from collection.wakeups import wake

DIALOGUES_PER_STEP = 500


def find_dialogues(study: Study, ids: list[str]) -> QuerySet[Dialogue]:
    found = rows_named(study, ids)
    if missing := sorted(set(ids) - found.keys()):
        raise ReflectError(f"{study.name} has no dialogue with the id {', '.join(first_few(missing))}.")
    return study.dialogues.filter(pk__in=[pk for rows in found.values() for pk in rows])


def seen_among(dialogues: QuerySet[Dialogue]) -> QuerySet[Dialogue]:
    """Finds those that a worker has seen, or that have a system's responses or labels."""
    shown = Task.objects.filter(SEEN, dialogue__in=dialogues).values("dialogue")
    return dialogues.filter(pk__in=shown) | dialogues.filter(Q(pinned=True) | Q(labelled=True))


def delete_dialogues(study: Study, dialogues: QuerySet[Dialogue], *, actor: User | None) -> int:
    """Deletes all of the dialogues or, if any has been seen, none. Returns how many.

    They are withdrawn first, all at once, so that nobody gets one while the others are deleted in steps.
    """
    # A file that is being loaded may count on finding some of them stored.
    with unless_loading(study, PendingLoad.Kind.DIALOGUES):
        ids = withdraw_unseen(study, dialogues, actor)
        for some in in_steps(ids, DIALOGUES_PER_STEP):
            with transaction.atomic():
                lock(study=study.pk)
                going = Dialogue.objects.filter(pk__in=some, withdrawn=True)
                going.exclude(pk__in=seen_among(going)).delete()
                note_cuts(study)
    return len(ids)


@transaction.atomic
def withdraw_unseen(study: Study, dialogues: QuerySet[Dialogue], actor: User | None) -> list[int]:
    lock(study=study.pk, tasks=Task.objects.filter(dialogue__in=dialogues).values_list("pk"))
    refuse_during_load(study, PendingLoad.Kind.LABELS, PendingLoad.Kind.SYSTEM)
    if seen := list(seen_among(dialogues).values_list("public_id", flat=True)):
        raise ReflectError(
            f"Nothing was deleted, because workers or systems have seen {', '.join(first_few(seen, 5))}. "
            "Such dialogues can be withdrawn from further work.",
            code="seen",
        )
    staying = study.dialogues.filter(cut_of__in=dialogues).exclude(pk__in=dialogues)
    if firsts := sorted(set(staying.values_list("cut_of__public_id", flat=True))):
        raise ReflectError(
            f"Nothing was deleted, because other cuts need the first of {', '.join(first_few(firsts, 5))}. "
            "Delete all of a dialogue's cuts together, or withdraw the first.",
            code="has_cuts",
        )
    ids = list(dialogues.order_by("-pk").values_list("pk", flat=True))  # Cuts go before their first rows.
    take_from_batches(Task.objects.filter(dialogue__in=dialogues))
    stop_awaiting(dialogues)
    dialogues.update(withdrawn=True)
    shrink_batches(study)
    if ids:
        audit.record(study, study, Decided.DIALOGUES_DELETED, actor=actor, dialogues=len(ids))
    return ids


@transaction.atomic
def withdraw_dialogues(study: Study, dialogues: QuerySet[Dialogue], *, actor: User | None) -> int:
    """Gives the dialogues no further work. What they have stays, and a held task can still be submitted."""
    tasks = Task.objects.filter(UNFINISHED, dialogue__in=dialogues)
    lock(study=study.pk, tasks=tasks.values_list("pk"))
    take_from_batches(tasks)
    stop_awaiting(dialogues)
    count = mark_withdrawn(study, dialogues, True, actor)
    shrink_batches(study)
    return count


@transaction.atomic
def reinstate_dialogues(study: Study, dialogues: QuerySet[Dialogue], *, actor: User | None) -> int:
    """Undoes a withdrawal. The dialogues' tasks wait for the next launch."""
    lock(study=study.pk)
    return mark_withdrawn(study, dialogues, False, actor)


def mark_withdrawn(study: Study, dialogues: QuerySet[Dialogue], withdrawn: bool, actor: User | None) -> int:
    changing = dialogues.exclude(withdrawn=withdrawn)
    action = Decided.WITHDRAWN if withdrawn else Decided.REINSTATED
    audit.record_alike(study, changing, action, actor=actor)
    return changing.update(withdrawn=withdrawn)


def shrink_batches(study: Study) -> None:
    """Stops each batch waiting for tasks that can no longer come."""
    promised: Counter[tuple[object, ...]] = Counter()
    for batch in batches_with_room().filter(study=study):
        kind = batch.kind
        later = STAGES[batch.stage].sources_of_tasks_to_come(kind).aggregate(tasks=Sum("to_come", default=0))
        to_come = waiting_tasks(kind).count() + later["tasks"]
        awaited = batch.kept_rooms.count() * rooms_per_dialogue(study, batch.stage)
        room = min(batch.room, awaited + max(0, to_come - promised[kind]))
        promised[kind] += max(0, room - awaited)
        give_up_room(batch.pk, batch.room - room)
    for batch in study.batches.exclude(status=Batch.Status.CLOSED):
        wake(batch)


def find_upload(study: Study, file_name: str) -> Upload:
    """Finds the latest load of a file with this name."""
    uploads = study.uploads.filter(dialogues__isnull=False)
    upload = uploads.filter(name=file_name).last()
    if upload is None:
        names = ", ".join(sorted(set(uploads.values_list("name", flat=True)))) or "none"
        raise ReflectError(f"{study.name} has no dialogues from “{file_name}”. Its files are: {names}.")
    return upload


def only_in(upload: Upload) -> QuerySet[Dialogue]:
    """Finds the file's dialogues that no other loaded file holds."""
    elsewhere = Upload.objects.filter(dialogues=OuterRef("pk")).exclude(pk=upload.pk)
    return upload.dialogues.filter(~Exists(elsewhere))


def delete_upload(study: Study, upload: Upload, *, actor: User | None) -> str:
    """Takes a load back, and says what that did. The dialogues that another file holds too stay."""
    if upload.job and upload.job.is_unfinished:
        raise ReflectError(f"{upload} is still being loaded. Cancel that, or wait for its end.")
    noun = row_noun(study)
    deleted, kept = delete_dialogues(study, only_in(upload), actor=actor), upload.dialogues.count()
    upload.dialogues.clear()
    rest = f" Kept {kept:,} that another file holds too." if kept else ""
    return f"Deleted {count_of(deleted, noun)} of {upload}.{rest}"

"""What a restored database needs before it is used, since it knows nothing of what came after its backup."""

from django.contrib.auth.models import User
from django.db.models import Max

from collection.batches.lifecycle import stop_everything_outgoing
from collection.db.process_locks import exclusive
from collection.lib.text import count_of
from collection.models import Batch, Decision, RosterMember, Study, Watch, Worker
from collection.workers.standing import decision_lock
from conversation.partners.stops import stop_after_restore
from reflect_site.services import traces
from reflect_site.services.deletion import begin_deletion, finish_deletion
from reflect_site.services.erasure import erase_id_if_paid, erase_rows, erase_traces
from reflect_site.services.erasure_log import Erasure, editing_log, id_hash, read_log, tasks_done_by
from reflect_site.services.resuming import finish_erasures
from reflect_site.services.scrubbing import request_scrub


def catch_up(*, with_deleted: bool) -> str:
    """Deletes and erases again, and holds what would be sent twice. Returns what it did. Scrub afterwards."""
    Watch.objects.all().delete()  # Members have been told of what came after the backup, and of all before.
    told = keep_deleted_studies() if with_deleted else delete_again()
    erasures = [each for each in read_log().values() if each.pseudonym]
    if count := erase_again(erasures):
        told.append(f"Erased {count_of(count, 'worker')} again.")
    finish_erasures()
    if read_log():
        request_scrub()
    if count := stop_after_restore():
        told.append(f"Paused {count_of(count, 'batch', 'batches')} of conversations with models.")
    return " ".join([stop_everything_outgoing(), *told])


def deleted_studies() -> list[Study]:
    return list(Study.objects.filter(key__in=[key for key, pseudonym in read_log() if not pseudonym]))


def delete_again() -> list[str]:
    told = []
    for study in deleted_studies():
        begin_deletion(study)
        finish_deletion(study)
        told.append(f"Left out {study.name}, which was deleted. Restore with --with-deleted to keep it.")
    return told


def keep_deleted_studies() -> list[str]:
    studies = [each for each in deleted_studies() if not each.being_deleted]
    with editing_log() as log:
        for study in studies:
            del log[study.key, ""]
    return [f"Brought back {study.name}, which was deleted." for study in studies]


def erase_again(erasures: list[Erasure]) -> int:
    """Returns how many workers had their text or id in this database."""
    count, absent = 0, []
    # A backup that is newer than an erasure lists the id only if someone has chosen to add it again.
    last_decision = Decision.objects.aggregate(at=Max("made_at"))["at"]
    last_study = Study.objects.aggregate(at=Max("created_at"))["at"]
    workers = Worker.objects.filter(study__being_deleted=False)
    for erasure in erasures:
        worker = workers.filter(study__key=erasure.study_key, pseudonym=erasure.pseudonym).first()
        if worker is None:
            if all(at is None or at < erasure.moment for at in (last_decision, last_study)):
                absent.append(erasure)
            continue
        before = (worker.erased_at, worker.id_erased)
        if worker.erased_at:
            erase_traces(worker)  # The backup may be from a version that left them.
        erase_rows(
            worker, eraser_in(erasure) or (worker.study.maker if erasure.by else None), at=erasure.moment
        )
        if erasure.tasks_paid is not None and tasks_done_by(worker) <= erasure.tasks_paid:
            with exclusive(decision_lock(worker), wait=True):
                erase_id_if_paid(worker, known_paid=True)
        count += before != (worker.erased_at, worker.id_erased)
    erase_from_before_they_came(absent)
    return count


def eraser_in(erasure: Erasure) -> User | None:
    return User.objects.filter(username=erasure.by).first()


def erase_from_before_they_came(erasures: list[Erasure]) -> None:
    """Erases a worker's id from lists and files, which a backup may hold even without their row."""
    by_hash = {each.id_hash: each for each in erasures}
    ids = set(RosterMember.objects.values_list("platform_id", flat=True))
    ids.update(each for batch in Batch.objects.all() for each in batch.terms.allowlist)
    for key in {each.study_key for each in erasures}:
        for platform_id in ids:
            erased = by_hash.get(id_hash(key, platform_id))
            if erased and ((eraser := eraser_in(erased)) or not erased.by):
                traces.take_off_lists(platform_id, Study.objects.filter(key=key).first(), eraser)
    for erasure in erasures:
        if study := Study.objects.filter(key=erasure.study_key).first():
            traces.drop_kept_uploads(study, up_to=erasure.moment)

"""Goes on with the bulk work that a crash broke off."""

from collection.db.process_locks import exclusive
from collection.models import Study, Worker
from collection.workers.standing import decision_lock, end_decision, follow_standing
from reflect_site.services.deletion import finish_deletion
from reflect_site.services.erasure import finish_erasure


def resume_bulk_work() -> None:
    for worker in Worker.objects.filter(decision_under_way=True, study__being_deleted=False):
        with exclusive(decision_lock(worker), wait=False) as was_free:
            worker.refresh_from_db()
            if not (was_free and worker.decision_under_way):
                continue
            if worker.erased_at:
                finish_erasure(worker, None)
            else:
                follow_standing(worker, None)
                end_decision(worker)
    for study in Study.objects.filter(being_deleted=True):
        finish_deletion(study, wait=False)

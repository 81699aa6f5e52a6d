"""The standing decisions on an item, newest last, each with the state that it replaced."""

from django.contrib.auth.models import User
from django.db.models import Model, QuerySet

from collection.db.locks import require_lock
from collection.models import Decided
from collection.studies import audit
from quality.models import Flag, Step

UNDONE = "This undoes a decision."
# A concern's states are among a flag's.
DECIDED_BY_STATE: dict[str, Decided] = {
    Flag.State.OPEN: Decided.REOPENED,
    Flag.State.DISMISSED: Decided.DISMISSED,
    Flag.State.UPHELD: Decided.UPHELD,
    Flag.State.DROPPED: Decided.UPHELD_AND_DROPPED,
}


def steps_on(item: Model, *kinds: str) -> QuerySet[Step]:
    return Step.objects.filter(kind__in=kinds, item_id=item.pk).order_by("pk")


def add_step(study_id: int, item: Model, kind: str, before: object, flag: Flag | None = None) -> None:
    """Stores the state that a decision replaces, so that it can be undone."""
    require_lock(study=study_id)
    Step.objects.create(study_id=study_id, kind=kind, item_id=item.pk, before=before, flag=flag)


def update_dropping_flags(item: Model, kind: str, *, is_out: bool, actor: User) -> None:
    """Makes the flags that dropped the item say whether it is still dropped."""
    state = Flag.State.DROPPED if is_out else Flag.State.UPHELD
    for flag in Flag.objects.filter(drop__in=steps_on(item, kind)).exclude(state=state):
        flag.state = state
        flag.save(update_fields=["state"])
        action = Decided.WORK_DROPPED_AGAIN if is_out else Decided.WORK_RESTORED
        audit.record(flag.study, flag, action, actor=actor)

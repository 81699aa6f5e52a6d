"""Offering a topic again once its talk has broken off."""

from django.db.models import Q, QuerySet

from collection.db.locks import lock, unless_held_up
from collection.models import Task
from collection.pay.budget import fund_withheld_places
from collection.places import replace_task
from conversation.models import TALK_STAGE, Talk


def spent_tasks() -> QuerySet[Task]:
    """Finds the tasks on offer whose talk broke off, or has lost someone's work."""
    finished, has_a_gap = Talk.Ending.FINISHED, Q(free_places__gt=0) | Q(withheld__gt=0)
    is_spent = Q(talk__ending=finished) & has_a_gap | ~Q(talk__ending__in=[Talk.Ending.NOT_YET, finished])
    on_offer = Task.objects.filter(stage=TALK_STAGE, batch__isnull=False, study__being_deleted=False)
    return on_offer.filter(is_spent, talk__isnull=False)


def replace_spent_tasks(study_id: int) -> None:
    """Offers each such topic afresh, as far as the money goes. Nobody can join a talk that is over."""
    spent = spent_tasks().filter(study=study_id)
    if spent.exists():
        with unless_held_up():
            for task in lock(study=study_id, tasks=spent).tasks:
                replace_task(task)
            fund_withheld_places(study_id)

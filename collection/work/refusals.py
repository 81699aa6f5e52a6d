"""Why someone gets no task, in the words that they read."""

from collections.abc import Iterable
from enum import Enum

from django.utils.translation import gettext_lazy
from django_stubs_ext import StrOrPromise

from collection.models import Assignment, Batch, RosterMember, Task, Visit, Worker
from collection.models.work import CHECK_TRIES
from collection.tasks.offering import more_to_come
from collection.work.eligibility import TaskSearch, has_worked_on
from collection.work.flood_limits import is_at_flood_limit
from collection.work.identity import with_id_in_any_case
from collection.work.lapsing import hold_to_free
from collection.work.lobbies import LOBBIES

Status = Assignment.Status


class Refusal(Enum):
    CLOSED = (
        gettext_lazy("This study has closed"),
        gettext_lazy("It takes no more answers. Thank you for your interest."),
    )
    PAUSED = (
        gettext_lazy("This study is paused"),
        gettext_lazy("The researchers have paused it. Please try again later."),
    )
    OTHER_COHORT = (
        gettext_lazy("You took part in the other half of this study"),
        gettext_lazy(
            "Each half needs different people, so this one isn't open to you. Thank you for your work."
        ),
    )
    SHARED_BROWSER = (
        gettext_lazy("This browser was used for another part of this study"),
        gettext_lazy("Each part needs different people, so we can't offer its tasks here."),
    )
    NOT_READY = (
        gettext_lazy("No task is ready yet"),
        gettext_lazy(
            "These tasks build on other people's answers, which are still coming in. Please check back soon."
        ),
    )
    ALL_HELD = (
        gettext_lazy("Every task is taken right now"),
        gettext_lazy(
            "Other people are working on the last ones. A task comes back if someone doesn't finish it."
        ),
    )
    STARTING = (
        gettext_lazy("This study is just starting"),
        gettext_lazy("Please check again in a moment."),
    )
    NO_PARTNER = (
        gettext_lazy("Nobody is here to talk with"),
        gettext_lazy("We can't pay you to wait for someone just now. Please check back later."),
    )
    ALREADY_TALKING = (
        gettext_lazy("You have another conversation open"),
        gettext_lazy("Please finish or leave that one first."),
    )
    CROWDED = (
        gettext_lazy("Many people on your network are just starting"),
        gettext_lazy("We keep some tasks for other people. Please check again in a few minutes."),
    )
    BLOCKED = (
        gettext_lazy("This study has no more tasks for you"),
        gettext_lazy("Thank you. This does not change what you have earned."),
    )
    SUSPENDED = (
        gettext_lazy("The researchers are looking at your work so far"),
        gettext_lazy("The work that you have submitted stands. Please check back later for more tasks."),
    )
    NOT_LISTED = (
        gettext_lazy("This study is for another group of people"),
        gettext_lazy("We can't offer you its tasks. Thank you for your interest."),
    )
    WITHDREW = (
        gettext_lazy("You have left this study"),
        gettext_lazy("Your answers were erased, as you asked."),
    )
    FAILED_CHECK = (
        gettext_lazy("This study isn't a match"),
        gettext_lazy(
            "The questions on the instructions were missed twice, so we can't offer you its tasks. Thank you."
        ),
    )
    OWN_DIALOGUE = (
        gettext_lazy("You have worked on this conversation"),
        gettext_lazy("This task needs someone who hasn't seen it."),
    )
    ENDED = (
        gettext_lazy("This submission has ended"),
        gettext_lazy(
            "The site that sent you no longer lists it as active. What you submitted here is stored."
        ),
    )
    NONE_LEFT = (
        gettext_lazy("No tasks are left for you"),
        gettext_lazy("There is nothing more to do here. Thank you."),
    )

    def __init__(self, heading: StrOrPromise, explanation: StrOrPromise) -> None:
        self.heading = heading
        self.explanation = explanation

    def explanation_in(self, batch: Batch) -> StrOrPromise:
        """With conditions, nobody learns here that some tasks show other people's answers."""
        if self == Refusal.NOT_READY and batch.study.conditions:
            return gettext_lazy("More tasks are on their way. Please check back soon.")
        return self.explanation

    @property
    def may_pass(self) -> bool:
        return self in {
            Refusal.PAUSED,
            Refusal.NOT_READY,
            Refusal.ALL_HELD,
            Refusal.STARTING,
            Refusal.NO_PARTNER,
            Refusal.ALREADY_TALKING,
            Refusal.CROWDED,
            Refusal.SUSPENDED,
        }


def barred(batch: Batch, worker: Worker | None) -> Refusal | None:
    if refusal := barred_person(batch, worker):
        return refusal
    if batch.status == Batch.Status.CLOSED:
        return Refusal.CLOSED
    # A platform's participant was recruited for a whole visit, so only their arrival is checked.
    # Pausing on a platform stops the recruiting. Those already recruited can finish.
    if batch.channel_traits.recruits:
        return None
    if worker and (refusal := barred_by_roster(batch, worker.platform_id)):
        return refusal
    return Refusal.PAUSED if batch.status == Batch.Status.PAUSED else None


def barred_person(batch: Batch, worker: Worker | None) -> Refusal | None:
    if worker is None:
        return None
    if worker.erased_at:
        return Refusal.WITHDREW
    if worker.blocked or worker.excluded:
        return Refusal.BLOCKED
    if worker.failed_checks >= CHECK_TRIES:
        return Refusal.FAILED_CHECK
    if batch.traits.has_cohort and has_another_role(batch, [worker]):
        return Refusal.OTHER_COHORT
    if batch.study.has_talks and batch.traits.bars(batch, worker):
        return Refusal.OTHER_COHORT
    return Refusal.SUSPENDED if worker.held_back else None


def has_another_role(batch: Batch, workers: Iterable[Worker]) -> bool:
    """Whether any of these workers wrote for a stage other than the batch's."""
    return any(each.cohort not in {None, batch.stage} for each in workers)


def barred_by_roster(batch: Batch, platform_id: str) -> Refusal | None:
    def is_on(roster_id: int) -> bool:
        return with_id_in_any_case(RosterMember.objects.filter(roster=roster_id), platform_id).exists()

    if batch.admit_roster_id and not is_on(batch.admit_roster_id):
        return Refusal.NOT_LISTED
    return Refusal.NOT_LISTED if batch.bar_roster_id and is_on(batch.bar_roster_id) else None


def refusal_for_hit(batch: Batch, task: Task, worker: Worker | None) -> Refusal | None:
    """Finds why a worker may not do the task that a HIT names. Its batch may have closed since."""
    if refusal := barred_person(batch, worker):
        return refusal
    if worker is None:
        return None
    if has_worked_on(task, batch, worker):
        return Refusal.OWN_DIALOGUE
    done = worker.assignments.filter(status__in=[Status.COUNTED, Status.EXCLUDED])
    return Refusal.NONE_LEFT if done.filter(first_task=task.first_task_id).exists() else None


def refusal_in(visit: Visit, *, also_returned: bool = False) -> Refusal | None:
    if not visit.is_live:
        return Refusal.ENDED
    if visit.hit and visit.hit.task:
        return refusal_for_hit(visit.batch, visit.hit.task, visit.worker)
    # A platform may have let them in just before it heard of a change to the roster.
    is_recruit = visit.batch.channel_traits.recruits and not visit.tasks_done
    if is_recruit and (refusal := barred_by_roster(visit.batch, visit.worker.platform_id)):
        return refusal
    is_new = not visit.tasks_done
    return refusal_for(visit.batch, visit.worker, visit.network, is_new=is_new, also_returned=also_returned)


def refusal_for(
    batch: Batch, worker: Worker | None, network: str, *, is_new: bool, also_returned: bool = False
) -> Refusal | None:
    """Finds why a claim would get nothing, or returns None if it would get a task. It changes nothing."""
    if refusal := barred(batch, worker):
        return refusal
    if lobby := LOBBIES.get(batch.stage):
        return lobby.refusal(batch, worker, network if is_new else "")
    search = TaskSearch.of(batch, worker, also_returned=also_returned)
    if search.has_open_task():
        return Refusal.CROWDED if is_new and is_at_flood_limit(batch, network) else None
    is_held = search.holds_in_their_way().exists()
    if is_held and hold_to_free(search, network):
        return None
    if more_to_come(batch):
        return Refusal.NOT_READY
    return Refusal.ALL_HELD if is_held else Refusal.NONE_LEFT

"""Whatever keeps a study from going on. A page chooses the button that mends it by its code."""

import shlex
from dataclasses import dataclass, replace
from functools import partial

from django.db.models import Count, Sum

from collection.access.acting import acting
from collection.access.names import distinct_names
from collection.access.rights import studies_of
from collection.channels import CHANNELS
from collection.lib.money import format_money
from collection.lib.text import count_of
from collection.models import Assignment, Batch, Job, PlatformState, Study
from collection.models.batches import TaskKind
from collection.models.stages import ASKS_FOR_INFERENCES, stages_with
from collection.models.tasks import UNFINISHED
from collection.stages import STAGES
from collection.tasks.offering import waiting_tasks
from collection.workers.unreviewed_work import AWAITS_REVIEW
from reflect_site.services.late_sweep import held_up_by_silence, how_to_start, is_late, last_sweep, silence
from reflect_site.services.stall_steps import STEPS
from reflect_site.services.stalls_of_talks import problems_of


@dataclass(frozen=True)
class Stall:
    code: str
    problem: str
    batch: int | None = None
    stage: int | None = None
    round: int | None = None
    job: int | None = None
    step: str = ""
    tasks: int | None = None  # The limit of the launch that would mend it.

    @property
    def needs_spending(self) -> bool:
        """Whether mending it lets a platform's batch recruit. A closed batch would only go on paying."""
        running = Batch.objects.filter(pk=self.batch or 0).exclude(status=Batch.Status.CLOSED)
        return self.code in {"draft", "stopped"} and running.exists()


def stalls(study: Study, held_for_review: int | None = None) -> list[Stall]:
    """A page passes the count of held work that it has, since that is slow in a large study."""
    if study.archived or study.moved_away:
        return []
    held_work = partial(unreviewed_work, count=held_for_review)
    kinds = (late_sweep, unread_replies, stalled_batches, unlaunched_tasks, held_work, stopped_jobs)
    name = distinct_names({study, *studies_of(acting().user).filter(name=study.name)})[study]
    words = {"study": shlex.quote(name), "how_to_start": how_to_start()}
    return [
        replace(stall, step=STEPS[stall.code].format(**words, **vars(stall)))
        for kind in kinds
        for stall in kind(study)
    ]


def late_sweep(study: Study) -> list[Stall]:
    swept_at = last_sweep()
    if not (is_late(swept_at) and (waits := held_up_by_silence(study, swept_at))):
        return []
    return [Stall("late_sweep", f"{silence(swept_at)}. Until it runs, {'; '.join(waits)}.")]


def unread_replies(study: Study) -> list[Stall]:
    states = PlatformState.objects.filter(batch__study=study).order_by("pk")
    troubled = list(states.exclude(unread_reply="", follow_up_problem=""))
    # All batches share the account's messages. A batch that has stopped already names the account's trouble.
    problems = {each.follow_up_problem for each in troubled if each.follow_up_problem != each.stop_reason}
    return [
        Stall(
            "unread_reply", f"{each}: {each.unread_reply} Its other work goes on.", each.pk, each.batch.stage
        )
        for each in troubled
        if each.unread_reply
    ] + [
        Stall("unread_messages", f"Participants' messages, such as withdrawals, may be missing. {problem}")
        for problem in sorted(problems - {""})
    ]


def stalled_batches(study: Study) -> list[Stall]:
    withheld = dict(study.tasks.filter(withheld__gt=0).values_list("batch").annotate(Sum("withheld")))
    found = []
    for batch in study.batches.select_related("platform_state").order_by("pk"):
        state = getattr(batch, "platform_state", None)
        is_closed, problems = batch.status == Batch.Status.CLOSED, {}
        if state and state.stopped_on_platform and not is_closed:
            problems["stopped_on_platform"] = "was stopped on its platform."
        elif batch.stop_reason:
            problems["stopped"] = f"has stopped. {batch.stop_reason}"
        elif batch.state == "draft":
            problems["draft"] = "is not published yet."
        if state and state.needs_reconciling:
            problems["restored"] = (
                "was restored, and pays no bonus until it has been checked with its platform."
            )
        cents = batch.lacks_cents + withheld.get(batch.pk, 0) * batch.unit_cost_cents
        if cents and not is_closed:
            unconfirmed = "unconfirmed_round" if batch.round else "unconfirmed_places"
            unconfirmed = "unconfirmed_talks" if batch.traits.is_live else unconfirmed
            code = unconfirmed if study.budget_cents is None else "over_budget"
            places = (
                "its places at the changed reward"
                if batch.platform_reward_cents
                else "places that have reopened"
            )
            problems[code] = f"needs {format_money(cents, batch.currency)} more for {places}."
        recruits = batch.state == Batch.Status.OPEN and not batch.settled
        if recruits and CHANNELS[batch.channel].admits_nobody(batch):
            problems["empty_roster"] = (
                f"can't recruit: the roster {batch.admit_roster} admits no {batch.channel_traits.label} id."
            )
        if batch.traits.is_live and not is_closed:
            problems |= problems_of(batch, recruits=recruits)
        found += [
            Stall(code, f"{batch} {text}", batch.pk, batch.stage, batch.round)
            for code, text in problems.items()
        ]
    return found


def unlaunched_tasks(study: Study) -> list[Stall]:
    waiting = study.tasks.filter(UNFINISHED, batch=None, dialogue__withdrawn=False)
    if study.has_talks:  # Each batch of talks has tasks of its own, which end with it.
        waiting = waiting.exclude(stage__in=stages_with(is_live=True))
    if study.without_ids:  # Such a copy can't launch the stages whose workers it must keep apart.
        waiting = waiting.exclude(stage__in=stages_with(has_cohort=True))
    counts: dict[tuple[int, int | None, bool], int] = {}
    for stage, number, gap, count in waiting.values_list("stage", "round", "gap_number").annotate(
        Count("pk")
    ):
        counts[stage, number, gap > 0] = counts.get((stage, number, gap > 0), 0) + count
    return [
        Stall(
            "unlaunched_round" if number else "unlaunched_gaps" if is_gap else "unlaunched",
            f"{TaskKind(study.pk, stage, is_gap, number).label}: "
            f"{count_of(count, 'task waits', 'tasks wait')} for a launch.",
            stage=stage,
            round=number,
            tasks=None if number or is_gap else contexts_to_launch(study, stage),
        )
        for (stage, number, is_gap), count in sorted(counts.items())
    ]


def contexts_to_launch(study: Study, stage: int) -> int:
    """Counts the contexts whose tasks wait for a launch, or will come from running Stage 1 work."""
    contexts = waiting_tasks(TaskKind(study.pk, stage)).order_by().values("dialogue").distinct()
    if STAGES[stage].judges:
        running = study.tasks.filter(UNFINISHED, ASKS_FOR_INFERENCES, batch__status=Batch.Status.OPEN)
        contexts = contexts.union(running.filter(gap_number=0).values("dialogue"))
    return contexts.count()


def stopped_jobs(study: Study) -> list[Stall]:
    jobs = study.jobs.filter(state__in=Job.STOPPED, kind__in=Job.USE_THE_SENTENCE_MODEL).order_by("pk")
    return [
        Stall("job", f"{job} has stopped. {job.error or 'It was cancelled.'}", job=job.pk) for job in jobs
    ]


def unreviewed_work(study: Study, count: int | None = None) -> list[Stall]:
    if count is None:
        count = Assignment.objects.filter(AWAITS_REVIEW, task__study=study).count()
    if study.hold_for_review or not count:
        return []
    tasks = count_of(count, "Stage 1 task")
    return [Stall("held_work", f"New work no longer waits for review, but earlier work still does: {tasks}.")]

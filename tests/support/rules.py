"""The rules that always hold, worked out again from the rows."""

from collections import Counter

from django.db.models import Q

from collection.models import Assignment, Inference, Payment, Response, Study, Visit
from collection.pay.budget import committed_cents
from conversation.models import TALK_STAGE


def check_rules(name):
    study = Study.objects.get(name=name)
    work = list(
        Assignment.objects.filter(task__study=study).select_related("task", "worker", "visit", "instructions")
    )
    check_places(study, work)
    check_sets(study, work)
    check_cohorts(work)
    check_conditions(study, work)
    check_answers(study, work)
    check_money(study, work)


def check_places(study, work):
    counted = [each for each in work if each.status == "counted"]
    counts = Counter(each.task_id for each in counted)
    holds = Counter(each.task_id for each in work if each.status in {"held", "pending"})
    for task in study.tasks.all():
        assert task.counted == counts[task.pk] <= task.places, task
        assert task.free_places + task.withheld == task.places - task.counted - holds[task.pk], task
    assert len({(each.task_id, each.worker_id) for each in counted}) == len(counted)
    holders = [each.worker_id for each in work if each.status == "held"]
    assert len(set(holders)) == len(holders)


def check_sets(study, work):
    """Each set is one counted worker's, and has exactly one task in each condition."""
    written = [each for each in work if each.status == "counted" and each.task.stage == 1]
    assert len({(each.task_id, each.set_number) for each in written}) == len(written)
    assert all(each.set_number < study.inferences_per_question for each in written)
    passed_on = [each for each in written if not each.visit.awaits_end]
    tasks = study.tasks.filter(stage=2, withdrawn=False)
    for name, shows_inferences in study.arms or [("", True)]:
        own = sorted(tasks.filter(condition=name).values_list("dialogue", "part", "source"))
        sets = sorted(
            (each.task.dialogue_id, each.set_number, each.pk if shows_inferences else None)
            for each in passed_on
        )
        # A control's task that someone has seen stays while its set is written again.
        assert own == sets if shows_inferences else set(sets) <= set(own) and len(set(own)) == len(own)


def check_conditions(study, work):
    assert all(each.task.condition == each.worker.condition for each in work if each.task.stage == 2)
    assert all(each.instructions.condition in {"", each.task.condition} for each in work)
    numbers = study.workers.exclude(condition="").values_list("draw_number", flat=True)
    assert sorted(numbers) == list(range(1, len(numbers) + 1))


def check_cohorts(work):
    writers, judges = ({each.worker_id for each in work if each.task.stage == stage} for stage in (1, 2))
    assert not writers & judges


def check_answers(study, work):
    inferences = list(Inference.objects.filter(dialogue__study=study))
    responses = list(Response.objects.filter(assignment__task__study=study))
    answers = Counter(each.assignment_id for each in [*inferences, *responses])
    written = [each for each in work if each.submitted_at and each.task.stage != TALK_STAGE]
    assert answers == {each.pk: 5 for each in written if each.status != "withdrawn"}
    counted = {each.pk for each in work if each.status == "counted"}
    votes = Counter(
        (each.inference_id, each.plausible) for each in responses if each.assignment_id in counted
    )
    for each in inferences:
        assert (each.yes_votes, each.no_votes) == (votes[each.pk, True], votes[each.pk, False])


def check_money(study, work):
    submitted = Counter(each.visit_id for each in work if each.submitted_at)
    paid = Counter()
    for payment in (
        Payment.objects.filter(visit__batch__study=study).exclude(kind="bonus").exclude(state="cancelled")
    ):
        paid[payment.visit_id] += payment.cents
    for visit in Visit.objects.filter(batch__study=study).select_related("batch"):
        assert visit.tasks_done == submitted[visit.pk] <= (visit.batch.terms.tasks_per_visit or len(work)), (
            visit
        )
        units = visit.tasks_done if visit.batch.channel == "link" else 1
        assert paid[visit.pk] <= units * visit.batch.unit_reward_cents, visit
    assert study.budget_cents is None or committed_cents(study) <= study.budget_cents


def stored_texts(name):
    """The first answer of every submission."""
    inferences = Inference.objects.filter(question__study__name=name, question__position=1)
    responses = Response.objects.filter(
        Q(inference__in=inferences) | Q(box=1), assignment__task__study__name=name
    )
    return sorted([*inferences.values_list("text", flat=True), *responses.values_list("text", flat=True)])


def is_settled(name):
    """Whether background work has caught up."""
    visits = Visit.objects.filter(batch__study__name=name)
    unpaid = visits.exclude(batch__channel="link").exclude(payments__state="done")
    return not (unpaid.exists() or visits.filter(assignments__awaits_sweep=True).exists())

"""The rules that always hold, worked out again from the rows."""

from collections import Counter

from collection.models import Assignment, Inference, Payment, Response, Study, Visit
from collection.pay.budget import committed_cents


def check_rules(name):
    study = Study.objects.get(name=name)
    work = list(Assignment.objects.filter(task__study=study).select_related("task__source"))
    check_places(study, work)
    check_cohorts(work)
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
    in_stage_2 = study.tasks.filter(stage=2, withdrawn=False).values_list("source", flat=True)
    assert sorted(in_stage_2) == sorted(
        each.pk for each in counted if each.task.stage == 1 and not each.visit.awaits_end
    )


def check_cohorts(work):
    writers, judges = ({each.worker_id for each in work if each.task.stage == stage} for stage in (1, 2))
    assert not writers & judges


def check_answers(study, work):
    inferences = list(Inference.objects.filter(dialogue__study=study))
    responses = list(Response.objects.filter(inference__dialogue__study=study))
    answers = Counter(each.assignment_id for each in [*inferences, *responses])
    assert answers == {each.pk: 5 for each in work if each.submitted_at and each.status != "withdrawn"}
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
    responses = Response.objects.filter(inference__in=inferences)
    return sorted([*inferences.values_list("text", flat=True), *responses.values_list("text", flat=True)])


def is_settled(name):
    """Whether background work has caught up."""
    visits = Visit.objects.filter(batch__study__name=name)
    unpaid = visits.exclude(batch__channel="link").exclude(payments__state="done")
    return not (unpaid.exists() or visits.filter(assignments__awaits_sweep=True).exists())

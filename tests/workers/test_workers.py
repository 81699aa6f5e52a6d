import pytest
from django.apps import apps
from django.core import serializers
from django.urls import reverse

from collection.models import Assignment, CheckQuestion, Inference, Payment, Study, Worker
from collection.pay.fair import pay_top_ups, top_ups, total_cents
from collection.workers.exclusion import reject
from quality.models import Flag
from tests.support.admin import page_of, post_action, press
from tests.support.people import Person, answers, responses
from tests.support.platforms import do_hit, do_submission, launch_on, participant
from tests.support.studies import (
    answer_one,
    change_terms,
    export,
    join,
    judge,
    launch,
    load,
    ready_for_stage_2,
    run,
    status,
)

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def decide(admin_client):
    def decide(worker_id, decision, **fields):
        worker, form = Worker.objects.get(platform_id=worker_id), {"reason": "Because"} | fields
        if decision == "feedback":
            url = reverse("admin:collection_worker_change", args=[worker.pk])
            return admin_client.post(url, form, follow=True).text
        name = {"unblock": "block", "include": "exclude"}.get(decision, decision)
        form |= {"worker": worker.pseudonym, "undo": name != decision, "answer_erase": form["reason"]}
        return post_action(admin_client, worker.study_id, name, **form).html

    return decide


def erase(decide, worker_id):
    return decide(worker_id, "erase", reason=Worker.objects.get(platform_id=worker_id).pseudonym)


def everything_stored():
    models = [*apps.get_app_config("collection").get_models(), *apps.get_app_config("quality").get_models()]
    return "".join(serializers.serialize("json", model.objects.all()) for model in models)


def test_each_workers_record(admin_client):
    link = ready_for_stage_2(2, "--reward", "1")
    for name, objects_to in {"a": [1], "b": [1], "c": []}.items():
        judge(link, name, objects_to)
    Assignment.objects.update(seconds=300)
    listed = admin_client.get(reverse("admin:collection_worker_changelist")).context["cl"]
    figures = {
        worker.platform_id: [getattr(listed.model_admin, name)(worker) for name in listed.model_admin.figures]
        for worker in listed.result_list
    }
    assert figures["writer"] == [2, "300 s", "$0.00", "20% of 10", None, 0]
    assert figures["a"] == [2, "300 s", "$12.00", None, "90% of 20", 0]
    assert figures["c"][4] == "80% of 20"


def test_feedback_shows_on_the_next_task_until_that_is_submitted(decide):
    load(3)
    ann = answer_one(launch(1), "ann")
    decide("ann", "feedback", inference=Inference.objects.get(text="sad").pk, reason="Say <why>")
    assert "What is Sam feeling now? You wrote: sad Say <why>" in ann.press("Start the next task").text
    assert "Say <why>" in ann.reload().text
    assert "Say <why>" not in ann.submit(answers()).text


def test_on_mturk_feedback_goes_by_message(decide, mturk):
    load(2)
    launch_on("mturk", 1, "--approve-after-hours", 0)
    do_hit(mturk, "AANN")
    decide("AANN", "feedback", inference=Inference.objects.first().pk, reason="Say why")
    run("sweep")
    assert mturk.messages[0][1].endswith("Say why")


def test_a_blocked_worker_finishes_their_task_and_gets_no_other(decide):
    load(2)
    ann = join(launch(1), "ann")
    decide("ann", "block")
    assert "no more tasks for you" in ann.submit(answers()).text
    assert status()["inferences"]["total"] == 5
    decide("ann", "unblock")
    assert "Start the next task" in ann.reload().text


def test_excluding_a_judge_reopens_places_changes_verdicts_and_still_owes_them(decide):
    link = ready_for_stage_2(1, "--reward", "1", "--budget", "9")
    for name, objects_to in {"a": [1], "b": [1], "c": []}.items():
        judge(link, name, objects_to)
    decide("a", "exclude")
    assert (status()["inferences"]["undecided"], status()["responses"]) == (1, 8)
    assert "a,1,1.00,0.00,0.00,1.00" in run("owed", "s")[0]
    decide("a", "include")
    assert status()["inferences"]["filtered"] == 1
    decide("a", "exclude")
    judge(link, "d")
    assert (status()["inferences"]["kept"], status()["responses"]) == (5, 14)
    assert "stay left out: 1" in decide("a", "include")


def test_excluding_a_writer_sends_their_dialogue_through_both_stages_again(decide):
    link = ready_for_stage_2()
    judge(link, "a")
    decide("writer", "exclude")
    assert (export(), join(link, "b").page.stage) == ([], None)
    answer_one(launch(1), "other", "anew")
    for name in "abc":
        judge(link, name)
    assert (export()[0]["reaction_4"], status()["votes"]) == ("sad anew", 15)


def test_erasing_leaves_no_text_and_no_id_and_no_way_back_in(decide):
    load(2)
    stage_1, stage_2 = launch(1), launch(2)
    writer = join(stage_1, "zelda")
    writer.submit(answers("zebra") | {"comment": "zebra"})
    writer.press("Save a draft", {"answer_1": "zebra"})
    join(stage_2, "zoe").submit(responses("zebra", objects_to=[1]))
    judge(stage_2, "bob")
    twin = Assignment.objects.get(worker__platform_id="bob")
    Flag.objects.create(
        study=twin.task.study,
        assignment=twin,
        kind="duplicate",
        priority=1,
        reason="Like “sad zebra”",
        quoted_worker=Worker.objects.get(platform_id="zelda"),
    )
    assert "can&#x27;t be undone" in decide("zelda", "erase")
    for name in ("zelda", "zoe"):
        assert "text and id are erased" in erase(decide, name)
    writer.submit(answers("zebra"))
    assert not [word for word in ("zebra", "zelda", "zoe") if word in everything_stored()]
    assert "You have left" in join(stage_2, "zelda").page.text


def test_an_erased_participant_is_still_paid_and_is_not_enrolled_anew(decide, prolific):
    load(1)
    launch_on("prolific", 1)
    do_submission(prolific, participant(1))
    assert "id stays" in erase(decide, participant(1))
    change_terms(approve_after_hours=0)
    run("sweep")
    run("sweep")
    run("sweep")
    assert (len(prolific.paid), Worker.objects.count()) == (1, 1)
    assert participant(1) not in Worker.objects.get().platform_id


def test_the_comprehension_check_gives_two_tries():
    question = CheckQuestion.objects.create(
        study=load(2), stage=1, text="Who are you?", right_answer="Friend", wrong_answers="Sam\nThe narrator"
    )
    link = launch(1)

    def attempt(name, answer):
        person = Person()
        person.open(f"{link}?worker={name}")
        return person.press("Start", {"consent": "on", f"check_{question.pk}": answer})

    assert "required" in attempt("ann", "").text
    assert "one more try" in attempt("ann", "Sam").text
    assert attempt("ann", "Friend").stage == 1
    attempt("bob", "Sam")
    assert "isn't a match" in attempt("bob", "Sam").text
    assert "isn't a match" in Person().open(f"{link}?worker=bob").text


def test_fair_pay_adds_to_once_for_the_confirmed_total_and_within_the_budget(admin_client):
    study = load(4)
    link = launch(1, "--reward", "0.50", "--budget", "2.50")
    answer_one(link, "quick")
    join(link, "slow").work_to_the_end()
    for work, seconds in zip(Assignment.objects.order_by("pk"), [60, 170, 180, 1800], strict=True):
        Assignment.objects.filter(pk=work.pk).update(seconds=seconds)
    url = reverse("admin:study_fair_pay", args=[study.pk])
    # The break is capped at five medians, so the three tasks took 1,250 s: worth $5.21, and paid $1.50.
    assert admin_client.get(url).context["total"] == 371
    tab = page_of(admin_client.get(url))
    assert "budget is left" in press(admin_client, tab, "Pay these").text
    Study.objects.update(budget_cents=571)
    press(admin_client, tab, "Pay these")
    assert "have changed" in press(admin_client, tab, "Pay these", as_of="").text
    assert list(Payment.objects.values_list("visit__worker__platform_id", "cents")) == [("slow", 371)]


def test_a_judge_who_holds_an_erased_writers_task_can_still_submit_it(decide):
    bob = join(ready_for_stage_2(), "bob")
    erase(decide, "writer")
    assert "submitted 1 task" in bob.submit(responses()).text


def test_a_top_up_is_remembered_when_its_visit_is_rejected(mturk, admin_user):
    study = load(2)
    launch_on("mturk", 1)
    *_, last = do_hit(mturk, "AANN"), do_hit(mturk, "AANN")
    Assignment.objects.update(seconds=600)
    pay_top_ups(study, total_cents(top_ups(study)), actor=admin_user)
    reject(last, actor=admin_user, feedback="Off topic", also_leave_out=False)
    run("sweep")
    assert top_ups(study) == []

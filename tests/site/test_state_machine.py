"""Whatever workers and researchers do, in any order, the rules hold and the study can be finished."""

import itertools
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError
from django.test import Client
from django.utils import timezone
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from collection.batches.lifecycle import close_batch
from collection.lib.errors import ReflectError
from collection.models import Assignment, Inference, Job, Study
from collection.models.assignments import GRACE
from collection.pay.budget import commitments, set_budget
from collection.pay.decisions import grant_bonus
from collection.pay.fair import pay_top_ups, top_ups, total_cents
from collection.pay.owed import owed_cents
from collection.pay.payouts import find_payout, make_payout, mark_paid, unmark_paid
from collection.pay.sheets import sheet_table
from collection.workers import standing
from collection.workers.exclusion import leave_out
from quality.review.decisions import rule_on_inference
from reflect_site.background.jobs import run_due_jobs
from reflect_site.background.sweep import sweep
from reflect_site.services.page_figures import OVERVIEW, count_overview
from reflect_site.services.stored_figures import Figures, outdate_figures
from tests.support.designs import WITH_A_CONTROL, redesign
from tests.support.people import Person, answers, responses
from tests.support.rules import check_rules, stored_texts
from tests.support.studies import export, join, launch, load

DIALOGUES, REWARD = 2, 50
TOTAL = 4 * DIALOGUES * REWARD
NUMBERS = itertools.count()
# Two of them try both stages.
ARRIVALS = [("ann", 1), ("bob", 1), *((name, 2) for name in ("cy", "di", "ed", "flo")), ("ann", 2), ("cy", 1)]
any_one = st.integers(0, 99)


def pick(items, index):
    return items[index % len(items)]


class StudyMachine(RuleBasedStateMachine):
    """Workers claim and submit, and every rule is checked after each step. Subclasses add other events."""

    design = {}

    @initialize(
        budget=st.sampled_from([TOTAL, TOTAL, TOTAL + 2 * REWARD, 900]), quota=st.sampled_from([1, 9])
    )
    def start(self, budget, quota):
        self.name, self.quota = f"s{next(NUMBERS)}", quota
        load(DIALOGUES, name=self.name)
        self.study = study = redesign(self.name, **self.design)
        sets, judges = study.inferences_per_question, study.votes_required * (len(study.conditions) or 1)
        self.places = {1: sets, 2: judges}  # The different workers that each stage needs.
        set_budget(study, budget - TOTAL + sets * (1 + judges) * DIALOGUES * REWARD)
        self.links = {stage: self.launch(stage) for stage in (1, 2)}
        self.boss = User.objects.get_or_create(username="boss")[0]
        self.work = Assignment.objects.filter(task__study=self.study).order_by("pk")
        # Every task page that was ever opened stays open in some tab.
        self.tabs, self.returned, self.acknowledged = {}, set(), {}
        self.earned, self.bonuses, self.rulings = Counter(), set(), {}
        self.sheets, self.marked = {}, set()
        self.claim(ARRIVALS[0])

    def launch(self, stage):
        return launch(stage, "--reward", "0.50", "--yes", "--tasks-per-visit", self.quota, name=self.name)

    def paid(self):
        """What the researcher has handed over, by the sheets that they marked."""
        return sum((self.sheets[number] for number in self.marked), Counter())

    def note(self, name, page):
        if page.stage:
            self.tabs[page.url] = (name, page.stage)
            self.returned.discard(page.url)

    def newest_first(self):
        """Those that can still be submitted come before the rest."""
        return sorted(self.tabs, key=lambda url: url not in {*self.acknowledged, *self.returned})[::-1]

    def let_holds_lapse(self, swept, past_the_grace=True):
        lapsed_at = timezone.now() - GRACE * past_the_grace
        self.work.filter(submitted_at=None, expires_at__gt=lapsed_at).update(expires_at=lapsed_at)
        if swept:
            sweep()

    def close_stage(self, stage, again):
        for batch in self.study.batches.filter(stage=stage):
            close_batch(batch, actor=None)
        with suppress(CommandError):  # The budget may refuse it, or there may be nothing left.
            self.links[stage] = self.launch(stage) if again else self.links[stage]

    @rule(arrival=st.sampled_from(ARRIVALS))
    def claim(self, arrival):
        name, stage = arrival
        person = join(self.links[stage], name)
        if "Start the next task" in person.page.html or "Take a task that I returned" in person.page.html:
            person.press("Start the next task|Take a task")
        self.note(name, person.page)

    @rule(index=st.integers(0, 1) | any_one, objects=st.booleans())
    def submit(self, index, objects):
        url = pick(self.newest_first(), index)
        (name, stage), tag = self.tabs[url], f"no {next(NUMBERS)}"
        form = answers(tag) if stage == 1 else responses(tag, objects_to=[1] if objects else [])
        before = self.work.get(pk=url.split("/task/")[1].split(".")[0])
        is_taken = url not in {*self.returned, *self.acknowledged} and before.visit.tasks_done < self.quota
        # Work is paid exactly where its page says that it can be.
        said = Client().get(f"{url}draft/").json()
        if is_taken and said["action"] == "leave":
            assert not before.keeps_pay, "Its money was set aside."
            is_taken = False
        assert is_taken == (said["action"] != "leave")
        page = Person().request("post", url, form)
        if is_taken:
            self.acknowledged[url] = form.get("answer_1") or form["response_1"]
            self.earned[name] += REWARD
        self.note(name, page)

    @rule(arrival=st.sampled_from(ARRIVALS), objects=st.booleans())
    def claim_and_submit(self, arrival, objects):
        self.claim(arrival)
        self.submit(0, objects)

    @invariant()
    def the_rules_hold(self):
        check_rules(self.name)
        assert stored_texts(self.name) == sorted(self.acknowledged.values())

    @invariant()
    def stored_figures_equal_a_recount(self):
        """They are counted again only if the page finds that they are out of date."""
        study, stored = Study.objects.get(pk=self.study.pk), replace(OVERVIEW, is_large=lambda study: True)
        Figures(study).get(stored)
        run_due_jobs([Job.Kind.FIGURES])
        # The pace changes with the clock.
        assert replace(Figures(study).get(stored), pace=None) == replace(count_overview(study), pace=None)

    @invariant()
    def the_money_adds_up(self):
        assert self.paid() <= self.earned
        assert owed_cents(self.study) + self.paid().total() == self.earned.total()
        assert self.earned.total() <= Study.objects.get(name=self.name).budget_cents
        committed = commitments(self.study)
        for batch in self.study.batches.filter(status="closed"):
            if not (work := self.work.filter(visit__batch=batch)).filter(keeps_pay=True):
                assert committed[batch.pk] == REWARD * work.exclude(submitted_at=None).count()

    @invariant()
    def no_place_is_offered_that_surplus_work_could_take(self):
        for work in self.work.filter(status="surplus", worker__excluded=False, task__withdrawn=False):
            counts = self.work.filter(task=work.task, worker=work.worker, status="counted").exists()
            assert counts or work.task.free_places + work.task.withheld == 0

    def teardown(self):
        if not hasattr(self, "study"):
            return
        set_budget(self.study, 100 * TOTAL)
        self.let_holds_lapse(swept=True)
        self.quota = DIALOGUES * self.places[1]
        for stage, people in self.places.items():
            self.close_stage(stage, again=True)
            for number in range(people):
                join(self.links[stage], f"last-{stage}-{number}").work_to_the_end(f"by {number}")
        check_rules(self.name)
        counted = [task.counted for task in self.study.tasks.filter(stage=2, withdrawn=False)]
        assert counted == [self.study.votes_required] * DIALOGUES * self.study.stage_2_tasks_per_context
        exported = {record.get("reaction_1") for record in export(name=self.name)}
        standing = Inference.objects.filter(question__study=self.study, assignment__status="counted")
        for inference in standing.filter(text__in=self.rulings):
            assert (inference.text in exported) == self.rulings[inference.text]


class Upsets(StudyMachine):
    @rule(index=any_one)
    def give_back(self, index):
        url = pick(self.newest_first(), index)
        Person().request("post", f"{url}return/", {})
        self.returned.add(url)

    @rule(
        upset=st.sampled_from(["replaced", "excluded", "lapsed"]),
        rivals_give_up=st.booleans(),
        past_the_grace=st.booleans(),
    )
    def submit_after_an_upset(self, upset, rivals_give_up, past_the_grace):
        """Single steps seldom fall into so long a story about one hold."""
        name, stage = self.tabs[self.newest_first()[0]]
        if upset == "excluded":
            standing.exclude(self.study.workers.get(platform_id=name), actor=self.boss, reason="Careless")
        else:
            self.let_holds_lapse(swept=True, past_the_grace=past_the_grace)
        rivals = [f"rival-{next(NUMBERS)}" for _ in range(self.places[stage]) if upset == "replaced"]
        for each in [*rivals, name] if rivals else []:
            self.claim((each, stage))
        for url in self.tabs_of([name]):
            self.submit(self.newest_first().index(url), objects=False)
        for url in self.tabs_of(rivals if rivals_give_up else []):
            self.give_back(self.newest_first().index(url))

    def tabs_of(self, names):
        return [url for url, (name, _) in self.tabs.items() if name in names]


class UpsetsWithAQuota(Upsets):
    @initialize()
    def start(self):
        super().start(TOTAL, quota=1)


class Holds(Upsets):
    @rule(index=any_one, decision=st.sampled_from(["leave out", "exclude", "include"]))
    def exclude(self, index, decision):
        work = pick(self.work, index)
        if decision == "include":
            standing.include(work.worker, actor=self.boss)
        elif decision == "exclude":
            standing.exclude(work.worker, actor=self.boss, reason="Careless")
        elif work.status == "counted":
            leave_out(work, actor=self.boss, reason="Careless")

    @rule(stage=st.sampled_from([1, 2]), again=st.booleans())
    def close(self, stage, again):
        self.close_stage(stage, again)

    @rule(swept=st.booleans(), past_the_grace=st.booleans())
    def expire(self, swept, past_the_grace):
        self.let_holds_lapse(swept, past_the_grace)

    @rule(index=any_one)
    def reserve_again(self, index):
        Person().request("post", f"{pick(self.newest_first(), index)}again/", {})


class Payouts(StudyMachine):
    @rule(index=any_one, cents=st.sampled_from([25, 300]))
    def bonus(self, index, cents):
        visit = pick(self.work, index).visit
        token = f"{visit.pk}-{cents}"
        with suppress(ReflectError):  # The budget may refuse it.
            grant_bonus(visit, cents, actor=self.boss, reason="Thanks", token=token)
            self.earned[visit.worker.platform_id] += 0 if token in self.bonuses else cents
            self.bonuses.add(token)

    @rule()
    def top_up(self):
        self.work.exclude(submitted_at=None).update(seconds=150)
        outdate_figures(study=self.study)  # Only this test can change the time that work took.
        owed = top_ups(self.study)
        with suppress(ReflectError):
            pay_top_ups(self.study, total_cents(owed), actor=self.boss)
            self.earned.update({each.worker.platform_id: each.cents for each in owed})
            assert top_ups(self.study) == []

    @rule()
    def download(self):
        if payout := make_payout(self.study, actor=self.boss):
            _header, *rows = sheet_table(self.study, payout)
            self.sheets[payout.number] = Counter({row[0]: int(Decimal(row[5]) * 100) for row in rows})
        # Whoever pays every sheet pays each worker exactly what they have earned.
        assert sum(self.sheets.values(), Counter()) == +self.earned

    @precondition(lambda self: self.sheets)
    @rule(index=any_one, undo=st.booleans())
    def mark(self, index, undo):
        number = pick(list(self.sheets), index)
        with suppress(ReflectError):
            (unmark_paid if undo else mark_paid)(find_payout(self.study, number), actor=self.boss)
            self.marked ^= {number}

    @rule(arrival=st.sampled_from(ARRIVALS))
    def download_around_new_work_and_mark_both(self, arrival):
        self.download()
        self.claim_and_submit(arrival, objects=False)
        self.download()
        for index in range(len(self.sheets)):
            self.mark(index, undo=False)


class Everything(Holds, Payouts):
    @precondition(lambda self: self.acknowledged)
    @rule(index=any_one, keep=st.booleans())
    def overrule(self, index, keep):
        inference = pick(
            Inference.objects.filter(question__study=self.study, question__position=1).order_by("pk"), index
        )
        rule_on_inference(inference, keep=keep, actor=self.boss, reason="Read again")
        self.rulings[inference.text] = keep


class HoldsInConditions(Holds):
    design = {"conditions": WITH_A_CONTROL, "inferences_per_question": 2, "votes_required": 1}


class EverythingInConditions(Everything):
    design = {
        "conditions": [*WITH_A_CONTROL, {"name": "brief", "wording": {"stage_2": "Be brief."}}],
        "inferences_per_question": 2,
        "votes_required": 2,
    }


# Among all events, the few in a row that a money fault needs are rare. So each kind also runs alone.
@pytest.mark.long
@pytest.mark.once
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    ("machine", "runs", "steps"),
    [
        (Holds, 25, 8),
        (UpsetsWithAQuota, 20, 3),
        (Payouts, 12, 15),
        (Everything, 12, 40),
        (HoldsInConditions, 10, 12),
        (EverythingInConditions, 4, 40),
    ],
)
def test_the_rules_hold_in_any_order_of_events(machine, runs, steps):
    run_state_machine_as_test(machine, settings=settings(max_examples=runs, stateful_step_count=steps))

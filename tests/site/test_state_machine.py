"""Whatever workers and researchers do, in any order, the rules hold and the study can be finished."""

import itertools
from collections import Counter
from contextlib import suppress
from decimal import Decimal

import pytest
from django.contrib.auth.models import User
from django.utils import timezone
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from collection.lib.errors import ReflectError
from collection.models import Assignment, Inference
from collection.pay.budget import set_budget
from collection.pay.decisions import grant_bonus
from collection.pay.owed import take_owed_rows
from collection.workers import standing
from collection.workers.exclusion import leave_out
from quality.review.decisions import rule_on_inference
from reflect_site.background.sweep import sweep
from tests.support.people import Person, answers, responses
from tests.support.rules import check_rules, stored_texts
from tests.support.studies import export, join, launch, load

DIALOGUES, REWARD, BUDGET = 2, 50, 900
NUMBERS = itertools.count()
# Two of them try both stages.
ARRIVALS = [("ann", 1), ("bob", 1), *((name, 2) for name in ("cy", "di", "ed", "flo")), ("ann", 2), ("cy", 1)]
any_one = st.integers(0, 99)


def pick(items, index):
    return items[index % len(items)]


class StudyMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.name = f"s{next(NUMBERS)}"
        self.study = load(DIALOGUES, name=self.name)
        set_budget(self.study, BUDGET)
        self.links = {stage: launch(stage, "--reward", "0.50", "--yes", name=self.name) for stage in (1, 2)}
        self.boss = User.objects.get_or_create(username="boss")[0]
        self.work = Assignment.objects.filter(task__study=self.study).order_by("pk")
        # Every task page that was ever opened stays open in some tab.
        self.tabs, self.returned, self.acknowledged = {}, set(), {}
        self.earned, self.paid, self.bonuses, self.rulings = Counter(), Counter(), set(), {}
        self.claim(ARRIVALS[0])

    def note(self, name, page):
        if page.stage:
            self.tabs[page.url] = (name, page.stage)
            self.returned.discard(page.url)

    def newest_first(self):
        """Those that can still be submitted come before the rest."""
        return sorted(self.tabs, key=lambda url: url not in {*self.acknowledged, *self.returned})[::-1]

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
        page = Person().request("post", url, form)
        if url not in self.returned and url not in self.acknowledged:
            self.acknowledged[url] = form.get("answer_1") or form["response_1"]
            self.earned[name] += REWARD
        self.note(name, page)

    @rule(arrival=st.sampled_from(ARRIVALS), objects=st.booleans())
    def claim_and_submit(self, arrival, objects):
        self.claim(arrival)
        self.submit(0, objects)

    @rule(index=any_one)
    def give_back(self, index):
        url = pick(self.newest_first(), index)
        Person().request("post", f"{url}return/", {})
        self.returned.add(url)

    @rule(swept=st.booleans())
    def expire(self, swept):
        self.work.filter(status="held").update(expires_at=timezone.now())
        if swept:
            sweep()

    @precondition(lambda self: self.acknowledged)
    @rule(index=any_one, decision=st.sampled_from(["leave out", "exclude", "include"]))
    def exclude(self, index, decision):
        work = pick(self.work.exclude(submitted_at=None), index)
        if decision == "include":
            standing.include(work.worker, actor=self.boss)
        elif decision == "exclude":
            standing.exclude(work.worker, actor=self.boss, reason="Careless")
        elif work.status == "counted":
            leave_out(work, actor=self.boss, reason="Careless")

    @precondition(lambda self: self.acknowledged)
    @rule(index=any_one, keep=st.booleans())
    def overrule(self, index, keep):
        inference = pick(
            Inference.objects.filter(question__study=self.study, question__position=1).order_by("pk"), index
        )
        rule_on_inference(inference, keep=keep, actor=self.boss, reason="Read again")
        self.rulings[inference.text] = keep

    @rule(index=any_one, cents=st.sampled_from([25, 300]))
    def bonus(self, index, cents):
        visit = pick(self.work, index).visit
        token = f"{visit.pk}-{cents}"
        with suppress(ReflectError):  # The budget may refuse it.
            grant_bonus(visit, cents, actor=self.boss, reason="Thanks", token=token)
            self.earned[visit.worker.platform_id] += 0 if token in self.bonuses else cents
            self.bonuses.add(token)

    @rule()
    def pay(self):
        for name, *_, owed, _ in take_owed_rows(self.study, actor=self.boss):
            self.paid[name] += int(Decimal(owed) * 100)
        assert self.paid == self.earned

    @invariant()
    def the_rules_hold(self):
        check_rules(self.name)
        assert stored_texts(self.name) == sorted(self.acknowledged.values())

    def teardown(self):
        self.pay()
        set_budget(self.study, 100 * BUDGET)
        self.expire(swept=True)
        join(self.links[1], "last-writer").work_to_the_end()
        if self.study.tasks.filter(stage=2, batch=None, withdrawn=False):
            self.links[0] = launch(2, "--reward", "0.50", "--yes", name=self.name)
        self.expire(swept=True)
        for stage in {0, 2} & set(self.links):
            for number in range(3):
                join(self.links[stage], f"last-judge-{number}").work_to_the_end(f"by {number}")
        check_rules(self.name)
        assert [task.counted for task in self.study.tasks.filter(stage=2, withdrawn=False)] == [3] * DIALOGUES
        exported = {record["reaction_1"] for record in export(name=self.name)}
        standing = Inference.objects.filter(question__study=self.study, assignment__status="counted")
        for inference in standing.filter(text__in=self.rulings):
            assert (inference.text in exported) == self.rulings[inference.text]


@pytest.mark.once
@pytest.mark.django_db(transaction=True)
def test_the_rules_hold_in_any_order_of_events():
    run_state_machine_as_test(StudyMachine, settings=settings(max_examples=8, stateful_step_count=40))

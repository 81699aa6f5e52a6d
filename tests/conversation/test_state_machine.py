"""Whatever people, the clock and the researcher do, in any order, talks keep to their rules."""

import itertools
from collections import Counter
from contextlib import suppress

import pytest
from django.core.management import CommandError
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from collection.models import Study
from collection.pay.budget import committed_cents, set_budget
from collection.pay.owed import account_of
from conversation.dialogues import follow_talks
from conversation.live.clock import tend_everything
from conversation.live.times import PRESENT
from conversation.models import Seat, Utterance
from tests.support.rules import check_money, check_places
from tests.support.studies import run
from tests.support.talks import Talker, converse, let_time_pass, load_scenes

NAMES = ["ann", "bob", "cy", "di", "ed"]
NUMBERS = itertools.count()
anyone = st.sampled_from(NAMES)
SEEN = Counter()  # What all runs have come to, so that the test can tell that they came far enough.


class Talks(RuleBasedStateMachine):
    @initialize(budget=st.sampled_from([1350, 1350, 5000]))
    def start(self, budget):
        self.name = f"s{next(NUMBERS)}"
        self.study = load_scenes(3, name=self.name)
        set_budget(self.study, budget)
        self.link = converse("--ask-before", "none", name=self.name)
        self.people, self.tabs, self.acknowledged, self.promised = {}, [], set(), {}
        self.seats = Seat.objects.filter(worker__study=self.study).select_related(
            "talk", "worker", "assignment"
        )
        self.texts, self.known_talks = (f"Message {n}" for n in itertools.count()), set()

        self.two_arrive(NAMES[:2])

    def note(self, person):
        self.acknowledged.update(person.page.turns)
        if person.step == "speak":
            self.tabs.append(person.page)
        if person.step == "end":
            self.promised[person.page.url] = person.promised_cents

    @rule(names=st.permutations(NAMES))
    def two_arrive(self, names):
        for name in names[:2]:
            self.arrive(name)
        self.everyone_goes_on(1)

    @rule(name=anyone)
    def arrive(self, name):
        person = self.people[name] = Talker().join(self.link, name)
        if person.step == "end":
            self.note(person)
            person.press("Continue")
        if "Start the next task" in person.page.html:
            person.press("Start the next task")
        self.note(person)

    @rule(rounds=st.integers(1, 3))
    def everyone_goes_on(self, rounds):
        for person in [*self.people.values()] * rounds:
            person.reload()
            if person.step == "speak":
                self.note(person)
                person.press("Send", {"message": next(self.texts)})
            self.note(person)

    @precondition(lambda self: self.tabs)
    @rule(index=st.integers(0, 99))
    def send_from_an_old_tab(self, index):
        (person := Talker()).page = self.tabs[-1 - index % len(self.tabs)]
        person.press("Send", {"message": (text := next(self.texts))})
        assert text in person.page.text
        self.note(person)

    @rule(index=st.integers(0, 99), how=st.sampled_from(["leave", "report"]))
    def go(self, index, how):
        if seated := [each for each in self.people.values() if each.step not in {None, "end"}]:
            person = seated[index % len(seated)]
            person.request("post", person.page.url, {how: "1"})
            self.note(person)

    @rule(
        seconds=st.sampled_from([15, 100, 250]),
        swept=st.booleans(),
        server_is_up=st.sampled_from([1, 1, 1, 0]),
    )
    def time_passes(self, seconds, swept, server_is_up):
        let_time_pass(seconds, server_is_up=server_is_up)
        if swept:
            tend_everything()

    @rule(minutes=st.sampled_from([1, 6]))
    def time_passes_with_all_pages_open(self, minutes):
        for _ in range(minutes):
            let_time_pass(60)
            for person in self.people.values():
                person.reload()
                self.note(person)

    @rule(
        what=st.sampled_from(["pause", "resume", "close", "converse", "converse", "block", "withdraw"]),
        name=anyone,
    )
    def steer(self, what, name):
        with suppress(CommandError):  # The budget may refuse it, or there may be nothing to act on.
            if what == "converse":
                self.link = converse("--ask-before", "none", name=self.name)
            else:
                run(what, self.name, *{"block": [name], "withdraw": ["--dialogue", "scene1"]}.get(what, []))

    @invariant()
    def talks_are_between_two_people_who_were_present(self):
        for talk in self.study.talks.exclude(pk__in=self.known_talks):
            seats = list(self.seats.filter(talk=talk))
            assert len({each.worker_id for each in seats}) == 2
            assert all(talk.started_at - each.seen_at <= PRESENT for each in seats)
            self.known_talks.add(talk.pk)

    @invariant()
    def messages_are_stored_once_and_in_order(self):
        said = list(Utterance.objects.filter(talk__study=self.study).select_related("seat"))
        assert self.acknowledged <= (texts := {each.text for each in said})
        assert len(texts) == len(said)
        assert all(each.seat.side == each.side for each in said)
        for talk in self.study.talks.all():
            assert [each.number for each in said if each.talk_id == talk.pk] == list(range(1, talk.said + 1))
            assert (talk.ending == "finished") == (talk.said == 4)

    @invariant()
    def everyone_is_owed_what_their_last_pages_say(self):
        due = Counter()
        for seat in self.seats.exclude(state="waiting"):
            is_paid = bool(seat.talk and seat.outcome and seat.outcome not in Seat.BROKE_OFF)
            due[seat.worker] += (cents := seat.wait_cents + 100 * is_paid)
            assert all(told == cents for url, told in self.promised.items() if f"/talk/{seat.pk}." in url)
        assert {worker: account_of(worker).owed for worker in due} == dict(due)
        study = Study.objects.get(pk=self.study.pk)
        assert due.total() <= committed_cents(study)
        work = [each.assignment for each in self.seats.all() if each.assignment]
        check_places(study, work)
        check_money(study, work)

    def teardown(self):
        """With time, nobody is left waiting or talking, and each talk that counts is a dialogue."""
        for _ in range(2):
            let_time_pass(400)
            tend_everything()
        follow_talks(self.study.pk)
        assert not self.seats.filter(state__in=Seat.LIVE).exists()
        self.everyone_is_owed_what_their_last_pages_say()
        unreported = self.study.talks.filter(ending="finished").exclude(
            task__assignments__flags__isnull=False
        )
        assert not unreported.filter(dialogue=None).exists()
        SEEN.update(self.seats.values_list("outcome", flat=True))


@pytest.mark.long
@pytest.mark.django_db(transaction=True)
def test_the_rules_hold_through_pairing_leaving_and_timing_out():
    chosen = settings(max_examples=15, stateful_step_count=30, phases=[Phase.generate])
    run_state_machine_as_test(Talks, settings=chosen)
    assert len(SEEN) >= 5, SEEN  # Of the seven outcomes that two people can come to.

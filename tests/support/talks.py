"""Short ways to live talks in a given state."""

import re
from datetime import timedelta

from django.db.models import F

from collection.models import Assignment, Batch
from collection.work.identity import Arrival
from collection.work.visits import advance, start_visit
from conversation.live.clock import attend
from conversation.live.times import owes_answers
from conversation.live.turns import answer, say
from conversation.models import Seat, Talk
from reflect_site.background.partners import reply_once
from tests.support.people import Person
from tests.support.studies import load, run


def scene(number):
    sides = {"role_a": "Noor", "role_b": "Eli"}
    secrets = {"situation_a": f"Noor's secret {number}.", "situation_b": f"Eli's secret {number}."}
    return {"id": f"scene{number}", "prompt": f"Topic number {number}."} | sides | secrets


def load_scenes(count=3, name="s"):
    return load([scene(number) for number in range(1, count + 1)], name=name)


def converse(*options, partner="person", name="s"):
    """Returns the link. A later option takes the place of one of the usual ones."""
    usual = ["--partner", partner, "--turns", 2, "--reward", "1.00", "--yes"]
    link = run("converse", name, *usual, *options)[0].splitlines()[-1]
    reply_once()  # Models answer their trial.
    return link


def open_talks(study, *options, partner="person"):
    converse(*options, partner=partner, name=study.name)
    return study.batches.latest("pk")


def fresh(seat):
    return Seat.objects.get(pk=seat.pk)


def look(seat):
    """The seat's page calls, as it does every second."""
    for _ in range(2):
        attend(fresh(seat))
    return fresh(seat)


def sit_down(batch, worker_id):
    """Returns the worker's seat once its page has loaded, or None if they are turned away."""
    visit = start_visit(Batch.objects.get(pk=batch.pk), Arrival(worker_id))
    advance(visit)
    seat = visit.seats.filter(state__in=Seat.LIVE).first()
    return seat and look(seat)


def pair(batch, one="ana", other="ben"):
    """Returns the seats of a new talk, in the order of their sides."""
    seats = [sit_down(batch, one), sit_down(batch, other)]
    return sorted(map(look, seats), key=lambda each: each.side)


def take_turn(seat, text=""):
    seat = fresh(seat)
    talk, who = seat.talk, seat.worker.platform_id
    if owes_answers(talk, seat):
        texts = [f"{who} thinks {n} at turn {talk.turn}" for n in range(1, len(talk.setup.questions) + 1)]
        answer(seat, talk.turn, texts)
    return say(seat, talk.said + 1, text or f"{who} says {talk.turn} in talk {talk.pk}.")


def talk_to_the_end(seats):
    for _ in range(seats[0].setup.turns):
        for seat in seats:
            take_turn(seat)
    return fresh(seats[0]).talk


def let_time_pass(seconds, *, server_is_up=True):
    """Moves the times of all waits and talks into the past."""
    gone = timedelta(seconds=seconds)
    for model, names in [
        (Seat, ["joined_at", "waits_until", "seen_at", *([] if server_is_up else ["checked_at"])]),
        (Talk, ["started_at", "deadline", "closes_at", *([] if server_is_up else ["checked_at"])]),
        (Assignment, ["started_at", "expires_at"]),
    ]:
        model.objects.update(**{name: F(name) - gone for name in names})


def talk_with_model(batch, worker_id):
    seat = sit_down(batch, worker_id)
    for _ in range(seat.setup.turns):
        take_turn(seat)
        reply_once()
    return fresh(seat)


class Talker(Person):
    """Someone without JavaScript, whose page refreshes when the test says so."""

    @property
    def step(self):
        main = self.page.one("main.talk")
        return None if main is None else main.get("data-step")

    @property
    def boxes(self):
        return [each.get("name") for each in self.page.tree.cssselect("form textarea")]

    def follow(self, label):
        return self.open(self.page.link(label))

    def go_on(self, tag):
        """Looks at the page, and does what it asks for."""
        self.reload()
        if self.step == "answer":
            self.press("Save and go on", {name: f"{tag} infers {name}" for name in self.boxes})
        if self.step == "speak":
            self.press("Send", {"message": f"{tag} says {len(self.page.turns) + 1}"})

    @property
    def promised_cents(self):
        """What the last page says that they have earned."""
        amounts = re.findall(r"You have earned[^.]*?[$£](\d+)\.(\d\d)", self.page.text)
        return sum(100 * int(whole) + int(cents) for whole, cents in amounts)


def meet(link, one="ana", other="ben"):
    """Returns two people on the pages of a new talk, the one who speaks first in front."""
    people = [Talker().join(link, each) for each in (one, other)]
    people[0].reload()
    return sorted(people, key=lambda each: each.step != "speak")


def finish_talk(first, second):
    for _ in range(100):
        first.go_on("first"), second.go_on("second")
        if first.step == second.step == "end":
            return
    raise AssertionError(first.page.text)

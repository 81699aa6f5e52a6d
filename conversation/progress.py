"""How a study's talks are going: who is here now, how talks ended, and how long people waited."""

import statistics
from collections import Counter
from dataclasses import dataclass

from django.db.models import Count, Prefetch, QuerySet
from django.utils import timezone

from collection.models import Study
from conversation.models import Seat, Talk
from conversation.reported import reports
from quality.models import Flag

Ending, Outcome = Talk.Ending, Seat.Outcome


@dataclass(frozen=True)
class Waiter:
    worker: str
    seconds: int


@dataclass(frozen=True)
class LiveTalk:
    id: int
    condition: str
    workers: list[str]
    turn: int
    turns: int


@dataclass(frozen=True)
class Endings:
    condition: str
    is_model: bool
    under_way: int
    finished: int
    broke_off: int
    broke_off_as: dict[str, int]  # By ending, most frequent first.

    @property
    def reasons(self) -> str:
        return "; ".join(f"{Ending(code).label.lower()}: {n:,}" for code, n in self.broke_off_as.items())


@dataclass(frozen=True)
class Waits:
    """The waits that are over. The seconds are of those that ended with a partner."""

    paired: int
    alone: int
    gave_up: int
    median_seconds: int | None
    longest_seconds: int | None

    def __str__(self) -> str:
        times = f" (median wait {self.median_seconds} s, longest {self.longest_seconds} s)" * bool(
            self.paired
        )
        return (
            f"{self.paired:,} found a partner{times}, {self.alone:,} waited alone, {self.gave_up:,} gave up"
        )


@dataclass(frozen=True)
class TalkProgress:
    waiting: list[Waiter]
    talking: list[LiveTalk]
    finished: int
    broke_off: int
    conditions: list[Endings]
    waits: Waits | None  # Nobody waits for a model.
    open_reports: int

    @property
    def people_talking(self) -> int:
        return sum(len(each.workers) for each in self.talking)


def with_people(talks: QuerySet[Talk]) -> QuerySet[Talk]:
    seats = Seat.objects.select_related("worker").defer("draft").order_by("side")
    return talks.select_related("setup", "partner").prefetch_related(Prefetch("seats", seats))


def talk_progress(study: Study) -> TalkProgress:
    now, conditions = timezone.now(), endings_by_condition(study)
    seats = Seat.objects.filter(setup__batch__study=study).order_by("pk")
    waiting = seats.filter(state=Seat.State.WAITING).values_list("worker__pseudonym", "joined_at")
    return TalkProgress(
        waiting=[Waiter(name, int((now - since).total_seconds())) for name, since in waiting],
        talking=list(map(as_live, with_people(study.talks.filter(ending=Ending.NOT_YET).order_by("pk")))),
        finished=sum(each.finished for each in conditions),
        broke_off=sum(each.broke_off for each in conditions),
        conditions=conditions,
        waits=None if all(each.is_model for each in conditions) else waits_of(seats),
        open_reports=reports().filter(Flag.WAITING, study=study).count(),
    )


def as_live(talk: Talk) -> LiveTalk:
    people = [each.worker.pseudonym for each in talk.seats.all() if each.state == Seat.State.TALKING]
    return LiveTalk(talk.pk, talk.partner.name, people, talk.turn, talk.setup.turns)


def endings_by_condition(study: Study) -> list[Endings]:
    """Partners of one name are one condition, whichever batch they are in."""
    models = dict(study.partners.values_list("name", "model"))
    counts = {name: Counter[str]() for name in models}
    talks = study.talks.exclude(ending=Ending.ELSEWHERE)
    rows = talks.values_list("partner__name", "ending").annotate(Count("pk")).order_by("ending")
    for name, ending, count in rows:
        counts[name][ending] = count
    return [
        Endings(
            name,
            is_model=bool(models[name]),
            under_way=own.pop(Ending.NOT_YET, 0),
            finished=own.pop(Ending.FINISHED, 0),
            broke_off=own.total(),
            broke_off_as=dict(own.most_common()),
        )
        for name, own in counts.items()
    ]


def waits_of(seats: QuerySet[Seat]) -> Waits:
    for_a_person = seats.filter(setup__with_model=False).order_by()
    seconds = list(for_a_person.exclude(talk=None).values_list("waited_seconds", flat=True))
    unpaired = dict(for_a_person.filter(talk=None).values_list("outcome").annotate(Count("pk")))
    return Waits(
        paired=len(seconds),
        alone=unpaired.get(Outcome.NO_PARTNER, 0),
        gave_up=unpaired.get(Outcome.STOPPED_WAITING, 0),
        median_seconds=round(statistics.median(seconds)) if seconds else None,
        longest_seconds=max(seconds, default=None),
    )

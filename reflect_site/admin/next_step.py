"""What to do next in a study, from its first dialogues to its export. Every page of the study shows it."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef
from django.http import HttpRequest
from django.urls import reverse

from collection.lib.money import format_money
from collection.models import Batch, Job, Study
from collection.models.stages import ASKS_FOR_INFERENCES, ASKS_FOR_RESPONSES, stages_with
from collection.models.tasks import UNFINISHED
from collection.pay.owed import owed_cents
from collection.tasks.offering import dialogues_without_task
from reflect_site.admin.needs import first_queue_with_work


@dataclass(frozen=True)
class Step:
    text: str
    links: dict[str, str]  # Labels and addresses, with the usual choice first.
    is_automatic: bool = False  # Background work is at it, so the page watches for its end.


class Guide:
    """Each check stops at its first row, so that no page of a large study waits for a count."""

    def __init__(self, request: HttpRequest, study: Study) -> None:
        self.request, self.study = request, study

    def page(self, name: str, *args: Any, **query: Any) -> str:
        return reverse(f"admin:study_{name}", args=[self.study.pk, *args], query=query)

    def step(self) -> Step | None:
        if self.study.archived:
            return None
        if self.study.batches.filter(stage__in=stages_with(has_cohort=True)).exists():
            return self.collect() or self.finish()
        if self.study.rounds.exists():
            return self.collect() or self.pay() or self.report()
        return self.prepare()

    def prepare(self) -> Step:
        dialogues, jobs = self.study.dialogues.filter(withdrawn=False), self.study.jobs
        if jobs.filter(kind=Job.Kind.SELECTION, state__in=Job.UNFINISHED).exists():
            return Step("Wait while Reflect picks the turn that workers reply to in each dialogue.", {}, True)
        if not dialogues.exists():
            is_reading = jobs.filter(kind=Job.Kind.UPLOAD, state__in=Job.UNFINISHED).exists()
            text = "Add the dialogues that workers will read."
            return Step(text, {"Add dialogues": self.page("upload")}, is_reading)
        if not dialogues.exclude(base_turn=None).exists():
            links = {"Choose the turn": self.page("dialogues"), "Only label them": self.page("ratings")}
            return Step("Choose the turn that workers reply to in each dialogue.", links)
        if self.study.systems.exists():
            links = {"Have people rate": self.page("action", "rate"), "Launch": self.page("action", "launch")}
            return Step("Have the stored replies rated, or launch a pilot to collect people's own.", links)
        links = {"Launch": self.page("action", "launch"), "Preview": self.page("previews")}
        return Step("Try the workers' pages, and then launch a small pilot.", links)

    def collect(self) -> Step | None:
        batches = self.study.batches
        running = batches.exclude(status=Batch.Status.CLOSED)
        dashboard = {"See the batches": f"{self.page('overview')}#batches"}
        if running.filter(platform_state__is_draft=True).exists():
            return Step("Preview the unpublished batch, and publish it.", dashboard)
        if batches.filter(ASKS_FOR_INFERENCES).exists() and not batches.filter(ASKS_FOR_RESPONSES).exists():
            launch = self.page("action", "launch", stage=stages_with(judges=True)[0])
            text = "Launch Stage 2, in which other workers judge the inferences and write replies."
            return Step(text, {"Launch Stage 2": launch})
        unfinished = self.study.tasks.filter(UNFINISHED, stage=OuterRef("stage"), batch=OuterRef("pk"))
        if not (busy := list(running.filter(Exists(unfinished)))):
            return None
        if not (recruiting := [each for each in busy if each.status == Batch.Status.OPEN]):
            return Step("The work that is left is paused. Resume it, or close its batch.", dashboard)
        if all(each.channel_traits.is_published for each in recruiting):
            return Step("Wait for the work to come in. You can review it meanwhile.", dashboard)
        text = "Send workers their link, and wait for the work to come in."
        return Step(text, {"See the links": f"{self.page('overview')}#batches"})

    def finish(self) -> Step:
        export = {"Export": self.page("exports")}
        if queue := first_queue_with_work(self.request, self.study):
            return Step("Review what has come in.", {"Start reviewing": queue, **export})
        if step := self.pay():
            return step
        if self.study.rounds.exists():
            return self.report()
        if dialogues_without_task(self.study.pk, stages_with(has_cohort=True)[0]).exists():
            links = {"Launch the rest": self.page("action", "launch"), **export}
            return Step("The work that you launched is in. Launch the other dialogues, or export.", links)
        links = export | {"Have them rated": self.page("action", "rate")}
        return Step("Export the data set, or have its responses rated.", links)

    def pay(self) -> Step | None:
        if (cents := owed_cents(self.study)) <= 0 or not self.request.user.has_perm("collection.add_payment"):
            return None
        text = f"Pay your workers the {format_money(cents, self.study.currency)} that they are owed."
        return Step(text, {"Pay them": self.page("fair_pay"), "Export": self.page("exports")})

    def report(self) -> Step:
        links = {"Read the results": self.page("ratings"), "Export": self.page("exports")}
        return Step("Read the results of the ratings, and export their tables for your paper.", links)

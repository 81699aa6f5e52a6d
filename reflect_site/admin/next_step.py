"""What to do next in a study, from its first dialogues to its export. Every page of the study shows it."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef
from django.http import HttpRequest
from django.urls import reverse

from collection.lib.money import format_money
from collection.models import Batch, Study
from collection.models.stages import ASKS_FOR_INFERENCES, ASKS_FOR_RESPONSES, stages_with
from collection.models.tasks import UNFINISHED
from collection.pay.owed import owed_cents
from collection.stages import STAGES
from collection.studies.jobs import preparation
from collection.tasks.offering import dialogues_without_task
from conversation.models import About, Talk
from evaluation.ratings.labels import has_peoples_labels
from reflect_site.admin.needs import first_queue_with_work
from reflect_site.services.stalls import contexts_to_launch

RUBRIC_FOR_TURNS, RUBRIC_FOR_MATCHES = "rifts", "match"


@dataclass(frozen=True)
class Step:
    text: str
    links: dict[str, str]  # Labels and addresses, with the usual choice first.
    is_automatic: bool = False  # Background work is at it, so the page watches for its end.


class Guide:
    """Every page runs these checks, so none of them may count a large study's work."""

    def __init__(self, request: HttpRequest, study: Study) -> None:
        self.request, self.study = request, study

    def page(self, name: str, *args: Any, **query: Any) -> str:
        return reverse(f"admin:study_{name}", args=[self.study.pk, *args], query=query)

    def step(self) -> Step | None:
        if self.study.archived or self.study.moved_away or self.study.without_ids:
            return None
        if self.study.batches.filter(stage__in=stages_with(has_cohort=True)).exists():
            return self.collect() or self.finish()
        if self.study.has_talks:
            return self.collect() or self.review() or self.pay() or self.report() or self.after_talks()
        if self.study.rounds.exists():
            return self.collect() or self.pay() or self.report() or self.prepare()
        return self.prepare()

    def launch(self, stage: int) -> dict[str, str]:
        """Gives the link that launches the stage's waiting tasks, if it has any."""
        limit = contexts_to_launch(self.study, stage)
        address = self.page("action", "launch", stage=stage, limit=limit)
        return {f"Launch {STAGES[stage].label}": address} if limit else {}

    def prepare(self) -> Step:
        dialogues = self.study.dialogues.filter(withdrawn=False)
        if doing := preparation(self.study):
            return Step(f"Wait while Reflect {doing}.", {}, True)
        if not dialogues.exists():
            return Step("Add the dialogues that workers will read.", {"Add dialogues": self.page("upload")})
        if not dialogues.exclude(base_turn=None).exists():
            choose = {"Choose the turn": self.page("dialogues")}
            label = {"Have the turns labelled": self.page("action", "rate", rubric=RUBRIC_FOR_TURNS)}
            if self.study.uploads.filter(options__base_turn="none").exists():
                return Step("Have people or a model label the turns.", label | {"Models": self.page("runs")})
            return Step("Choose the turn that workers reply to in each dialogue.", choose | label)
        if self.study.systems.exists():
            links = {"Have people rate": self.page("action", "rate"), "Launch": self.page("action", "launch")}
            return Step("Have the stored replies rated, or launch a pilot to collect people's own.", links)
        links = {"Launch": self.page("action", "launch"), "Preview": self.page("previews")}
        return Step("Try the workers' pages, and then launch a small pilot.", links)

    def collect(self) -> Step | None:
        batches = self.study.batches
        running = batches.exclude(status=Batch.Status.CLOSED)
        dashboard = f"{self.page('overview')}#batches"
        if running.filter(platform_state__is_draft=True).exists():
            return Step("Preview the unpublished batch, and publish it.", {"See the batches": dashboard})
        lacks_stage_2 = batches.filter(ASKS_FOR_INFERENCES) and not batches.filter(ASKS_FOR_RESPONSES)
        stage_2 = self.launch(stages_with(judges=True)[0]) if lacks_stage_2 else {}
        unfinished = self.study.tasks.filter(UNFINISHED, stage=OuterRef("stage"), batch=OuterRef("pk"))
        busy = list(running.filter(Exists(unfinished)))
        if recruiting := [each for each in busy if each.status == Batch.Status.OPEN]:
            if all(each.channel_traits.is_published for each in recruiting):
                return Step("Wait for the work to come in.", {"See the batches": dashboard} | stage_2)
            text = "Send workers their link, and wait for the work to come in."
            if any(each.traits.is_live and not each.talk_setup.with_model for each in recruiting):
                text = "Send workers their link and a time to come, so that they find a partner there."
            return Step(text, {"See the links": dashboard} | stage_2)
        if busy:
            text = "The work that is left is paused. Resume it, or close its batch."
            return Step(text, {"See the batches": dashboard})
        if stage_2:
            return Step("Launch Stage 2, in which others judge the inferences and write replies.", stage_2)
        offered = batches.exclude(round=None).values("round")
        if test := self.study.rounds.exclude(pass_mark=None).exclude(number__in=offered).last():
            links = {"Offer it": self.page("action", "rate", round=test.number)}
            return Step(f"Offer the qualification in round {test.number} to candidates.", links)
        return None

    def review(self) -> Step | None:
        if not (queue := first_queue_with_work(self.request, self.study)):
            return None
        return Step("Review what has come in.", {"Start reviewing": queue, "Export": self.page("exports")})

    def after_talks(self) -> Step:
        if not self.study.talks.filter(ending=Talk.Ending.FINISHED).exists():
            links = {"Open conversations": self.page("action", "converse")}
            return Step("No conversation has been finished, and none is on offer. Open more.", links)
        links = {"Export": self.page("exports"), "Read them": self.page("talks")}
        if self.study.talks.filter(ending=Talk.Ending.FINISHED, answers__about=About.OTHER).exists():
            links["Have the guesses rated"] = self.page("action", "rate", rubric=RUBRIC_FOR_MATCHES)
        links["Launch Stages 1 and 2"] = self.page("action", "launch")
        return Step("The conversations are in. Export them, or have more work done on them.", links)

    def finish(self) -> Step:
        export = {"Export": self.page("exports")}
        if step := self.review() or self.pay() or self.report():
            return step
        stages = stages_with(has_cohort=True)
        for stage in stages if self.study.batches.filter(imported=False).exists() else []:
            if again := self.launch(stage):
                text = f"{STAGES[stage].label} has unfinished tasks. Launch them again, or export."
                return Step(text, again | export)
        if dialogues_without_task(self.study.pk, stages[0]).exists():
            links = {"Launch the rest": self.page("action", "launch"), **export}
            return Step("The work that you launched is in. Launch the other dialogues, or export.", links)
        links = export | {"Have them rated": self.page("action", "rate")}
        return Step("Export the data set, or have its responses rated.", links)

    def pay(self) -> Step | None:
        if (cents := owed_cents(self.study)) <= 0 or not self.request.user.has_perm("collection.add_payment"):
            return None
        text = f"Pay your workers the {format_money(cents, self.study.currency)} that they are owed."
        return Step(text, {"Pay them": self.page("fair_pay"), "Export": self.page("exports")})

    def report(self) -> Step | None:
        if not self.study.rounds.filter(pass_mark=None).exists():
            return None
        latest = self.study.rounds.filter(pass_mark=None).latest("number")
        if latest.team_items.exists() and not has_peoples_labels(latest):
            links = {"See the rounds": self.page("ratings")}
            return Step(f"Wait for the team to label round {latest.number}.", links)
        links = {"Read the results": self.page("ratings"), "Export": self.page("exports")}
        return Step("Read the results of the ratings, and export their tables for your paper.", links)

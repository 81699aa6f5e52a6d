"""Launching one of the study's stages, or both."""

from typing import Any, Literal

from collection.access.acting import acting
from collection.access.spending import may_spend_through
from collection.batches.lifecycle import open_twin
from collection.batches.quotes import (
    Quote,
    places_to_judge_again,
    quote_for,
    reopening_quotes,
    why_nothing_to_launch,
)
from collection.batches.unoffered import unoffered_places
from collection.channels import CHANNELS
from collection.channels.base import BatchRequest
from collection.lib.errors import Note, ReflectError
from collection.lib.inputs import Amount, option
from collection.lib.text import count_of
from collection.models import Batch, Job, Study
from collection.models.stages import stage_choices, stages_with
from collection.models.terms import StageTerms
from collection.stages import STAGES
from collection.tasks.planted import stock_checks
from collection.workers.rosters import roster_menu
from quality.gaps import GAP_FINDERS
from reflect_site.actions.base import Actor, Plan
from reflect_site.actions.opening import Opening, Quoted

FOR_ONE_LAUNCH = {"limit", "minutes_per_task", *StageTerms.model_fields}


def stages() -> dict[int | str, str]:
    return {"both": "Both stages"} | dict[int | str, str](stage_choices(has_own_command=False))


class Launch(Opening, StageTerms):
    """Open a batch of one stage for workers, or a batch of each."""

    # Picking base turns can take long, and work on the dialogues that are ready needn't wait for it.
    follows_jobs = (Job.Kind.UPLOAD, Job.Kind.LOAD)

    stage: int | Literal["both"] = option(
        ..., "Stage 1 collects inferences; in Stage 2, others judge them and reply", choices=stages
    )
    reward_2: Amount | None = option(
        None,
        "with both stages, the pay for a Stage 2 task if it differs",
        label="Reward in Stage 2",
        after="reward",
    )
    hold_for_review: bool | None = option(
        None, "Stage 1 work waits for a reviewer before it moves on", heading="The study's settings"
    )

    def requests(self, study: Study) -> list[BatchRequest]:
        if self.stage != "both":
            self.refuse(["reward_2"], "This goes only with both stages.")
            return [self.request(study, self.stage)]
        first, second = stages_with(has_cohort=True)
        return [
            self.request(study, first, judgments_only=False),
            self.request(study, second, reward=self.reward_2 or self.reward),
        ]

    def plan(self, actor: Actor) -> Plan[Quoted]:
        requests = self.requests(study := self.found())
        quotes, notes = quotes_for(requests), []
        if not quotes or not (quotes[0].tasks or open_twin(quotes[0].request)):
            raise ReflectError(why_nothing_to_launch(requests[0]), code="nothing_to_launch")
        covered = sum(quote.more_room for quote in quotes)
        if self.fill_gaps and (count := len(places_to_judge_again(study)) - covered):
            text = (
                f"Not in this total: Stage 2 for {count_of(count, 'dialogue')} whose inferences were "
                "left out. Fill Stage 2's gaps for that or, if its batch is closed, launch it again."
            )
            notes.append(Note(text, "not_in_total"))
        if self.fill_gaps and not any(STAGES[each.stage].judges for each in requests):
            notes.append(Note("To have the new inferences judged, fill Stage 2's gaps too.", "judge_gaps"))
        return self.planned(actor, Quoted(study, quotes), notes, [])

    def open(self, plan: Plan[Any]) -> list[Batch]:
        batches = super().open(plan)
        if any(batch.traits.judges for batch in batches):
            stock_checks(plan.subject.study)
        return batches


def earlier_terms(study: Study, stage: int = 0) -> dict[str, Any]:
    """Gives the terms of the stage's latest batch, for a form to start from. No stage stands for both."""
    first, second = stages_with(has_cohort=True)
    ours = study.batches.filter(imported=False).order_by("pk")
    if (batch := ours.filter(stage=stage or first).last()) is None:
        return {}
    if not may_spend_through(acting().user, CHANNELS[batch.channel]):
        return {}
    later = None if stage else ours.filter(stage=second).last()
    differs = later and later.reward_cents != batch.reward_cents
    return terms_for_a_form(batch) | ({"reward_2": later.terms.reward} if later and differs else {})


def terms_for_a_form(batch: Batch) -> dict[str, Any]:
    takes = CHANNELS[batch.channel].takes
    terms = {name: getattr(batch.terms, name) for name in batch.terms.chosen() if takes(name)}
    for term in terms.keys() & {"admit_roster", "bar_roster"}:  # A name alone may fit two rosters.
        terms[term] = roster_menu(batch.study).get(getattr(batch, term), [terms[term]])[0]
    return {name: value for name, value in terms.items() if name not in FOR_ONE_LAUNCH}


def quotes_for(requests: list[BatchRequest]) -> list[Quote]:
    """Prices batches that are launched together, in stage order, with the gap tasks that they ask for."""
    quotes: list[Quote] = []
    for request in requests:
        new_tasks = GAP_FINDERS[request.stage](request.study) if request.terms.fill_gaps else []
        upcoming = sum(len(each.new_tasks) for each in quotes)
        reopening = reopening_quotes(request.study, request.stage) if request.terms.fill_gaps else []
        # Someone without the grant can still fill gaps by link. A platform's places wait for a colleague.
        quotes += [
            x for x in reopening if may_spend_through(acting().user, CHANNELS[x.request.terms.channel])
        ]
        if new_tasks or upcoming or (len(requests) == 1 and not quotes) or unoffered_places(request.kind, 1):
            quotes.append(quote_for(request, new_tasks, upcoming=upcoming))
    return quotes


ACTIONS = [Launch]

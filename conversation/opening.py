"""Quoting a batch of talks, and opening it or adding to the one that runs."""

import statistics
from collections import Counter
from dataclasses import dataclass, replace

from django.contrib.auth.models import User
from django.db.models import Max

from collection.access.acting import acting
from collection.access.spending import may_spend_through
from collection.batches.lifecycle import launch, open_twin, resume_batch
from collection.batches.quotes import Quote, quote_for, reopening_quote
from collection.channels import CHANNELS
from collection.channels.base import BatchRequest
from collection.db.locks import require_lock
from collection.lib.errors import ReflectError
from collection.lib.inputs import BadInput
from collection.lib.money import decimal_amount, format_money
from collection.models import Batch, Dialogue, Wording
from collection.models.tasks import UNFINISHED
from collection.places import new_task
from collection.stages import STAGES
from conversation.estimates import usual_minutes
from conversation.live.waits import can_pay_a_wait
from conversation.models import TALK_STAGE, ModelRun, Setup
from conversation.partners.quoting import ModelQuote, open_models, quote_models
from conversation.partners.stops import lacks_a_cap, tasks_to_start
from conversation.prompts import Design, Wanted, prompts_of, values_of, wanted_talks

TIMES = ["turn_minutes", "wait_minutes", "wait_cents"]


@dataclass(frozen=True)
class TalkQuotes:
    design: Design
    wanted: Wanted
    reopening: list[Quote]  # Money for the running batches of this design.
    new: Quote | None  # For the wanted talks. With none, it only finds the link again.
    models: ModelQuote | None = None  # For the new talks or, without those, the last batch that reopens.

    @property
    def all(self) -> list[Quote]:
        return [*self.reopening, *filter(None, [self.new])]


def quote_talks(request: BatchRequest, design: Design, cap: str | None) -> TalkQuotes:
    """Prices what the design's running batches lack, and the prompts that have yet to get such a talk."""
    setup, study, limit = design.setup, design.study, request.terms.limit
    channel = CHANNELS[request.terms.channel]
    wait_pay = -(-setup.wait_minutes * study.target_hourly_cents // 60) if request.terms.reward_cents else 0
    setup.wait_cents = 0 if channel.pays_visits else wait_pay
    earlier = design.earlier_setups()
    if capped := next(filter(lacks_a_cap, earlier), None):
        return quote_a_higher_cap(design, capped, cap)
    reopening = [quote for each in earlier if (quote := top_up_of(each))]
    # A pilot that lacks money gets that alone, and no further prompts with it.
    wanted = Wanted() if limit and reopening else wanted_talks(design, limit)
    request = replace(
        request,
        instructions=Wording(study=study, kind=STAGES[TALK_STAGE].instructions, text=design.instructions),
        may_join=[x.batch_id for x in earlier if has_same_terms(x, design)],
    )
    if not (wanted.talks or open_twin(request)):
        if not reopening:
            raise ReflectError(why_no_talks(design, wanted, earlier), code="nothing_to_launch")
        return TalkQuotes(design, wanted, reopening, None)
    minutes = usual_minutes(setup, statistics.fmean(wanted.characters or [0]))
    if channel.pays_visits:
        request = with_the_wait(request, minutes, setup.wait_minutes, wait_pay)
    tasks = [
        new_task(places=setup.people, study=study, dialogue_id=pk, stage=TALK_STAGE) for pk, _ in wanted.talks
    ]
    quote = quote_for(
        request, tasks, minutes=minutes, allowance_cents=len(tasks) * setup.people * setup.wait_cents
    )
    models = None
    if setup.with_model and wanted.talks:
        counts = Counter(index for _, index in wanted.talks)
        talks = [counts[index] for index in range(len(design.partners))]
        models = quote_models(setup, design.partners, wanted.dialogues(), talks, cap)
    rows = [*design_rows(design), *waiting_rows(setup, quote, wait_pay), *(models.rows() if models else [])]
    return TalkQuotes(design, wanted, reopening, replace(quote, own_rows=rows), models)


def has_same_terms(setup: Setup, design: Design) -> bool:
    return values_of(setup, TIMES) == values_of(design.setup, TIMES) and has_same_prices(setup, design)


def has_same_prices(setup: Setup, design: Design) -> bool:
    """A cap counts in the unit of its batch's prices, so one under other prices can't be added to it."""
    ours, theirs = ({(x.model, x.price) for x in each} for each in (design.partners, setup.partners.all()))
    return ours == theirs


def quote_a_higher_cap(design: Design, setup: Setup, cap: str | None) -> TalkQuotes:
    """Prices the models for the talks that a batch at its cap has yet to start."""
    if not has_same_prices(setup, design):
        raise BadInput(("price",), f"To raise the cap of {setup.batch}, give the prices that it has.")
    tasks, partners = tasks_to_start(setup), list(setup.partners.all())
    dialogues = Dialogue.objects.filter(pk__in=tasks.values("dialogue")).select_related("study")
    talks = [tasks.filter(part=each.number).count() for each in partners]
    models = quote_models(setup, partners, dialogues.iterator(), talks, cap)
    quote = replace(reopening_quote(setup.batch), own_rows=models.rows())
    return TalkQuotes(design, Wanted(), [quote], None, models)


def with_the_wait(request: BatchRequest, usual: int, wait_minutes: int, wait_pay: int) -> BatchRequest:
    """Adds the longest wait to the reward and the time, since a platform judges pay by the whole visit."""
    terms = request.terms
    reward = decimal_amount(terms.reward_cents + wait_pay)
    minutes = (terms.minutes_per_task or usual) + wait_minutes
    hold = terms.hold_minutes + wait_minutes  # The platform's clock runs during the wait.
    return replace(request, terms=terms.but(reward=reward, minutes_per_task=minutes, hold_minutes=hold))


def lacking_allowance(setup: Setup) -> int:
    """Returns the money for a wait in each place that is still to be filled, once none can be paid."""
    if setup.batch.status == Batch.Status.CLOSED or can_pay_a_wait(setup):
        return 0
    return setup.batch.tasks.filter(UNFINISHED, talk=None).count() * setup.people * setup.wait_cents


def top_up_of(setup: Setup) -> Quote | None:
    batch = setup.batch
    if batch.status == Batch.Status.CLOSED or not may_spend_through(acting().user, batch.channel_traits):
        return None
    quote = replace(reopening_quote(batch), allowance_cents=lacking_allowance(setup))
    rows = waiting_rows(setup, quote, 0) if quote.allowance_cents else []
    return replace(quote, own_rows=rows) if quote.total_cents else None


def design_rows(design: Design) -> list[tuple[str, str]]:
    setup = design.setup
    turns = f"{'turn' if len(setup.ask_before) == 1 else 'turns'} {', '.join(map(str, setup.ask_before))}"
    return [
        (
            "Partner",
            "; ".join(each.name for each in design.partners) if setup.with_model else "another person",
        ),
        ("Turns", f"{setup.turns} each, of up to {setup.turn_minutes} min"),
        ("Private questions", f"{len(setup.questions)}, before {turns}" if setup.ask_before else "none"),
        ("Rated by", setup.rubric.get("name", "no rubric")),
    ]


def waiting_rows(setup: Setup, quote: Quote, wait_pay: int) -> list[tuple[str, str]]:
    if setup.with_model:
        return []
    pay = "unpaid"
    if setup.wait_cents:
        each, most = quote.money(setup.wait_cents), quote.money(quote.allowance_cents)
        pay = f"for a bonus of up to {each} each time: at most {most} in all"
    elif wait_pay:
        pay = f"for {format_money(wait_pay, quote.price.currency)} of each reward"
    return [("Waiting", f"up to {setup.wait_minutes} min, {pay}")]


def why_no_talks(design: Design, wanted: Wanted, earlier: list[Setup]) -> str:
    study = design.study
    if not prompts_of(study).exists():
        return f"{study.name} has no prompts or contexts to talk about. Load some first."
    left_out = "".join(f" {each.text}" for each in wanted.notes())
    if not earlier:
        return f"No prompt of {study.name} can start a conversation.{left_out}"
    running = [str(each.batch) for each in earlier if each.batch.status != Batch.Status.CLOSED]
    offered = f", or is offered by {' and '.join(running)}" if running else ""
    advice = " To change a batch's terms, close it and open conversations again." if running else ""
    return f"Every prompt of {study.name} has had such a conversation{offered}.{advice}{left_out}"


def open_talks(quotes: TalkQuotes, *, actor: User | None) -> list[Batch]:
    """Opens what was quoted. The batch with the new talks comes last."""
    require_lock(study=quotes.design.study.pk)
    batches = [launch(each, actor=actor) for each in quotes.reopening]
    if quotes.new:
        last = open_new_talks(quotes.design, quotes.wanted, quotes.new, actor)
        batches = [*(each for each in batches if each != last), last]
    if quotes.models:
        run = open_models(batches[-1].talk_setup, quotes.models)
        if run.stop == ModelRun.Stop.CAP:
            resume_batch(batches[-1], actor=actor)
    return batches


def open_new_talks(design: Design, wanted: Wanted, quote: Quote, actor: User | None) -> Batch:
    study, request, ids = design.study, quote.request, {pk for pk, _ in wanted.talks}
    if design.launched() & set(wanted.talks) or ids - set(prompts_of(study).values_list("pk", flat=True)):
        raise ReflectError("The prompts have changed meanwhile. Nothing was opened; please try again.")
    if twin := open_twin(request):
        numbers = {design.index_of(each): each.number for each in twin.talk_setup.partners.all()}
    else:
        last = study.partners.aggregate(last=Max("number", default=0))["last"]
        numbers = {index: last + 1 + index for index in range(len(design.partners))}
        assert request.instructions
        request.instructions.save()
    for task, (_, index) in zip(quote.new_tasks, wanted.talks, strict=True):
        task.part = numbers[index]
    batch = launch(quote, actor=actor)
    if not twin:
        design.setup.batch = batch
        design.setup.save()
        for index, partner in enumerate(design.partners):
            partner.study, partner.setup, partner.number = study, design.setup, numbers[index]
            partner.save()
    return batch

"""The most that a batch's models can use, what they have used, and the meter that holds them to the cap.

An amount is in cents, or in tokens where no price is known. The study's budget counts none of it.
"""

from collections.abc import Iterable
from decimal import Decimal
from itertools import accumulate
from math import ceil

from django.db import transaction
from django.db.models import F, QuerySet

from collection.lib.errors import ReflectError
from collection.lib.money import format_money
from collection.lib.shown_fields import fillings
from collection.lib.text import count_of
from collection.models import Dialogue
from conversation.live.locks import lock_run
from conversation.models import ModelRun, Partner, Setup
from conversation.models.talks import MODEL_SIDE
from conversation.partners.prompts import bytes_of, room_for_history
from conversation.questions import questions_in
from conversation.scenes import scene_of
from evaluation.llm.base import Body, Meter, Usage
from evaluation.models import TokenUse
from evaluation.spending.budget import counted, uncounted
from evaluation.spending.prices import Price, most_for, prices_of

OWN_WORDS_BYTES = 700  # Our own wording in one prompt.
INFERENCE_BYTES = 400
NAMES_IN_A_PROMPT = 5
TRIES = 3  # For a reply that can be shown.


def price_of(partner: Partner) -> Price | None:
    return prices_of([partner.model], [partner.price] if partner.price else []).get(partner.model)


def amount_of(partner: Partner, used: Usage) -> Decimal:
    price = price_of(partner)
    return price.cents(used) if price else Decimal(used.prompt + used.reply)


def in_words(amount: Decimal | int, partner: Partner) -> str:
    """Words an amount of the partner's batch, whose prices are all in one currency."""
    price = price_of(partner)
    return format_money(ceil(amount), price.currency) if price else count_of(ceil(amount), "token")


def scene_bytes(setup: Setup, dialogues: Iterable[Dialogue]) -> int:
    """Returns the most that any of these scenes, with all the questions, adds to a prompt."""
    questions = questions_in(setup)
    wording = sum(bytes_of(each.text) for each in questions)
    names = NAMES_IN_A_PROMPT + sum(each.text.count("{") for each in questions)
    fields = [each.fields for each in questions if each.fields]

    def size(dialogue: Dialogue) -> int:
        scene = scene_of(dialogue, setup)
        filled = [text for each in fields for text in fillings(each, dialogue).values()]
        texts = [scene.topic, scene.situations[MODEL_SIDE], *filled]
        return sum(map(bytes_of, texts)) + names * max(map(bytes_of, scene.roles))

    return wording + max(map(size, dialogues), default=0)


def most_for_call(partner: Partner, run: ModelRun, turn: int, inferences: int = 0) -> Usage:
    size = OWN_WORDS_BYTES + run.scene_bytes + bytes_of(partner.prompt) + room_for_history(turn)
    return most_for(partner.settings) + Usage(size + inferences * INFERENCE_BYTES)


def most_for_trial(partner: Partner) -> Decimal:
    one = most_for(partner.settings) + Usage(OWN_WORDS_BYTES + bytes_of(partner.prompt))
    return TRIES * amount_of(partner, one)


def inferences_of(partner: Partner, setup: Setup) -> int:
    return len(setup.questions) if partner.style == Partner.Style.REFLECT else 0


def most_for_talk(partner: Partner, run: ModelRun, from_turn: int = 1) -> Decimal:
    """Returns the most that the rest of one talk can use, if one of its replies takes every try."""
    turns, inferences = run.setup.turns, inferences_of(partner, run.setup)
    calls = [most_for_call(partner, run, turns, inferences)] * (TRIES - 1)
    for turn in range(from_turn, turns + 1):
        calls += [most_for_call(partner, run, turn)] * inferences
        calls.append(most_for_call(partner, run, turn, inferences))
    return amount_of(partner, sum(calls, Usage()))


def tokens_name(partner: Partner) -> str:
    return f"Partner {partner.number}: {partner.name}"[:200]


def token_rows(partner: Partner) -> QuerySet[TokenUse]:
    return TokenUse.objects.filter(study=partner.study_id, name=tokens_name(partner), model=partner.model)


def spent_by(partners: Iterable[Partner]) -> Decimal:
    """Returns the most that these partners of one study can have used, with the calls under way."""
    by_name = {tokens_name(each): each for each in partners}
    rows = TokenUse.objects.filter(study__in={each.study_id for each in by_name.values()}, name__in=by_name)
    return sum((amount_of(by_name[row.name], counted(row) + uncounted(row)) for row in rows), Decimal())


class PartnerMeter(Meter):
    """Stores the most that a call can use before it is sent."""

    def __init__(self, partner: Partner) -> None:
        self.partner, self.is_overrun = partner, False

    @transaction.atomic
    def hold(self, bodies: list[Body], *, can_wait: bool) -> int:
        most = list(map(most_for, bodies))
        if (cap := lock_run(self.partner.setup_id).cap) is not None:
            left = cap - spent_by(Partner.objects.filter(setup=self.partner.setup_id))
            totals = accumulate(amount_of(self.partner, each) for each in most)
            most = most[: sum(total <= left for total in totals)]
            if not (most or can_wait):
                words = in_words(cap, self.partner)
                raise ReflectError(f"Another call could pass the cap of {words}.", code="cap")
        self.add(doubtful=most)
        return len(most)

    @transaction.atomic
    def settle(self, ended: list[tuple[Body, Usage | None]]) -> None:
        lock_run(self.partner.setup_id)
        known = [(most_for(body), used) for body, used in ended if used is not None]
        self.is_overrun |= any(
            amount_of(self.partner, used) > amount_of(self.partner, most) for most, used in known
        )
        self.add([used for _, used in known if used != Usage()], [most for most, _ in known], sign=-1)

    def add(self, used: Iterable[Usage] = (), doubtful: Iterable[Usage] = (), sign: int = 1) -> None:
        changes: dict[str, int] = {}
        for prefix, calls, factor in [("", list(used), 1), ("uncounted_", list(doubtful), sign)]:
            total = sum(calls, Usage())
            numbers = {"calls": len(calls), "prompt_tokens": total.prompt, "reply_tokens": total.reply}
            changes |= {prefix + name: factor * number for name, number in numbers.items() if number}
        partner = self.partner
        if changes and not token_rows(partner).update(**{name: F(name) + n for name, n in changes.items()}):
            TokenUse.objects.create(
                study_id=partner.study_id, name=tokens_name(partner), model=partner.model, **changes
            )

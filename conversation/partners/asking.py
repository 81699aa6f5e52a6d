"""Gets a model's next message. Only background work calls this."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from django.conf import settings
from django.db import transaction

from collection.lib.errors import ReflectError
from collection.lib.pretrained import revision_of
from collection.studies.revisions import ModelUse, Purpose
from conversation.live.locks import lock_run
from conversation.live.times import FOR_THE_MODEL
from conversation.models import ModelRun, Partner
from conversation.partners.costs import INFERENCE_BYTES, TRIES, PartnerMeter
from conversation.partners.prompts import Brief, cut_to
from evaluation.generation.prompts import one_line
from evaluation.llm.base import Answered, Model, Reply, Request
from evaluation.llm.endpoint import Endpoint
from evaluation.llm.local import LocalModel

INFERENCES_AT_ONCE = 8
WHOLE_SENTENCES = re.compile(r".*(?:[.!?؟](?=\s)|[。！？])", re.DOTALL)
COPIES = "Its replies repeated its instructions, which the worker must not read."
OVERRUN = "The endpoint charged for more tokens than a call's limit allows, so the cap can't be held."


class Said(NamedTuple):
    text: str
    inferences: list[str]


@lru_cache(maxsize=64)
def endpoint_for(model: str, url: str, key: str) -> Endpoint:
    """Gives each model a client of its own, which remembers the parameters that it refuses."""
    seconds = min(settings.LLM_SECONDS, FOR_THE_MODEL.seconds)
    return Endpoint(url, key, at_once=INFERENCES_AT_ONCE, seconds=seconds)


@lru_cache(maxsize=8)
def local_model(name: str, revision: str) -> LocalModel:
    model = LocalModel(name, at_once=INFERENCES_AT_ONCE)
    model.revision = revision
    return model


def without_name(text: str, name: str) -> str:
    """Takes off the label and the quotes that a model may put around its message."""
    text = re.sub(rf"\A\**{re.escape(name)}\**\s*[:：]\**\s*", "", text, flags=re.IGNORECASE)
    return re.sub(r'\A["“]([^"“”]*)["”]\Z', r"\1", text).strip()


def why_unusable(reply: Reply) -> str:
    if reply.cut_off:
        return "Its replies ran past the limit on tokens. A model that thinks first spends them on that."
    return (
        reply.failure or reply.reason or ("It refused to reply." if reply.refused else "Its reply was empty.")
    )


class Asker:
    """Makes the calls for one message. `is_wanted` says whether anyone still waits for it."""

    def __init__(self, partner: Partner, is_wanted: Callable[[], bool] = lambda: True) -> None:
        run = ModelRun.objects.get(setup=partner.setup_id)
        # Some models' reasoning has only a closing mark. Cut off before it, it would pass for a reply.
        self.may_trim = run.tried_at is not None and partner.number not in run.thinking_aloud
        self.has_reasoned = False
        self.partner, self.is_wanted, self.meter = partner, is_wanted, PartnerMeter(partner)
        self.model: Model
        if partner.local:
            use = ModelUse(partner.study, Purpose.GENERATING, partner.name)
            # The revision that the first call will record is the key already, so the weights load once.
            revision = use.last_revision(partner.model) or revision_of(partner.model)
            self.model = local_model(partner.model, revision)
            self.model.on_use = lambda revision: use.record(partner.model, revision)
        else:
            self.model = endpoint_for(partner.model, settings.LLM_URL, settings.LLM_KEY)

    def usable(self, reply: Reply) -> str:
        """Returns the reply without its reasoning and, if it was cut off, without its last part-sentence."""
        self.has_reasoned |= reply.answer != reply.text.strip()
        if reply.refused or reply.failure or (reply.cut_off and not self.may_trim):
            return ""
        if not reply.cut_off:
            return reply.answer
        return found[0] if (found := WHOLE_SENTENCES.match(reply.answer)) else ""

    def next_message(self, brief: Brief) -> Said:
        """Raises `ReflectError` if the model gives nothing that can be shown."""
        inferences = self.inferences(brief)
        for attempt in range(TRIES):
            prompts = (each.for_reply(inferences, again=attempt > 0) for each in [brief, *brief.shorter()])
            [reply] = self.replies([Request(0, next(prompts), shorter=prompts)])
            text = without_name(self.usable(reply), brief.own)
            if text and not brief.is_given_away_by(text, inferences):
                return Said(text, inferences)
            if reply.failure or reply.refused:  # The endpoint's client has tried as often as is of use.
                break
        raise ReflectError(COPIES if text else why_unusable(reply))

    def inferences(self, brief: Brief) -> list[str]:
        requests = [
            Request(n, brief.for_inference(asked), shorter=[x.for_inference(asked) for x in brief.shorter()])
            for n, asked in enumerate(brief.questions)
        ]
        replies = self.replies(requests)
        texts = [cut_to(one_line(self.usable(each)), INFERENCE_BYTES) for each in replies]
        if replies and not any(texts):  # A reply without them would belong to the other condition.
            raise ReflectError(why_unusable(replies[0]))
        return texts

    def replies(self, requests: Sequence[Request]) -> list[Reply]:
        answered: Answered = []
        sent = self.partner.settings
        self.model.complete_all(requests, sent, store=answered.extend, after=self.go_on, meter=self.meter)
        if self.meter.is_overrun:
            raise ReflectError(OVERRUN, code="overrun")
        if left_out := self.model.left_out(sent):
            note_left_out(self.partner, left_out)
        return [reply for _, reply in sorted(answered, key=lambda each: each[0].about)]

    def go_on(self, replies: int) -> None:
        if not self.is_wanted():
            raise ReflectError("The conversation has ended.")


@transaction.atomic
def note_left_out(partner: Partner, names: list[str]) -> None:
    """Stores the settings that the endpoint refuses, so that the methods don't claim them."""
    run = lock_run(partner.setup_id)
    if run.left_out.get(partner.model) != names:
        run.left_out[partner.model] = names
        run.save(update_fields=["left_out"])

"""Generates a system's responses. Each reply is stored as it comes, so a rerun asks only for the rest."""

import re
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any

from django.db import transaction

from collection.db.process_locks import exclusive
from collection.lib.errors import ReflectError
from collection.studies.selection import pin_base_turns
from evaluation.draws import contexts_in_drawn_order
from evaluation.generation.endpoint import Endpoint, Reply
from evaluation.generation.prompts import Prompter
from evaluation.generation.systems import checked_name
from evaluation.models import Output, System

PREAMBLE = re.compile(r"\A\s*(<think>.*?(</think>|\Z)\s*)?([^\n]*:[ \t]*\n)?", re.DOTALL)
LABEL = re.compile(r"\A\s*\**Friend\**:\**\s*", re.IGNORECASE)


@transaction.atomic
def prepare(prompter: Prompter, name: str, settings: dict[str, Any], limit: int | None) -> list[Output]:
    """Stores the prompts that are missing, and returns the outputs that still need a call."""
    study, style = prompter.study, prompter.style
    system, _ = study.systems.get_or_create(
        name=checked_name(name), defaults={"style": style, "settings": settings}
    )
    if (system.style, system.settings) != (style, settings):
        if system.outputs.exclude(state=Output.State.WAITING).exists():
            raise ReflectError(f"The system {name} was made in another way. Give this one another --name.")
        system.outputs.all().delete()  # It never got a reply, as after a mistyped model.
        system.style, system.settings = style, settings
        system.save()
    dialogues = contexts_in_drawn_order(study)[:limit]
    Output.objects.bulk_create(
        (
            Output(system=system, dialogue=dialogue, number=number, question=question, prompt=prompt)
            for dialogue in dialogues
            for number, question, prompt in prompter.prompts(dialogue)
        ),
        batch_size=500,
        ignore_conflicts=True,
    )
    wanted = {dialogue.pk for dialogue in dialogues}
    pin_base_turns(wanted)
    waiting = system.outputs.filter(state=Output.State.WAITING).select_related("system").order_by("pk")
    return [output for output in waiting if output.dialogue_id in wanted]


def generate(
    outputs: list[Output], endpoint: Endpoint, *, at_once: int, on_reply: Callable[[], None]
) -> None:
    if not outputs:
        return
    system: System = outputs[0].system
    with exclusive(f"system-{system.pk}", wait=False) as had, ThreadPoolExecutor(at_once) as pool:
        if not had:
            raise ReflectError(f"Another `reflect generate` is working on {system}.")
        still_waiting = set(system.outputs.filter(state=Output.State.WAITING).values_list("pk", flat=True))
        queue = (output for output in outputs if output.pk in still_waiting)
        calls: dict[Future[Reply], Output] = {}
        try:
            while True:
                for output in islice(queue, at_once - len(calls)):
                    calls[pool.submit(endpoint.complete, output.prompt, system.settings)] = output
                if not calls:
                    return
                for call in wait(calls, return_when=FIRST_COMPLETED).done:
                    store_reply(calls[call], call.result())
                    del calls[call]
                    on_reply()
        finally:  # After an error or Ctrl-C, the calls under way are paid for all the same.
            for call, output in calls.items():
                if call.exception() is None:
                    store_reply(output, call.result())


def store_reply(output: Output, reply: Reply) -> None:
    """The response is the reply's first line. A model that rambles on after it has not been cut off."""
    line, more, _ = LABEL.sub("", PREAMBLE.sub("", reply.text)).lstrip().partition("\n")
    output.raw_reply, output.text = reply.text, line.strip()
    if reply.cut_off and not more:
        output.state = Output.State.CUT_OFF
    else:
        output.state = Output.State.DONE if output.text else Output.State.EMPTY
    # Not save(), which would fail the whole run if an erasure has removed the row.
    Output.objects.filter(pk=output.pk).update(
        raw_reply=output.raw_reply, text=output.text, state=output.state
    )

"""Generates a system's responses. Each reply is stored as it comes, so a rerun asks only for the rest."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from django.db import transaction
from django.db.models import Count

from collection.db.process_locks import exclusive
from collection.db.staging import between_loads
from collection.lib.errors import ReflectError, as_notes
from collection.lib.inputs import Passage, option
from collection.lib.text import count_of
from collection.lib.watching import Outcome, Watcher
from collection.models import PendingLoad, Study
from collection.studies.revisions import ModelUse, Purpose
from collection.studies.selection import mark_labelled, pin_base_turns
from evaluation.draws import check_speaker, drawn_ids, in_drawn_pages, turns_of
from evaluation.generation.examples import EXAMPLES
from evaluation.generation.prompts import PLAIN, STYLES, Asker, PlainAsker, Prompter
from evaluation.generation.systems import checked_name
from evaluation.llm.base import LEFT_OUT, UNMETERED, Answered, Meter, Model, Reply, Request, calls_and_tokens
from evaluation.llm.choosing import MORE, ModelOptions, Name, Positive, Temperature, Tokens
from evaluation.llm.giving_up import Tally
from evaluation.llm.local import ANOTHER_NAME
from evaluation.llm.planned import PlannedRun
from evaluation.models import Output, System
from evaluation.revisions import keep_to_one_revision
from evaluation.spending.budget import Budget, Part
from quality.export.splits import SPLIT_CHOICES

State = Output.State
# With another value for one of these, a response would be another system's.
DEFINING_SETTINGS = ["model", "temperature"]
FEW_SHOT_TOKENS, PLAIN_TOKENS = 100, 1024


class GenerateOptions(ModelOptions):
    model: Name = option(..., "its name at the endpoint")
    style: str = option(..., "how it is prompted", choices=STYLES)
    name: Name = option("", "the system's name (default: the style)")
    speaker: Name = option("", "with plain, write a reply at every turn of this speaker")
    system_prompt: Passage = option("", "with plain, what the model is told first")
    condition: Name = option(
        "", "whose responses are the examples (default: the first condition with inferences)", heading=MORE
    )
    split: str = option("", "whose contexts (default: test, and all with plain)", choices=SPLIT_CHOICES)
    limit: Positive | None = option(None, "only this many dialogues")
    temperature: Temperature = option(0.7, "how far it strays from the likeliest words", heading=MORE)
    max_tokens: Tokens | None = option(
        None, "the most for a reply (default: 100, and 1024 with plain)", heading=MORE
    )
    retry: bool = option(False, "ask again where the reply was empty, cut off or refused", heading=MORE)


class Generation:
    def __init__(
        self, asker: Asker, name: str, settings: dict[str, Any], dialogue_ids: list[int], *, retry: bool
    ) -> None:
        self.asker, self.name, self.settings = asker, checked_name(asker.study, name), settings
        self.dialogue_ids, self.tally = dialogue_ids, Tally()
        self.system = system = asker.study.systems.filter(name=name).first()
        self.is_another = system is not None and not self.is_made_alike(system)
        if system and self.is_another and system.outputs.filter(state=State.DONE).exists():
            raise ReflectError(f"The system {name} was made in another way.", ANOTHER_NAME, code="name")
        is_changed = system is not None and system.settings != settings
        # Under the same limit, a reply would only be cut off again.
        spoiled = [State.EMPTY, State.REFUSED, *[State.CUT_OFF] * ("max_tokens" in settings)]
        self.settled = [State.DONE] if retry or is_changed else [State.DONE, *spoiled]
        failed = Output.objects.filter(system=None if is_changed else system, state=State.FAILED)
        self.failed_before = set(failed.values_list("dialogue", "number"))

    def is_made_alike(self, system: System) -> bool:
        same_settings = all(system.settings.get(key) == self.settings.get(key) for key in DEFINING_SETTINGS)
        return (
            same_settings
            and system.style == self.asker.style
            and self.asker.details.items() <= system.details.items()
        )

    def missing(self) -> Iterator[list[Output]]:
        for page in in_drawn_pages(self.dialogue_ids):
            stored = Output.objects.filter(
                system=None if self.is_another else self.system, dialogue__in=page, state__in=self.settled
            )
            settled = set(stored.values_list("dialogue", "number"))
            yield [
                each for each in self.asker.outputs(page) if (each.dialogue_id, each.number) not in settled
            ]

    def request(self, output: Output) -> Request:
        return Request(
            output,
            self.asker.messages(output),
            shorter=self.asker.shorter(output),
            failed_before=(output.dialogue_id, output.number) in self.failed_before,
        )

    def estimate(self) -> tuple[int, int]:
        """The calls that are still to make, and their tokens."""
        return calls_and_tokens(self.request(each) for outputs in self.missing() for each in outputs)

    def part(self) -> Part:
        return Part(self.name, None, self.settings, *self.estimate())

    @transaction.atomic
    def stored_system(self) -> System:
        system, is_new = self.asker.study.systems.get_or_create(name=self.name)
        if not (is_new or self.system or system.style):
            raise ReflectError(f"A file has just been loaded as {self.name}.", ANOTHER_NAME, code="name")
        if self.is_another:  # The stored system never got a response, as after a mistyped model.
            system.outputs.all().delete()
            system.details = {}
        kept = [*self.settled, *[State.FAILED] * (system.settings == self.settings)]
        system.outputs.exclude(state__in=kept).update(state=State.WAITING)
        system.style, system.settings = self.asker.style, self.settings
        system.details |= self.asker.details
        if is_finetuned_on(self.asker.study, self.settings["model"]):
            system.details["is_finetuned"] = True
        system.save()
        self.system, self.is_another = system, False
        return system

    def stored_prompts(self) -> Iterator[Output]:
        """Stores each prompt before its call is made, so that an erasure meanwhile finds it."""
        with between_loads(self.asker.study, PendingLoad.Kind.SYSTEM):  # A hidden system may have the name.
            system = self.stored_system()
        for outputs in self.missing():
            for output in outputs:
                output.system = system
            pin_base_turns(each.dialogue_id for each in outputs if each.turn is None)
            mark_labelled(each.dialogue_id for each in outputs)
            yield from Output.objects.bulk_create(
                outputs,
                batch_size=500,
                update_conflicts=True,
                unique_fields=["system", "dialogue", "number"],
                update_fields=["prompt"],
            )

    def run(self, model: Model, calls: int, watcher: Watcher, meter: Meter = UNMETERED) -> None:
        with exclusive(f"system-{self.asker.study.pk}-{self.name}", wait=False) as had:
            if not had:
                raise ReflectError(f"Another run is working on {self.name}.")
            title = "Writing Stage 1" if self.asker.style == "draft" else f"Generating {self.name}"
            watcher.start(title, calls)
            use = ModelUse(self.asker.study, Purpose.GENERATING, self.name)
            done = Output.objects.filter(system__study=use.study, system__name=self.name, state=State.DONE)
            keep_to_one_revision(model, use, has_results=done.exists())
            requests = map(self.request, self.stored_prompts())
            self.tally.run(model, requests, self.settings, partial(self.store, model), watcher, meter)

    @transaction.atomic
    def store(self, model: Model, answered: Answered) -> None:
        left_out = model.left_out(self.settings)
        if self.system and left_out and left_out != self.system.details.get(LEFT_OUT):
            self.system.details[LEFT_OUT] = left_out
            self.system.save(update_fields=["details"])
        for request, reply in answered:
            text, state = self.outcome_of(reply, request.about)
            self.tally.count(request, reply, is_usable=state == State.DONE)
            # An erasure may have removed the row, which `save` would put back.
            row = Output.objects.filter(pk=request.about.pk)
            row.update(raw_reply=reply.raw, text=text, state=state)
            if reply.shortened:  # An erased prompt stays erased.
                row.filter(prompt=request.about.prompt).update(prompt=self.asker.prompt_of(reply.shortened))

    def outcome_of(self, reply: Reply, output: Output) -> tuple[str, str]:
        if reply.failure or reply.refused:
            return "", State.FAILED if reply.failure else State.REFUSED
        text, is_whole = self.asker.response_in(reply, output)
        if not is_whole:
            return text, State.CUT_OFF
        return text, State.DONE if text else State.EMPTY

    def summary(self) -> str:
        outputs = Output.objects.filter(system=self.system)
        states = Counter(dict(outputs.values_list("state").annotate(Count("pk"))))
        return (
            f"The system {self.name} has {count_of(states[State.DONE], 'response')}. Replies left out: "
            f"{states[State.EMPTY]:,} empty, {states[State.CUT_OFF]:,} cut off, "
            f"{states[State.REFUSED]:,} refused."
        )

    def concluded(self, outcome: Outcome) -> Outcome:
        """Ends with an error if calls failed or all were refused, so that a script doesn't go on without."""
        if self.tally.refused and not Output.objects.filter(system=self.system, state=State.DONE).exists():
            raise ReflectError(f"{outcome.summary} {self.tally.last_refusal}".strip(), code="all_refused")
        if self.tally.failed:
            raise ReflectError(f"{outcome.summary} {self.tally.failures}", code="failed_calls")
        return outcome


def is_finetuned_on(study: Study, model: str) -> bool:
    """Whether the model is the folder of one of the study's fine-tuned systems, or a checkpoint in it."""
    folders = study.systems.filter(style="finetune").values_list("details__folder", flat=True)
    return any(Path(model).expanduser().resolve().is_relative_to(each) for each in filter(None, folders))


def dialogues_for(study: Study, speaker: str, split: str, limit: int | None) -> list[int]:
    check_speaker(study, speaker)
    ids = drawn_ids(study, split=split, needs_base_turn=not speaker)
    if speaker and limit:
        theirs = (each.pk for page in in_drawn_pages(ids) for each in page if turns_of(each, speaker))
        ids = list(islice(theirs, limit))
    if not ids:
        raise ReflectError(f"No dialogue of {study.name} has a base turn. Set them, or name a speaker.")
    return ids[:limit]


def plan_generation(study: Study, options: GenerateOptions) -> PlannedRun:
    model, is_plain = options.model_named(options.model), options.style == PLAIN
    if not is_plain:
        options.refuse(["speaker", "system_prompt"], "This goes only with the plain style.")
    if options.style in {PLAIN, "fs"}:
        options.refuse(["condition"], "This style has no collected responses as its examples.")
    split = options.split or ("all" if is_plain else "test")
    ids = dialogues_for(study, options.speaker, split, options.limit)
    asker = (
        PlainAsker(study, options.speaker, options.system_prompt)
        if is_plain
        else Prompter(study, options.style, options.condition)
    )
    max_tokens = options.max_tokens or (PLAIN_TOKENS if is_plain else FEW_SHOT_TOKENS)
    settings = options.call_settings(options.model, options.temperature, max_tokens)
    generation = Generation(asker, options.name or options.style, settings, ids, retry=options.retry)
    budget = Budget(study, options, [part := generation.part()])
    notes = []
    if isinstance(asker, Prompter) and asker.fewest_examples < EXAMPLES:
        notes.append(f"The training split is small, so some prompts have fewer than {EXAMPLES} examples.")
    if asker.details.get("earlier_turns"):
        notes.append("The study has no original replies, so the examples are its dialogues' earlier turns.")

    def work(watcher: Watcher) -> Outcome:
        generation.run(model, part.calls, watcher, budget.meter(generation.name))
        return generation.concluded(Outcome(generation.summary(), {"system": generation.name}))

    return budget.planned(work, as_notes(notes, "examples"))

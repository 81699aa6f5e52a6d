"""Systems whose responses or inferences come from a file."""

import re
from collections import Counter

from collection.db.staging import staged_load
from collection.db.steps import in_steps
from collection.lib.errors import ReflectError
from collection.lib.sources import Source
from collection.lib.text import count_of
from collection.lib.watching import Outcome, Watcher
from collection.loading.archives import one_file
from collection.loading.row_files import RowFile
from collection.loading.row_options import RowOptions, advised_rows
from collection.models import PendingLoad, Study
from collection.studies.selection import rest_on
from evaluation.generation.system_files import INFERENCE, LONGEST_NAME, NEEDED, SystemFile
from evaluation.models import ORIGINAL, REFLECT, TIE, Output, System
from evaluation.ratings.systems import refuse_name_of_condition

OUTPUTS_PER_STEP = 2_000


def checked_name(study: Study, name: str) -> str:
    refuse_name_of_condition(study, name)
    if name in {ORIGINAL, REFLECT, TIE} or not re.fullmatch(rf"[\w.+-]{{1,{LONGEST_NAME}}}", name):
        raise ReflectError(
            f"A system's name is up to 60 letters, digits and ._+-, and not {ORIGINAL}, {REFLECT} or {TIE}."
        )
    return name


def load_system(study: Study, name: str, source: Source, options: RowOptions, watcher: Watcher) -> Outcome:
    """Stores all that the file adds to the system, or nothing."""
    name, (content, suffix) = checked_name(study, name), one_file(source)

    def read(options: RowOptions) -> SystemFile:
        return SystemFile(study, name, RowFile(source.name, content, suffix, options, NEEDED), options)

    with staged_load(study, PendingLoad.Kind.SYSTEM, watcher) as staging:
        found = advised_rows(read, options)
        with staging.step():
            system = system_for(study, name, holds_inferences=any(found.kinds))
        new = new_outputs(system, found.outputs)
        if len(new) > OUTPUTS_PER_STEP:
            watcher.start("Storing responses", len(new))
        for outputs in in_steps(new, OUTPUTS_PER_STEP):
            with staging.step():
                Output.objects.bulk_create(outputs, batch_size=500)
            watcher.advance(len(outputs))
        rows = Output.with_pending.filter(system=system, load_id=staging.pending.pk)
        at_base_turn = {each.dialogue for each in new if each.turn is None}
        at_any_turn = {each.dialogue for each in new if each.turn is not None}
        with staging.reveal():
            rest_on(rows.filter(turn=None), at_base_turn, on_base_turns=True)
            rest_on(rows.exclude(turn=None), at_any_turn, on_base_turns=False)
    added, noun = sum(bool(each.text) for each in new), INFERENCE if system.holds_inferences else "response"
    return Outcome(f"Added {count_of(added, noun)} to the system {name}.", {"added": added}, found.notes())


def system_for(study: Study, name: str, *, holds_inferences: bool) -> System:
    system, _ = study.systems.get_or_create(name=name, defaults={"holds_inferences": holds_inferences})
    if system.style:
        raise ReflectError(f"{name} is a generated system. Give the file's responses another name.")
    if system.holds_inferences != holds_inferences:
        raise ReflectError("A system holds responses or inferences, and not both. Choose another name.")
    return system


def new_outputs(system: System, outputs: list[Output]) -> list[Output]:
    """Numbers the outputs that the system doesn't have yet.

    A reply that a file repeats is kept each time, since that is how often the model gave it.
    """
    stored = Counter[object](system.outputs.values_list("dialogue", "turn", "question", "text"))
    counts = Counter(system.outputs.values_list("dialogue", flat=True))
    new = []
    for output in outputs:
        stored[key := (output.dialogue_id, output.turn, output.question_id, output.text)] -= 1
        if stored[key] < 0:
            counts[output.dialogue_id] += 1
            output.system, output.number = system, counts[output.dialogue_id]
            output.state = Output.State.DONE if output.text else Output.State.EMPTY
            new.append(output)
    return new

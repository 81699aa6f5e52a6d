"""Draws a round: its contexts, and one item from each system for each."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Max

from collection.lib.errors import ReflectError
from collection.models import Batch, Dialogue, Study, Task, Wording
from collection.studies.selection import pin_base_turns
from evaluation.draws import contexts_in_drawn_order, lot
from evaluation.models import ORIGINAL, RATERS, REFLECT, Item, Output, Round, Rubric
from evaluation.ratings.rubrics import find_rubric, instructions_of
from quality.verdicts import exported_responses, kept_inferences

USUAL_CONTEXTS = 300  # As in the paper.
MOST_SYSTEMS = 10
Candidate = tuple[str, str, dict[str, int]]  # A dimension, a text, and the item's field that points at it.


@dataclass(frozen=True)
class Plan:
    """A round that isn't stored yet."""

    round: Round
    tasks: list[Task]
    items: list[Item]

    @property
    def instructions(self) -> Wording:
        return self.round.instructions

    def earlier_twin(self) -> Round | None:
        alike = self.round.study.rounds.filter(rubric=self.round.rubric)
        return next((each for each in alike if set(each.systems) == set(self.round.systems)), None)

    def store(self) -> None:
        """Call it in the launch's transaction, which has stored the tasks and instructions."""
        self.round.save()
        pin_base_turns(task.dialogue_id for task in self.tasks)
        Item.objects.bulk_create(self.items, batch_size=500)


def plan_round(draft: Batch, rubric_name: str, systems: list[str]) -> Plan:
    """Also makes the unsaved batch one of this round."""
    study, rubric = draft.study, find_rubric(rubric_name)
    check_systems(study, rubric, systems)
    new_round = Round(
        study=study,
        number=study.rounds.aggregate(last=Max("number", default=0))["last"] + 1,
        rubric=rubric.name,
        criteria=[[each.key, each.question] for each in rubric.criteria.all()],
        compares_with_original=rubric.compares_with_original,
        systems=systems,
        instructions=Wording(study=study, kind=Wording.RATING, text=instructions_of(rubric)),
    )
    draft.round, draft.instructions = new_round.number, new_round.instructions

    dialogues = contexts_in_drawn_order(study)
    found = {name: candidates(study, rubric, name, dialogues) for name in systems}
    shared = [each for each in dialogues if all(each.pk in found[name] for name in systems)]
    if not shared:
        counts = ", ".join(f"`{name}` has {len(found[name]):,}" for name in systems)
        raise ReflectError(
            f"No context has something to rate from every system: {counts}. Choose others with --systems."
        )
    tasks, items = [], []
    for dialogue in shared[: max(1, draft.limit or USUAL_CONTEXTS)]:
        task = Task(
            study=study,
            dialogue=dialogue,
            stage=draft.stage,
            round=draft.round,
            places=RATERS,
            free_places=RATERS,
        )
        tasks.append(task)
        shuffled = sorted(
            systems, key=lambda name: lot(study, "order", draft.round, dialogue.fingerprint, name)
        )
        for position, name in enumerate(shuffled, start=1):
            dimension, _, source = chosen(study, dialogue, found[name][dialogue.pk])
            items.append(
                Item(
                    round=new_round, task=task, position=position, system=name, dimension=dimension, **source
                )
            )
    return Plan(new_round, tasks, items)


def system_names(study: Study) -> list[str]:
    return [ORIGINAL, REFLECT, *study.systems.order_by("name").values_list("name", flat=True)]


def check_systems(study: Study, rubric: Rubric, systems: list[str]) -> None:
    known = system_names(study)
    for name in systems:
        if name not in known:
            raise ReflectError(f"There is no system named “{name}”. There are: {', '.join(known)}.")
    if not 0 < len(systems) == len(set(systems)) <= MOST_SYSTEMS:
        raise ReflectError(f"Name 1 to {MOST_SYSTEMS} systems, each once.")
    if rubric.rates_inferences and systems != [REFLECT]:
        raise ReflectError(f"The rubric {rubric} rates inferences, which only `{REFLECT}` has.")


def candidates(
    study: Study, rubric: Rubric, system: str, dialogues: list[Dialogue]
) -> dict[int, list[Candidate]]:
    """What the system has for each dialogue."""
    if system == ORIGINAL:
        return {each.pk: [("", "", {})] for each in dialogues if each.original_response}
    rows: Iterable[tuple[int, str | None, str, int]]
    if rubric.rates_inferences:
        columns = ["dialogue", "question__dimension", "text", "pk"]
        field, rows = "inference_id", kept_inferences(study).values_list(*columns)
    elif system == REFLECT:
        columns = ["inference__dialogue", "inference__question__dimension", "text", "pk"]
        field, rows = "response_id", exported_responses(study).values_list(*columns)
    else:
        outputs = Output.objects.filter(system__study=study, system__name=system, state=Output.State.DONE)
        field, rows = "output_id", outputs.values_list("dialogue", "question__dimension", "text", "pk")
    found: dict[int, list[Candidate]] = defaultdict(list)
    for dialogue_id, dimension, text, pk in rows:
        found[dialogue_id].append((dimension or "", text, {field: pk}))
    return dict(found)


def chosen(study: Study, dialogue: Dialogue, among: list[Candidate]) -> Candidate:
    """A random one. The dimension is drawn first, so that systems with dimensions meet on the same."""
    return min(among, key=lambda each: [lot(study, dialogue.fingerprint, part) for part in each[:2]])

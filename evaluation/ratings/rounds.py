"""Opening a round, and making people's tasks from its items."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from django.db.models import Max

from collection.lib.chunks import in_chunks
from collection.lib.errors import ReflectError
from collection.lib.languages import speaking
from collection.lib.watching import Watcher
from collection.models import Batch, Dialogue, Study, Task, Wording
from collection.models.dialogues import same_name
from evaluation.draws import check_speaker, lot
from evaluation.models import MOST_RATERS, ORIGINAL, REFLECT, Item, Round, Rubric, Target
from evaluation.ratings.items import drawn_items, store_items
from evaluation.ratings.labels import facts_of
from evaluation.ratings.rubrics import asked_in, find_rubric, instructions_of
from quality.export.splits import splits

USUAL_CONTEXTS = 300  # As in the paper.
MOST_SYSTEMS = 10
MOST_TURNS_IN_A_TASK, MOST_ANSWERS_IN_A_TASK = 20, 40
SECONDS_PER_ITEM, SECONDS_PER_ANSWER = 8, 3


@dataclass(frozen=True)
class Plan:
    """People's tasks that aren't stored yet. Their round may be new too."""

    round: Round
    tasks: list[Task]
    items: list[Item]

    @property
    def instructions(self) -> Wording:
        return self.round.instructions

    def earlier_twin(self) -> Round | None:
        alike = self.round.study.rounds.filter(
            rubric=self.round.rubric, speaker=self.round.speaker, pass_mark=None
        )
        twins = (each for each in alike if set(each.systems) == set(self.round.systems))
        return None if self.round.pk else next(twins, None)

    def warnings(self) -> list[str]:
        study = self.round.study
        trained = [
            each.name for each in study.systems.filter(name__in=self.round.systems) if each.has_seen_training
        ]
        if not trained:
            return []
        stored, set_aside = splits(study)
        learned = set_aside | {name for name, split in stored.items() if split == "train"}
        count = len(learned & {task.dialogue.public_id for task in self.tasks})
        note = (
            f"{count:,} of these contexts are training dialogues, which {' and '.join(trained)} learned from."
        )
        return [note] * bool(count)

    def store(self) -> None:
        """Call it in the launch's transaction, which has stored the tasks and instructions."""
        known = [item for item in self.items if item.pk]
        if self.round.pk and Item.objects.filter(
            round=self.round, task__isnull=False, pk__in=[each.pk for each in known[:10_000]]
        ):
            raise ReflectError(
                "Some of these items were launched meanwhile. Nothing was opened; please try again."
            )
        self.round.save()
        Item.objects.bulk_update(known, ["task", "position"], batch_size=500)
        store_items(self.items)


def new_round(
    study: Study,
    rubric: Rubric,
    systems: Sequence[str] = (),
    *,
    speaker: str = "",
    split: str = "",
    raters: int | None = None,
) -> Round:
    """An unsaved round, with its own copy of the rubric in the study's language."""
    systems = list(systems) or usual_systems(rubric, speaker)
    check_systems(study, rubric, systems)
    check_speaker(study, speaker)
    if raters is not None and not 1 <= raters <= MOST_RATERS:
        raise ReflectError(f"A round has 1 to {MOST_RATERS} raters.")
    with speaking(study.language):
        asked, text = asked_in(rubric), instructions_of(rubric)
    return Round(
        study=study,
        number=study.rounds.aggregate(last=Max("number", default=0))["last"] + 1,
        rubric=rubric.name,
        criteria=[[each.key, each.question] for each in asked],
        definitions=[[each.key, {"type": each.type, "options": list(each.options)}] for each in asked],
        target=rubric.target,
        speaker=speaker,
        split=split,
        raters=raters or rubric.raters,
        compares_with_original=rubric.compares_with_original,
        shows_all=rubric.shows_all and not (rubric.compares_with_original or rubric.target == Target.TURN),
        systems=systems,
        instructions=Wording(study=study, kind=Wording.RATING, text=text),
    )


def save_round(rated: Round) -> None:
    if rated.instructions.pk is None:
        rated.instructions.save()
    rated.save()


def find_round(study: Study, number: int) -> Round:
    if rated := study.rounds.filter(number=number).first():
        return rated
    raise ReflectError(f"{study.name} has no round {number}.")


def latest_rounds(study: Study, rubric: Rubric) -> Iterator[Round]:
    """Those of this rubric that have the criteria and options that it has now, newest first."""
    now = [(each.key, each.type, list(each.options)) for each in asked_in(rubric)]
    for rated in study.rounds.filter(rubric=rubric.name, target=rubric.target, pass_mark=None).reverse():
        if [(each.key, each.type, list(each.options)) for each in rated.asked] == now:
            yield rated


def has_present_wording(rated: Round, rubric: Rubric) -> bool:
    with speaking(rated.study.language):
        return rated.instructions.text == instructions_of(rubric)


def round_to_go_on_with(rounds: Iterable[Round], rubric: Rubric, watcher: Watcher) -> Round | None:
    """The first that has the rubric's present wording. Labels by two wordings don't belong in one round."""
    rounds = list(rounds)
    rated = next((each for each in rounds if has_present_wording(each, rubric)), None)
    if rounds and not rated:
        watcher.note(f"This opens a new round, because the rubric has been reworded since {rounds[0]}.")
    return rated


def usual_systems(rubric: Rubric, speaker: str) -> list[str]:
    if rubric.target == Target.INFERENCE:
        return [REFLECT]
    return [ORIGINAL] if rubric.target == Target.TURN or speaker else [ORIGINAL, REFLECT]


def system_names(study: Study) -> list[str]:
    return [
        ORIGINAL,
        REFLECT,
        *study.systems.exclude(style="draft").order_by("name").values_list("name", flat=True),
    ]


def check_systems(study: Study, rubric: Rubric, systems: list[str]) -> None:
    known = system_names(study)
    for name in systems:
        if name not in known:
            raise ReflectError(f"There is no system named “{name}”. There are: {', '.join(known)}.")
    if not 0 < len(systems) == len(set(systems)) <= MOST_SYSTEMS:
        raise ReflectError(f"Name 1 to {MOST_SYSTEMS} systems, each once.")
    if rubric.target == Target.INFERENCE and systems != [REFLECT]:
        raise ReflectError(f"The rubric {rubric} rates inferences, which only `{REFLECT}` has.")
    if rubric.target == Target.PAIR and len(systems) < 2:
        raise ReflectError(f"The rubric {rubric} compares two replies, so it needs two systems.")


def nothing_to_label(rated: Round) -> ReflectError:
    def contexts(name: str) -> int:
        alone = Round(
            study=rated.study,
            target=rated.target.replace(Target.PAIR, Target.RESPONSE),
            speaker=rated.speaker,
            split=rated.split,
        )
        return len({item.dialogue_id for page in drawn_items(alone, systems=[name]) for item in page})

    counts = ", ".join(f"`{name}` has {contexts(name):,}" for name in rated.systems)
    return ReflectError(f"No context has something to rate from every system: {counts}.", code="no_contexts")


def plan_round(
    draft: Batch,
    rubric_name: str,
    systems: list[str],
    *,
    speaker: str = "",
    split: str = "",
    raters: int | None = None,
) -> Plan:
    """Also makes the unsaved batch one of this round."""
    rated = new_round(
        draft.study, find_rubric(rubric_name), systems, speaker=speaker, split=split, raters=raters
    )
    items = [
        item for page in drawn_items(rated, limit=max(1, draft.limit or USUAL_CONTEXTS)) for item in page
    ]
    if not items:
        raise nothing_to_label(rated)
    return plan_tasks(draft, rated, items)


def plan_sample(draft: Batch, rated: Round, speaker: str = "") -> Plan | None:
    """Tasks for a random `limit` of the items that people haven't been asked about, if there are any."""
    draft.round, draft.instructions = rated.number, rated.instructions
    unasked = rated.items.filter(task=None, state=Item.State.IN, dialogue__withdrawn=False)
    rows = unasked.values_list("pk", "dialogue__fingerprint", "turn", "system", "other_system")
    theirs = (
        {pk for pk, each in facts_of(rated).items() if same_name(each.speaker, speaker)} if speaker else None
    )
    eligible = [row for row in rows if theirs is None or row[0] in theirs]
    drawn = [
        pk for pk, *_ in sorted(eligible, key=lambda row: lot(rated.study, "sample", *row[1:]))[: draft.limit]
    ]
    items = [item for some in in_chunks(drawn, 1000) for item in Item.objects.filter(pk__in=some)]
    dialogues = Dialogue.objects.in_bulk({item.dialogue_id for item in items})
    for item in items:
        item.dialogue = dialogues[item.dialogue_id]
    return (
        plan_tasks(draft, rated, sorted(items, key=lambda item: (item.dialogue_id, item.turn)))
        if items
        else None
    )


def plan_tasks(draft: Batch, rated: Round, items: list[Item]) -> Plan:
    study, tasks = draft.study, []
    parts = Counter(study.tasks.filter(round=rated.number).values_list("dialogue", flat=True))
    for group in task_groups(rated, items):
        dialogue = group[0].dialogue
        task = Task(
            study=study,
            dialogue=dialogue,
            stage=draft.stage,
            round=rated.number,
            part=parts[dialogue.pk],
            places=rated.raters,
            free_places=rated.raters,
        )
        parts[dialogue.pk] += 1
        tasks.append(task)
        group.sort(
            key=lambda item: (
                item.turn,
                lot(study, "order", rated.number, dialogue.fingerprint, item.system + item.other_system),
            )
        )
        for position, item in enumerate(group, start=1):
            item.task, item.position = task, position
    draft.round, draft.instructions = rated.number, rated.instructions
    if rated.is_by_turn or rated.pk:
        draft.limit = None  # It has counted dialogues or items, and a batch would take it for tasks.
    if rated.is_by_turn:
        seconds = len(items) * (SECONDS_PER_ITEM + SECONDS_PER_ANSWER * len(rated.asked)) / len(tasks)
        draft.minutes_per_task = draft.minutes_per_task or max(1, round(seconds / 60))
    return Plan(rated, tasks, items)


def is_labelled_in_place(rated: Round) -> bool:
    """Several systems' replies are never shown in their dialogue, which would give the real one away."""
    return rated.is_by_turn and rated.systems == [ORIGINAL]


def task_groups(rated: Round, items: list[Item]) -> Iterator[list[Item]]:
    """A long dialogue's turns go into tasks of about one size."""
    if not is_labelled_in_place(rated):
        yield from (
            list(group) for _, group in groupby(items, key=lambda item: (item.dialogue_id, item.turn))
        )
        return
    most = max(1, min(MOST_TURNS_IN_A_TASK, MOST_ANSWERS_IN_A_TASK // len(rated.asked)))
    for _, group in groupby(items, key=lambda item: item.dialogue_id):
        turns = list(group)
        tasks = -(-len(turns) // most)
        yield from (
            turns[number * len(turns) // tasks : (number + 1) * len(turns) // tasks]
            for number in range(tasks)
        )

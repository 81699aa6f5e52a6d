"""Making people's tasks from a round's items. Tasks are served in the order in which they are made."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from collection.db.locks import require_lock
from collection.db.prepared import save
from collection.lib.errors import ReflectError
from collection.lib.text import count_of
from collection.models import Task
from collection.models.batches import TaskKind
from collection.places import new_task
from collection.studies.rubric_copies import CHARACTERS_READ_A_SECOND, seconds_to_answer
from collection.tasks.offering import waiting_tasks
from evaluation.draws import lot
from evaluation.models import Item, Round, Sample, Target
from evaluation.models.rounds import RATING_STAGE
from evaluation.ratings.candidates import dialogues_of_all
from evaluation.ratings.facts import context_of
from evaluation.ratings.items import (
    drawn_inferences,
    drawn_items,
    drawn_matches,
    round_ids,
    side_of,
    store_items,
    unlearned_ids,
)
from evaluation.ratings.matches import matches_for
from evaluation.ratings.qualification import review_candidates
from evaluation.ratings.rounds import is_labelled_in_place, nothing_to_label, save_round
from evaluation.ratings.samples import dialogues_in_use, drawn_sample, record_sample

USUAL_CONTEXTS = 300  # The paper rated this many.
MOST_TURNS_IN_A_TASK, MOST_ANSWERS_IN_A_TASK = 20, 40
SLOW_ANSWER = 3  # In the size of a task, a text, a set, a ranking or a typed number counts as this many.
SECONDS_PER_ITEM, SECONDS_PER_ANSWER = 8, 3
Take = Callable[[Iterable[Item]], list[Item]]


@dataclass(frozen=True)
class Plan:
    """People's tasks that aren't stored yet, and the sample that they are. Their round may be new too."""

    round: Round
    tasks: list[Task]
    items: list[Item]
    kind: str = Sample.Kind.ITEMS
    drawn_from: list[int] = field(default_factory=list)
    learned: int = 0  # The contexts that are left out because a system learned from them.
    is_uneven: bool = True  # A task isn't simply one context, with an item from each system.

    @property
    def minutes_per_task(self) -> int | None:
        """Estimates an uneven task's time from its answers. The study's timings do for the others."""
        rated = self.round
        answering = sum(
            SECONDS_PER_ANSWER if each.has_categories else seconds_to_answer(each) for each in rated.asked
        )
        seconds = len(self.items) * (SECONDS_PER_ITEM + answering)
        if rated.is_about_wholes:
            turns = (turn for item in self.items for turn in item.dialogue.turns[: item.turn])
            seconds += sum(map(len, turns)) / CHARACTERS_READ_A_SECOND
        is_usual = not (self.is_uneven or rated.is_about_wholes) and all(
            each.has_categories for each in rated.asked
        )
        return None if is_usual else max(1, round(seconds / len(self.tasks) / 60))

    def earlier_twin(self) -> Round | None:
        alike = self.round.study.rounds.filter(
            rubric=self.round.rubric, speaker=self.round.speaker, pass_mark=None
        )
        twins = (each for each in alike if set(each.systems) == set(self.round.systems))
        return None if self.round.pk else next(twins, None)

    def warnings(self) -> list[str]:
        note = f"Left out, because a system learned from them: {count_of(self.learned, 'dialogue')}."
        return [note] * bool(self.learned)

    def store(self) -> None:
        """Stores the round and its items, once the launch has stored their tasks and instructions."""
        require_lock(study=self.round.study_id)
        known = [item for item in self.items if item.pk]
        ids = [each.pk for each in known[:10_000]]
        if self.round.pk and self.round.items.filter(task__isnull=False, pk__in=ids):
            raise ReflectError(
                "Some of these items were launched meanwhile. Nothing was opened; please try again."
            )
        save_round(self.round)
        for item in self.items:
            item.task = item.task  # The task has its key only now.
        for item in known:
            save(item, ("task", "position"))
        store_items(self.round, self.items)
        record_sample(self.round, self.kind, (item.pk for item in self.items), self.drawn_from)
        review_candidates(self.round)


def plan_round(rated: Round, limit: int | None, *, every_item: bool, take: Take = list) -> Plan:
    drawn = draw_round(rated, limit, every_item=every_item, take=take)
    return replace(drawn, tasks=plan_tasks(rated, drawn.items))


def draw_round(rated: Round, limit: int | None, *, every_item: bool, take: Take = list) -> Plan:
    """Draws a new round's contexts, without tasks. `take` gets their items as they come, and may stop."""
    if rated.is_about_matches:
        return draw_matches(rated, limit or (None if every_item else USUAL_CONTEXTS), take)
    ids = dialogues_of_all(
        rated.study, rated.target, rated.systems, round_ids(rated), with_cuts=not rated.rests_on_base_turns
    )
    unlearned = unlearned_ids(rated, ids)
    limit = limit or (None if every_item else min(USUAL_CONTEXTS, len(unlearned)))
    if rated.target == Target.INFERENCE:
        items = take(drawn_inferences(rated, unlearned, every_item=every_item, limit=limit))
    else:
        pages = drawn_items(rated, unlearned, every_item=every_item, shared=True, limit=limit)
        items = take(item for page in pages for item in page)
    if not items:
        raise nothing_to_label(rated)
    kind = Sample.Kind.DIALOGUES if every_item else Sample.Kind.CONTEXTS
    return Plan(rated, [], items, kind, unlearned, len(ids) - len(unlearned), every_item or rated.is_by_turn)


def draw_matches(rated: Round, limit: int | None, take: Take) -> Plan:
    ids = round_ids(rated)
    spoken = dict(rated.study.dialogues.exclude(spoken_in=None).values_list("pk", "spoken_in"))
    ids = [pk for pk in ids if spoken.get(pk) in matches_for(rated)]
    if not (items := take(drawn_matches(rated, ids, limit=limit))):
        raise nothing_to_label(rated)
    return Plan(rated, [], items, Sample.Kind.CONTEXTS, ids)


def plan_sample(rated: Round, limit: int | None, *, speaker: str, systems: Sequence[str]) -> Plan | None:
    """Tasks for a random `limit` of the items that workers haven't been asked about, if there are any.

    Without a limit, a sample that was left unfinished is finished first.
    """
    if not limit and waiting_tasks(TaskKind(rated.study_id, RATING_STAGE, round=rated.number)).exists():
        return None
    items = drawn_sample(rated, limit, speaker=speaker, systems=systems or rated.systems)
    if not items:
        return None
    return Plan(rated, plan_tasks(rated, items), items, drawn_from=dialogues_in_use(rated))


def plan_tasks(rated: Round, items: list[Item]) -> list[Task]:
    study, tasks = rated.study, []
    parts = Counter(study.tasks.filter(round=rated.number).values_list("dialogue", flat=True))
    for group in task_groups(rated, items):
        dialogue = group[0].dialogue
        task = new_task(
            study=study,
            dialogue=dialogue,
            stage=RATING_STAGE,
            round=rated.number,
            part=parts[dialogue.pk],
            places=rated.raters,
        )
        parts[dialogue.pk] += 1
        tasks.append(task)
        for position, item in enumerate(group, start=1):
            item.task, item.position = task, position
    return tasks


def task_groups(rated: Round, items: list[Item]) -> Iterator[list[Item]]:
    """Groups the items into tasks, dividing a long dialogue or a context's many replies evenly."""
    answers = sum(1 if each.has_categories else SLOW_ANSWER for each in rated.asked)
    most = max(1, min(MOST_TURNS_IN_A_TASK, MOST_ANSWERS_IN_A_TASK // answers))
    if is_labelled_in_place(rated):
        for _, turns in groupby(items, key=lambda item: item.dialogue_id):
            yield from in_even_parts(list(turns), most)
        return
    for _, together in groupby(items, key=lambda item: context_of(rated, item)):
        group = in_blind_order(rated, list(together))
        yield from in_even_parts(group, max(most, len(set(map(side_of, group)))))


def in_blind_order(rated: Round, items: list[Item]) -> list[Item]:
    """One context's items, in an order that says nothing about their systems."""
    about = ("order", rated.number, items[0].dialogue.fingerprint, *context_of(rated, items[0])[1:])
    numbered = sorted(enumerate(items), key=lambda each: lot(rated.study, *about, each[0]))
    return [item for _, item in numbered]


def in_even_parts(items: list[Item], most: int) -> Iterator[list[Item]]:
    parts = -(-len(items) // most)
    return (items[n * len(items) // parts : (n + 1) * len(items) // parts] for n in range(parts))

"""Picks each dialogue's base turn, or its best few: the replied-to turns closest in meaning to the event."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet

from collection.db.locks import lock, lock_study
from collection.db.prepared import save
from collection.db.staging import overtaken
from collection.db.steps import in_steps
from collection.lib.chunks import IDS_PER_QUERY, in_chunks
from collection.lib.errors import ReflectError
from collection.models import Decided, Dialogue, Study, Task
from collection.models.stages import stages_with
from collection.models.tasks import SEEN
from collection.places import take_from_batches
from collection.studies import audit, cuts
from collection.studies.awaited import offer_awaited, stop_awaiting
from collection.studies.embeddings import Vector, drop_vectors, embed, load_model

DIALOGUES_PER_STEP = 600
BASE_TURN_IS_SEEN = "A worker or a system has seen this dialogue, so its base turn can't change."
PICK_FIELDS = ("base_turn", "score", "candidate_scores", "scored_by", "skip_reason", "awaits_selection")


@dataclass
class SelectionResult:
    selected: int = 0
    cuts_added: int = 0
    texts_embedded: int = 0
    skipped: list[str] = field(default_factory=list)


def model_name_or_folder(model: str) -> str:
    """Returns the model's name or, for a folder, its full path, which background work can find too."""
    return str(Path(model).resolve()) if os.path.isdir(model) else model  # noqa: PTH112 - it takes any text.


def configure_selection(study: Study, *, model: str | None = None, redo: bool = False) -> None:
    """Stores the model, unless it can't be loaded. With `redo`, the earlier picks are due again."""
    previous_model, study.model = study.model, model or study.model
    # The model is stored before the slow load, so that an interrupted run resumes with it.
    study.save(update_fields=["model"])
    if redo or study.model != previous_model:
        try:
            load_model(study.model)
        except ReflectError:
            Study.objects.filter(pk=study.pk).update(model=previous_model)
            raise
    if redo:
        drop_vectors(study)  # A model's folder may hold new weights.
        reopen_picks(study)


def reopen_picks(study: Study) -> None:
    """Makes the model's picks due again, and the cuts of `all`, which follow the responder too."""
    unseen = study.dialogues.exclude(pk__in=study.tasks.filter(SEEN).values("dialogue"))
    picked = Q(origin=Dialogue.Origin.MODEL) & ~Q(context="")
    by_rule = Q(origin__in=[Dialogue.Origin.MODEL, Dialogue.Origin.RULE], cut_rule=cuts.ALL)
    unseen.filter(picked | by_rule, pinned=False, cut_of=None).update(awaits_selection=True)


def select_base_turns(study: Study, *, on_progress: Callable[[int], None] | None = None) -> SelectionResult:
    """Works through the dialogues that await selection, storing each step so that it can resume."""
    result = SelectionResult()
    waiting = study.dialogues.filter(awaits_selection=True).order_by("pk")
    last_id = 0
    while dialogues := list(waiting.filter(pk__gt=last_id)[:DIALOGUES_PER_STEP]):
        last_id = dialogues[-1].pk
        vectors, embedded = embed(study, (text for each in dialogues for text in texts_to_embed(study, each)))
        result.texts_embedded += embedded
        picks = {dialogue: pick(study, dialogue, vectors) for dialogue in dialogues}
        for [some] in in_steps(cuts.in_steps_of_cuts(picks), 1):
            store_picks(study, {each: picks[each] for each in some}, result)
        if on_progress:
            on_progress(len(dialogues))
    return result


def candidates(study: Study, dialogue: Dialogue) -> dict[int, str]:
    """Returns the turns that have a reply, by their number."""
    numbers = dialogue.replied_turns()
    return {number: dialogue.turns[number - 1] for number in numbers if number >= study.min_turns}


def texts_to_embed(study: Study, dialogue: Dialogue) -> list[str]:
    turns = candidates(study, dialogue).values()
    return [dialogue.context, *turns] if turns and dialogue.cut_rule != cuts.ALL else []


def pick(study: Study, dialogue: Dialogue, vectors: dict[str, Vector]) -> list[int]:
    """Returns the dialogue's base turns in their order, and gives the first to its own row."""
    if dialogue.cut_rule == cuts.ALL:
        dialogue.origin, dialogue.candidate_scores, dialogue.scored_by = Dialogue.Origin.RULE, {}, ""
        turns, reason = cuts.usual_turns(dialogue, study.min_turns), "no turn of it can be a base turn"
    else:
        turns, reason = best_turns(study, dialogue, vectors)
    if excess := cuts.excess_of_cuts(dialogue, len(turns)):
        turns, reason = [], excess
    dialogue.base_turn, dialogue.skip_reason = (turns[0], "") if turns else (None, reason)
    dialogue.score = dialogue.candidate_scores.get(str(dialogue.base_turn))
    dialogue.awaits_selection = False
    return turns


def best_turns(study: Study, dialogue: Dialogue, vectors: dict[str, Vector]) -> tuple[list[int], str]:
    """Scores the candidates. Returns the best in their order, and the reason to give if there are none."""
    scores = {
        number: float(vectors[text] @ vectors[dialogue.context])
        for number, text in candidates(study, dialogue).items()
    }
    dialogue.candidate_scores = {str(number): round(score, 4) for number, score in scores.items()}
    dialogue.origin, dialogue.scored_by = Dialogue.Origin.MODEL, study.model
    if not scores:
        later = f" from turn {study.min_turns} on" if study.min_turns > 1 else ""
        by = f" by {study.responder}" if study.responder else ""
        return [], f"no turn{later} has a reply{by}"
    ranked = sorted(scores, key=lambda number: -scores[number])  # The earliest wins a tie.
    best = ranked[: int(dialogue.cut_rule.removeprefix(cuts.BEST) or 1)]
    turns = sorted(number for number in best if study.min_score is None or scores[number] >= study.min_score)
    return turns, f"its best turn scores {scores[best[0]]:.3f}, under the minimum {study.min_score}"


@transaction.atomic
def store_picks(study: Study, picks: dict[Dialogue, list[int]], result: SelectionResult) -> None:
    """Stores the picks that nothing has overtaken while the model ran, and counts those."""
    lock_study(study.pk)
    ids = [dialogue.pk for dialogue in picks]
    Dialogue.objects.filter(pk__in=lock_and_find_fixed(ids)).update(awaits_selection=False)
    rules = dict(Dialogue.objects.filter(pk__in=ids, awaits_selection=True).values_list("pk", "cut_rule"))
    picks = {each: turns for each, turns in picks.items() if rules.get(each.pk) == each.cut_rule}
    for dialogue, turns in picks.items():
        save(dialogue, (*PICK_FIELDS, "origin"))
        result.selected += len(turns)
        if not turns:
            result.skipped.append(f"{dialogue} is skipped: {dialogue.skip_reason}.")
    result.cuts_added += cuts.cut_anew(study, picks)
    drop_tasks_without_a_base_turn(ids)
    offer_awaited(stored := [each.pk for each in picks])
    stop_awaiting(Dialogue.objects.filter(pk__in=stored, base_turn=None))


def drop_tasks_without_a_base_turn(dialogue_ids: list[int]) -> None:
    """Deletes the tasks of dialogues that have lost their base turn. Rounds and live talks need none."""
    tasks = Task.objects.filter(dialogue__in=dialogue_ids, dialogue__base_turn=None, round=None)
    tasks = tasks.exclude(stage__in=stages_with(is_live=True))
    take_from_batches(tasks)
    tasks.delete()


def lock_and_find_seen(dialogue_ids: list[int] | QuerySet[Dialogue], *, as_a_topic: bool = True) -> set[int]:
    """Finds the dialogues that a worker has seen, and keeps the others unseen until the transaction ends."""
    tasks = Task.objects.filter(dialogue__in=dialogue_ids)
    if not as_a_topic:  # Whoever only talked about a dialogue has seen no base turn.
        tasks = tasks.exclude(stage__in=stages_with(is_live=True))
    lock(tasks=tasks)
    pinned = Dialogue.objects.filter(pk__in=dialogue_ids, pinned=True).values_list("pk", flat=True)
    return {*tasks.filter(SEEN).values_list("dialogue", flat=True), *pinned}


def lock_and_find_fixed(first_ids: list[int]) -> set[int]:
    """Finds the dialogues whose base turns can't be chosen again: a row is seen, or a cut must stay."""
    others = Dialogue.objects.filter(cut_of__in=first_ids)
    firsts = dict(others.values_list("pk", "cut_of"))
    chosen = Q(origin__in=[Dialogue.Origin.FILE, Dialogue.Origin.RESEARCHER])
    staying = others.filter(chosen | Q(labelled=True) | Q(withdrawn=True)).values_list("pk", flat=True)
    rows = Dialogue.objects.filter(cuts.of_conversations(first_ids))
    return {firsts.get(pk) or pk for pk in [*lock_and_find_seen(rows, as_a_topic=False), *staying]}


def pin_base_turns(dialogue_ids: Iterable[int]) -> None:
    """Fixes base turns that responses from elsewhere answer, since another turn would be the wrong line."""
    for some in in_chunks(sorted(set(dialogue_ids)), IDS_PER_QUERY):
        Dialogue.objects.filter(pk__in=some).update(pinned=True)


def mark_labelled(dialogue_ids: Iterable[int]) -> None:
    """Keeps labelled dialogues from being deleted as unseen. Their base turns can still be chosen."""
    for some in in_chunks(sorted(set(dialogue_ids)), IDS_PER_QUERY):
        Dialogue.objects.filter(pk__in=some, labelled=False).update(labelled=True)


def rest_on(rows: QuerySet[Any], as_read: Iterable[Dialogue], *, on_base_turns: bool) -> None:
    """Marks the dialogues of a file's labels or replies, unless one has changed since the file was read."""
    dialogues = Dialogue.objects.filter(pk__in=rows.values("dialogue"))
    now = dict(dialogues.values_list("pk", "base_turn"))
    if any(each.pk not in now or (on_base_turns and now[each.pk] != each.base_turn) for each in as_read):
        raise overtaken()
    marks = {"labelled": True} | ({"pinned": True} if on_base_turns else {})
    dialogues.exclude(**marks).update(**marks)


@transaction.atomic
def override_base_turn(dialogue: Dialogue, base_turn: int, *, actor: User | None, reason: str = "") -> None:
    if base_turn not in dialogue.possible_base_turns():
        raise ReflectError(f"Turn {base_turn} is not one that the responder replies to.")
    lock_study(dialogue.study_id)
    if lock_and_find_seen([dialogue.pk], as_a_topic=False):
        raise ReflectError(BASE_TURN_IS_SEEN)
    if not (stored := Dialogue.objects.filter(pk=dialogue.pk).first()):
        raise ReflectError("This cut is gone, because its dialogue's base turns have been picked again.")
    if base_turn not in cuts.free_turns(dialogue):
        raise ReflectError(f"Another cut of this dialogue has turn {base_turn} as its base turn.")
    dialogue.base_turn, dialogue.score = base_turn, dialogue.candidate_scores.get(str(base_turn))
    dialogue.origin, dialogue.awaits_selection, dialogue.skip_reason = Dialogue.Origin.RESEARCHER, False, ""
    cuts.follow_base_turn(dialogue, stored.base_turn)
    dialogue.save()
    offer_awaited([dialogue.pk])
    audit.record(dialogue.study, dialogue, Decided.BASE_TURN_SET, actor=actor, reason=reason, turn=base_turn)

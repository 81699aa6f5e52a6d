"""Base turns that follow from a rule, with no model: first, last, a number, or none."""

from collections.abc import Iterable
from typing import Annotated

from django.db import transaction
from django.db.models import Q

from collection.db.locks import lock_study
from collection.db.prepared import save
from collection.db.steps import in_steps
from collection.lib.errors import ReflectError
from collection.lib.inputs import checked
from collection.models import Dialogue, Study
from collection.studies.awaited import offer_awaited
from collection.studies.selection import drop_tasks_without_a_base_turn, lock_and_find_seen, reopen_picks

NO_CONTEXT = "it has no context to pick by"
RULE_FIELDS = ("base_turn", "score", "awaits_selection", "origin", "skip_reason")


def checked_rule(rule: str) -> str:
    word = rule.lower()
    if word in {"", "first", "last", "none"} or (word.isdecimal() and len(word) < 5 and int(word)):
        return word
    raise ReflectError(f"“{rule}” is not a base turn. Give first, last, none or a turn's number.")


BaseTurnRule = Annotated[str, checked(checked_rule)]
BASE_TURN_HELP = "first, last, none or a number, for dialogues that have none, in place of the model's pick"


def turn_by_rule(dialogue: Dialogue, rule: str, min_turns: int) -> int | None:
    """Returns the turn that the rule names. `first` and `last` prefer a turn that has a reply."""
    possible = dialogue.possible_base_turns()
    if rule.isdecimal():
        return int(rule) if int(rule) in possible else None
    turns = [number for number in dialogue.replied_turns() or possible if number >= min_turns]
    return turns[0 if rule == "first" else -1] if turns and rule != "none" else None


def follow_rule(dialogue: Dialogue, rule: str, min_turns: int) -> None:
    dialogue.base_turn, dialogue.awaits_selection = turn_by_rule(dialogue, rule, min_turns), False
    dialogue.score = None
    # A dialogue that is left without a base turn is the model's to pick.
    dialogue.origin = Dialogue.Origin.RULE if dialogue.base_turn else Dialogue.Origin.MODEL
    if dialogue.base_turn:
        dialogue.skip_reason = ""
    elif rule == "none":
        dialogue.skip_reason = "it was loaded without a base turn"
    else:
        dialogue.skip_reason = f"no {'turn ' + rule if rule.isdecimal() else 'turn'} of it can be a base turn"


def set_base_turns(
    study: Study, rule: str, ids: Iterable[int] | None = None, *, redo: bool = False
) -> tuple[int, int]:
    """Applies the rule where there is no base turn and, with `redo`, to unseen automatic picks.

    Returns how many got one, and how many the rule doesn't fit.
    """
    is_due = Q(base_turn=None)
    if redo:
        is_due |= Q(origin__in=[Dialogue.Origin.MODEL, Dialogue.Origin.RULE])
    due, counts = study.dialogues.filter(is_due), [0, 0]
    for some in in_steps(list(due.values_list("pk", flat=True) if ids is None else ids), 200):
        with transaction.atomic():
            lock_study(study.pk)
            seen = lock_and_find_seen(some) if redo else set()
            dialogues = [each for each in due.filter(pk__in=some) if not (each.base_turn and each.pk in seen)]
            for dialogue in dialogues:
                follow_rule(dialogue, rule, study.min_turns)
                counts[dialogue.base_turn is None] += 1
                save(dialogue, RULE_FIELDS)
            offer_awaited(some)
            if redo:
                drop_tasks_without_a_base_turn([each.pk for each in dialogues])
    return counts[0], counts[1]


def name_responder(study: Study, role: str) -> None:
    """Sets the role in the study and in each dialogue's copy of it, and makes the model's picks due again."""
    study.responder = role
    study.save(update_fields=["responder"])
    study.dialogues.update(responder=role)
    reopen_picks(study)

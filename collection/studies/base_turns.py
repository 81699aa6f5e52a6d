"""Base turns that follow from a rule, with no model: first, last, a number, or none."""

from collections.abc import Iterable

from django.db import transaction

from collection.db.locks import lock_study
from collection.lib.chunks import in_chunks
from collection.lib.errors import ReflectError
from collection.models import Dialogue, Study
from collection.studies.selection import reopen_picks

NO_CONTEXT = "it has no context to pick by"


def checked_rule(rule: object) -> str:
    """Empty where there is no rule."""
    word = "" if rule is None else str(rule).strip().lower()
    if word in {"", "first", "last", "none"} or (word.isdecimal() and len(word) < 5 and int(word)):
        return word
    raise ReflectError(f"“{rule}” is not a base turn. Give first, last, none or a turn's number.")


def turn_by_rule(dialogue: Dialogue, rule: str, min_turns: int) -> int | None:
    """`first` and `last` take a turn with a reply, if the dialogue has one."""
    possible = dialogue.possible_base_turns()
    if rule.isdecimal():
        return int(rule) if int(rule) in possible else None
    turns = [number for number in dialogue.replied_turns() or possible if number >= min_turns]
    return turns[0 if rule == "first" else -1] if turns and rule != "none" else None


def follow_rule(dialogue: Dialogue, rule: str, min_turns: int) -> None:
    dialogue.base_turn, dialogue.awaits_selection = turn_by_rule(dialogue, rule, min_turns), False
    if dialogue.base_turn:
        dialogue.origin, dialogue.skip_reason = Dialogue.Origin.RESEARCHER, ""
    elif rule == "none":
        dialogue.skip_reason = "it was loaded without a base turn"
    else:
        dialogue.skip_reason = f"no {'turn ' + rule if rule.isdecimal() else 'turn'} of it can be a base turn"


def set_missing_base_turns(study: Study, rule: str, ids: Iterable[int] | None = None) -> tuple[int, int]:
    """Returns how many dialogues got one, and how many the rule doesn't fit."""
    lacking, counts = study.dialogues.filter(base_turn=None), [0, 0]
    for some in in_chunks(list(lacking.values_list("pk", flat=True) if ids is None else ids), 200):
        with transaction.atomic():
            lock_study(study.pk)
            dialogues = list(lacking.filter(pk__in=some))
            for dialogue in dialogues:
                follow_rule(dialogue, rule, study.min_turns)
                counts[dialogue.base_turn is None] += 1
            Dialogue.objects.bulk_update(
                dialogues, ["base_turn", "awaits_selection", "origin", "skip_reason"]
            )
    return counts[0], counts[1]


def name_responder(study: Study, role: str) -> None:
    """Each dialogue keeps a copy, so that showing it needs no study. The model's picks are due again."""
    study.responder = role
    study.save(update_fields=["responder"])
    study.dialogues.update(responder=role)
    reopen_picks(study)

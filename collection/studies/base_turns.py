"""Base turns that follow from a rule: first, last, all, some numbers, none, or the model's best few."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

from django.db import transaction
from django.db.models import Q, QuerySet

from collection.db.locks import lock_study
from collection.db.prepared import save
from collection.db.steps import in_steps
from collection.lib.chunks import in_chunks
from collection.lib.errors import ReflectError
from collection.lib.inputs import checked
from collection.models import Dialogue, Study, Upload
from collection.studies import cuts
from collection.studies.awaited import offer_awaited
from collection.studies.cuts import ALL, BEST
from collection.studies.selection import drop_tasks_without_a_base_turn, lock_and_find_fixed, reopen_picks

NO_CONTEXT = "it has no context to pick by"
RULE_FIELDS = ("base_turn", "score", "awaits_selection", "origin", "skip_reason", "cut_rule")
AUTOMATIC = Q(origin__in=[Dialogue.Origin.MODEL, Dialogue.Origin.RULE])
DIALOGUES_PER_STEP = 200


def checked_rule(rule: str) -> str:
    word = rule.lower()
    if word in {"", "first", "last", "none", ALL}:
        return word
    if (best := re.fullmatch(r"best[ :=-]*(\d{1,4})", word)) and int(best[1]):
        return f"{BEST}{int(best[1])}"
    numbers = [each.strip() for each in word.split(",")]
    if all(each.isdecimal() and len(each) < 5 and int(each) for each in numbers):
        return ",".join(map(str, sorted(set(map(int, numbers)))))
    raise ReflectError(
        f"“{rule}” is not a base turn. Give first, last, none or a turn's number. "
        "For several, give all, best:3 or numbers such as 3,5."
    )


BaseTurnRule = Annotated[str, checked(checked_rule)]
BASE_TURN_HELP = (
    "first, last, none, numbers such as 3 or 3,5, or best:N for the model's N best, "
    "for dialogues that have none; all adds every turn that has a reply"
)
BASE_TURN_PLACEHOLDER = "first|last|N|all|best:N|none"


@dataclass
class Applied:
    dialogues: int = 0  # Those whose own row got a base turn.
    turns: int = 0
    cuts: int = 0  # The rows that are new.
    unfit: int = 0
    too_long: int = 0  # They have a base turn, and `all` would give them too many.


def turns_by_rule(dialogue: Dialogue, rule: str, min_turns: int) -> list[int]:
    """Lists the turns that the rule names, if it needs no model."""
    if rule[:1].isdecimal():
        return sorted(set(map(int, rule.split(","))).intersection(dialogue.possible_base_turns()))
    part = {"first": slice(1), "last": slice(-1, None), ALL: slice(None)}.get(rule)
    return cuts.usual_turns(dialogue, min_turns)[part] if part else []


def follow_rule(dialogue: Dialogue, rule: str, min_turns: int) -> list[int]:
    """Returns the dialogue's base turns, and gives the first to its own row. `best:N` leaves it waiting."""
    dialogue.cut_rule = rule if rule == ALL or rule.startswith(BEST) else ""
    if rule.startswith(BEST):
        dialogue.awaits_selection = bool(dialogue.context)
        dialogue.skip_reason = "" if dialogue.context else NO_CONTEXT
        return []
    turns = turns_by_rule(dialogue, rule, min_turns)
    if excess := cuts.excess_of_cuts(dialogue, len(turns)):
        turns, dialogue.skip_reason = [], excess
    elif turns:
        dialogue.skip_reason = ""
    elif rule == "none":
        dialogue.skip_reason = "it was loaded without a base turn"
    else:
        dialogue.skip_reason = f"no {'turn ' + rule if rule.isdecimal() else 'turn'} of it can be a base turn"
    dialogue.base_turn, dialogue.score, dialogue.awaits_selection = next(iter(turns), None), None, False
    # A dialogue that is left without a base turn is the model's to pick, unless `all` may yet fit it.
    dialogue.origin = Dialogue.Origin.RULE if turns or rule == ALL else Dialogue.Origin.MODEL
    return turns


def set_base_turns(
    study: Study,
    rule: str,
    ids: Iterable[int] | None = None,
    *,
    redo: bool = False,
    upload: Upload | None = None,
) -> Applied:
    """Applies the rule where there is no base turn and, with `redo`, to unseen automatic picks.

    `all` also adds the cuts that the other dialogues lack.
    """
    is_due, applied = Q(base_turn=None), Applied()
    if redo:
        is_due |= AUTOMATIC & ~Q(context="") if rule.startswith(BEST) else AUTOMATIC
    firsts = study.dialogues.filter(cut_of=None).order_by("pk")
    reached = firsts if rule == ALL else firsts.filter(is_due)
    pages = in_chunks(list(reached.values_list("pk", flat=True) if ids is None else ids), DIALOGUES_PER_STEP)
    steps = (
        [each.pk for each in step]
        for page in pages
        for step in cuts.in_steps_of_cuts(
            {each: turns_by_rule(each, rule, study.min_turns) for each in reached.filter(pk__in=page)}
        )
    )
    for [some] in in_steps(steps, 1):
        with transaction.atomic():
            lock_study(study.pk)
            fixed = lock_and_find_fixed(some) if redo else set()
            due = firsts.filter(is_due, Q(base_turn=None) | ~Q(pk__in=fixed), pk__in=some)
            followed = apply_rule(study, rule, due, upload, applied)
            offer_awaited(some)
            if redo:
                drop_tasks_without_a_base_turn(followed)
            if rule == ALL:
                add_every_turn(study, sorted(set(some) - set(followed)), upload, applied)
    return applied


def apply_rule(
    study: Study, rule: str, due: QuerySet[Dialogue], upload: Upload | None, applied: Applied
) -> list[int]:
    """Gives these dialogues the rule's base turns in place of their own, and returns their keys."""
    wanted = {each: follow_rule(each, rule, study.min_turns) for each in due}
    for dialogue, turns in wanted.items():
        applied.dialogues += bool(turns)
        applied.turns += len(turns)
        applied.unfit += not (turns or dialogue.awaits_selection)
        save(dialogue, RULE_FIELDS)
    ruled = {each: turns for each, turns in wanted.items() if not each.awaits_selection}
    applied.cuts += cuts.cut_anew(study, ruled, upload)
    return [each.pk for each in wanted]


def add_every_turn(study: Study, ids: list[int], upload: Upload | None, applied: Applied) -> None:
    dialogues = cuts.conversations_in_use(study).filter(pk__in=ids).order_by("pk")
    wanted = {each: cuts.usual_turns(each, study.min_turns) for each in dialogues}
    fitting = {each: turns for each, turns in wanted.items() if not cuts.excess_of_cuts(each, len(turns))}
    applied.too_long += len(wanted) - len(fitting)
    added = cuts.add_cuts(study, fitting, upload)
    applied.turns, applied.cuts = applied.turns + added, applied.cuts + added
    # A pick that is still due would take the new cuts away again.
    ruled = Dialogue.objects.filter(AUTOMATIC, pk__in=[each.pk for each in fitting]).exclude(cut_rule=ALL)
    ruled.update(cut_rule=ALL)


def name_responder(study: Study, role: str) -> None:
    """Sets the role in the study and in each dialogue's copy of it, and makes automatic picks due again."""
    study.responder = role
    study.save(update_fields=["responder"])
    study.dialogues.update(responder=role)
    reopen_picks(study)

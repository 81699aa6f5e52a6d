"""What each system has that could become an item of a round."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from django.db.models import QuerySet

from collection.loading.layouts import MISSING
from collection.loading.records import BadRecord
from collection.models import Dialogue, Question, Study
from evaluation.draws import lot, replies_at
from evaluation.models import ORIGINAL, Output, Target
from evaluation.ratings.systems import collected_systems, responses_of
from quality.verdicts import kept_inferences

Place = tuple[int, int]  # A dialogue's key, and a turn's number.
WRITER = "assignment__worker"


class Candidate(NamedTuple):
    dimension: str
    text: str
    source: dict[str, int]  # The item's field that points at it. Empty for a dialogue's own turn.
    copy: int = 0  # How many before it have the same dimension and text.
    writer: int = 0  # The key of its worker, in a study with conditions.


class Rows(NamedTuple):
    """Where a system's texts are stored."""

    rows: QuerySet[Any]
    field: str
    dialogue: str = "dialogue"
    dimension: str = "question__dimension"
    more: tuple[str, ...] = ()  # The columns that only some systems have.


def rows_of(study: Study, target: str, system: str) -> Rows:
    if system not in collected_systems(study):
        outputs = Output.objects.filter(system__study=study, system__name=system, state=Output.State.DONE)
        if target == Target.INFERENCE:
            outputs = outputs.filter(turn=None).exclude(question=None)
        return Rows(outputs, "output_id", more=("turn",))
    if target == Target.INFERENCE:
        return Rows(kept_inferences(study), "inference_id")
    replies = Rows(
        responses_of(study, system), "response_id", "inference__dialogue", "inference__question__dimension"
    )
    if study.conditions:
        return replies._replace(dialogue="assignment__task__dialogue", more=(WRITER,))
    return replies


def candidates_by_turn(
    study: Study, target: str, system: str, dialogues: list[Dialogue], *, with_cuts: bool = False
) -> dict[Place, list[Candidate]]:
    """What the system has at each turn of these dialogues and, `with_cuts`, in their other cuts."""
    if system == ORIGINAL:
        return {
            (each.pk, number): [Candidate("", text, {})]
            for each in dialogues
            for number, text in enumerate(each.turns, start=1)
        }
    stored = rows_of(study, target, system)
    places = replies_at(dialogues, with_cuts=with_cuts and study.has_cuts)
    rows = stored.rows.filter(**{f"{stored.dialogue}__in": places}).values_list(
        "pk", stored.dialogue, stored.dimension, "text", *stored.more
    )
    copies = Counter[object]()
    found: dict[Place, list[Candidate]] = defaultdict(list)
    for pk, dialogue_id, dimension, text, *rest in sorted(rows):
        more = dict(zip(stored.more, rest, strict=True))
        standing, reply = places[dialogue_id]
        place = standing, more.get("turn") or reply
        copy = copies[place, dimension, text]
        found[place].append(Candidate(dimension or "", text, {stored.field: pk}, copy, more.get(WRITER, 0)))
        copies[place, dimension, text] += 1
    return dict(found)


def dialogues_of_all(
    study: Study, target: str, systems: Iterable[str], ids: Iterable[int], *, with_cuts: bool = False
) -> list[int]:
    """Keeps the dialogues in which every system has something, in the order given.

    `with_cuts`, it may be in any cut of the dialogue.
    """
    stored = (rows_of(study, target, name) for name in systems if name != ORIGINAL)
    having = [set(each.rows.values_list(each.dialogue, flat=True).distinct()) for each in stored]
    cuts = study.dialogues.exclude(cut_of=None)
    first = dict(cuts.values_list("pk", "cut_of")) if with_cuts and study.has_cuts else {}
    having = [{first.get(pk, pk) for pk in own} for own in having]
    return [pk for pk in ids if all(first.get(pk, pk) in own for own in having)]


def questions_of_all(study: Study, systems: Iterable[str]) -> set[tuple[int, str]]:
    """Each dialogue and dimension for which every system has an inference."""
    stored = (rows_of(study, Target.INFERENCE, name) for name in systems)
    return set.intersection(*(set(each.rows.values_list(each.dialogue, each.dimension)) for each in stored))


def questions_by_name(study: Study) -> dict[str, Question]:
    """The study's questions by number and by dimension, since a file may name either."""
    return {
        name: each
        for each in study.questions.all()
        for name in (str(each.position), each.dimension.casefold())
    }


def question_in(cell: object, questions: dict[str, Question]) -> Question | None:
    """The question that a cell names. Beside blanks, pandas writes 1 as 1.0, and R writes a blank as NA."""
    given = "" if cell is None else str(cell).strip()
    name = "" if given in MISSING else given.removesuffix(".0").casefold()
    if name and name not in questions:
        raise BadRecord(f"`dimension` is “{name[:40]}”, which is not one of the study's")
    return questions.get(name)


def shuffled(study: Study, dialogue: Dialogue, among: list[Candidate]) -> list[Candidate]:
    """Puts candidates in a seeded order, by dimension first, so that systems meet on the same one."""

    def lots(each: Candidate) -> tuple[bytes, bytes]:
        return (
            lot(study, dialogue.fingerprint, each.dimension),
            lot(study, dialogue.fingerprint, each.text, *[each.copy] * bool(each.copy)),
        )

    return among if len(among) == 1 else sorted(among, key=lots)

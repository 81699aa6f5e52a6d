"""Opening a round, and finding the one to go on with."""

from collections.abc import Iterable, Iterator, Sequence

from django.db.models import Max

from collection.lib.errors import Note, ReflectError, Remedy
from collection.lib.languages import speaking
from collection.lib.text import count_of
from collection.models import Study, Wording
from evaluation.draws import check_speaker
from evaluation.models import MOST_RATERS, ORIGINAL, WHOLES, Round, Rubric, Target
from evaluation.models.rounds import ROUND_INSTRUCTIONS
from evaluation.ratings.items import drawn_items, round_ids, unlearned_ids
from evaluation.ratings.rubrics import asked_in, instructions_of
from evaluation.ratings.systems import check_systems, usual_systems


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
    check_whole(rubric.target, systems, speaker)
    systems = (
        [ORIGINAL] if rubric.target in WHOLES else list(systems) or usual_systems(rubric, speaker, study.arms)
    )
    check_systems(study, rubric, systems)
    check_speaker(study, speaker)
    if raters is not None and not 1 <= raters <= MOST_RATERS:
        raise ReflectError(f"A round has 1 to {MOST_RATERS} raters.")
    with speaking(study.language):
        asked, text = asked_in(rubric), instructions_of(rubric)
    rated = Round(
        study=study,
        number=Round.with_pending.filter(study=study).aggregate(last=Max("number", default=0))["last"] + 1,
        rubric=rubric.name,
        criteria=[[each.key, each.question] for each in asked],
        definitions=[[each.key, each.definition] for each in asked],
        target=rubric.target,
        speaker=speaker,
        split=split,
        raters=raters or rubric.raters,
        compares_with_original=rubric.compares_with_original,
        shows_all=rubric.shows_all and not (rubric.compares_with_original or rubric.target == Target.TURN),
        systems=systems,
        instructions=Wording(study=study, kind=ROUND_INSTRUCTIONS, text=text),
    )
    rated.copied_from = rubric
    return rated


def check_whole(target: str, systems: Sequence[str], speaker: str) -> None:
    if target in WHOLES and (speaker or set(systems) - {ORIGINAL}):
        raise ReflectError(
            "This rubric is about a dialogue as a whole, so it takes no speaker and no systems."
        )
    if target == Target.MATCH and speaker:
        raise ReflectError("This rubric is about both sides' guesses, so it takes no speaker.")


def differing_from(rated: Round, *, rubric: str, split: str) -> list[str]:
    """Names those of these options that aren't the round's own. A rubric may come with its maker's name."""
    given = {"rubric": rubric.rpartition("/")[2], "split": split}
    return [name for name, value in given.items() if value != getattr(rated, name)]


def check_own_systems(rated: Round, systems: Sequence[str]) -> None:
    if not set(systems) <= set(rated.systems):
        raise ReflectError(f"{rated} has only these systems: {', '.join(rated.systems)}.")


def save_round(rated: Round) -> None:
    if rated.pk is None and Round.with_pending.filter(study=rated.study, number=rated.number).exists():
        raise ReflectError(f"Nothing was done, because round {rated.number} was just opened. Try again.")
    if rated.instructions.pk is None:
        rated.instructions.save()
    if rated.pk is None:
        rated.save()
    # Planning changes only these. Writing every column would undo a naming or a deletion since then.
    elif not Round.objects.filter(pk=rated.pk).update(systems=rated.systems, raters=rated.raters):
        raise was_deleted(rated)


def find_round(study: Study, number: int, *, even_deleted: bool = False) -> Round:
    rated = Round.with_deleted.filter(study=study, number=number).first()
    if rated is None:
        raise ReflectError(f"{study.name} has no round {number}.", code="no_round")
    if rated.deleted and not even_deleted:
        raise was_deleted(rated)
    rated.study = study
    return rated


def was_deleted(rated: Round) -> ReflectError:
    return ReflectError(f"{rated} is deleted. Restore it first.", code="deleted_round")


def latest_rounds(study: Study, rubric: Rubric) -> Iterator[Round]:
    """The rounds of this rubric that have the criteria and options that it has now, newest first."""
    now = [(each.key, each.type, list(each.options)) for each in asked_in(rubric)]
    for rated in study.rounds.filter(rubric=rubric.name, target=rubric.target, pass_mark=None).reverse():
        if [(each.key, each.type, list(each.options)) for each in rated.asked] == now:
            yield rated


def has_present_wording(rated: Round, rubric: Rubric) -> bool:
    with speaking(rated.study.language):
        return rated.instructions.text == instructions_of(rubric)


def round_to_go_on_with(rounds: Iterable[Round], rubric: Rubric, notes: list[Note]) -> Round | None:
    """The first round that has the rubric's present wording. One round must not mix two wordings."""
    rounds = list(rounds)
    rated = next((each for each in rounds if has_present_wording(each, rubric)), None)
    if rounds and not rated:
        text = f"This opens a new round, because the rubric has been reworded since {rounds[0]}."
        notes.append(Note(text, "reworded"))
    return rated


def is_labelled_in_place(rated: Round) -> bool:
    """Whether raters label turns inside their dialogue, which would give the real one of several away."""
    return rated.is_by_turn and rated.systems == [ORIGINAL]


def nothing_to_label(rated: Round) -> ReflectError:
    if rated.is_about_matches:
        return ReflectError(
            f"The rubric {rated.rubric} needs two finished conversations of one kind, in which both sides "
            "answered in private.",
            code="no_contexts",
        )
    ids = round_ids(rated)
    unlearned = unlearned_ids(rated, ids)

    def contexts(name: str) -> int:
        target = rated.target.replace(Target.PAIR, Target.RESPONSE)
        alone = Round(study=rated.study, target=target, speaker=rated.speaker, systems=[name])
        pages = drawn_items(alone, unlearned, every_item=False, shared=True)
        return len({item.dialogue_id for page in pages for item in page})

    counts = ", ".join(f"`{name}` has {contexts(name):,}" for name in rated.systems)
    learned = len(ids) - len(unlearned)
    left_out = f" Left out, because a system learned from them: {count_of(learned, 'dialogue')}."
    return ReflectError(
        f"No context has something to rate from every system: {counts}.{left_out * bool(learned)}",
        Remedy("To choose other systems", systems=None),
        code="no_contexts",
    )

"""Where a labels file's items belong: in which round, and whether they stand for more than themselves."""

from collections import Counter
from collections.abc import Iterator, Sequence, Set

from collection.lib.errors import ReflectError
from collection.models import Study
from evaluation.draws import drawn_ids, in_drawn_pages
from evaluation.models import Label, Rater, Round, Rubric, Target
from evaluation.ratings.items import drawn_items, unlearned_ids
from evaluation.ratings.rounds import find_round, has_present_wording, latest_rounds, new_round
from quality.export.splits import ALL

# What the missing items could add to a share is then under one point.
MOST_LACKING = 0.01


def obstacle_to_joining(rated: Round, systems: Sequence[str], dialogues: Set[int]) -> str:
    study = rated.study
    # Another system would shrink the contexts that all have, after workers were paid for them.
    if not set(systems) <= set(rated.systems) and study.tasks.filter(round=rated.number).exists():
        return f"workers rate {rated}, which has only these systems: {', '.join(rated.systems)}"
    if rated.split not in {"", ALL}:
        others = set(drawn_ids(study, needs_base_turn=False, every_cut=True))
        others -= set(drawn_ids(study, split=rated.split, needs_base_turn=False, every_cut=True))
        if dialogues & others:
            return f"{rated} is about the {rated.split} split, and the file has other dialogues"
    return ""


def round_to_join(
    study: Study, rubric: Rubric, systems: list[str], dialogues: Set[int], number: int | None
) -> tuple[Round, str]:
    """The named round, or the latest that fits. Also returns why a new one was opened beside others."""
    rounds, reasons = list(latest_rounds(study, rubric)), []
    if number is not None:
        if (rated := find_round(study, number)) not in rounds:
            raise ReflectError(f"{rated} doesn't take labels on the criteria that {rubric} has now.")
        if obstacle := obstacle_to_joining(rated, systems, dialogues):
            raise ReflectError(f"These labels need another round, because {obstacle}.")
        return rated, ""
    for rated in rounds:
        obstacle = obstacle_to_joining(rated, systems, dialogues)
        if not obstacle and has_present_wording(rated, rubric):
            return rated, ""
        reasons.append(obstacle or f"the rubric has been reworded since {rated}")
    return new_round(study, rubric, systems), next(iter(reasons), "")


def dialogues_sampled(rated: Round, in_file: Set[int]) -> tuple[list[int], bool]:
    """What a file's sample was drawn from: the dialogues that models labelled if it fits, or else all.

    Also returns whether those were picked by a file in their turn.
    """
    by_models = Label.objects.filter(rater__round=rated).exclude(rater__kind=Rater.Kind.PERSON)
    for labels, is_picked in [(by_models.filter(item__picked=False), False), (by_models, True)]:
        if in_file <= (labelled := set(labels.values_list("item__dialogue", flat=True).distinct())):
            return list(labelled), is_picked
    return drawn_ids(rated.study, needs_base_turn=False, every_cut=rated.rests_on_base_turns), False


def whole_sets(rated: Round, systems: list[str]) -> Iterator[list[int]]:
    """Yields the items that nobody picked, since the round has all that a system or its speaker has."""
    ids = unlearned_ids(rated)
    speakers = ["", *usual_speakers(ids)] if rated.is_by_turn and not rated.speaker else [""]
    alone = [[name] for name in systems] if len(systems) > 1 and rated.target != Target.PAIR else []
    for names, speaker in ((names, speaker) for names in [*alone, systems] for speaker in speakers):
        if rated.items.filter(system__in=names, picked=True).exists():
            yield whole_set(rated, ids, names, speaker)


def usual_speakers(dialogue_ids: list[int]) -> list[str]:
    """Those in most dialogues. Where each dialogue has its own names, picking a name picks a dialogue."""
    page = next(in_drawn_pages(dialogue_ids), [])
    counts = Counter(name for each in page for name in {name.casefold() for name in each.names})
    return [name for name, count in counts.items() if 2 * count > len(page)]


def whole_set(rated: Round, dialogue_ids: list[int], systems: list[str], speaker: str) -> list[int]:
    """The keys of all that these systems have in shared contexts, or none if the round lacks some."""
    held, lacking, most_held = [], 0, rated.items.filter(system__in=systems).count()
    pages = drawn_items(rated, dialogue_ids, every_item=True, shared=True, systems=systems, speaker=speaker)
    for page in pages:
        held += [item.pk for item in page if item.pk]
        # A first turn answers nothing, so files often leave it out.
        lacking += sum(not item.pk and item.turn > 1 for item in page)
        if lacking > MOST_LACKING * most_held:
            return []
    return held if lacking <= MOST_LACKING * len(held) else []

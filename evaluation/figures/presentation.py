"""The tables and notes that every round has."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np
from django.db.models import Count

from collection.lib.questions import Kind
from collection.lib.text import count_of
from evaluation.figures.records import Figure, Measure, Source, Subject
from evaluation.figures.results import Result
from evaluation.figures.shares import ALL, compared_items
from evaluation.figures.tables import Table, by_source, cell_of, coefficient, credited, grids, labelled_by
from evaluation.models import YES, Output, Rater, Round, Target
from evaluation.ratings.labels import PEOPLE

Sections = dict[str, list[Table]]  # By their headings.
QUALITY_CRITERIA = {"sensible", "specific", "interesting"}
AGREEMENT_NAMES = {
    Measure.FLEISS_KAPPA: "Fleiss' kappa",
    Measure.ALPHA: "Krippendorff's alpha",
    Measure.ALPHA_WITH_PEOPLE: "Krippendorff's alpha",
    Measure.COHEN_KAPPA: "Cohen's kappa",
    Measure.MACRO_F1: "Macro-F1",
}


def quantity(subject: Subject) -> str:
    return subject.criterion if subject.option in {YES, ""} else f"{subject.criterion}: {subject.option}"


def measures_quality(rated: Round) -> bool:
    """Says whether the round asks what Zhou et al. asked, who call passing all three "quality"."""
    return {key for key, _ in rated.criteria} == QUALITY_CRITERIA


def quantity_in(rated: Round, subject: Subject) -> str:
    if subject.criterion != ALL:
        return quantity(subject)
    return "quality" if measures_quality(rated) else "all criteria"


def group(subject: Subject) -> str:
    return subject.group


def rivals(subject: Subject) -> str:
    return f"{subject.group} against {subject.against}"


def subtraction(subject: Subject) -> str:
    return f"{subject.group} minus {subject.against}"


def statistic(subject: Subject) -> str:
    return AGREEMENT_NAMES[subject.measure]


def agreed_on(subject: Subject) -> str:
    """Names an agreement's criterion, with the distance between answers that it rests on, if any."""
    return subject.criterion + f" ({subject.option} distance)" * bool(subject.option)


def item_sections(result: Result) -> Sections:
    """What the labels say about the items."""
    shares, sections = result.shown(Measure.SHARE, Measure.MEAN), {}
    named = partial(quantity_in, result.round)
    for by in ("system", "condition" if result.round.is_about_matches else "speaker", "dimension"):
        own = (each for each in shares if each.subject.by == by)
        caption = f"For each {by}, with 95% intervals and counts"
        sections[f"By {by}"] = list(grids(caption, "Criterion", own, named, group))
    sections["By system"] += comparison_tables(result)
    return sections | {"Free text": list(text_tables(result))}


def comparison_tables(result: Result) -> Iterator[Table]:
    caption = "Differences in points on the same contexts, each counting once, with 95% intervals"
    named = partial(quantity_in, result.round)
    yield from grids(caption, "Criterion", result.shown(Measure.DIFFERENCE), named, subtraction)
    for source, rates in by_source(result.figures.of(Measure.WIN_RATE)).items():
        head = ["Systems", "Criterion", "Win rate (95% interval)"]
        head += ["Wins", "Ties", "Losses"][: len(rates[0].tally)]
        rows = [
            [rivals(each.subject), each.subject.criterion, cell_of(each), *map(str, each.tally)]
            for each in rates
        ]
        yield Table(f"Win rates, with a tie as half a win, {labelled_by(source)}", head, rows)
    kappas = (each for each in result.figures.of(Measure.COHEN_KAPPA) if each.subject.by == "system")
    yield from grids("Cohen's kappa against the original reply", "Criterion", kappas, quantity, group)


def labeller_sections(result: Result) -> Sections:
    """How far the labellers agree, and where the systems are from."""
    between_people = result.figures.of(Measure.FLEISS_KAPPA, Measure.ALPHA)
    caption = "Agreement between raters"
    return {
        caption: list(grids(caption, "Criterion", between_people, agreed_on, statistic)),
        **{
            f"How {name} agrees with people": list(model_tables(result, name)) for name in result.found.models
        },
        "Where the systems are from": [
            Table("Systems", ["System", "Source"], [list(each) for each in result.origins.items()])
        ],
    }


def model_figures(result: Result, name: str) -> tuple[list[Figure], list[Figure]]:
    """The model's agreement with people's majority and, where answers are no categories, with each person."""
    own = [each for each in result.figures if each.subject[1:3] == ("model", name)]
    with_each = [each for each in own if each.subject.measure == Measure.ALPHA_WITH_PEOPLE]
    return [each for each in own if each.subject.measure != Measure.ALPHA_WITH_PEOPLE], with_each


def text_tables(result: Result) -> Iterator[Table]:
    simulated = result.round.study.simulated
    rows = [
        [
            each["criterion"],
            credited(labelled_by(Source(each["labeller"])), simulated=simulated),
            f"{each['answers']:,}",
            f"{each['items']:,}",
        ]
        for each in result.text_counts()
    ]
    caption = "Answers in free text, which are counted and not scored"
    yield from [Table(caption, ["Criterion", "Source", "Answers", "Items"], rows)] * bool(rows)


def model_tables(result: Result, name: str) -> Iterator[Table]:
    with_majority, with_each = model_figures(result, name)
    yield from grids("Agreement with the people's majority", "Criterion", with_majority, quantity, statistic)
    yield from grids("Agreement with each person", "Criterion", with_each, agreed_on, statistic)
    for key, each in result.confusions(name).items():
        rows = [
            [label, *map(str, row.values()), coefficient(each["f1"][label])]
            for label, row in each["confusion"].items()
        ]
        caption = f"{key}: people's labels in rows, and the model {name}'s in columns"
        yield from [Table(caption, ["People", *each["confusion"], "F1"], rows)] * bool(each["items"])


def notes(result: Result) -> list[str]:
    tasks, finished, left_out = result.progress.values()
    alone, has_ranking = unshared(result), any(each.type == Kind.RANKING for each in result.round.asked)
    done = f" {finished} of {tasks} tasks have all {result.round.raters} of their raters."
    counted = {
        "Contexts left out, because an item was dropped, excluded or erased after the round opened": left_out,
        "Items left out, because their dialogue was withdrawn or replaced": result.found.withdrawn,
        "Items left out, because a system learned from their dialogue": result.found.learned,
        "Labels left out, because their rater voted there as a worker too": result.found.second_votes,
        "Items left out of comparisons, because another system has nothing in their context": alone,
    }
    return [
        f"It has {count_of(len(result.found.items), 'item')}.{done * bool(tasks)}",
        *(f"{text}: {count:,}." for text, count in counted.items() if count),
        *["A ranking's first place is 1, so a lower mean place is a higher rank."] * has_ranking,
        *notes_on_systems(result),
        *notes_on_files(result),
        *notes_on_weights(result),
        *notes_on_people(result),
        *notes_on_finals(result),
        *notes_on_models(result),
    ]


def unshared(result: Result) -> int:
    """Counts the items whose context another system lacks. A pair holds both of its systems."""
    estimator = result.estimator
    if result.round.target == Target.PAIR:
        return 0
    counts = (
        int((own & estimator.counted[name] & ~compared_items(estimator, Source(name))).sum())
        for name, own in estimator.has_labelled.items()
    )
    return max(counts, default=0)


def notes_on_systems(result: Result) -> Iterator[str]:
    """Counts each system's unfinished replies, which its figures leave out."""
    outputs = Output.objects.filter(system__study=result.round.study, system__name__in=result.round.systems)
    by_system: dict[str, Counter[str]] = defaultdict(Counter)
    unfinished = outputs.exclude(state=Output.State.DONE).values_list("system__name", "state")
    for name, state, count in unfinished.annotate(Count("pk")).order_by("state"):
        by_system[name][Output.State(state).label.lower()] = count
    for name, states in by_system.items():
        counts = ", ".join(f"{count:,} {state}" for state, count in states.items())
        yield f"Replies of {name} that are not rated: {counts}."


def notes_on_files(result: Result) -> Iterator[str]:
    estimator = result.estimator
    if not (picked := int(estimator.design.is_picked.sum())):
        return
    is_left_out = any((own & ~estimator.counted[name]).any() for name, own in estimator.has_labelled.items())
    effect = (
        "Where a labeller has labelled the round's own draw, they count only for agreement"
        if is_left_out
        else "Figures over them describe them alone"
    )
    yield (
        f"Files brought {count_of(picked, 'item')} that no draw chose. {effect}. "
        "If a file is one random draw, load it again as a random sample."
    )


def notes_on_weights(result: Result) -> Iterator[str]:
    design = result.estimator.design
    sizes = [
        set(np.bincount(design.context[design.side == each]).tolist()) - {0}
        for each in set(design.side.tolist())
    ]
    if all(len(each) < 2 for each in sizes):
        return
    if (design.weight < 1).any():
        yield "As in the round's draw, each context counts once, however many replies a system has in it."
    elif result.figures.of(Measure.DIFFERENCE):
        yield (
            "Some contexts have more replies than others. A share counts every reply, and a difference every "
            "context once, so compare systems by their difference."
        )


def notes_on_people(result: Result) -> Iterator[str]:
    estimator, design = result.estimator, result.estimator.design
    if PEOPLE not in estimator.labels:
        return
    if any(each.counts.undecided for each in result.figures):
        yield "An item is undecided while its votes give no majority. Shares leave it out, and count it."
    outside = int((estimator.has_labelled[PEOPLE] & ~design.is_checked & ~design.is_picked).sum())
    if outside and (design.is_checked.any() or len(estimator.labels) > 1):
        yield (
            f"People's labels on {count_of(outside, 'item')} are in no random sample. They count for "
            "agreement, correct no model, and give way to a sample's. If their file is one random draw, "
            "load it again as a random sample."
        )


def notes_on_finals(result: Result) -> Iterator[str]:
    if count := len(result.found.adjudicated):
        yield (
            f"An adjudicator gave {count_of(count, 'item')} a final label. It outranks the votes in every "
            "figure but the agreement between raters."
        )
    if waiting := result.found.waiting_finals:
        yield f"Final labels that count only once their item has most of its votes: {waiting:,}."


def notes_on_models(result: Result) -> Iterator[str]:
    for name, rater in result.found.model_raters.items():
        if missing := rater.calls.filter(answers={}).values("item").distinct().count():
            yield f"{name} gave no usable answer on {count_of(missing, 'item')}."
        if rater.kind == Rater.Kind.CLASSIFIER:
            yield f"Each of {name}'s labels comes from a copy that never saw that dialogue."

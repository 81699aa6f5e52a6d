"""A round's tables. Each labeller has their own, and the one with the headlines comes first."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import partial

from django.utils.text import capfirst

from evaluation.figures.chart_choice import system_and_part
from evaluation.figures.presentation import (
    agreed_on,
    group,
    measures_quality,
    model_figures,
    quantity_in,
    rivals,
    statistic,
    subtraction,
    text_tables,
)
from evaluation.figures.readers import is_mean
from evaluation.figures.records import Figure, Figures, Measure, Subject
from evaluation.figures.results import Result
from evaluation.figures.shares import ALL
from evaluation.figures.tables import Namer, by_source
from evaluation.grounding.findings import OUTCOME_NAMES, Findings
from evaluation.grounding.score import BASELINE
from evaluation.models import Target
from evaluation.paper.credits import adjudication, in_words, labelled_by, raters
from evaluation.paper.sheets import FigureSheet, PlainSheet, Sheet, Value, nothing

MOST_CRITERIA_ACROSS = 4
PAPERS_TABLE = "paper-table-2"


def criterion(subject: Subject) -> str:
    return in_words(subject.criterion)


def agreement_row(subject: Subject) -> str:
    return in_words(agreed_on(subject))


def quantity_of(result: Result, subject: Subject) -> str:
    return in_words(quantity_in(result.round, subject))


def meaning_of_all(result: Result, figures: Iterable[Figure]) -> str:
    if not any(each.subject.criterion == ALL for each in figures):
        return ""
    return " Quality means sensible, specific and interesting at once." * measures_quality(result.round)


def sheets(
    result: Result,
    name: str,
    topic: str,
    corner: str,
    figures: Iterable[Figure],
    row: Namer,
    column: Namer = nothing,
    section: Namer = nothing,
) -> Iterator[FigureSheet]:
    """A table for each labeller. After the first, a table's name has its labeller's number."""
    for number, (source, own) in enumerate(by_source(figures).items()):
        ending = f"-labeller-{result.estimator.sources.index(source) + 1}" if number else ""
        who = labelled_by(result.found, source)
        caption = f"{result.round}: {capfirst(topic)}.{meaning_of_all(result, own)} {who}"
        yield FigureSheet(name + ending, caption, corner, own, row, column, section)


def share_tables(result: Result) -> Iterator[Sheet]:
    rated, quantity = result.round, partial(quantity_of, result)

    def system(subject: Subject) -> str:
        return system_and_part(rated, subject)[0] if subject.by != "system" else ""

    def part(subject: Subject) -> str:
        return system_and_part(rated, subject)[1] if subject.by != "system" else subject.group

    positions = {each.dimension: each.position for each in rated.study.questions.all()}
    for by in ("system", "speaker", "condition", "dimension"):
        for measure in (Measure.SHARE, Measure.MEAN):
            own = [each for each in result.shown(measure) if each.subject.by == by]
            own.sort(
                key=lambda each: positions.get(part(each.subject), 0) if each.subject.by == "dimension" else 0
            )
            name = f"{by}s" + "-means" * (measure == Measure.MEAN)
            if name == "systems" and rated.target == Target.INFERENCE:
                name = PAPERS_TABLE
            items = "inferences" if rated.target == Target.INFERENCE else "items"
            what = (
                "the mean of all votes"
                if measure == Measure.MEAN
                else f"the share of {items} with each label"
            )
            topic = f"{what}, by {by}, over n {items}"
            if len({quantity(each.subject) for each in own}) <= MOST_CRITERIA_ACROSS:
                yield from sheets(result, name, topic, by.capitalize(), own, part, quantity, system)
            else:
                yield from sheets(result, name, topic, "Criterion", own, quantity, part, system)


def comparison_tables(result: Result) -> Iterator[Sheet]:
    quantity, differences = partial(quantity_of, result), result.shown(Measure.DIFFERENCE)
    scales = ", or a scale's own points for a mean" * any(is_mean(each.subject) for each in differences)
    topic = f"paired differences in percentage points{scales}, over the n contexts that both systems have"
    yield from sheets(result, "differences", topic, "Criterion", differences, quantity, section=subtraction)
    topic = "the first system's win rate over n pairs, tested against 50%. A tie is half a win"
    wins = result.figures.of(Measure.WIN_RATE)
    yield from sheets(result, "wins", topic, "Criterion", wins, quantity, section=rivals)
    kappas = [each for each in result.figures.of(Measure.COHEN_KAPPA) if each.subject.by == "system"]
    topic = "Cohen's kappa between each system's labels and the original reply's"
    yield from sheets(result, "kappa-with-original", topic, "Criterion", kappas, quantity, section=group)


def one_way(found: Figures) -> Iterator[Figure]:
    """Each ratio or else its inverse. The two are one test, which Holm's correction would count twice."""
    for each in found.of(Measure.RATIO):
        one, other = each.subject.group, each.subject.against
        inverse = found.find(each.subject._replace(group=other, against=one), each.source)
        if (each.value is not None, one) > (inverse.value is not None, other):
            yield each


def log_tables(result: Result, found: Figures) -> Iterator[Sheet]:
    topic = "each act's share of a speaker's n turns, leaving out each dialogue's first"
    yield from sheets(result, "acts", topic, "Act", found.of(Measure.ACT_RATE), criterion, group)
    topic = "the ratio of two speakers' rates of each act, tested against 1"
    yield from sheets(
        result,
        "ratios",
        topic,
        "Act",
        one_way(found),
        criterion,
        section=lambda each: f"{each.group} over {each.against}",
    )
    topic = "the opening speaker's next turn, in the n dialogues whose turns so far all failed"
    steps = found.of(Measure.CASCADE)
    yield from sheets(
        result, "cascade", topic, "Failures", steps, group, lambda each: OUTCOME_NAMES[each.option]
    )


def gap_tables(result: Result, found: Figures) -> Iterator[Sheet]:
    topic = "how often the person and the model use each act, at the n turns that both have"
    rates = found.of(Measure.BASE_RATE)
    yield from sheets(result, "base-rates", topic, "Act", rates, criterion, lambda each: each.option, group)
    topic = "the grounding gap, which is the model's rate relative to the person's, over n turns"
    yield from sheets(result, "gap", topic, "Act", found.of(Measure.GAP), criterion, section=group)
    topic = "Cohen's kappa between the model's acts and the person's at the same n turns"
    yield from sheets(
        result, "gap-kappa", topic, "Act", found.of(Measure.COHEN_KAPPA), criterion, section=group
    )


def rifts_tables(result: Result, found: Figures) -> Iterator[Sheet]:
    for number, split in enumerate(dict.fromkeys(each.subject.split for each in found.of(Measure.ACCURACY))):
        own = Figures(each for each in found if each.subject.split == split)
        name = f"rifts-split-{number + 1}" if number else "rifts"
        topic = f"Rifts accuracy on n prompts (split: {split}). The baseline is {BASELINE:.1%}"
        scores = own.of(Measure.ACCURACY)
        yield from sheets(result, name, topic, "Prompts", scores, lambda each: each.option or "all", group)
        topic = f"paired differences in Rifts accuracy, in percentage points, on n prompts (split: {split})"
        yield from sheets(
            result, f"{name}-differences", topic, "Systems", own.of(Measure.DIFFERENCE), subtraction
        )


def agreement_tables(result: Result) -> Iterator[Sheet]:
    people = raters(result.round.study)
    between = result.figures.of(Measure.FLEISS_KAPPA, Measure.ALPHA)
    is_adjudicated = bool(result.found.adjudicated)
    topic = "agreement between raters" + " before adjudication" * is_adjudicated + ", on n items"
    finals = f" {adjudication(result.found)}, and there the final label stands." * is_adjudicated
    yield from sheets(result, "agreement", topic, "Criterion", between, agreement_row, statistic)
    for number, model in enumerate(result.found.models, start=1):
        own, with_each = model_figures(result, model)
        if with_each:
            caption = f"{result.round}: Agreement of the model {model} with each of the {people}, on n items."
            yield FigureSheet(
                f"model-{number}-alpha", caption + finals, "Criterion", with_each, agreement_row, statistic
            )
        if own:
            caption = (
                f"{result.round}: Agreement of the model {model} with the majority of {people}, on n items."
            )
            yield FigureSheet(
                f"model-{number}-agreement", caption + finals, "Criterion", own, criterion, statistic
            )
        for place, (key, each) in enumerate(result.confusions(model).items(), start=1):
            scores = {label: None if f1 is None else Decimal(f"{f1:.2f}") for label, f1 in each["f1"].items()}
            body: list[list[Value]] = [
                [label, *row.values(), scores[label]] for label, row in each["confusion"].items()
            ]
            caption = (
                f"{result.round}, {key}: labels by {people} in rows, and by the model {model} in columns."
            )
            head = ["Label", *each["confusion"], "F1"]
            yield from [PlainSheet(f"model-{number}-confusion-{place}", caption + finals, head, body)] * bool(
                each["items"]
            )


def round_tables(result: Result, findings: Findings) -> Iterator[Sheet]:
    """A grounding study's own tables replace the general ones, as they do on the pages."""
    if findings.tables:
        for tables in (log_tables, gap_tables, rifts_tables):
            yield from tables(result, Figures(findings.figures))
    else:
        yield from share_tables(result)
        yield from comparison_tables(result)
    for table in text_tables(result):
        yield PlainSheet("free-text", f"{result.round}: {table.caption}.", table.head, table.rows)
    yield from agreement_tables(result)

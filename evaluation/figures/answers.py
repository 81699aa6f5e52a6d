"""A round's answer: one sentence and one table, about the figures that its main chart draws."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from django.utils.text import capfirst

from collection.lib.text import count_of
from evaluation.figures.chart_choice import main_chart
from evaluation.figures.charts import Bar, Chart
from evaluation.figures.presentation import quantity_in, text_tables
from evaluation.figures.readers import is_mean, is_place
from evaluation.figures.records import Figure, Figures, Measure, Source, Subject
from evaluation.figures.results import Result
from evaluation.figures.shares import ALL
from evaluation.figures.significance import corrected_p_values, p_text, p_values_by_test
from evaluation.figures.tables import Table, by_source, cell_of, labelled_by, value_of
from evaluation.figures.trust import Remark, remarks_on
from evaluation.models import Round
from evaluation.ratings.labels import PEOPLE

LEVEL = 0.05
MOST_NAMED = 3  # A sentence names no more figures than this.
HEADINGS = {Measure.DIFFERENCE: "{0.group} minus {0.against}", Measure.GAP: "Gap"}


class Answer(NamedTuple):
    sentence: str
    table: Table | None
    trust: list[Remark]


class Comparison(NamedTuple):
    figure: Figure
    p: float  # After Holm's correction for its labeller's other comparisons.

    @property
    def is_clear(self) -> bool:
        return self.p < LEVEL


def answer_of(result: Result, own: Figures, charts: Mapping[str, Chart]) -> Answer:
    """`own` has a grounding study's figures, and `charts` those of the round, with or without them."""
    rated = result.round
    if not (name := main_chart(charts)):
        has_votes = bool(result.estimator.labels)
        if not has_votes and (texts := sum(each["answers"] for each in result.text_counts())):
            return Answer(f"It has {count_of(texts, 'answer')} in free text.", next(text_tables(result)), [])
        return Answer("No item is decided yet." if has_votes else "Nothing is labelled yet.", None, [])
    # Shares, and means on each scale, are drawn apart and told together.
    beside = (each for key, each in charts.items() if key != name and key.startswith("criteria-"))
    bars = [*charts[name].bars, *(bar for each in beside if name.startswith("criteria") for bar in each.bars)]
    shown, compared = [bar.figure for bar in bars if bar.figure], comparisons(result, own, name)
    if compared:
        sentence, leading = about_comparisons(rated, compared, own)
    else:
        sentence, leading = about_levels(bars)
    figures = [*shown, *(each.figure for each in compared)]
    trust = remarks_on(result, figures)
    if passing := next((each.subject for each in shown if each.subject.criterion == ALL), None):
        trust.append(Remark(f"“{quantity_in(rated, passing)}” is the share that passes all of the criteria."))
    if name == "acts":
        trust.append(Remark("A dialogue's first turn responds to nothing, and is left out."))
    if compared:
        tests = len(p_values_by_test([each.figure for each in compared]))
        corrected = f", after Holm's correction for {tests} comparisons" * (tests > 1)
        trust.append(Remark(f"A difference is called clear where p is under {LEVEL}{corrected}."))
    table = table_of(rated, charts[name].topic if len(bars) == len(charts[name].bars) else "", bars, compared)
    by_name = not compared or any(each.is_clear for each in compared)
    return Answer(qualified(sentence, leading.source, figures, opens_with_a_name=by_name), table, trust)


def qualified(sentence: str, source: Source, figures: Sequence[Figure], *, opens_with_a_name: bool) -> str:
    """Opens the sentence with whatever keeps it from being quoted as it is."""
    openings = {
        "so far": not all(each.is_complete for each in figures),
        f"by the uncorrected labels of the model {source.name}": not source.corrected
        and source.name != PEOPLE,
        "among items that are no random sample": not all(each.counts.random for each in figures),
    }
    opening = ", ".join(filter(openings.get, openings))
    text = f"{opening}, {sentence}." if opening else f"{sentence}."
    return text if opens_with_a_name and not opening else f"{capfirst(text)}"


def comparisons(result: Result, own: Figures, chart: str) -> list[Comparison]:
    """The headline comparisons that go with the main chart."""
    if chart == "acts":  # Two speakers have a ratio each way round, and both make the same test.
        figures = [each for each in own.of(Measure.RATIO) if each.subject.group > each.subject.against]
    elif chart in {"gap", "rifts"}:
        figures = own.of(Measure.GAP if chart == "gap" else Measure.DIFFERENCE)
    else:
        figures = result.shown(Measure.DIFFERENCE) or result.figures.of(Measure.WIN_RATE)
    return [
        Comparison(each, p)
        for family in by_source(figures).values()
        for each, p in zip(family, corrected_p_values(family), strict=True)
        if each.is_headline and p is not None
    ]


def about_comparisons(rated: Round, compared: list[Comparison], own: Figures) -> tuple[str, Figure]:
    """Tells of the clearest comparison, or of passing all criteria where that is clear."""

    def rank(each: Comparison) -> tuple[bool, float]:
        return not (each.is_clear and each.figure.subject.criterion == ALL), each.figure.p_value or 0

    first = min(compared, key=lambda each: (not each.is_clear, *rank(each)))
    clause = clause_on(rated, first.figure, own)
    if not first.is_clear:
        sides = {
            name for each in compared for name in (each.figure.subject.group, each.figure.subject.against)
        }
        between = f" between {' and '.join(sorted(sides))}" * (len(sides) == 2)
        nearest = "the closest to clear is that " if len(compared) > 1 else "it may be chance that "
        clause = nearest * (first.figure.p_value != 1) + clause
        return f"there is no clear difference{between}; {clause}", first.figure
    rest, clear = len(compared) - 1, sum(each.is_clear for each in compared) - 1
    the_rest = "the other" + f" {rest}" * (rest > 1)
    others = f", as {'are' if clear > 1 else 'is'} {f'{clear} of ' * (clear < rest)}{the_rest}" * bool(clear)
    return f"{clause}; that difference is clear{others}", first.figure


def clause_on(rated: Round, figure: Figure, own: Figures) -> str:
    subject, value = figure.subject, figure.value or 0
    one, other, what = subject.group, subject.against, quantity_in(rated, subject)
    if subject.measure in {Measure.RATIO, Measure.GAP}:
        return clause_on_rates(subject, own)
    low, high = figure.interval or (value, value)
    if subject.measure == Measure.WIN_RATE:
        if value < 0.5:
            one, other, value, low, high = other, one, 1 - value, 1 - high, 1 - low
        return f"{one} wins {value:.0%} against {other} on {what} (95% interval {low:.0%} to {high:.0%})"
    if value < 0:
        one, other, value, low, high = other, one, -value, -high, -low
    size, first, last = (
        f"{each + 0:.2f}" if is_mean(subject) else str(round(100 * each)) for each in (value, low, high)
    )
    unit = "" if is_mean(subject) else " point" + "s" * (size != "1")
    where = f" in {subject.split}" * bool(subject.split)
    standing = f"{size}{unit} above" if float(size) else "level with"
    if is_place(subject) and float(size):  # A larger number is a worse place.
        standing = f"{size} places behind"
    return f"{one} is {standing} {other} on {what}{where} (95% interval {first} to {last})"


def clause_on_rates(compared: Subject, own: Figures) -> str:
    """Gives an act's two rates, since a ratio or a gap is undefined where one of them is zero."""
    is_gap = compared.measure == Measure.GAP
    groups = {compared.group} if is_gap else {compared.group, compared.against}
    rates = [
        f"{each.value:.0%} of {f'the {each.subject.option}' if is_gap else each.subject.group}'s turns"
        for each in own.of(Measure.BASE_RATE if is_gap else Measure.ACT_RATE)
        if each.is_headline and each.subject.group in groups and each.subject.criterion == compared.criterion
    ]
    return f"{compared.criterion} is in {' and '.join(rates)}" + f" ({compared.group})" * is_gap


def about_levels(bars: Sequence[Bar]) -> tuple[str, Figure]:
    """Tells the first few figures, where there is nothing to compare."""
    shown = [(bar, bar.figure) for bar in bars if bar.figure]
    told = ([(bar, each) for bar, each in shown if each.subject.criterion == ALL] or shown)[:MOST_NAMED]
    parts = [
        f"{bar.series} has " * (not place or bar.series != told[place - 1][0].series)
        + f"{value_of(each)} {'accuracy in' if each.subject.split else 'on'} {bar.group}"
        for place, (bar, each) in enumerate(told)
    ]
    more = len(shown) - len(told)
    return ", ".join(parts) + f"; the table has {count_of(more, 'more figure')}" * bool(more), told[0][1]


def table_of(rated: Round, topic: str, bars: list[Bar], compared: list[Comparison]) -> Table:
    """The chart's figures with their counts. Each row's comparison stands beside them, if it has only one."""
    cells = {(bar.group, bar.series): cell_of(bar.figure) for bar in bars if bar.figure}
    rows, by_row = list(dict.fromkeys(row for row, _ in cells)), {}
    for each in compared:
        subject = each.figure.subject
        by_row[subject.split or quantity_in(rated, subject)] = each
    for row, each in by_row.items() if len(by_row) == len(compared) else []:
        if heading := HEADINGS.get(each.figure.subject.measure):
            cells[row, heading.format(each.figure.subject)] = cell_of(each.figure)
        cells[row, "p (Holm)"] = p_text(each.p) + ", clear" * each.is_clear
    columns = list(dict.fromkeys(column for _, column in cells))
    sources = {bar.figure.source for bar in bars if bar.figure}
    who = [labelled_by(each) for each in sources if len(sources) == 1]
    return Table(
        ", ".join([topic or "Shares and means by system", *who, "with 95% intervals and counts"]),
        ["Split" if any(bar.figure and bar.figure.subject.split for bar in bars) else "Criterion", *columns],
        [[row, *(cells.get((row, column), "") for column in columns)] for row in rows],
    )

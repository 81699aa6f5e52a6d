"""A table of the kit, as LaTeX and as CSV. Both show the same rounded numbers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from evaluation.figures.readers import is_mean
from evaluation.figures.records import Figure, Measure, Subject
from evaluation.figures.significance import corrected_p_values, p_text, p_values_by_test
from evaluation.figures.tables import Namer
from evaluation.paper.floats import Block, Caption, Cell, Column, table_floats, text_cell

# A tenth of a kappa or of a scale's point would hide real differences, so these keep more decimals.
DECIMALS = {
    **dict.fromkeys([Measure.FLEISS_KAPPA, Measure.ALPHA, Measure.COHEN_KAPPA, Measure.MACRO_F1], 2),
    Measure.ALPHA_WITH_PEOPLE: 2,
    Measure.MEAN: 2,
    Measure.RATIO: 2,
    **dict.fromkeys([Measure.AUROC, Measure.SIMILARITY, Measure.SIMILARITY_GAIN], 3),
}
SIGNED = {Measure.DIFFERENCE, Measure.GAP, Measure.SIMILARITY_GAIN}
INCOMPLETE, NOT_RANDOM = "†", "‡"
BLANK, NONE = Cell("", 0), Cell("--", 2)
CSV_HEAD = [
    "measure", "by", "group", "criterion", "option", "against", "split", "unit", "value", "low", "high",
    "items", "checked", "undecided", "wins", "ties", "losses", "p", "p_holm", "labeller", "complete",
    "random",
]  # fmt: skip
Value = str | int | Decimal | None


def nothing(subject: Subject) -> str:
    return ""


def is_percent(figure: Figure) -> bool:
    return figure.subject.measure not in DECIMALS and not is_mean(figure.subject)


def rounded(figure: Figure) -> list[Decimal | None]:
    """The value and the ends of its interval, as they are printed."""
    scale, decimals = (100, 1) if is_percent(figure) else (1, DECIMALS.get(figure.subject.measure, 2))
    low, high = figure.interval or (None, None)
    # An interval without width only shows that the data didn't vary.
    ends = [low, high] if low != high else [None, None]
    return [
        None if each is None else Decimal(f"{scale * each:z.{decimals}f}") for each in [figure.value, *ends]
    ]


def number_cell(text: str) -> Cell:
    return Cell(text.replace("-", "$-$").replace("<", "$<$").replace("[", "{[}"), len(text))


def value_cell(figure: Figure) -> Cell:
    value, counts = rounded(figure)[0], figure.counts
    sign = "+" * bool(value and figure.subject.measure in SIGNED)
    cell = NONE if value is None else number_cell(f"{value:{sign}}")
    marks = r"\dagger" * bool(counts.missing) + r"\ddagger" * (not counts.random)
    return cell._replace(source=rf"{cell.source}\rlap{{$^{{{marks}}}$}}") if marks else cell


def interval_cell(figure: Figure) -> Cell:
    _, low, high = rounded(figure)
    return NONE if low is None else number_cell(f"[{low}, {high}]")._replace(length=len(f"{low}{high}") + 1)


def p_cell(p: float | None) -> Cell:
    return NONE if p is None else number_cell(p_text(p))


def tally_of(figure: Figure) -> tuple[int, ...]:
    return figure.tally if figure.subject.measure == Measure.WIN_RATE else ()


@dataclass(frozen=True)
class FigureSheet:
    """One labeller's figures. The namers give each figure's row, its row's heading, and its columns."""

    name: str
    caption: str
    corner: str
    figures: Sequence[Figure]
    row: Namer
    column: Namer = nothing
    section: Namer = nothing

    @cached_property
    def corrected_p(self) -> dict[Subject, float | None]:
        subjects = [each.subject for each in self.figures]
        return dict(zip(subjects, corrected_p_values(self.figures), strict=True))

    def remarks(self) -> Iterator[str]:
        tests = len(p_values_by_test(self.figures))
        if tests:
            corrected = f"; Holm's correction is for the {tests} tests of this table" * (tests > 1)
            yield f"The p-values are two-sided{corrected}."
        if any(each.estimate.writers for each in self.figures):
            yield "Intervals allow for the writers as well as the contexts."
        if any(each.estimate.has_one_writer for each in self.figures):
            yield "A figure that rests on one writer in a condition has no interval."
        if any(each.counts.checked for each in self.figures):
            yield "“Checked” counts the items whose labels correct the model's."
        if undecided := max(each.counts.undecided for each in self.figures):
            yield f"Items whose votes give no majority are left out: at most {undecided:,} for a figure."
        if any(each.counts.missing for each in self.figures):
            yield f"{INCOMPLETE}Incomplete: some items still lack a vote, a label or a reply."
        if not all(each.counts.random for each in self.figures):
            yield f"{NOT_RANDOM}Not a random sample: it describes these items alone."

    def columns(self, figures: Sequence[Figure | None], *, with_count: bool) -> Iterator[Column]:
        own = [each for each in figures if each]

        def column(head: str, length: int, cell: Callable[[Figure], Cell], align: str = "r") -> Column:
            return Column(Cell(head, length), [cell(each) if each else BLANK for each in figures], align)

        unit = r"\%" if all(map(is_percent, own)) else "Value"
        yield column(r"$\Delta$" if own[0].subject.measure == Measure.DIFFERENCE else unit, 4, value_cell)
        yield column(r"95\% CI", 7, interval_cell, "c")
        if with_count:
            yield column("$n$", 1, lambda each: number_cell(f"{each.counts.items:,}"))
        if any(each.counts.checked for each in own):
            yield column("Checked", 7, lambda each: number_cell(f"{each.counts.checked:,}"))
        if any(map(tally_of, own)):
            yield column("W/T/L", 6, lambda each: number_cell("/".join(map(str, tally_of(each)))))
        if any(each.p_value is not None for each in own):
            yield column("$p$", 1, lambda each: p_cell(each.p_value))
            yield column(r"$p_\mathrm{Holm}$", 5, lambda each: p_cell(self.corrected_p[each.subject]))

    def latex(self, label: str, warning: str) -> str:
        rows: dict[tuple[str, str], dict[str, Figure]] = {}
        for each in self.figures:
            place = self.section(each.subject), self.row(each.subject)
            rows.setdefault(place, {})[self.column(each.subject)] = each
        sections = list(dict.fromkeys(section for section, _ in rows))
        places = sorted(rows, key=lambda place: sections.index(place[0]))
        names = list(dict.fromkeys(self.column(each.subject) for each in self.figures))
        counts = [{each.counts.items for each in rows[place].values()} for place in places]
        has_one_count = len(names) > 1 and all(len(each) == 1 for each in counts)
        stub = [Column(text_cell(self.corner), [text_cell(name) for _, name in places], "l")]
        if has_one_count:
            stub.append(Column(Cell("$n$", 1), [number_cell(f"{min(each):,}") for each in counts]))
        blocks = [
            Block(
                name,
                list(self.columns([rows[each].get(name) for each in places], with_count=not has_one_count)),
            )
            for name in names
        ]
        caption = Caption(label, " ".join([self.caption, *self.remarks()]), warning)
        return table_floats(caption, Block("", stub), blocks, [section for section, _ in places])

    def rows(self) -> Iterator[Sequence[object]]:
        """A row for each figure, with the keys that it has in JSON. The p-values are not rounded."""
        yield CSV_HEAD
        for each in self.figures:
            unit = "points" if each.subject.measure == Measure.DIFFERENCE else "percent"
            yield [
                *each.subject,
                unit * is_percent(each),
                *rounded(each),
                *each.counts[:3],
                *(tally_of(each) or [None] * 3),
                each.p_value,
                self.corrected_p[each.subject],
                each.source.labeller,
                each.is_complete,
                each.counts.random,
            ]


@dataclass(frozen=True)
class PlainSheet:
    """Counts and text. The first column names the rows."""

    name: str
    caption: str
    head: Sequence[str]
    body: Sequence[Sequence[Value]]

    def latex(self, label: str, warning: str) -> str:
        def cell(value: Value) -> Cell:
            if value is None:
                return NONE
            return text_cell(value) if isinstance(value, str) else number_cell(f"{value:,}")

        stub, *blocks = (
            Block("", [Column(text_cell(head, 14), list(map(cell, own)), "rl"[str in map(type, own)])])
            for head, *own in zip(self.head, *self.body, strict=True)
            if isinstance(head, str)
        )
        return table_floats(Caption(label, self.caption, warning), stub, blocks, [""] * len(self.body))

    def rows(self) -> Iterator[Sequence[object]]:
        yield from [self.head, *self.body]


Sheet = FigureSheet | PlainSheet

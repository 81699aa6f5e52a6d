"""LaTeX floats that fit a two-column paper. A table that is too wide or too long goes on in another."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from math import ceil
from typing import NamedTuple

from evaluation.figures.drawing import COLUMN_CM
from quality.reports.latex import latex, printed_length, self_contained

PAGE_CM, CM_OF_A_CHARACTER, CM_BETWEEN_COLUMNS = 16.0, 0.148, 0.28
# A table may be this much wider than its place, and is then scaled down to it.
LEEWAY = 1.1
LONGEST_LINE, LONGEST_HEADING, MOST_LINES = 30, 46, 44
SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


class Caption(NamedTuple):
    label: str
    text: str
    warning: str  # Every part of the float carries it.

    def source(self, kind: str, *, is_first: bool) -> str:
        warning = f"{latex(self.warning)} " * bool(self.warning)
        if is_first:
            return rf"\caption{{{warning}{latex(self.text)}}}\label{{{self.label}}}"
        return rf"\caption{{{warning}{kind}~\ref{{{self.label}}}, continued.}}"


class Cell(NamedTuple):
    source: str
    length: int  # Of its longest line, in characters.
    lines: int = 1


class Column(NamedTuple):
    head: Cell
    cells: list[Cell]
    align: str = "r"


class Block(NamedTuple):
    """Columns that stay together, under one name."""

    name: str
    columns: list[Column]

    @property
    def length(self) -> int:
        return sum(max(cell.length for cell in [each.head, *each.cells]) for each in self.columns)

    @property
    def head(self) -> Cell:
        return text_cell(self.name, max(self.length + 2 * len(self.columns), 14), centred=True)

    @property
    def cm(self) -> float:
        return max(self.length, self.head.length) * CM_OF_A_CHARACTER + len(self.columns) * CM_BETWEEN_COLUMNS


def text_cell(text: str, longest: int = LONGEST_LINE, *, centred: bool = False) -> Cell:
    if (length := printed_length(text)) <= longest:
        return Cell(latex(text), length)
    # A parbox needs no package, and its lines can break inside a long word.
    box = rf"\parbox[{'b' if centred else 't'}]{{{longest * CM_OF_A_CHARACTER:.1f}cm}}"
    alignment = r"\centering" if centred else r"\raggedright"
    source = rf"{box}{{{alignment}\strut {latex(text, longest_word=longest // 3)}\strut}}"
    return Cell(source, longest, ceil(1.3 * length / longest))


def across(stub: Block, blocks: Sequence[Block]) -> Iterator[list[Block]]:
    """Packs the blocks into as few widths of a page as hold them, each beside the stub."""
    part = [stub]
    for block in blocks:
        if len(part) > 1 and sum(each.cm for each in [*part, block]) > PAGE_CM * LEEWAY:
            yield part
            part = [stub]
        part.append(block)
    yield part


def down(columns: Sequence[Column], sections: Sequence[str]) -> Iterator[range]:
    """Splits the rows into runs that each fit a page."""
    start = lines = 0
    for row, section in enumerate(sections):
        heading = text_cell(section, LONGEST_HEADING).lines * (row == start or section != sections[row - 1])
        own = max(each.cells[row].lines for each in columns) + 1.3 * heading * bool(section)
        if lines and lines + own > MOST_LINES:
            yield range(start, row)
            start, lines = row, 0
        lines += ceil(own)
    yield range(start, len(sections))


def tabular(blocks: Sequence[Block], sections: Sequence[str], rows: range) -> Iterator[str]:
    columns = [column for block in blocks for column in block.columns]
    yield from [rf"\begin{{tabular}}{{@{{}}{''.join(each.align for each in columns)}@{{}}}}", r"\toprule"]
    if any(each.name for each in blocks):
        names, rules, first = [], "", 1
        for block in blocks:
            last = first + len(block.columns) - 1
            names.append(rf"\multicolumn{{{len(block.columns)}}}{{c}}{{{block.head.source}}}")
            rules += rf"\cmidrule(lr){{{first}-{last}}}" * bool(block.name)
            first = last + 1
        yield from [" &\n".join(names) + r" \\", rules]
    yield from [" & ".join(each.head.source for each in columns) + r" \\", r"\midrule"]
    for number, (section, own) in enumerate(groupby(rows, sections.__getitem__)):
        yield from [r"\addlinespace"] * bool(number)
        if section:
            heading = text_cell(section, LONGEST_HEADING).source
            yield rf"\multicolumn{{{len(columns)}}}{{@{{}}l}}{{\itshape {heading}}} \\"
        yield from (" & ".join(each.cells[row].source for each in columns) + r" \\" for row in own)
    yield from [r"\bottomrule", r"\end{tabular}}"]


def table_floats(caption: Caption, stub: Block, blocks: Sequence[Block], sections: Sequence[str]) -> str:
    """`stub` names the rows, and `sections` gives each row's heading, or "" for none."""
    lines: list[str] = []
    for part in across(stub, blocks):
        kind = "table" if sum(each.cm for each in part) <= COLUMN_CM * LEEWAY else "table*"
        for rows in down([column for block in part for column in block.columns], sections):
            ending = caption.source("Table", is_first=not lines)
            lines += [rf"\begin{{{kind}}}[htbp]", r"\centering\footnotesize\setlength{\tabcolsep}{4pt}"]
            lines += [SHRINK_TO_FIT, *tabular(part, sections, rows), ending, rf"\end{{{kind}}}"]
    return self_contained("\n".join(lines) + "\n")


def chart_floats(caption: Caption, files: Sequence[str]) -> str:
    lines: list[str] = []
    for file in files:
        lines += [
            r"\begin{figure}[htbp]\centering",
            rf"\includegraphics[width={COLUMN_CM}cm,height=0.8\textheight,keepaspectratio]{{{file}}}",
            caption.source("Figure", is_first=not lines),
            r"\end{figure}",
        ]
    return self_contained("\n".join(lines) + "\n")

"""A researcher's Markdown as LaTeX that fits a paper's column."""

from collections.abc import Iterator

from markdown_it.tree import SyntaxTreeNode

from collection.models.studies import MARKDOWN
from quality.reports.latex import latex

# LaTeX stops at a fifth level of lists.
DEEPEST = 3
COMMANDS = {"em": r"\emph", "strong": r"\textbf"}


def prose(text: str) -> str:
    """Escapes a piece of a paragraph, and keeps the spaces at its ends."""
    return " " * text[:1].isspace() + latex(text, is_prose=True) + " " * text[-1:].isspace()


def typed(text: str) -> str:
    """Sets text line by line in a typewriter face. Unlike `verbatim`, it wraps, and no text can end it."""
    lines = (prose(line).strip() + r"\par" if line.strip() else r"\smallskip" for line in text.splitlines())
    return "\n".join([r"\begin{flushleft}\footnotesize\ttfamily", *lines, r"\end{flushleft}"])


def inline(node: SyntaxTreeNode) -> str:
    inner = "".join(map(inline, node.children))
    match node.type:
        case "text":
            return prose(node.content)
        case "code_inline":
            return rf"\texttt{{{prose(node.content)}}}"
        case "softbreak":
            return " %\n"
        case "hardbreak":
            return "\\leavevmode\\newline\n"
        case "link" | "image":
            return f"{inner} ({prose(str(node.attrs.get('href') or node.attrs.get('src')))})"
        case "s":
            return f"(struck out: {inner})"
    return f"{COMMANDS[node.type]}{{{inner}}}" if node.type in COMMANDS else inner


def listed(items: list[tuple[str, str]], depth: int) -> str:
    """Takes each item's mark and text."""
    if depth >= DEEPEST or not items:
        return "\n\n".join(f"{mark} {text}" for mark, text in items)
    lines = (rf"\item[{mark}] {text}" for mark, text in items)
    return "\n".join([r"\begin{itemize}\setlength{\itemsep}{0pt}", *lines, r"\end{itemize}"])


def table_rows(table: SyntaxTreeNode) -> Iterator[str]:
    """A table's columns would be too narrow, so each row becomes an item that names its cells."""
    head, *rows = (
        [inline(cell) for cell in row.children] for part in table.children for row in part.children
    )
    for row in rows or [[""] * len(head)]:
        cells = (rf"\emph{{{name}:}} " * bool(name) + cell for name, cell in zip(head, row, strict=True))
        yield "\\leavevmode\\newline\n".join(cells)


def blocks(parent: SyntaxTreeNode, depth: int) -> str:
    return "\n\n".join(block(each, depth) for each in parent.children)


def block(node: SyntaxTreeNode, depth: int) -> str:
    match node.type:
        case "heading":
            return rf"\par\smallskip\noindent\textbf{{{inline(node)}}}\par\nopagebreak"
        case "bullet_list" | "ordered_list":
            start, is_ordered = int(node.attrs.get("start", 1)), node.type == "ordered_list"
            items = enumerate((blocks(each, depth + 1) for each in node.children), start)
            return listed([(f"{number}." if is_ordered else "•", text) for number, text in items], depth)
        case "blockquote":
            return listed([("", blocks(node, depth + 1))], depth)
        case "table":
            return listed([("•", each) for each in table_rows(node)], depth)
        case "fence" | "code_block":
            return typed(node.content)
        case "hr":
            return r"\medskip"
    return inline(node)


def from_markdown(text: str) -> str:
    return blocks(SyntaxTreeNode(MARKDOWN.parse(text)), 0)

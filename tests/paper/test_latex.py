"""Whatever people type, pdflatex sets it, and it stays text."""

import pytest

from evaluation.paper.markdown import from_markdown, typed
from evaluation.paper.sheets import PlainSheet
from quality.reports.latex import COMMANDS, SETTABLE, latex, self_contained
from tests.paper.kits import compiled, in_two_columns

SPECIAL = r"""my_model 100% R&D #1 $5 x^2 ~me \input{/x} {a [b] *c "d" <e> |f| --g"""
MARKDOWN = f"""# {SPECIAL}
[starts] with a bracket, a `co_de}}` span, ~~old~~ text and [a link](https://example.org/a_b%20c#d).\\
*hard* **break** 😀 مرحبا بالعالم 你好，世界 ‮ \x00 e\u0301 \ud83d

{"W" * 300} {"中" * 900} {"word " * 3_000}

{"".join(f"{'  ' * depth}- [level] {depth}{chr(10)}" for depth in range(9))}
-

> > > > > > > deep

30. thirty
31. more

| | `x` |
|---|---|
| * | ] |

```
\\end{{verbatim}} \\end{{flushleft}} {"x" * 400}

%
```
"""


def test_every_character_and_every_kind_of_markdown_is_set(tmp_path):
    alphabet = " ".join(sorted(SETTABLE | COMMANDS.keys()))
    parts = [latex(SPECIAL), latex(alphabet), typed(alphabet), from_markdown(MARKDOWN), latex("ab" * 30_000)]
    (tmp_path / "part.tex").write_text(self_contained("\n\n".join(parts)))
    text = compiled(in_two_columns(tmp_path, ["part.tex"]), "paper")
    assert SPECIAL in text
    for shown in ("[U+1F600]", "[level] 8", "31. more", "https://example.org/a_b", r"\end{flushleft}"):
        assert shown.replace(" ", "") in text.replace(" ", "")


def test_a_table_that_is_too_wide_and_too_long_loses_no_cell(tmp_path):
    head = ["[Name]", *(f"{'W' * 40} {n}" for n in range(14))]
    body = [
        [f"*row {row} {'模型' * (row % 9)}", *range(100_000 + 100 * row, 100_014 + 100 * row)]
        for row in range(50)
    ]
    (tmp_path / "part.tex").write_text(PlainSheet("t", SPECIAL + " 模型", head, body).latex("tab:t", ""))
    text = compiled(in_two_columns(tmp_path, ["part.tex"]), "paper")
    assert all(f"{cell:,}" in text for row in body for cell in row[1:])


@pytest.mark.parametrize("names", [("模型甲甲甲甲甲一", "模型甲甲甲甲甲二"), ("a--b", "a-b")])
def test_names_that_differ_still_do(names):
    shown = {latex(each).rpartition("}{")[2] for each in names}
    assert len(shown) == 2

"""One self-contained page with what a paper must disclose."""

from collections.abc import Sequence

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from collection.models import Study
from quality.reports.disclosure import Disclosure, disclosure

LATEX_ESCAPES = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"£": r"\pounds{}", "€": r"\texteuro{}"}
)


def report_html(study: Study, sections: Sequence[SafeString]) -> str:
    """Renders the report, with `sections` from the apps above this one."""
    facts = disclosure(study)
    context = {"facts": facts, "study": study, "sections": sections, "latex": latex_table(facts)}
    return render_to_string("export/report.html", context)


def latex_table(facts: Disclosure) -> str:
    def lines(rows: list[tuple[str, str | None]]) -> list[str]:
        return [
            f"{label.translate(LATEX_ESCAPES)} & {(value or '').translate(LATEX_ESCAPES)} \\\\"
            for label, value in rows
        ]

    return "\n".join(
        [
            r"\begin{table}",
            r"\centering",
            r"\begin{tabular}{lr}",
            r"\hline",
            *lines(facts.results),
            r"\hline",
            *lines(facts.people),
            r"\hline",
            r"\end{tabular}",
            rf"\caption{{The data set {str(facts.study).translate(LATEX_ESCAPES)}.}}",
            r"\end{table}",
        ]
    )

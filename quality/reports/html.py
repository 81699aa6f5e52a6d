"""One self-contained page with what a paper must disclose."""

from collections.abc import Sequence

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from collection.models import Study
from quality.reports.disclosure import Disclosure, disclosure
from quality.reports.latex import latex, self_contained
from quality.reports.own_answers import own_answer_totals


def report_html(study: Study, sections: Sequence[SafeString]) -> str:
    """Renders the report, with `sections` from the apps above this one."""
    facts = disclosure(study)
    context = {"facts": facts, "study": study, "sections": sections, "latex": latex_table(facts)}
    return render_to_string("export/report.html", context | {"own_answers": own_answer_totals(study)})


def latex_table(facts: Disclosure) -> str:
    def lines(rows: list[tuple[str, str | None]]) -> list[str]:
        return [f"{latex(label)} & {latex(value or '')} \\\\" for label, value in rows]

    source = "\n".join(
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
            rf"\caption{{The data set {latex(str(facts.study))}.}}",
            r"\end{table}",
        ]
    )
    return self_contained(source)

"""The kit's charts, each with its caption, and Figures 5 to 8 of Zhou et al. where a round has their data."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evaluation.figures import collected
from evaluation.figures.chart_choice import criteria_chart, round_charts
from evaluation.figures.charts import Bar, Chart, chart_of
from evaluation.figures.presentation import group, measures_quality
from evaluation.figures.records import Figure, Measure
from evaluation.figures.results import Result
from evaluation.grounding.findings import Findings
from evaluation.models import ORIGINAL, REFLECT, Target
from evaluation.paper.credits import labelled_by
from evaluation.paper.round_tables import meaning_of_all
from evaluation.paper.study_tables import judged_by
from evaluation.ratings.systems import collected_systems
from quality.reports.disclosure import Disclosure

MOST_BARS_ON_A_PAGE = 36


class Plate(NamedTuple):
    name: str
    caption: str
    chart: Chart

    def parts(self) -> Iterator[Chart]:
        """Splits a chart that is taller than a page, between its groups. A taller group is scaled down."""
        groups: dict[str, list[Bar]] = defaultdict(list)
        for bar in self.chart.bars:
            groups[bar.group].append(bar)
        bars: list[Bar] = []
        for own in groups.values():
            if bars and len(bars) + len(own) > MOST_BARS_ON_A_PAGE:
                yield self.chart._replace(bars=bars)
                bars = []
            bars += own
        yield self.chart._replace(bars=bars)


def remarks(figures: Sequence[Figure]) -> str:
    fewest, most = (pick(each.counts.items for each in figures) for pick in (min, max))
    counts = f"{fewest:,} to " * (fewest < most) + f"{most:,}"
    return (
        f"Whiskers are 95% intervals; n = {counts} for a bar."
        + " Incomplete: some items still lack a vote, a label or a reply."
        * any(each.counts.missing for each in figures)
        + " Not a random sample." * (not all(each.counts.random for each in figures))
    )


def papers_figures(result: Result) -> Iterator[tuple[int, Chart]]:
    """Figures 5 to 7, by number. A model has inferences if its prompt or its training had them."""
    rated = result.round
    models = [name for name in rated.systems if name not in {ORIGINAL, *collected_systems(rated.study)}]
    guided = {each.system for each in result.found.items.values() if each.dimension}
    guided |= set(rated.study.systems.filter(style="finetune").values_list("name", flat=True))
    without, given = ([name for name in models if (name in guided) == each] for each in (False, True))
    shares = [each for each in result.shown(Measure.SHARE) if each.subject.by == "system"]
    labelled = {each.subject.group for each in shares if each.is_headline and each.value is not None}
    for number, topic, sides in [
        (5, "Original against collected responses", [[ORIGINAL], [REFLECT]]),
        (6, f"Responses of {', '.join(without)} against collected ones", [without, [REFLECT]]),
        (7, f"{', '.join(without)}, and then {', '.join(given)}, which had inferences", [without, given]),
    ]:
        if all(labelled.intersection(side) for side in sides):
            own = [each for side in sides for each in shares if each.subject.group in side]
            yield number, criteria_chart(rated, topic, own)


def round_plates(result: Result, findings: Findings) -> Iterator[Plate]:
    rated, charts = result.round, dict(findings.charts or round_charts(result))
    if measures_quality(rated) and rated.target == Target.RESPONSE:
        papers = {f"paper-figure-{number}": chart for number, chart in papers_figures(result)}
        if "dimensions" in charts and result.shows_all:
            papers["paper-figure-8"] = charts.pop("dimensions")
        drawn = [{bar[:3] for bar in each.bars} for each in papers.values()]
        charts = {
            name: each for name, each in charts.items() if {bar[:3] for bar in each.bars} not in drawn
        } | papers
    for name, chart in charts.items():
        if figures := [bar.figure for bar in chart.bars if bar.figure]:
            sources = dict.fromkeys(each.source for each in figures)
            who = " ".join(labelled_by(result.found, each) for each in sources)
            topic = f"{rated}: {chart.topic}.{meaning_of_all(result, figures)}"
            yield Plate(name, f"{topic} {remarks(figures)} {who}", chart)


def collection_plates(facts: Disclosure, figures: Sequence[Figure]) -> Iterator[Plate]:
    if facts.status.inferences.total:
        steps = [Bar("", each.label, each.value) for each in facts.funnel]
        yield Plate("funnel", "From dialogues to checked responses.", Chart("", steps, False, "Count"))
    wanted = (collected.DIMENSION, collected.OBJECTIONS)
    if own := [each for each in figures if (each.subject.by, each.subject.criterion) == wanted]:
        caption = f"Objections by dimension, as a share of votes. {remarks(own)} {judged_by(facts.study)}"
        yield Plate("objections", caption, chart_of("", own, lambda each: "", group))

"""The tables that belong to no round: the collection, its workers, forecasts and automatic measures."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from collection.models import Study
from evaluation.figures import collected
from evaluation.figures.intervals import Estimate, Interval
from evaluation.figures.presentation import group
from evaluation.figures.records import Counts, Figure, Measure, Source, Subject
from evaluation.generation.measures import measures
from evaluation.grounding.findings import criterion
from evaluation.grounding.forecast_scores import CHANCE, forecasters_of
from evaluation.paper.credits import raters
from evaluation.paper.design import conditions_table, own_answer_tables
from evaluation.paper.sheets import FigureSheet, PlainSheet, Sheet, Value
from quality.reports.disclosure import Disclosure


def judged_by(study: Study) -> str:
    return f"Judged by {'simulated ' * study.simulated}Stage 2 workers."


def collection_tables(facts: Disclosure, figures: Sequence[Figure]) -> Iterator[Sheet]:
    status, inferences, judged = facts.status, facts.status.inferences, judged_by(facts.study)
    counts: list[list[Value]] = [
        [f"{'Contexts' if status.conversations else 'Dialogues'} with inferences", status.dialogues_answered],
        ["Inferences", inferences.total],
        ["Kept", inferences.kept],
        ["Filtered", inferences.filtered],
        ["Undecided", inferences.undecided],
        ["With an objection", inferences.disputed],
        ["Votes", status.votes],
        ["Objections", status.objections],
        ["Responses", status.responses],
        ["Responses dropped in review", status.dropped_responses],
    ]
    if inferences.total:
        yield PlainSheet("counts", f"The data set {facts.study.name}.", ["Measure", "Count"], counts)
    yield from conditions_table(facts)
    yield from own_answer_tables(facts)

    def gate_row(subject: Subject) -> str:
        names = {collected.OBJECTIONS: "Objections (%)", "": "Fleiss' kappa"}
        return names.get(subject.criterion) or f"{subject.criterion.capitalize()} (%)"

    bases = (
        "“Kept” is of the n inferences that are decided, “with an objection” of those that have a vote, and "
        f"“objections” of the votes. {judged}"
    )
    checkers = f"Checked by {'simulated ' * facts.study.simulated}reviewers."
    for name, caption, corner, by, row, column in [
        ("gate", f"How inferences fared. {bases}", "Measure", collected.GATE, gate_row, group),
        (
            "dimensions",
            f"Inferences by dimension. {bases}",
            "Dimension",
            collected.DIMENSION,
            group,
            criterion,
        ),
        (
            "authors",
            f"Each author's n decided inferences. {judged}",
            "Author",
            collected.AUTHOR,
            group,
            criterion,
        ),
        (
            "spot-check",
            f"The spot check of n responses. {checkers}",
            "Check",
            collected.SPOT_CHECK,
            criterion,
            group,
        ),
    ]:
        if own := [each for each in figures if each.subject.by == by]:
            yield FigureSheet(name, caption, corner, own, row, column)


def workers_table(facts: Disclosure) -> Iterator[Sheet]:
    if known := [[label, value] for label, value in facts.people if value not in {None, "0"}]:
        caption = f"Workers and pay. {facts.hourly_pay}"
        yield PlainSheet("workers", caption, ["Measure", "Value"], known)


def forecast_tables(study: Study) -> Iterator[Sheet]:
    # An early version's score took "no turn comes" for an act, and isn't fit to quote.
    for number, each in enumerate(
        (each for each in forecasters_of(study) if "no_turn" in each.result), start=1
    ):
        result, name = each.result, each.result["labeller"]["name"]
        figures = [
            Figure(
                Subject(Measure.AUROC, "speaker", each.speaker, each.criterion, act),
                Source(name),
                Estimate(own["auroc"], own["interval"] and tuple(own["interval"])),
                Counts(own["items"]),
            )
            for act, own in [("", result), *result["by_class"].items()]
        ]
        who = (
            f"Model-labelled by {name}" if result["labeller"]["is_model"] else f"Labelled by {raters(study)}"
        )
        caption = (
            f"{each.round}: AUROC of forecasting the next {each.criterion or 'act'} of {each.speaker} from "
            f"their message, in folds by dialogue. Chance is {CHANCE}. A class's n counts the messages that "
            f"it follows. {who}."
        )
        yield FigureSheet(
            f"forecast-{number}", caption, "Class", figures, lambda each: each.option or "mean of all"
        )


def measures_table(study: Study) -> Iterator[Sheet]:
    def number(value: float | None, decimals: int) -> Decimal | None:
        return None if value is None else Decimal(f"{value:.{decimals}f}")

    def ends(interval: Interval | None, decimals: int) -> str | None:
        return interval and f"[{interval[0]:.{decimals}f}, {interval[1]:.{decimals}f}]"

    if not (found := measures(study)):
        return
    body: list[list[Value]] = [
        [
            name,
            each.contexts,
            each.responses,
            number(each.mean_words, 1),
            ends(each.mean_words_interval, 1),
            number(each.distinct_1, 2),
            number(each.distinct_2, 2),
            number(each.self_similarity, 2),
            ends(each.self_similarity_interval, 2),
        ]
        for name, each in found.items()
    ]
    head = ["System", "Contexts", "Responses", "Words", "Words CI", "Distinct-1", "Distinct-2"]
    caption = (
        "Automatic measures, which describe the text and not its quality, with 95% intervals. Distinct "
        f"shares are of {max(each.sampled_words for each in found.values()):,} words of each system. "
        "Similarity is the cosine of the word counts of a context's responses."
    )
    yield PlainSheet("measures", caption, [*head, "Similarity", "Similarity CI"], body)

"""How well a forecaster did, as data and as a table."""

from typing import Any

import numpy as np
from django.db.models import QuerySet

from collection.lib.text import count_of
from collection.models import Study
from evaluation.figures.auroc import auroc
from evaluation.figures.records import Counts, Figure, Measure, Source, Subject
from evaluation.figures.tables import Table, with_interval
from evaluation.models import Forecaster

CHANCE = 0.5


def measured(
    labels: Any, scores: Any, names: list[str], dialogues: Any, ending: str, source: Source
) -> dict[str, Any]:
    """The acts are scored among the messages that have a next turn, and the class `ending` apart from them.

    A farewell gives away that no turn comes, which says nothing about any act.
    """
    truth, comes = np.equal.outer(labels, names), labels != ending
    columns = {name: number for number, name in enumerate(names) if name != ending}
    of_acts = scores / np.maximum(scores[:, list(columns.values())].sum(axis=1, keepdims=True), 1e-12)

    def figure(rows: Any, own: list[int], values: Any) -> Figure:
        estimate = auroc(truth[rows][:, own], values[rows][:, own], dialogues[rows], in_folds=True)
        return Figure(Subject(Measure.AUROC), source, estimate, Counts(int(rows.sum())), is_headline=True)

    acts, by_class = figure(comes, list(columns.values()), of_acts), {}
    for number, name in enumerate(names):
        own = figure(comes, [number], of_acts) if name in columns else figure(comes | True, [number], scores)
        by_class[name] = {"auroc": own.value, "interval": own.interval, "items": int(truth[:, number].sum())}
    return {
        "auroc": acts.value,
        "interval": acts.interval,
        "chance": CHANCE,
        "better_than_chance": bool(acts.interval and acts.interval[0] > CHANCE),
        "items": acts.counts.items,
        "by_class": by_class,
        "no_turn": by_class.get(ending),
    }


def verdict_on(result: dict[str, Any]) -> str:
    if "no_turn" not in result:
        return "Run it again: its score took “no turn comes” for an act."
    comparison = "better than chance" if result["better_than_chance"] else "no better than chance"
    verdict = (
        f"AUROC {with_interval(result['auroc'], result['interval'], '.3f')} on "
        f"{count_of(result['items'], 'message')}, in folds by dialogue. "
        f"That is {comparison}, which is {CHANCE}."
    )
    if ending := result["no_turn"]:
        apart = with_interval(ending["auroc"], ending["interval"], ".3f")
        return f"{verdict} Whether a turn comes at all is scored apart: {apart}."
    return verdict


def forecasters_of(study: Study) -> QuerySet[Forecaster]:
    return Forecaster.objects.filter(round__in=study.rounds.all()).select_related("round").order_by("pk")


def forecasters_table(study: Study) -> Table:
    rows = [
        [
            ", ".join(filter(None, [each.speaker, each.criterion, str(each.round)])),
            verdict_on(each.result),
            each.result["labeller"]["note"],
        ]
        for each in forecasters_of(study)
    ]
    return Table("Forecasting a speaker's next act from their message", ["Speaker", "Result", "Labels"], rows)

"""Who labelled a result, and how far they can be trusted."""

from dataclasses import dataclass
from typing import Any

from evaluation.figures.records import Measure, Source
from evaluation.figures.results import Result
from evaluation.figures.tables import coefficient
from evaluation.ratings.labels import PEOPLE


@dataclass(frozen=True)
class Labeller:
    name: str
    is_model: bool
    corrected: bool
    # A model's agreement with people, on each criterion that both have labelled. Empty for an unchecked one.
    agreement: dict[str, Any]
    note: str


def describe(result: Result, source: Source) -> Labeller:
    name, rated = source.name, result.round
    if name == PEOPLE:
        who = "Scripts" if rated.study.simulated else "People"
        return Labeller(name, False, False, {}, f"{who} made these labels.")
    agreement: dict[str, dict[str, Any]] = {
        key: {
            part: each[part]
            for part in ("macro_f1", "cohen_kappa", "krippendorff_alpha", "items")
            if part in each
        }
        for key, each in result.model_agreement(name).items()
        if each["items"]
    }
    scores = "; ".join(f"{key} {scores_in(each)} on {each['items']:,}" for key, each in agreement.items())
    trust = f"Against people: {scores}." if agreement else f"It {unchecked(result, name)}"
    corrected = ", and corrected by people's labels of a random sample" * source.corrected
    note = f"These are model-labelled by {name}{corrected}. {trust}"
    return Labeller(name, True, source.corrected, agreement, note)


def scores_in(agreement: dict[str, Any]) -> str:
    names = {"cohen_kappa": "kappa", "macro_f1": "macro-F1", "krippendorff_alpha": "alpha"}
    return " and ".join(
        f"{name} {coefficient(agreement[key])}" for key, name in names.items() if key in agreement
    )


def unchecked(result: Result, name: str) -> str:
    """What to say of a model that has no agreement with people."""
    if any(each.counts.missing for each in result.figures.of(Measure.MACRO_F1) if each.source.name == name):
        return "is compared with people once an item has all of its votes."
    return f"is unchecked. {how_to_check(result)}"


def how_to_check(result: Result) -> str:
    return f"To check it, have people label a random sample of round {result.round.number}."


def trust_notes(result: Result) -> list[str]:
    """Says, for each model, which figures to quote."""
    notes, figures = [], [each for own in result.figures.by_subject.values() for each in own]
    for name in (name for name in result.estimator.labels if name != PEOPLE):
        corrected = [each for each in figures if each.source == Source(name, corrected=True)]
        if not any(each["items"] for each in result.model_agreement(name).values()):
            notes.append(f"{name} {unchecked(result, name)}")
        elif not corrected:
            notes.append(f"No random sample covers all that {name} labelled. {how_to_check(result)}")
        elif all(each.adds_nothing for each in corrected):
            notes.append(f"Quote people's figures, since {name}'s own carry its bias.")
        else:
            notes.append(
                f"Quote the corrected figures where there are any, since {name}'s own carry its bias."
            )
    return notes

"""Who labelled a result, and how far they can be trusted."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from collection.lib.errors import ReflectError
from collection.models import Study
from evaluation.models import Round
from evaluation.ratings.figures import model_agreement
from evaluation.ratings.labels import PEOPLE, RoundLabels
from evaluation.ratings.presentation import coefficient
from quality.reports.disclosure import model_name


@dataclass(frozen=True)
class Labeller:
    name: str
    is_model: bool
    # With people, on each criterion that both have labelled. Empty if it is unchecked.
    agreement: dict[str, Any]
    note: str


def describe(found: RoundLabels, name: str) -> Labeller:
    if name == PEOPLE:
        return Labeller(
            name,
            False,
            {},
            "Scripts made these labels." if found.round.study.simulated else "People made these labels.",
        )
    figures = model_agreement(found)[name]
    agreement = {
        key: {part: each[part] for part in ("macro_f1", "cohen_kappa", "items")}
        for key, each in figures.items()
        if each["items"]
    }
    scores = "; ".join(
        f"{key} kappa {coefficient(each['cohen_kappa'])} and macro-F1 "
        f"{coefficient(each['macro_f1'])} on {each['items']:,}"
        for key, each in agreement.items()
    )
    number = found.round.number
    trust = (
        f"Against people: {scores}."
        if agreement
        else (f"It is unchecked. To check it, have people label a random sample of round {number}.")
    )
    return Labeller(name, True, agreement, f"These are model-labelled by {name}. {trust}")


def fullest_labeller(found: RoundLabels, system: str = "") -> str:
    """Whoever has labelled most of the system's items, or of all. People win a tie."""

    def labelled(name: str) -> int:
        items = {pk for own in found.by_labeller()[name].values() for pk in own}
        return sum(system in {"", found.items[pk].system} for pk in items)

    counts = {name: labelled(name) for name in found.by_labeller()}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else ""


def stored_labels(
    study: Study, systems: list[str], labeller: str, fits: Callable[[Round], bool], wanted: str
) -> tuple[RoundLabels, str]:
    """The latest round that fits and has labels on the systems, and whose labels to use."""
    for rated in study.rounds.reverse():
        if fits(rated) and set(systems) <= set(rated.systems):
            found = RoundLabels(rated)
            if (name := model_name(labeller) or fullest_labeller(found, systems[-1])) in found.by_labeller():
                return found, name
    by = f" by {labeller}" if labeller else ""
    raise ReflectError(f"No round has labels{by} on {' and '.join(systems)} for {wanted}. Label them first.")

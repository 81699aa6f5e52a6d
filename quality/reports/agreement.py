"""How far Stage 2 workers agree on what is plausible."""

from collections import Counter
from collections.abc import Mapping

from collection.models import Study
from quality.reports.tallies import Tally


def fleiss_kappa(items_by_yes_votes: Mapping[int, int], raters: int) -> float | None:
    """Fleiss' kappa of yes-or-no votes, or None with no items, one rater, or only one answer given."""
    items = sum(items_by_yes_votes.values())
    if not items or raters < 2:
        return None
    share_yes = sum(yes * count for yes, count in items_by_yes_votes.items()) / (items * raters)
    split_pairs = sum(yes * (raters - yes) * count for yes, count in items_by_yes_votes.items())
    disagreement = 2 * split_pairs / (items * raters * (raters - 1))
    by_chance = 2 * share_yes * (1 - share_yes)
    return 1 - disagreement / by_chance if by_chance else None


def gate_kappa(study: Study, tallies: list[Tally]) -> float | None:
    """Fleiss' kappa over the inferences that have exactly the votes required, in all conditions together."""
    by_yes_votes: Counter[int] = Counter()
    for each in tallies:
        if each.yes + each.no == study.votes_per_inference:
            by_yes_votes[each.yes] += each.inferences
    return fleiss_kappa(by_yes_votes, study.votes_per_inference)

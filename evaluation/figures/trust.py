"""How far a round's answer can be trusted, in a few remarks."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evaluation.figures.crowds import notes_on_writers
from evaluation.figures.labellers import trust_notes
from evaluation.figures.records import Figure, Measure, Source
from evaluation.figures.results import Result
from evaluation.figures.tables import coefficient
from evaluation.ratings.labels import PEOPLE

# A kappa or an alpha under this is called low.
LOW_AGREEMENT = 0.4


class Remark(NamedTuple):
    text: str
    is_caution: bool = False


def remarks_on(result: Result, figures: Sequence[Figure]) -> list[Remark]:
    """Says who labelled these figures, how well they agree, and what the figures still lack."""
    sources = list(dict.fromkeys(each.source for each in figures))
    cautions = {
        "This study is simulated, so its labels are not people's work.": result.round.study.simulated,
        "It is incomplete: some items still lack a vote, a label or a reply.": any(
            each.counts.missing for each in figures
        ),
        "No random draw chose these items, so the figures describe them alone.": not all(
            each.counts.random for each in figures
        ),
    }
    remarks = [Remark(text, True) for text, holds in cautions.items() if holds]
    remarks += [Remark(*each) for each in notes_on_writers(result.found).items()]
    if any(each.rests_on == PEOPLE for each in sources):
        remarks += on_people(result)
    remarks += [remark for each in sources if each.name != PEOPLE for remark in on_model(result, each)]
    is_uncorrected = any(each.name != PEOPLE and not each.corrected for each in sources)
    return remarks + [Remark(note, is_uncorrected) for note in trust_notes(result)]


def on_people(result: Result) -> Iterator[Remark]:
    if alphas := result.figures.of(Measure.ALPHA):
        yield agreement("Agreement between raters", "Krippendorff's alpha", alphas)
    else:
        yield Remark("No item has two votes, so the raters' agreement is unknown.", True)


def on_model(result: Result, source: Source) -> Iterator[Remark]:
    how = ", and people's labels of a random sample correct it" if source.corrected else ""
    yield Remark(f"The model {source.name} labelled the items{how}.")
    kappas = [
        each
        for each in result.figures.of(Measure.COHEN_KAPPA)
        if each.subject[1:3] == ("model", source.name) and each.counts.items
    ]
    if kappas:
        yield agreement("Its agreement with people", "Cohen's kappa", kappas)
    if alphas := [
        each for each in result.figures.of(Measure.ALPHA_WITH_PEOPLE) if each.source.name == source.name
    ]:
        yield agreement("Its agreement with each person", "Krippendorff's alpha", alphas)


def agreement(whose: str, statistic: str, figures: Sequence[Figure]) -> Remark:
    values = {each.subject.criterion: each.value for each in figures if each.value is not None}
    if not values:
        return Remark(f"{whose} is undefined, since the labels never vary.")
    span = " to ".join(dict.fromkeys(map(coefficient, [min(values.values()), max(values.values())])))
    text = (
        f"{whose} is {span}{', by criterion' * (len(values) > 1)} ({statistic}: 0 is chance, 1 is perfect)."
    )
    low = [key for key, value in values.items() if value < LOW_AGREEMENT]
    return Remark(f"{text} It is low on {', '.join(low)}." if low else text, bool(low))

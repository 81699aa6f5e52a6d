"""The figures of the collection itself: how inferences fared at the gate, and responses in the spot check."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from django.db.models.functions import Coalesce

from collection.models import Study
from evaluation.figures.coefficients import coefficient, kappa, tables_of_votes
from evaluation.figures.intervals import Estimate, Observed, mean_of
from evaluation.figures.records import BY_PEOPLE, Counts, Figure, Measure, Subject
from evaluation.models import NO, YES
from quality.reports.authors import has_model_authors, pass_rates_by_author
from quality.reports.pass_rates import PassRate
from quality.reports.status import Status
from quality.verdicts import Verdict, inferences_of

GATE, DIMENSION, AUTHOR, SPOT_CHECK = "gate", "dimension", "author", "spot check"
KEPT, DISPUTED, OBJECTIONS = "kept", "with an objection", "objections"


def share_of(subject: Subject, values: Any, dialogues: Any, missing: int) -> Iterator[Figure]:
    if len(values):
        numbers = np.unique(dialogues, return_inverse=True)[1]
        seen = Observed(values.astype(float), np.ones(len(values)), numbers, int(numbers.max()) + 1)
        yield Figure(subject, BY_PEOPLE, mean_of(seen), Counts(len(values), missing=missing), True)


def gate_figures(study: Study) -> Iterator[Figure]:
    """Objections are a share of the votes, and kept inferences a share of those that are decided."""
    conversation = Coalesce("dialogue__cut_of", "dialogue") if study.has_cuts else "dialogue"
    rows = list(
        inferences_of(study).values_list(conversation, "question", "yes_votes", "no_votes", "verdict")
    )
    if not rows:
        return
    dialogue, question, yes, no, verdict = map(np.array, zip(*rows, strict=True))
    is_decided, lacks_votes = verdict != Verdict.UNDECIDED.value, yes + no < study.votes_per_inference
    groups = {(GATE, ""): np.ones(len(rows), dtype=bool)}
    groups |= {(DIMENSION, each.dimension): question == each.pk for each in study.questions.all()}
    for (by, name), own in groups.items():
        missing, decided, voted = int((own & lacks_votes).sum()), own & is_decided, own & (yes + no > 0)
        votes = np.concatenate([np.repeat(dialogue[own], each[own]) for each in (no, yes)])
        for what, values, dialogues in [
            (KEPT, verdict[decided] == Verdict.KEPT.value, dialogue[decided]),
            (DISPUTED, no[voted] > 0, dialogue[voted]),
            (OBJECTIONS, np.arange(len(votes)) < no[own].sum(), votes),
        ]:
            yield from share_of(Subject(Measure.SHARE, by, name, what), values, dialogues, missing)
    if study.votes_per_inference > 1 and (full := yes + no == study.votes_per_inference).any():
        items = [[YES] * count + [NO] * (study.votes_per_inference - count) for count in yes[full].tolist()]
        tables = tables_of_votes(items, dialogue[full], (YES, NO), by_vote=False)
        counts = Counts(len(items), missing=int(lacks_votes.sum()))
        estimate = coefficient(kappa, tables, study.seed)
        yield Figure(Subject(Measure.FLEISS_KAPPA, GATE), BY_PEOPLE, estimate, counts, True)


def as_figure(subject: Subject, rate: PassRate, missing: int) -> Iterator[Figure]:
    if rate.checked:
        estimate, counts = Estimate(rate.rate, rate.interval), Counts(rate.checked, missing=missing)
        yield Figure(subject, BY_PEOPLE, estimate, counts, True)


def collection_figures(study: Study, status: Status) -> Iterator[Figure]:
    yield from gate_figures(study)
    for author, (written, rate) in pass_rates_by_author(study).items() if has_model_authors(study) else []:
        yield from as_figure(Subject(Measure.SHARE, AUTHOR, author, KEPT), rate, written - rate.checked)
    checks = status.spot_checks
    for name, rate in [("sensible", checks.sensible), ("based on the inference", checks.based_on_inference)]:
        yield from as_figure(Subject(Measure.SHARE, SPOT_CHECK, criterion=name), rate, checks.waiting)

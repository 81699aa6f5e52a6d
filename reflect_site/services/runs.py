"""The long runs of models. Commands, the admin's jobs and the Python API all start them from this table."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from django.contrib.auth.models import User

from collection.lib.options import Options
from collection.lib.watching import OnlyEstimating, Outcome, Watcher
from collection.models import Job, Study
from evaluation.generation.drafting import DraftOptions, draft
from evaluation.generation.finetuning import FinetuneOptions, finetune
from evaluation.generation.runs import GenerateOptions, generate_system
from evaluation.grounding.forecasting import ForecastOptions, forecast
from evaluation.grounding.recipes import GapOptions, RiftsOptions, grounding_gap, rifts_score
from evaluation.labelling.label import label
from evaluation.labelling.scope import LabelOptions


class Run(NamedTuple):
    options: type[Options]
    work: Callable[[Study, Any, Watcher], Outcome]
    help: str


RUNS: dict[str, Run] = {
    Job.Kind.LABEL: Run(LabelOptions, label, "Have a model label turns, replies or pairs by a rubric."),
    Job.Kind.GENERATE: Run(
        GenerateOptions, generate_system, "Have a language model respond to a study's contexts."
    ),
    Job.Kind.FINETUNE: Run(
        FinetuneOptions,
        finetune,
        "Train a model on the training split, and have it respond to the test split.",
    ),
    Job.Kind.GROUNDING: Run(
        GapOptions, grounding_gap, "Measure how often a model grounds where a person did."
    ),
    Job.Kind.RIFTS: Run(RiftsOptions, rifts_score, "Score models on a Rifts benchmark."),
    Job.Kind.FORECAST: Run(
        ForecastOptions, forecast, "Learn to predict a speaker's next act from their message."
    ),
    Job.Kind.DRAFT: Run(DraftOptions, draft, "Have a model write Stage 1's inferences, for people to judge."),
}


def carry_out(kind: str, study: Study, given: Mapping[str, Any], watcher: Watcher) -> Outcome:
    try:
        return RUNS[kind].work(study, RUNS[kind].options.of(given), watcher)
    except OnlyEstimating:
        return Outcome("Nothing was sent or stored.")


def start_job(kind: str, study: Study, given: Mapping[str, Any], *, actor: User | None) -> Job:
    """The same run, while it is unfinished, isn't started a second time."""
    RUNS[kind].options.of(given)
    same = (job for job in study.jobs.filter(kind=kind, state__in=Job.UNFINISHED) if job.arguments == given)
    return next(same, None) or study.jobs.create(kind=kind, arguments=dict(given), actor=actor)

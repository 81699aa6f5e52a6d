from dataclasses import replace
from functools import partial

from collection.lib.errors import Note, ReflectError
from collection.models import Study
from evaluation.labelling.asking import Labelling
from evaluation.labelling.learning import plan_learning
from evaluation.labelling.scope import LabelOptions, round_for
from evaluation.llm.planned import PlannedRun


def plan_labelling(study: Study, options: LabelOptions) -> PlannedRun:
    if bool(options.model) == options.learn:
        raise ReflectError("Either name a model, or have a classifier learn from the people's labels.")
    notes: list[Note] = []
    rated = round_for(study, options, notes)
    if options.learn:
        options.refuse(["concurrency", "param", "max_tokens", "retry"], "A classifier calls no model.")
        return replace(plan_learning(rated, options), notes=notes)
    labelling = Labelling(rated, options)
    calls, tokens = labelling.estimate()
    return PlannedRun(partial(labelling.run, calls), calls, tokens, notes)

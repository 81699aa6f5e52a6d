"""Predicts a speaker's next act from their message alone, without the reply to it."""

from dataclasses import asdict, dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from collection.lib.errors import ReflectError
from collection.lib.options import Options, option
from collection.lib.text import count_of
from collection.lib.watching import Outcome, Watcher
from collection.models import Dialogue, Study
from collection.models.dialogues import same_name
from collection.studies.catalog import find_study
from evaluation.draws import check_speaker, turns_of
from evaluation.grounding import acts
from evaluation.grounding.forecast_files import export_surest, load_forecasts, store_forecasts
from evaluation.grounding.labellers import describe, fullest_labeller
from evaluation.labelling.classifier import features_of, out_of_fold, probabilities, vectors_of
from evaluation.models import ORIGINAL, Forecast, Forecaster
from evaluation.ratings.labels import Labels, RoundLabels
from evaluation.ratings.presentation import Table, with_interval
from evaluation.ratings.rounds import find_round

CHANCE = 0.5
RESAMPLES = 200
# A message says little about the next act, so a forecaster overfits sooner than a labeller.
PENALTY = 20


@dataclass(frozen=True, kw_only=True)
class ForecastOptions(Options):
    round: int | None = option(None, "the labelled round to learn from", kind=int, least=1)
    speaker: str = option("", "whose next act to predict")
    criterion: str = option(
        "",
        "what to predict, unless the rubric is rifts (default: the one that they have labels on)",
        rare=True,
    )
    labeller: str = option("", "whose labels to learn from (default: whoever has most)", rare=True)
    apply: str = option("", "forecast the prompts of this other study")
    export: str = option("", "write the surest prompts of each class as a benchmark file", is_path=True)
    per_class: int = option(150, "how many of each class to export", least=1, is_path=True)
    load: str = option(
        "",
        "in place of learning, store this file's `forecast` for each `dialogue_id` or `instruction`",
        is_path=True,
    )


class Example(NamedTuple):
    dialogue: int
    message: str
    following: str


def class_of(found: set[str]) -> str | None:
    """A turn that mends something says most about how the one before it went."""
    groups = {"addressing": acts.ADDRESSING, "ambiguous": acts.DISAMBIGUATING, "advancing": acts.ADVANCING}
    return next((name for name, own in groups.items() if found.intersection(own)), None)


def classes_by_turn(
    found: RoundLabels, labels: Labels, options: ForecastOptions
) -> tuple[dict[tuple[int, int], str | None], str | None]:
    """Each labelled turn's class, and the class of a turn that never comes."""
    if acts.has_the_acts(found.round) and not options.criterion:
        return {place: class_of(own) for place, own in acts.acts_by_turn(found, labels).items()}, "none"
    theirs = {
        pk
        for pk, item in found.items.items()
        if item.system == ORIGINAL and same_name(item.speaker, options.speaker)
    }
    labelled = [key for key, own in labels.items() if theirs & own.keys()]
    if not labelled:
        raise ReflectError(f"{found.round} has no labels on the turns of {options.speaker}.")
    if len(keys := [key for key in labelled if options.criterion in {"", key}]) != 1:
        raise ReflectError(
            f"Name the criterion to predict, from those that {options.speaker} has labels on: "
            f"{', '.join(labelled)}."
        )
    return {
        (found.items[pk].dialogue, found.items[pk].turn): label for pk, label in labels[keys[0]].items()
    }, None


def examples_in(found: RoundLabels, labels: Labels, options: ForecastOptions) -> list[Example]:
    classes, at_the_end = classes_by_turn(found, labels, options)
    examples = []
    for dialogue in (
        Dialogue.objects.filter(pk__in=found.round.items.values("dialogue")).order_by("pk").iterator(100)
    ):
        turns = turns_of(dialogue, options.speaker)
        for turn, following in zip_longest(turns, turns[1:]):
            if name := classes.get((dialogue.pk, following)) if following else at_the_end:
                examples.append(Example(dialogue.pk, dialogue.turns[turn - 1], name))
    return examples


def auroc(truth: Any, scores: Any, weights: Any = None) -> float:
    """The mean over the classes, each against the rest. `truth` has a column of booleans for each."""
    from sklearn.metrics import roc_auc_score

    present = truth if weights is None else truth[weights > 0]
    columns = np.flatnonzero(present.any(axis=0) & ~present.all(axis=0))
    return (
        float(
            np.mean(
                [roc_auc_score(truth[:, each], scores[:, each], sample_weight=weights) for each in columns]
            )
        )
        if len(columns)
        else CHANCE
    )


def measured(labels: Any, scores: Any, names: list[str], dialogues: Any, seed: int) -> dict[str, Any]:
    truth, (distinct, numbers) = np.equal.outer(labels, names), np.unique(dialogues, return_inverse=True)
    draws = np.random.default_rng(seed).multinomial(
        len(distinct), np.full(len(distinct), 1 / len(distinct)), RESAMPLES
    )
    low, high = np.percentile([auroc(truth, scores, each[numbers]) for each in draws], [2.5, 97.5]).tolist()
    return {
        "auroc": auroc(truth, scores),
        "interval": [low, high],
        "chance": CHANCE,
        "better_than_chance": low > CHANCE,
        "items": len(labels),
        "by_class": {
            name: {"auroc": auroc(truth[:, [n]], scores[:, [n]]), "items": int(truth[:, n].sum())}
            for n, name in enumerate(names)
        },
    }


def verdict_on(result: dict[str, Any]) -> str:
    figure = with_interval(result["auroc"], tuple(result["interval"]), ".3f")
    comparison = "better than chance" if result["better_than_chance"] else "no better than chance"
    return (
        f"AUROC {figure} on {count_of(result['items'], 'message')}, in folds by dialogue. That is "
        f"{comparison}, which is {CHANCE}."
    )


def forecasters_table(study: Study) -> Table:
    found = Forecaster.objects.filter(round__study=study).select_related("round").order_by("pk")
    rows = [
        [f"{each.speaker}, {each.round}", verdict_on(each.result), each.result["labeller"]["note"]]
        for each in found
    ]
    return Table("Forecasting a speaker's next act from their message", ["Speaker", "Result", "Labels"], rows)


def forecast(study: Study, options: ForecastOptions, watcher: Watcher) -> Outcome:
    if options.load:
        watcher.before_work("This stores a file's forecasts.")
        return Outcome(f"Stored {count_of(load_forecasts(study, Path(options.load)), 'forecast')}.")
    if not (options.round and options.speaker):
        raise ReflectError("Name the round to learn from, and the speaker.")
    check_speaker(study, options.speaker)
    found, other = (
        RoundLabels(find_round(study, options.round)),
        find_study(options.apply) if options.apply else None,
    )
    if (name := options.labeller or fullest_labeller(found, ORIGINAL)) not in found.by_labeller():
        raise ReflectError(
            f"{found.round} has no labels{' by ' + name if name else ''} on its dialogues' own turns."
        )
    examples = examples_in(found, found.by_labeller()[name], options)
    labels, dialogues = (
        np.array([each.following for each in examples]),
        np.array([each.dialogue for each in examples]),
    )
    if len(names := sorted(set(labels.tolist()))) < 2 or len(set(dialogues)) < 2:
        raise ReflectError(
            "There is too little to learn from: it needs two dialogues, and two kinds of next act."
        )
    watcher.before_work(f"This learns from {count_of(len(examples), 'message')}, and calls no endpoint.")
    prompts = (
        {
            each.pk: each.utterances[-1] if each.base_turn else each.turns[0]
            for each in other.dialogues.iterator(100)
        }
        if other
        else {}
    )
    texts = [*(each.message for each in examples), *prompts.values()]
    vectors, count = vectors_of(study, texts, watcher), len(examples)
    # The other study's words stay out of this, so that the measure is the same with and without it.
    scores = out_of_fold(
        features_of(texts[:count], vectors[:count]), labels, names, dialogues, watcher, penalty=PENALTY
    )
    labeller = describe(found, name)
    result = measured(labels, scores, names, dialogues, study.seed) | {"labeller": asdict(labeller)}
    found.round.forecasters.update_or_create(speaker=options.speaker.casefold(), defaults={"result": result})
    lines = [verdict_on(result), labeller.note]
    if other:
        features = features_of(texts, vectors)
        scores = probabilities(features[:count], labels, names, features[count:], penalty=PENALTY)
        store_forecasts(
            Forecast(dialogue_id=pk, label=names[row.argmax()], probability=row.max())
            for pk, row in zip(prompts, scores, strict=True)
        )
        lines.append(f"Forecast {count_of(len(prompts), 'prompt')} of {other.name}.")
    if options.export:
        # Of the study's own messages, only the first of a dialogue can stand alone as a prompt.
        rows = list(range(len(prompts))) if other else np.unique(dialogues, return_index=True)[1].tolist()
        chosen = [
            (texts[row + len(examples) * bool(other)], names[scores[row].argmax()], float(scores[row].max()))
            for row in rows
        ]
        written = export_surest(chosen, options.per_class, Path(options.export))
        lines.append(f"Wrote {count_of(written, 'prompt')} to {options.export}.")
    return Outcome("\n".join(lines), result)

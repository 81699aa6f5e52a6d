"""Trains a classifier on a round's people's labels, and has it label everything."""

from collections import Counter
from typing import Any

import numpy as np

from collection.db.staging import staged_load
from collection.lib.errors import ReflectError
from collection.lib.questions import MOST_BUTTONS
from collection.lib.text import count_of, words
from collection.lib.watching import Outcome, Watcher
from collection.models import PendingLoad, Study
from collection.studies.embeddings import keeping_no_erased_text
from evaluation.draws import is_spoken_by
from evaluation.figures.coefficients import macro_f1, tables_of_pairs
from evaluation.labelling.classifier import FOLDS, features_of, out_of_fold, vectors_of
from evaluation.labelling.scope import LabelOptions, items_in_scope
from evaluation.llm.planned import PlannedRun
from evaluation.models import Asked, Item, Rater, Round
from evaluation.ratings.file_labels import stage_labels
from evaluation.ratings.items import stored_pages, with_texts
from evaluation.ratings.labels import RoundLabels, read_labels
from evaluation.ratings.raters import rater_named

NAME = "classifier"
# A speaker with this many labelled turns, and none on a criterion, isn't what that criterion is about.
TURNS_TO_RULE_OUT_A_SPEAKER = 20
WEIGHT_OF_CONTEXT = 0.5
LEARNS = f"A classifier learns yes or no, a choice, a preference, or a scale of up to {MOST_BUTTONS} points."
INSTEAD = "Have a language model label it."


def item_features(study: Study, items: list[Item], watcher: Watcher) -> Any:
    """Makes features of each item's text, the turn before it, and how much it takes from that turn."""
    texts, others = [item.text for item in items], [item.other_text for item in items if item.other_system]
    before = [item.dialogue.turns[item.turn - 2] if item.turn > 1 else "" for item in items]
    vectors = vectors_of(study, [*texts, *others, *before], watcher)
    own, context = vectors[: -len(items)], np.tile(vectors[-len(items) :], (2 if others else 1, 1))
    shared = [
        len(set(words(text)) & set(words(last))) / (1 + len(set(words(text))))
        for text, last in zip(texts + others, before * 2, strict=False)
    ]
    lengths = [np.log1p(len(last)) / 5 for last, _ in zip(before * 2, own, strict=False)]
    dense = np.column_stack([own, WEIGHT_OF_CONTEXT * context, (own * context).sum(axis=1), shared, lengths])
    features = features_of(texts + others, dense)
    return features[: len(items)] - features[len(items) :] if others else features


def score_of(predicted: dict[int, str], people: dict[int, str], asked: Asked) -> str:
    if not (pairs := [(people[pk], label) for pk, label in predicted.items() if pk in people]):
        return "no macro-F1 until an item has all of its votes"
    table, _ = tables_of_pairs(pairs, [0] * len(pairs), asked.options)
    return f"macro-F1 {macro_f1(table)[0]:.3f} on {count_of(len(pairs), 'item')}"


def plan_learning(rated: Round, options: LabelOptions) -> PlannedRun:
    if rated.is_about_wholes:
        raise ReflectError(
            f"A classifier reads single lines, and {rated.rubric} is about dialogues. {INSTEAD}"
        )
    if rated.is_about_matches:
        raise ReflectError(f"A classifier reads single lines, and {rated.rubric} compares two. {INSTEAD}")
    if not any(each.has_categories for each in rated.asked):
        raise ReflectError(f"No question of {rated.rubric} can be learned. {LEARNS} {INSTEAD}")
    labelled = read_labels(rated) if rated.pk else None
    known = {pk for labels in labelled.people.values() for pk in labels} if labelled else set()
    if not (labelled and known):
        raise ReflectError(f"No round of {rated.rubric} has people's labels to learn from yet.")

    def work(watcher: Watcher) -> Outcome:
        with keeping_no_erased_text(rated.study):
            return Outcome(learn(labelled, known, options, watcher), {"round": rated.number})

    count = count_of(len(known), "item")
    return PlannedRun(work, without_calls=f"This learns from {count}, and calls no endpoint.")


def learn(labelled: RoundLabels, known: set[int], options: LabelOptions, watcher: Watcher) -> str:
    rated = labelled.round
    items = [item for page in stored_pages(rated, items_in_scope(rated, options)) for item in page]
    undrawn = known - {item.pk for item in items}
    rest = rated.items.filter(state=Item.State.IN).prefetch_related("dialogue")
    theirs = [item for item in rest if item.pk in undrawn and is_spoken_by(item.speaker, options.speaker)]
    items += with_texts(theirs)
    features = item_features(rated.study, items, watcher)
    dialogues, speakers = (
        np.array([item.dialogue.conversation_id for item in items]),
        [item.speaker for item in items],
    )
    turns_known = Counter(speaker for item, speaker in zip(items, speakers, strict=True) if item.pk in known)
    well_known = {name for name, count in turns_known.items() if count >= TURNS_TO_RULE_OUT_A_SPEAKER}
    predicted, lines = {}, []
    for asked in rated.asked:
        if not asked.has_categories:
            watcher.note(f"{asked.key} is left out. {LEARNS}", "cannot_be_learned")
            continue
        own = labelled.people[asked.key]
        train = [row for row, item in enumerate(items) if item.pk in own]
        labels = np.array([own[items[row].pk] for row in train])
        if len(set(dialogues[train])) < 2 or len(set(labels)) < 2:
            text = f"{asked.key} is left out. It needs two different labels, and labels in two dialogues."
            watcher.note(text, "too_few_labels")
            continue
        ruled_out = well_known - {speakers[row] for row in train}
        new = [row for row, item in enumerate(items) if item.pk not in own and speakers[row] not in ruled_out]
        scores = out_of_fold(features[train + new], labels, asked.options, dialogues[train + new], watcher)
        best = [asked.options[column] for column in scores.argmax(axis=1)]
        predicted[asked.key] = {items[row].pk: label for row, label in zip(train + new, best, strict=True)}
        score = score_of(predicted[asked.key], labelled.with_all_votes(asked.key), asked)
        folds = min(FOLDS, len(set(dialogues[train])))
        lines.append(f"{asked.key}: {score}, in {folds} folds by dialogue. Labelled {len(new):,} more.")
    if not predicted:
        raise ReflectError(
            "The people's labels are too few to learn from: it needs two dialogues, and two different labels."
        )
    with staged_load(rated.study, PendingLoad.Kind.LABELS, watcher) as staging:
        with staging.step():
            rater = rater_named(rated, options.name or NAME, Rater.Kind.CLASSIFIER)
        given = (
            (rater.pk, pk, key, value) for key, found in predicted.items() for pk, value in found.items()
        )
        stage_labels(staging, given, Watcher())
        with staging.reveal():
            rater.settings = {"sentence_model": rated.study.model}
            rater.save()
    return "\n".join([f"{rater} has labelled round {rated.number}.", *lines])

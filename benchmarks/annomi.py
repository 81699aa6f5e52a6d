"""Measures the classifier, corrected shares and forecaster: python -m benchmarks.annomi annomi_full.csv"""

import argparse
import csv
import io
import time
from pathlib import Path
from statistics import fmean

import numpy as np

import benchmarks.scratch  # noqa: F401

# isort: split

import reflect
from collection.lib.watching import Watcher
from collection.loading.options import ReadOptions
from collection.models import Study
from evaluation.figures.intervals import SHARE, Observed, corrected_mean, mean_of
from evaluation.labelling.classifier import probabilities
from evaluation.labelling.learning import item_features
from evaluation.ratings.label_files import load_labels
from evaluation.ratings.labels import read_labels
from evaluation.ratings.rubrics import store_rubric

BEHAVIOURS = ["question", "reflection", "therapist_input", "other"]
RUBRIC = {
    "name": "annomi",
    "target": "turn",
    "criteria": [
        {"key": "behaviour", "question": "What does the therapist mainly do?", "options": BEHAVIOURS},
        {
            "key": "talk",
            "question": "What kind of talk is the client's?",
            "options": ["change", "neutral", "sustain"],
        },
    ],
}
SAMPLES, SAMPLED_DIALOGUES, TRAINING_DIALOGUES = 500, 20, 30


def labels_file(path: Path) -> bytes:
    """AnnoMI counts turns from 0."""
    table = csv.writer(content := io.StringIO())
    table.writerow(["dialogue_id", "turn", "rater", "behaviour", "talk"])
    with path.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            labels = [row[name] for name in ("annotator_id", "main_therapist_behaviour", "client_talk_type")]
            table.writerow([row["transcript_id"], int(row["utterance_id"]) + 1, *labels])
    return content.getvalue().encode()


def measure_coverage(study: Study) -> None:
    """The classifier learns from some dialogues.

    The rest are the corpus, and samples are drawn from those.
    """
    rated, chance = study.rounds.get(), np.random.default_rng(study.seed)
    people = read_labels(rated).people["behaviour"]
    items = [item for item in rated.items.prefetch_related("dialogue").order_by("pk") if item.pk in people]
    features, truth = item_features(study, items, Watcher()), np.array([people[item.pk] for item in items])
    dialogues = np.array([item.dialogue_id for item in items])
    trains = np.isin(dialogues, chance.choice(np.unique(dialogues), TRAINING_DIALOGUES, replace=False))
    scores = probabilities(features[trains], truth[trains], BEHAVIOURS, features[~trains])
    model, truth, dialogues = np.array(BEHAVIOURS)[scores.argmax(axis=1)], truth[~trains], dialogues[~trains]
    samples = [
        np.isin(dialogues, chance.choice(np.unique(dialogues), SAMPLED_DIALOGUES, replace=False))
        for _ in range(SAMPLES)
    ]
    for option in BEHAVIOURS:
        hits, share, covered, widths, alone = (
            (model == option).astype(float),
            fmean(truth == option),
            [],
            [],
            [],
        )
        for checked in samples:
            size, weights = dialogues.max() + 1, np.ones(len(hits))
            seen = Observed(1.0 * (truth[checked] == option), weights[checked], dialogues[checked], size)
            corrected = corrected_mean(seen, hits[checked], Observed(hits, weights, dialogues, size), SHARE)
            (low, high), (lowest, highest) = corrected.interval or SHARE, mean_of(seen).interval or SHARE
            covered.append(low <= share <= high)
            widths.append(high - low)
            alone.append(highest - lowest)
        print(
            f"{option:<16} true {share:.3f}, model {hits.mean():.3f}, covered {fmean(covered):.1%}, "
            f"{1 - fmean(widths) / fmean(alone):.0%} narrower than people alone"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_file", type=Path)
    path, study = parser.parse_args().data_file, reflect.study("annomi")
    study.load(path)
    load_labels(Study.objects.get(), store_rubric(RUBRIC), labels_file(path), "labels.csv", ReadOptions())
    print("Fleiss' kappa:", study.ratings()["rounds"][0]["fleiss_kappa"])
    began = time.perf_counter()
    print(
        study.label("annomi", learn=True, speaker="therapist").summary, f"{time.perf_counter() - began:.0f} s"
    )
    measure_coverage(Study.objects.get())
    print(study.forecast(round=1, speaker="client").summary)


if __name__ == "__main__":
    main()

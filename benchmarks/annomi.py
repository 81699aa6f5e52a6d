"""Measures the classifier, corrected shares and forecaster: python -m benchmarks.annomi annomi_full.csv"""

import argparse
import csv
import io
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import numpy as np

import benchmarks.scratch  # noqa: F401
from collection.lib.sources import Source

# isort: split

import reflect
from collection.lib.watching import Watcher
from collection.models import Study
from evaluation.figures.correction import corrected_mean
from evaluation.figures.intervals import SHARE, Observed, mean_of, width
from evaluation.labelling.classifier import out_of_fold
from evaluation.labelling.learning import item_features
from evaluation.ratings.labels import read_labels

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
SAMPLES, SAMPLED_TURNS = 300, 200


def labels_file(path: Path) -> bytes:
    """AnnoMI counts turns from 0."""
    table = csv.writer(content := io.StringIO())
    table.writerow(["dialogue_id", "turn", "rater", "behaviour", "talk"])
    with path.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            labels = [row[name] for name in ("annotator_id", "main_therapist_behaviour", "client_talk_type")]
            table.writerow([row["transcript_id"], int(row["utterance_id"]) + 1, *labels])
    return content.getvalue().encode()


def measure_coverage(study: Study, path: Path) -> None:
    """The classifier learns from each sample of turns, and that same sample corrects it."""
    rated, chance = study.rounds.get(), np.random.default_rng(study.seed)
    people = read_labels(rated).people["behaviour"]
    items = [item for item in rated.items.prefetch_related("dialogue").order_by("pk") if item.pk in people]
    features, dialogues = (
        item_features(study, items, Watcher()),
        np.array([item.dialogue_id for item in items]),
    )
    with path.open(newline="", encoding="utf-8") as file:
        subtypes = {
            (row["transcript_id"], int(row["utterance_id"]) + 1): row["therapist_input_subtype"]
            for row in csv.DictReader(file)
        }
    is_advice = np.array([subtypes[item.dialogue.public_id, item.turn] == "advice" for item in items])
    criteria = [
        (np.array([people[item.pk] for item in items]), BEHAVIOURS, BEHAVIOURS),
        (np.where(is_advice, "advice", "no"), ["advice", "no"], ["advice"]),
    ]
    for truth, options, shown in criteria:
        found, size = defaultdict(list), dialogues.max() + 1
        for order in (chance.permutation(len(items)) for _ in range(SAMPLES)):
            checked = order[:SAMPLED_TURNS]
            scores = out_of_fold(features[order], truth[checked], options, dialogues[order], Watcher())
            for option in shown:
                hits = 1.0 * (scores.argmax(axis=1) == options.index(option))
                model = Observed(hits, np.ones(len(items)), dialogues[order], size)
                seen = Observed(
                    1.0 * (truth[checked] == option), np.ones(len(checked)), dialogues[checked], size
                )
                corrected = corrected_mean(seen, hits[:SAMPLED_TURNS], model, SHARE)
                found[option].append(
                    (corrected.value, *(corrected.interval or SHARE), width(mean_of(seen).interval or SHARE))
                )
        for option, rows in found.items():
            share, (values, lows, highs, alone) = fmean(truth == option), np.array(rows).T
            print(
                f"{option:<16} true {share:.3f}, bias {values.mean() - share:+.3f}, "
                f"covered {fmean((lows <= share) & (share <= highs)):.1%}, "
                f"{1 - (highs - lows).mean() / alone.mean():.0%} narrower than people alone"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_file", type=Path)
    path, study = parser.parse_args().data_file, reflect.study("annomi")
    study.load(path)
    study.load_labels(Source("labels.csv", labels_file(path)), reflect.rubric(RUBRIC))
    print("Fleiss' kappa:", study.ratings()["rounds"][0]["fleiss_kappa"])
    began = time.perf_counter()
    print(
        study.label("annomi", learn=True, speaker="therapist").summary, f"{time.perf_counter() - began:.0f} s"
    )
    measure_coverage(Study.objects.get(), path)
    print(study.forecast(round=1, speaker="client").summary)


if __name__ == "__main__":
    main()

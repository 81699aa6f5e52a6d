"""A small text classifier that trains on a CPU: logistic regression on sentence vectors and TF-IDF."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from collection.lib.chunks import in_chunks
from collection.lib.text import word_count, words
from collection.lib.watching import Watcher
from collection.models import Study
from collection.studies.embeddings import embed

FOLDS = 5
TEXTS_AT_ONCE = 500
# The first and last words of a turn say much about its act, as in "So you…" and "…, right?".
EDGE_WORDS = 3


def vectors_of(study: Study, texts: Sequence[str], watcher: Watcher) -> Any:
    distinct, vectors = list(dict.fromkeys(texts)), dict[str, Any]()
    watcher.start("Embedding", len(distinct))
    for some in in_chunks(sorted(distinct, key=len), TEXTS_AT_ONCE):
        vectors |= embed(study, some)[0]
        watcher.advance(len(some))
    return np.array([vectors[text] for text in texts])


def marks_of(text: str) -> list[str]:
    parts = re.split(r"(?<=[.?!。？！؟])\s+", text.casefold())
    sentences = [each.split() for each in parts if each.strip()] or [[""]]
    edges = {"first": sentences[0], "last": sentences[-1], "end": sentences[-1][::-1]}
    return [
        *(
            f"{name} {' '.join(words[:count])}"
            for name, words in edges.items()
            for count in range(1, EDGE_WORDS + 1)
        ),
        f"length {int(2 * np.log2(1 + word_count(text)))}",
        f"ends {text.strip()[-1:]}",
        f"asks {min(2, sum(map(text.count, '?？؟')))}",
    ]


def features_of(texts: Sequence[str], vectors: Any) -> Any:
    """Makes each text's features. No label goes into them, so they serve every fold."""
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfVectorizer

    def tokens(text: str) -> list[str]:
        plain = ["", *words(text)]
        return [*plain, *map(" ".join, pairwise(plain))]

    counted = [
        TfidfVectorizer(analyzer=each, sublinear_tf=True, max_features=50_000).fit_transform(texts)
        for each in (tokens, marks_of)
    ]
    return sparse.hstack([sparse.csr_matrix(vectors), *counted], format="csr")


def probabilities(features: Any, labels: Any, classes: Sequence[str], wanted: Any, *, penalty: float) -> Any:
    """For each row of `wanted`, a probability for each class. One that was never seen gets none."""
    from sklearn.linear_model import LogisticRegression

    found, seen = np.zeros((wanted.shape[0], len(classes))), sorted(set(labels))
    columns = [list(classes).index(each) for each in seen]
    if len(seen) == 1 or not wanted.shape[0]:
        found[:, columns] = 1
    else:
        model = LogisticRegression(C=1 / penalty, class_weight="balanced", max_iter=300).fit(features, labels)
        found[:, columns] = model.predict_proba(wanted)
    return found


def out_of_fold(
    features: Any,
    labels: Any,
    classes: Sequence[str],
    dialogues: Any,
    watcher: Watcher,
    *,
    penalty: float = 1,
) -> Any:
    """Each row's probabilities, from a classifier that never saw its dialogue. The first rows have `labels`.

    The other rows are shared among the same classifiers, so the labelled rows show how often those err.
    """
    from sklearn.model_selection import GroupKFold

    labelled = dialogues[: len(labels)]
    found, folds = np.zeros((len(dialogues), len(classes))), min(FOLDS, len(set(labelled)))
    others = np.setdiff1d(dialogues, labelled)
    watcher.start("Cross-validating", folds)
    for number, (train, held_out) in enumerate(GroupKFold(folds).split(labels, groups=labelled)):
        test = np.flatnonzero(np.isin(dialogues, [*labelled[held_out], *others[number::folds]]))
        found[test] = probabilities(features[train], labels[train], classes, features[test], penalty=penalty)
        watcher.advance(1)
    return found

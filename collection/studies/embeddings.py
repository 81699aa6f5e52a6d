"""Sentence vectors. Importing this module is cheap; torch loads with the first model."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from collection.db.steps import delete_in_steps, in_steps
from collection.lib.chunks import in_chunks
from collection.lib.errors import ReflectError, Remedy
from collection.lib.long_lived import loading_for_good
from collection.lib.pretrained import cache_first, revision_of
from collection.models import Embedding, Study
from collection.studies.revisions import ModelUse, Purpose

Vector = NDArray[np.float32]
BATCH_SIZE = 32
MOST_THREADS = 8  # A tenth of a batch's time is Python, which threads take turns at.
VECTORS_PER_STEP = 4_000
DIGESTS_PER_QUERY = 2_000
ROUGH_TOKEN = re.compile(r"\w{1,9}|\S")
PICK_AGAIN = Remedy("To do so", redo=True)


def load_model(name: str, revision: str = "") -> Any:
    """Returns the model at the revision or, without one, as the cache or its folder has it now."""
    if not (revision or revision_of(name)):
        model_at.cache_clear()
        model_at(name, "")  # Its revision is known once it has been downloaded.
    return model_at(name, revision or revision_of(name))


@lru_cache(maxsize=1)
def model_at(name: str, revision: str) -> Any:
    try:
        model = cache_first(model_class(), name, revision, if_changed=PICK_AGAIN, index="modules.json")
    except ReflectError as error:
        if error.code == "model_changed":
            advice = "To go on with the model as it is now, have base turns selected again."
            raise ReflectError(f"{error}\n{advice}", *error.remedies, code=error.code) from error
        raise ReflectError(
            f"{error}\nGive the study the name of a Hugging Face model, or a folder.",
            Remedy("To name another", model=None),
            code=error.code,
        ) from error
    model.encode(
        [""], show_progress_bar=False
    )  # The first call sets up the tokenizer, which threads can't share.
    return model


@cache
def model_class() -> Any:
    with loading_for_good():
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging as transformers_logging
    transformers_logging.disable_progress_bar()
    return SentenceTransformer


def model_of(study: Study) -> Any:
    """Returns the study's model at the revision that made its vectors, since another's don't compare."""
    use = ModelUse(study, Purpose.SENTENCES)
    kept = use.last_revision(study.model) if study.embeddings.exists() else ""
    model = load_model(study.model, kept)
    use.record(study.model, kept or revision_of(study.model))
    return model


def digest_of(study: Study, text: str) -> str:
    return hashlib.sha256(f"{study.model}\n{text}".encode()).hexdigest()


def embed(study: Study, texts: Iterable[str]) -> tuple[dict[str, Vector], int]:
    """Returns each text's unit vector, and how many texts the model had to see for the first time."""
    by_digest = {digest_of(study, text): text for text in texts}
    rows = study.embeddings.values_list("digest", "vector")
    stored = (row for some in in_chunks(by_digest, DIGESTS_PER_QUERY) for row in rows.filter(digest__in=some))
    vectors = {digest: np.frombuffer(vector, dtype=np.float32) for digest, vector in stored}
    missing = [digest for digest in by_digest if digest not in vectors]
    # A batch is padded to its longest text. The library sorts by characters, which match tokens less well.
    missing.sort(key=lambda digest: len(ROUGH_TOKEN.findall(by_digest[digest])))
    if missing:
        vectors.update(
            zip(missing, encode(model_of(study), [by_digest[each] for each in missing]), strict=True)
        )
    for some in in_steps(missing, VECTORS_PER_STEP):
        new = (Embedding(study_id=study.pk, digest=each, vector=vectors[each].tobytes()) for each in some)
        Embedding.objects.bulk_create(new, batch_size=500, ignore_conflicts=True)
    return {text: vectors[digest] for digest, text in by_digest.items()}, len(missing)


def encode(model: Any, texts: list[str]) -> list[Vector]:
    """Gives each core a batch of its own, which is faster than having all cores share each small matrix."""
    import torch

    def encode_batch(batch: list[str]) -> Any:
        return model.encode(batch, normalize_embeddings=True, show_progress_bar=False).astype(np.float32)

    batches, cores = list(in_chunks(texts, BATCH_SIZE)), torch.get_num_threads()
    threads = min(cores, len(batches), MOST_THREADS)
    torch.set_num_threads(cores // threads)
    try:
        with ThreadPoolExecutor(threads) as pool:
            return [vector for encoded in pool.map(encode_batch, batches) for vector in encoded]
    finally:
        torch.set_num_threads(cores)


@contextmanager
def keeping_no_erased_text(study: Study) -> Iterator[None]:
    """Drops the study's vectors if a worker was erased while the block read and embedded workers' text.

    An erasure drops the vectors too, but text that was read before that could be embedded after it.
    """
    erased = study.workers.exclude(erased_at=None)
    finished = list(erased.filter(decision_under_way=False).values_list("pk", flat=True))
    try:
        yield
    finally:
        if erased.exclude(pk__in=finished).exists():
            drop_vectors(study)


def drop_vectors(study: Study) -> None:
    """Deletes all of the study's vectors, under any model, since a vector doesn't say whose text it is."""
    delete_in_steps(study.embeddings.all())

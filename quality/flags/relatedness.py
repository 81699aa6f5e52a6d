"""Whether a response belongs to its dialogue, judged against a sample of the study's other dialogues."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from collection.lib.chunks import in_chunks
from collection.models import Assignment, Dialogue, Inference, Response, Study
from quality.flags.answers import Answer, quoted, read_responses, response_vectors, responses_of, vectors_of
from quality.flags.scoring import Matrix, following, priority, relatedness
from quality.models import Flag, TaskScore

UNRELATED_BELOW = 0.25
BACKGROUND_DIALOGUES = 100
CHARACTERS_OF_CONTEXT = 1_000
RESPONSES_AT_ONCE = 2_000
FEWEST_REPLIES_TO_MATCH = 4
DISCARDED = [Assignment.Status.EXCLUDED, Assignment.Status.VOID]


@dataclass
class Profile:
    """What a dialogue is about, as vectors."""

    turns: Matrix
    inferences: Matrix
    responses: Matrix
    response_workers: list[int]

    def context(self, basis: Matrix) -> Matrix:
        return self.turns + self.inferences + basis

    def peers(self, *, without_worker: int | None = None) -> Matrix:
        """The mean response, without the worker's own, so that five stray ones can't vouch for each other."""
        others = self.responses[[worker != without_worker for worker in self.response_workers]]
        return np.asarray(others.sum(axis=0) / max(1, len(others)))


def last_words(dialogue: Dialogue) -> str:
    """The end of a dialogue, which a reply is about. The model reads only the start of a long text."""
    return " ".join(dialogue.utterances)[-CHARACTERS_OF_CONTEXT:]


def read_profiles(study: Study, dialogue_ids: Collection[int]) -> dict[int, Profile]:
    """Reads the dialogues' profiles. Each must have an inference, as any with a response does."""
    turns = {each.pk: last_words(each) for each in Dialogue.objects.filter(pk__in=dialogue_ids)}
    inferences, responses, workers = defaultdict(list), defaultdict(list), defaultdict(list)
    for pk, text in Inference.objects.filter(dialogue__in=dialogue_ids).values_list("dialogue", "text"):
        inferences[pk].append(text)
    rows = Response.objects.filter(inference__dialogue__in=dialogue_ids)
    for answer in read_responses(rows.exclude(assignment__status__in=DISCARDED)):
        responses[answer.dialogue_id].append(answer.text)
        workers[answer.dialogue_id].append(answer.worker_id)
    texts = (text for pk in turns for text in (turns[pk], *inferences[pk], *responses[pk]))
    vectors = vectors_of(study, texts)
    return {
        pk: Profile(
            turns=vectors[shown],
            inferences=np.mean([vectors[text] for text in inferences[pk]], axis=0),
            responses=np.array([vectors[text] for text in responses[pk]]).reshape(-1, len(vectors[shown])),
            response_workers=workers[pk],
        )
        for pk, shown in turns.items()
    }


def read_background(study: Study) -> dict[int, Profile]:
    """The dialogues of the responses with the lowest lots: a seeded sample that changes slowly."""
    drawn = responses_of(study).exclude(assignment__status__in=DISCARDED).order_by("lot", "pk")
    ids = drawn.values_list("inference__dialogue", flat=True)[: 5 * BACKGROUND_DIALOGUES]
    return read_profiles(study, list(dict.fromkeys(ids))[:BACKGROUND_DIALOGUES])


def score(study: Study, responses: list[Answer], background: dict[int, Profile]) -> list[float]:
    profiles = background | read_profiles(study, {each.dialogue_id for each in responses} - background.keys())
    vectors = response_vectors(study, responses)
    own = np.array([vectors[answer.text] for answer in responses])
    shape = (len(background), own.shape[1])
    peers = [profiles[each.dialogue_id].peers(without_worker=each.worker_id) for each in responses]
    other_contexts = [each.context(each.inferences) for each in background.values()]
    scores = relatedness(
        own,
        contexts=np.array([profiles[each.dialogue_id].context(vectors[each.basis]) for each in responses]),
        peers=np.array(peers),
        other_contexts=np.array(other_contexts).reshape(shape),
        other_peers=np.array([each.peers() for each in background.values()]).reshape(shape),
        is_other=np.not_equal.outer([each.dialogue_id for each in responses], list(background)),
    )
    return [float(each) for each in scores]


def relatedness_scores(study: Study) -> dict[int, float]:
    """Every response's score by its id. Lower is less related."""
    responses = read_responses(responses_of(study).order_by("inference__dialogue", "pk"))
    background = read_background(study)
    scores: dict[int, float] = {}
    for some in in_chunks(responses, RESPONSES_AT_ONCE):
        scores.update(zip((answer.pk for answer in some), score(study, some, background), strict=True))
    return scores


def scores_of(study: Study, responses: list[Answer]) -> list[float]:
    return score(study, responses, read_background(study)) if responses else []


def task_scores(study: Study, responses: list[Answer], scores: list[float]) -> Iterator[TaskScore]:
    vectors = response_vectors(study, responses)
    by_task = defaultdict(list)
    for answer, value in zip(responses, scores, strict=True):
        by_task[answer.assignment_id].append((vectors[answer.text], vectors[answer.basis], value))
    for pk, rows in by_task.items():
        replies, inferences, values = map(np.array, zip(*rows, strict=True))
        follows = following(replies, inferences) if len(rows) >= FEWEST_REPLIES_TO_MATCH else None
        yield TaskScore(assignment_id=pk, relatedness=float(values.mean()), follows=follows)


def unrelated_flags(study: Study, responses: list[Answer], scores: list[float]) -> Iterator[Flag]:
    for answer, value in zip(responses, scores, strict=True):
        if value < UNRELATED_BELOW:
            reason = (
                "The response may be off topic, or so general that it would fit anywhere. It has little "
                f"in common with the dialogue or with {answer.basis_name}: {quoted(answer.basis)}"
            )
            rank = priority(value, UNRELATED_BELOW, -1.5, (0.3, 0.9))
            yield answer.flag(study, Flag.Kind.UNRELATED, reason, rank, answer.basis_worker_id)

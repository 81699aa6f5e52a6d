"""Whether a response belongs to its dialogue, judged against a sample of the study's other dialogues.

Inferences count as a part of the dialogue, except in a study with a control. There they would raise the
scores of those who saw them, so every reply is judged without them.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from collection.lib.chunks import in_chunks
from collection.models import Assignment, Dialogue, Inference, Response, Study
from quality.controls import dialogue_path
from quality.flags.answers import Answer, quoted, read_responses, response_vectors, responses_of, vectors_of
from quality.flags.scoring import Matrix, following, priority, relatedness
from quality.models import Flag, TaskScore

# Scores without inferences are lower and more spread out, so they have a lower threshold.
UNRELATED_BELOW, UNRELATED_WITHOUT_INFERENCES = 0.25, 0.0
BACKGROUND_DIALOGUES = 100
CHARACTERS_OF_CONTEXT = 1_000
RESPONSES_AT_ONCE = 2_000
FEWEST_REPLIES_TO_MATCH = 4
DISCARDED = [Assignment.Status.EXCLUDED, Assignment.Status.VOID]


@dataclass
class Profile:
    """What a dialogue is about, as vectors."""

    conversation: int
    turns: Matrix
    inferences: Matrix  # Their mean, or zeros where they don't count.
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
    """Reads the dialogues' profiles. Without a control, any that has a response has an inference."""
    dialogues = Dialogue.objects.in_bulk(dialogue_ids)
    turns = {pk: last_words(each) for pk, each in dialogues.items()}
    inferences, responses, workers = defaultdict(list), defaultdict(list), defaultdict(list)
    written = Inference.objects.filter(dialogue__in=[] if study.has_control else dialogue_ids)
    for pk, text in written.values_list("dialogue", "text"):
        inferences[pk].append(text)
    rows = Response.objects.filter(**{f"{dialogue_path(study)}__in": dialogue_ids})
    for answer in read_responses(rows.exclude(assignment__status__in=DISCARDED)):
        responses[answer.dialogue_id].append(answer.text)
        workers[answer.dialogue_id].append(answer.worker_id)
    texts = (text for pk in turns for text in (turns[pk], *inferences[pk], *responses[pk]))
    vectors = vectors_of(study, texts)
    return {
        pk: Profile(
            conversation=dialogues[pk].conversation_id,
            turns=vectors[shown],
            inferences=np.mean([vectors[text] for text in inferences[pk]] or [0 * vectors[shown]], axis=0),
            responses=np.array([vectors[text] for text in responses[pk]]).reshape(-1, len(vectors[shown])),
            response_workers=workers[pk],
        )
        for pk, shown in turns.items()
    }


def read_background(study: Study) -> dict[int, Profile]:
    """The dialogues of the responses with the lowest lots: a seeded sample that changes slowly."""
    drawn = responses_of(study).exclude(assignment__status__in=DISCARDED).order_by("lot", "pk")
    ids = drawn.values_list(dialogue_path(study), flat=True)[: 5 * BACKGROUND_DIALOGUES]
    return read_profiles(study, list(dict.fromkeys(ids))[:BACKGROUND_DIALOGUES])


def score(study: Study, responses: list[Answer], background: dict[int, Profile]) -> list[float]:
    profiles = background | read_profiles(study, {each.dialogue_id for each in responses} - background.keys())
    vectors = response_vectors(study, responses)
    own = np.array([vectors[answer.text] for answer in responses])
    shape = (len(background), own.shape[1])
    peers = [profiles[each.dialogue_id].peers(without_worker=each.worker_id) for each in responses]
    other_contexts = [each.context(each.inferences) for each in background.values()]
    bases = 0 * own if study.has_control else np.array([vectors[each.basis] for each in responses])
    scores = relatedness(
        own,
        contexts=np.array(
            [profiles[each.dialogue_id].context(basis) for each, basis in zip(responses, bases, strict=True)]
        ),
        peers=np.array(peers),
        other_contexts=np.array(other_contexts).reshape(shape),
        other_peers=np.array([each.peers() for each in background.values()]).reshape(shape),
        is_other=np.not_equal.outer(
            [each.place.conversation for each in responses],
            [each.conversation for each in background.values()],
        ),
    )
    return [float(each) for each in scores]


def relatedness_scores(study: Study) -> dict[int, float]:
    """Every response's score by its id. Lower is less related."""
    responses = read_responses(responses_of(study).order_by(dialogue_path(study), "pk"))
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
        by_task[answer.assignment_id].append((answer, value))
    for pk, rows in by_task.items():
        based, follows = [answer for answer, _ in rows if not answer.is_control], None
        if len(based) >= FEWEST_REPLIES_TO_MATCH:
            replies = np.array([vectors[each.text] for each in based])
            follows = following(replies, np.array([vectors[each.basis] for each in based]))
        yield TaskScore(assignment_id=pk, relatedness=fmean(value for _, value in rows), follows=follows)


def unrelated_flags(study: Study, responses: list[Answer], scores: list[float]) -> Iterator[Flag]:
    by_turns_alone = study.has_control
    threshold = UNRELATED_WITHOUT_INFERENCES if by_turns_alone else UNRELATED_BELOW
    for answer, value in zip(responses, scores, strict=True):
        if value < threshold:
            ending = "." if by_turns_alone else f" or with {answer.basis_name}: {quoted(answer.basis)}"
            reason = (
                "The response may be off topic, or so general that it would fit anywhere. It has little "
                f"in common with the dialogue{ending}"
            )
            quotes = None if by_turns_alone else answer.basis_worker_id
            yield answer.flag(
                study, Flag.Kind.UNRELATED, reason, priority(value, threshold, -1.5, (0.3, 0.9)), quotes
            )

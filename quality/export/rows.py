"""The formats with a row for each answer."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from django.db.models import QuerySet

from collection.models import Assignment, Dialogue, Inference, Question, Response, Study, Visit
from quality.export.records import Columns, Record, in_pages
from quality.models import Flag
from quality.reports.authors import author_named, has_model_authors
from quality.verdicts import Verdict, exported_responses, verdict_of

FLAT_COLUMNS = {
    "dialogue_id": "string", "dimension": "string", "question": "string", "inference": "string",
    "response": "string", "worker": "string", "yes_votes": "int", "no_votes": "int", "spot_check": "string",
    "flags": "list",
}  # fmt: skip
RAW_COLUMNS = {
    "dialogue_id": "string", "kind": "string", "dimension": "string", "inference_id": "int",
    "inference": "string", "verdict": "string", "ruled": "bool", "plausible": "bool", "replacement": "string",
    "response": "string", "worker": "string", "status": "string", "rejected": "bool", "dropped": "bool",
    "exported": "bool", "spot_check": "string", "flags": "list", "submitted_at": "time", "seconds": "int",
    "dropped_as": "string",
}  # fmt: skip
SPOT_CHECK_RESULTS = {
    (True, True): "passed",
    (True, False): "not based on the inference",
    (False, True): "not sensible",
    (False, False): "failed both",
    (None, None): "waiting",
}


WORK_FIELDS = ["assignment", "assignment__worker__pseudonym", "assignment__worker__unidentified"]
CHECK_FIELDS = ["spot_check", "spot_check__sensible", "spot_check__based_on_inference"]


class Written(NamedTuple):
    """An inference. A model instance for every row would take longer than the export's queries."""

    pk: int
    question: Question
    text: str
    yes_votes: int
    no_votes: int
    author: str
    more: tuple[Any, ...]


def by_inference(
    responses: QuerySet[Response], page: list[Dialogue], *fields: str, also: Sequence[Any] = ()
) -> Iterator[tuple[Dialogue, Written, list[tuple[Any, ...]]]]:
    """The page's inferences in order, with those fields of their responses, and `also` of their own."""
    if not page:
        return
    questions = Question.objects.filter(study=page[0].study_id).in_bulk()
    dialogues, rows = {each.pk: each for each in page}, defaultdict(list)
    responses = responses.filter(inference__dialogue__in=page).order_by("pk")
    for row in responses.values_list("inference", *fields):
        rows[row[0]].append(row[1:])
    inferences = Inference.objects.filter(dialogue__in=page).order_by("dialogue", "question__position", "pk")
    columns = ["dialogue", "pk", "question", "text", "yes_votes", "no_votes", "assignment__worker__model"]
    for dialogue, pk, question, text, yes, no, model, *more in inferences.values_list(*columns, *also):
        written = Written(pk, questions[question], text, yes, no, author_named(model), tuple(more))
        yield dialogues[dialogue], written, rows[pk]


def check_result(check_id: int | None, sensible: bool | None, based: bool | None) -> str:
    return SPOT_CHECK_RESULTS[sensible, based] if check_id else "not sampled"


def pseudonym(work: Assignment) -> str:
    return "unknown" if work.worker.unidentified else work.worker.pseudonym


class PageFlags:
    """The kinds of flag that were not dismissed. A flag on a whole task goes with each of its answers."""

    def __init__(self, page: list[Dialogue]) -> None:
        flags = Flag.objects.filter(assignment__task__dialogue__in=page).exclude(state=Flag.State.DISMISSED)
        self.kinds: dict[tuple[int, int | None], list[str]] = defaultdict(list)
        rows = flags.values_list("assignment", "inference", "response", "kind")
        for work, inference, response, kind in rows:
            self.kinds[work, inference or response].append(kind)

    def on(self, work_id: int, answer_id: int) -> list[str]:
        return sorted(self.kinds.get((work_id, answer_id), []) + self.kinds.get((work_id, None), []))


def flat_rows(study: Study) -> Iterator[Record]:
    exported, names_authors = exported_responses(study), has_model_authors(study)
    fields = ["pk", "text", *WORK_FIELDS, *CHECK_FIELDS]
    for page in in_pages(study.dialogues.all()):
        flags = PageFlags(page)
        for dialogue, inference, rows in by_inference(exported, page, *fields):
            question = inference.question.asked_in(dialogue) if rows else ""
            for pk, text, work_id, worker, is_unknown, *check in rows:
                yield {
                    "dialogue_id": dialogue.public_id,
                    "dimension": inference.question.dimension,
                    "question": question,
                    "inference": inference.text,
                    "response": text,
                    "worker": "unknown" if is_unknown else worker,
                    "yes_votes": inference.yes_votes,
                    "no_votes": inference.no_votes,
                    "spot_check": check_result(*check),
                    "flags": flags.on(work_id, pk),
                    **({"author": inference.author} if names_authors else {}),
                }


def raw_rows(study: Study) -> Iterator[Record]:
    """Each inference, followed by every vote on it. Work that its worker withdrew is not there."""
    names_authors = has_model_authors(study)
    standing = Response.objects.exclude(assignment__visit__state=Visit.State.RETURNED)
    own = ["assignment", verdict_of(study), "ruling"]
    votes = ["pk", "assignment", "plausible", "replacement", "text", "removal__ground", *CHECK_FIELDS]
    for page in in_pages(study.dialogues.all()):
        flags, (work, erased, returned) = PageFlags(page), provenance(page)
        for dialogue, inference, rows in by_inference(standing, page, *votes, also=own):
            work_id, verdict, ruling = inference.more
            about = dict.fromkeys(RAW_COLUMNS) | {
                "dialogue_id": dialogue.public_id,
                "dimension": inference.question.dimension,
                "inference_id": inference.pk,
                "inference": "" if work_id in returned else inference.text,
                "verdict": verdict,
                "ruled": ruling is not None,
                **({"author": inference.author} if names_authors else {}),
            }
            is_in = verdict == Verdict.KEPT and work[work_id]["status"] == Assignment.Status.COUNTED
            if work_id not in returned and work_id not in erased:
                written = {"kind": "inference", "exported": is_in, "flags": flags.on(work_id, inference.pk)}
                yield about | work[work_id] | written
            for pk, voter, plausible, replacement, text, ground, *check in rows:
                counts = work[voter]["status"] == Assignment.Status.COUNTED
                vote = {
                    "kind": "response" if plausible else "replacement",
                    "plausible": plausible,
                    "replacement": replacement or None,
                    "response": text or None,
                    "dropped": ground is not None,
                    "dropped_as": ground,
                    "exported": bool(is_in and counts and plausible and text and ground is None),
                    "spot_check": check_result(*check),
                    "flags": flags.on(voter, pk),
                }
                yield about | work[voter] | vote


def provenance(page: list[Dialogue]) -> tuple[dict[int, Record], set[int], set[int]]:
    """What the raw format says of each assignment; and those that were erased, and that were returned."""
    submitted = Assignment.objects.filter(task__dialogue__in=page).exclude(submitted_at=None)
    who = ["worker__pseudonym", "worker__unidentified", "worker__erased_at"]
    rows = submitted.values_list("pk", *who, "status", "visit__state", "submitted_at", "seconds")
    work, erased, returned = {}, set(), set()
    for pk, worker, is_unknown, erased_at, status, state, submitted_at, seconds in rows:
        when = submitted_at.isoformat(timespec="seconds") if submitted_at else None
        work[pk] = {
            "worker": "unknown" if is_unknown else worker,
            "status": status,
            "rejected": state == Visit.State.REJECTED,
            "submitted_at": None if is_unknown else when,
            "seconds": None if is_unknown else seconds,
        }
        erased.update([pk] if erased_at else [])
        returned.update([pk] if state == Visit.State.RETURNED else [])
    return work, erased, returned


def flat_columns(study: Study) -> Columns:
    return FLAT_COLUMNS | ({"author": "string"} if has_model_authors(study) else {})


def raw_columns(study: Study) -> Columns:
    return RAW_COLUMNS | ({"author": "string"} if has_model_authors(study) else {})

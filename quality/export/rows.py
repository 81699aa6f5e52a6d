"""The formats with a row for each answer."""

from collections import defaultdict
from collections.abc import Iterator

from django.db.models import QuerySet

from collection.models import Assignment, Dialogue, Inference, Response, Study, Visit
from quality.export.records import Record, in_pages
from quality.models import Flag
from quality.verdicts import exported_responses, superseded_ids, verdict_of

FLAT_COLUMNS = [
    "dialogue_id", "dimension", "question", "inference", "response", "worker", "yes_votes", "no_votes",
    "spot_check", "flags",
]  # fmt: skip
RAW_COLUMNS = [
    "dialogue_id", "kind", "dimension", "inference_id", "inference", "verdict", "ruled", "plausible",
    "replacement", "response", "worker", "status", "rejected", "dropped", "exported", "spot_check", "flags",
    "submitted_at", "seconds",
]  # fmt: skip
SPOT_CHECK_RESULTS = {
    (True, True): "passed",
    (True, False): "not based on the inference",
    (False, True): "not sensible",
    (False, False): "failed both",
    (None, None): "waiting",
}


def in_order(responses: QuerySet[Response], page: list[Dialogue]) -> QuerySet[Response]:
    related = ["inference__dialogue", "inference__question", "assignment__worker", "spot_check"]
    chosen = responses.filter(inference__dialogue__in=page).select_related(*related)
    return chosen.order_by("inference__dialogue", "inference__question__position", "pk")


def spot_check_result(response: Response) -> str:
    check = getattr(response, "spot_check", None)
    return SPOT_CHECK_RESULTS[check.sensible, check.based_on_inference] if check else "not sampled"


def pseudonym(work: Assignment) -> str:
    return "unknown" if work.worker.unidentified else work.worker.pseudonym


class PageFlags:
    """The kinds of flag that were not dismissed. A flag on a whole task goes with each of its answers."""

    def __init__(self, page: list[Dialogue]) -> None:
        flags = Flag.objects.filter(assignment__task__dialogue__in=page).exclude(state=Flag.State.DISMISSED)
        self.kinds: dict[tuple[int, int | None], list[str]] = defaultdict(list)
        for work, inference, response, kind in flags.values_list(
            "assignment", "inference", "response", "kind"
        ):
            self.kinds[work, inference or response].append(kind)

    def on(self, answer: Inference | Response) -> list[str]:
        return sorted(
            self.kinds.get((answer.assignment_id, answer.pk), [])
            + self.kinds.get((answer.assignment_id, None), [])
        )


def flat_rows(study: Study) -> Iterator[Record]:
    exported = exported_responses(study)
    for page in in_pages(study.dialogues.all()):
        flags = PageFlags(page)
        for response in in_order(exported, page):
            inference = response.inference
            yield {
                "dialogue_id": inference.dialogue.public_id,
                "dimension": inference.question.dimension,
                "question": inference.question_text,
                "inference": inference.text,
                "response": response.text,
                "worker": pseudonym(response.assignment),
                "yes_votes": inference.yes_votes,
                "no_votes": inference.no_votes,
                "spot_check": spot_check_result(response),
                "flags": flags.on(response),
            }


def raw_rows(study: Study) -> Iterator[Record]:
    """Each inference, followed by every vote on it. Work that its worker withdrew is not there."""
    exported, superseded = exported_responses(study), set(superseded_ids(study))
    standing = Response.objects.exclude(assignment__visit__state=Visit.State.RETURNED)
    for page in in_pages(study.dialogues.all()):
        flags = PageFlags(page)
        exported_ids = set(exported.filter(inference__dialogue__in=page).values_list("pk", flat=True))
        votes = defaultdict(list)
        for response in in_order(standing.select_related("removal", "assignment__visit"), page):
            votes[response.inference_id].append(response)
        inferences = Inference.objects.filter(dialogue__in=page).annotate(verdict=verdict_of(study=study))
        related = ["dialogue", "question", "ruling", "assignment__worker", "assignment__visit"]
        for inference in inferences.select_related(*related).order_by("dialogue", "question__position", "pk"):
            was_withdrawn = inference.assignment.visit.state == Visit.State.RETURNED
            about = dict.fromkeys(RAW_COLUMNS) | {
                "dialogue_id": inference.dialogue.public_id,
                "dimension": inference.question.dimension,
                "inference_id": inference.pk,
                "inference": "" if was_withdrawn else inference.text,
                "verdict": inference.verdict,
                "ruled": hasattr(inference, "ruling"),
            }
            counts = (
                inference.assignment.status == Assignment.Status.COUNTED and inference.pk not in superseded
            )
            if not (was_withdrawn or inference.assignment.worker.erased_at):
                own = {"kind": "inference", "exported": counts and inference.verdict == "kept"}
                yield about | own | provenance(inference, flags)
            for response in votes[inference.pk]:
                yield (
                    about
                    | provenance(response, flags)
                    | {
                        "kind": "response" if response.plausible else "replacement",
                        "plausible": response.plausible,
                        "replacement": response.replacement or None,
                        "response": response.text,
                        "dropped": hasattr(response, "removal"),
                        "exported": response.pk in exported_ids,
                        "spot_check": spot_check_result(response),
                    }
                )


def provenance(answer: Inference | Response, flags: PageFlags) -> Record:
    work = answer.assignment
    is_timed = work.submitted_at and not work.worker.unidentified
    return {
        "worker": pseudonym(work),
        "status": work.status,
        "rejected": work.visit.state == "rejected",
        "flags": flags.on(answer),
        "submitted_at": work.submitted_at.isoformat(timespec="seconds")
        if work.submitted_at and is_timed
        else None,
        "seconds": work.seconds if is_timed else None,
    }

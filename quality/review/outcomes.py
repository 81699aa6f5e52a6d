"""Says of one answer whether it is in the data set, and if not, why."""

from collection.models import Assignment, Inference, Response
from quality.verdicts import Verdict, verdict_of


def outcome_of(answer: Inference | Response) -> tuple[Verdict, str]:
    """Returns kept for an exported answer, and otherwise undecided or filtered, with the reason."""
    if answer.assignment.status != Assignment.Status.COUNTED:
        return Verdict.FILTERED, f"its task doesn't count ({answer.assignment.get_status_display().lower()})"
    if isinstance(answer, Response):
        return outcome_of_response(answer)
    verdict, ruling = Inference.objects.values_list(verdict_of(), "ruling__keep").get(pk=answer.pk)
    if verdict == Verdict.FILTERED:
        return Verdict.FILTERED, f"the inference was {'voted down' if ruling is None else 'dropped'}"
    return Verdict(verdict), "the inference waits for votes" if verdict == Verdict.UNDECIDED else ""


def outcome_of_response(response: Response) -> tuple[Verdict, str]:
    if hasattr(response, "removal"):
        ground = response.removal.get_ground_display()
        vote = ", though its vote counts" if response.inference_id else ""
        return Verdict.FILTERED, f"the response was dropped ({ground}){vote}"
    if response.inference is None:
        return Verdict.KEPT, ""
    if response.inference.assignment.status != Assignment.Status.COUNTED:
        return Verdict.FILTERED, "its inference's task doesn't count"
    if not response.text:
        return Verdict.FILTERED, "it is a vote, which counts, without a reply"
    if not response.plausible:
        return Verdict.FILTERED, "it replies to the worker's own replacement, though its vote counts"
    return outcome_of(response.inference)

"""Erases a speaker's words from their talks, and from all that has quoted them since."""

from django.db.models import Q

from collection.lib.redaction import ERASED, without_quotations
from collection.lib.text import count_of
from collection.models import Assignment, Dialogue, Feedback, Inference, Response, Worker
from conversation.erasure import erase_talks, said_by, talks_of
from conversation.erasure_of_dialogues import dialogues_spoken_by, work_on, written_about
from conversation.models import Talk
from quality.models import Flag
from reflect_site.services import traces


def erase_speaker(worker: Worker) -> None:
    """Each step is safe to repeat. The words go last, since the others search for them."""
    if not worker.seats.exists():
        return
    study, dialogues, said = worker.study, dialogues_spoken_by(worker), list(said_by(worker))
    texts = [*said, *written_about(dialogues)]
    in_a_note = without_quotations(texts, run=traces.QUOTED_RUN, shortest=traces.SHORTEST_QUOTED)
    traces.redact_notes(study, in_a_note)
    traces.redact(Feedback.objects.filter(worker__study=study), ["question", "answer"], in_a_note)
    traces.redact(study.flags.all(), ["reason"], in_a_note)
    traces.redact(study.planted_checks.exclude(rubric=""), ["text"], in_a_note)
    # A later talk may have taken its topic from one of these dialogues.
    traces.redact(Talk.objects.filter(task__dialogue__in=dialogues), ["topic"], in_a_note)
    traces.redact(Dialogue.objects.filter(spoken_in__dialogue__in=dialogues), ["context"], in_a_note)
    work = work_on(dialogues)
    flags = Flag.objects.filter(assignment__in=work)
    answers = [Inference.objects.filter(assignment__in=work), Response.objects.filter(assignment__in=work)]
    traces.erase_reasons_about(study, [dialogues, flags, *answers])
    traces.erase_from_learners(study, texts)
    flags.delete()
    work.update(has_open_flags=False)
    erase_talks(worker, without_quotations(said, run=traces.QUOTED_RUN, shortest=traces.SHORTEST_QUOTED))


def what_talks_lose(worker: Worker) -> str:
    """Returns the sentences that an erasure's plan has about the worker's talks, if they had any."""
    if not (count := talks_of(worker).count()):
        return ""
    told = f" Their turns go from {count_of(count, 'conversation')}, with all that was inferred about them."
    dialogues = dialogues_spoken_by(worker).filter(~Q(turns__0=ERASED))
    if whole := dialogues.values("spoken_in").distinct().count():
        done = work_on(dialogues).exclude(submitted_at=None).exclude(status=Assignment.Status.WITHDRAWN)
        told += (
            f" So {'does' if whole == 1 else 'do'} {count_of(whole, 'dialogue')} made from them, with all "
            f"answers, labels and systems' replies there. Others' tasks there: {done.count():,}."
        )
    return f"{told} Nobody else loses pay."

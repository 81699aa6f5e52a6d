"""Erases the copies of a worker's text and id that stand outside their own rows."""

import json
import shutil
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from axes.models import AccessAttempt
from django.conf import settings
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce

from collection.db.kept_files import drop_files
from collection.db.locks import lock_study
from collection.db.steps import in_steps
from collection.lib.pretrained import RECORD_FILE
from collection.lib.questions import Kind, questions_in
from collection.lib.redaction import ERASED, Redactor, without_names, without_quotations
from collection.models import (
    Batch,
    Decided,
    Feedback,
    Inference,
    Job,
    Message,
    Notice,
    Payment,
    PlatformState,
    Receipt,
    Response,
    RosterMember,
    Study,
    Worker,
)
from collection.models.channel_traits import by_link
from collection.models.stages import stages_with
from collection.studies import audit
from collection.studies.cuts import of_conversations
from collection.studies.rubric_copies import RubricCopy
from collection.work.identity import with_id_in_any_case
from collection.workers.rosters import batches_in_reach, take_off_rosters
from conversation.erasure_of_dialogues import dialogues_spoken_by
from evaluation.generation.finetuning import models_of
from evaluation.models import Call, FinalLabel, Output, Rater
from evaluation.ratings.free_texts import raters_texts, rating_texts_of
from quality.models import ERASED_QUOTATION, Flag
from reflect_site.services.api_requests import forget_after_erasure
from reflect_site.services.stored_figures import forget_figures

ROWS_IN_A_STEP = 500
# Lengths in characters. A model repeats everyday phrases by itself, so only a longer run is a quotation.
QUOTED_RUN, SHORTEST_QUOTED, RUN_QUOTED_BY_A_MODEL = 20, 12, 40
UPLOAD_DROPPED = "An erasure removed the file, which may have contained that worker's text. Upload it again."
DOWNLOAD_DROPPED = "An erasure removed the file, which may have contained that worker's text."


def erase_quotations(worker: Worker) -> None:
    """Erases what quotes the worker. It searches for their own text, which must still be stored."""
    texts = list(texts_of(worker))
    redact_notes(worker.study, without_quotations(texts, run=QUOTED_RUN, shortest=SHORTEST_QUOTED))
    erase_from_ratings(worker)
    erase_from_metadata(worker, {each for each in texts if len(each) >= SHORTEST_QUOTED})
    erase_from_learners(worker.study, texts)


def erase_from_learners(study: Study, texts: list[str]) -> None:
    """Erases the texts from the replies of systems that may have learned them, and from labellers' calls."""
    by_a_model = without_quotations(texts, run=RUN_QUOTED_BY_A_MODEL, shortest=QUOTED_RUN)
    learners = [each.pk for each in study.systems.all() if each.learned_splits]
    repeating = redact(Output.objects.filter(system__in=learners), ["text", "raw_reply"], by_a_model)
    for ids in in_steps(repeating, ROWS_IN_A_STEP):
        calls = Call.objects.filter(Q(item__output__in=ids) | Q(item__other_output__in=ids))
        calls.update(prompt=ERASED, raw_reply="")


def erase_from_ratings(worker: Worker) -> None:
    """Erases the worker's answers from raters' free text on the same dialogues. Nobody else saw them."""
    own = {"assignment__worker": worker}
    answers = [
        text
        for model in (Inference, Response)
        for text in model.objects.filter(**own).values_list("text", flat=True)
    ]
    redactor = without_quotations(answers, run=RUN_QUOTED_BY_A_MODEL, shortest=QUOTED_RUN)
    for rows, fields in raters_texts(worker.study) if answers else []:
        redact(rows.filter(item__dialogue__in=worker.assignments.values("task__dialogue")), fields, redactor)


def texts_of(worker: Worker) -> Iterator[str]:
    yield from Inference.objects.filter(assignment__worker=worker).values_list("text", flat=True)
    yield from Message.objects.filter(visit__worker=worker).values_list("text", flat=True)
    replies = Response.objects.filter(assignment__worker=worker)
    for text, replacement, labels in replies.values_list("text", "replacement", "labels"):
        yield from [text, replacement, *own_words(worker.study.response_rubric, labels)]
    yield from own_words(worker.study.questionnaire, worker.questionnaire or {})
    yield from rating_texts_of(worker)
    for comment, draft in worker.assignments.values_list("comment", "draft"):
        yield from [comment, *map(str, draft.values())]


def own_words(rubric: RubricCopy, answers: dict[str, str]) -> list[str]:
    """Picks the answers that are in the worker's own words. An option's name is everyone's."""
    return [answers.get(each.key, "") for each in questions_in(rubric) if each.type == Kind.TEXT]


def erase_known_quotations(worker: Worker) -> None:
    """Clears the rows that record whom they quote."""
    Flag.objects.filter(quoted_worker=worker).update(reason=ERASED_QUOTATION)
    quoting = Feedback.objects.filter(quoted_worker=worker)
    quoting.update(question="")
    for feedback in quoting:
        Notice.objects.filter(feedback=feedback).update(text=feedback.as_message)


def erase_mentions(worker: Worker, names: list[str]) -> None:
    """Takes the worker's id and pay details out of everything but their own row."""
    redact_notes(worker.study, without_names(names))
    erase_from_metadata(worker, set(names))
    raters = Rater.objects.filter(round__study=worker.study, kind=Rater.Kind.PERSON)
    raters.filter(name=worker.platform_id).update(name=worker.pseudonym)
    take_worker_off_lists(worker)


def redact_notes(study: Study, redactor: Redactor) -> None:
    """Goes through all that researchers, platforms and error messages have written in the study."""
    rows: QuerySet[Any]
    for rows, fields in (
        (study.decisions.all(), ["reason"]),
        (study.jobs.all(), ["outcome", "error"]),
        (
            PlatformState.objects.filter(batch__study=study),
            ["warning", "stop_reason", "unread_reply", "follow_up_problem"],
        ),
        (study.uploads.all(), ["name"]),
        (study.label_loads.all(), ["file_name"]),
        (FinalLabel.objects.filter(item__round__study=study), ["note"]),
        (Feedback.objects.filter(worker__study=study), ["text"]),
        (Payment.objects.filter(visit__batch__study=study), ["reason", "error"]),
        (Notice.objects.filter(visit__batch__study=study), ["text", "error"]),
        *raters_texts(study)[2:],
        (LogEntry.objects.all(), ["object_repr"]),
    ):
        redact(rows, fields, redactor)


def redact(rows: QuerySet[Any], fields: list[str], redactor: Redactor) -> set[int]:
    """Returns the keys of the rows that changed. It holds no lock while it searches."""
    redacted, changed = lru_cache(maxsize=1024)(redactor), set()  # Most reasons are a button's.
    for field in fields:
        notes = rows.exclude(**{field: ""}).values_list("pk", field).iterator()
        found = [(pk, note) for pk, note in notes if redacted(note) != note]
        longest = rows.model._meta.get_field(field).max_length
        for some in in_steps(found, ROWS_IN_A_STEP):
            with transaction.atomic():
                for pk, note in some:
                    rows.filter(pk=pk, **{field: note}).update(**{field: redacted(note)[:longest]})
                    changed.add(pk)
    return changed


def erase_from_metadata(worker: Worker, values: set[str]) -> None:
    """Erases from dialogues' metadata, where a file of results leaves its other columns."""
    dialogues = worker.study.dialogues
    # Each cut of a conversation has its own copy of the metadata.
    seen = dialogues.filter(pk__in=worker.assignments.values("task__dialogue"))
    first_rows = seen.values(first=Coalesce("cut_of", "pk"))
    worked_on = dialogues.filter(of_conversations(first_rows))
    for pk, metadata in worked_on.exclude(metadata={}).values_list("pk", "metadata"):
        if theirs := [name for name, value in metadata.items() if isinstance(value, str) and value in values]:
            dialogues.filter(pk=pk).update(metadata=metadata | dict.fromkeys(theirs, ERASED))


def erase_reasons(worker: Worker, *, unsent_too: bool = False) -> None:
    """Clears what was written about the worker or their work, which may retell it in any words."""
    theirs = {"assignment__worker": worker}
    subjects: list[QuerySet[Any]] = [
        Worker.objects.filter(pk=worker.pk),
        worker.visits.all(),
        worker.assignments.all(),
        worker.concerns.all(),
        Inference.objects.filter(**theirs),
        Response.objects.filter(**theirs),
        Flag.objects.filter(Q(**theirs) | Q(quoted_worker=worker)),
    ]
    erase_reasons_about(worker.study, subjects)
    # What has yet to reach a platform needs its words.
    sent = Q(state__in=[Payment.State.DONE, Payment.State.CANCELLED]) | by_link("visit__batch")
    spent = Q(visit__worker=worker) & (Q() if unsent_too else sent)
    Payment.objects.filter(spent).update(reason="", error="")
    Notice.objects.filter(spent).update(text=ERASED, error="")


def erase_reasons_about(study: Study, subjects: list[QuerySet[Any]]) -> None:
    for rows in subjects:
        kind = ContentType.objects.get_for_model(rows.model)
        about = study.decisions.filter(subject_type=kind, subject_id__in=rows.values("pk"))
        about.exclude(reason="").update(reason=ERASED)


def take_worker_off_lists(worker: Worker) -> None:
    """Takes the id off rosters and allowlists, in any case of letters that isn't another worker's."""
    listed_as = with_id_in_any_case(RosterMember.objects.all(), worker.platform_id)
    others = listed_as.exclude(platform_id__in=worker.study.workers.values("platform_id"))
    for spelling in {worker.platform_id, *others.values_list("platform_id", flat=True)}:
        take_off_lists(spelling, worker.study, answerable_for_erasing(worker))


def answerable_for_erasing(worker: Worker) -> User | None:
    """The account whose rights an erasure has. One that came in a pack has those of whoever unpacked it."""
    of_the_worker = audit.history(worker).filter(action=Decided.ERASED)
    of_the_study = audit.history(worker.study).filter(action__in=[Decided.UNPACKED, Decided.MOVED_HERE])
    decision = (of_the_worker | of_the_study).first()
    return decision.actor if decision else None


def take_off_lists(platform_id: str, study: Study | None, eraser: User | None) -> None:
    """Takes the id off the rosters and allowlists that an erasure in this study reaches."""
    take_off_rosters(platform_id, study, eraser)
    naming = batches_in_reach(study, eraser).filter(
        Q(terms__icontains=platform_id) | Q(platform_state__filters__icontains=platform_id)
    )
    for pk, study_id in naming.values_list("pk", "study"):
        with transaction.atomic():
            lock_study(study_id)
            batch = Batch.objects.get(pk=pk)
            if platform_id in batch.terms.allowlist:
                others = tuple(each for each in batch.terms.allowlist if each != platform_id)
                # An empty allowlist would admit everyone.
                batch.remember(terms=batch.terms.but(allowlist=others or (ERASED,)))
            for state in PlatformState.objects.filter(batch=batch):
                for each in state.filters:
                    if platform_id in each.get("selected_values", []):
                        each["selected_values"].remove(platform_id)
                state.save(update_fields=["filters"])


@transaction.atomic
def drop_kept_uploads(study: Study, *, up_to: datetime) -> None:
    """Drops all kept uploads unsearched, since a file may be compressed or in any encoding."""
    jobs = study.jobs.filter(kind__in=Job.READ_A_FILE, created_at__lte=up_to, file__isnull=False)
    study.uploads.filter(job__in=jobs).update(fields=[], preview=[])
    jobs.update(state=Job.State.CANCELLED, outcome=UPLOAD_DROPPED, error="")
    drop_files(study.kept_files.filter(job__in=jobs))


@transaction.atomic
def drop_downloads(study: Study) -> None:
    """Drops the downloads and figures that are stored or being made. Call it once the rows are erased."""
    if study.being_unpacked:  # It has none, and the job that unpacks it must go on.
        return
    kinds = [Job.Kind.DOWNLOAD, Job.Kind.PACK]
    jobs = study.jobs.filter(Q(file__isnull=False) | Q(state__in=Job.UNFINISHED), kind__in=kinds)
    jobs.update(state=Job.State.CANCELLED, outcome=DOWNLOAD_DROPPED, error="")
    drop_files(study.kept_files.filter(Q(job=None) | Q(job__kind__in=kinds)))
    forget_figures(study)
    forget_after_erasure(study)


def forget_admin_messages() -> None:
    """Clears the admin's stored answers and unread messages. They don't say which study they are about."""
    # A review queue's form that comes again is refused without its receipt, as older than its decision.
    Receipt.objects.exclude(json="").delete()
    Receipt.objects.exclude(messages=[]).update(messages=[])
    for pk, location in Receipt.objects.filter(location__contains="?").values_list("pk", "location"):
        Receipt.objects.filter(pk=pk).update(location=location.partition("?")[0])  # A query may hold an id.
    AccessAttempt.objects.update(get_data="", post_data="")  # So may the address behind a failed login.
    SessionStore.clear_expired()
    for key in Session.objects.values_list("pk", flat=True):
        if (session := SessionStore(key)).pop("_messages", None):
            session.save()


def model_folders(study: Study) -> set[Path]:
    """Returns the folders of the study's fine-tuned models that are in the home."""
    named = {Path(each.details["folder"]) for each in study.systems.all() if "folder" in each.details}
    in_the_home = (each for each in named if settings.REFLECT_HOME in each.parents)
    return {each for each in [*models_of(study).glob("*"), *in_the_home] if (each / RECORD_FILE).exists()}


def delete_models_trained_on(worker: Worker, *, up_to: datetime) -> None:
    written = worker.assignments.filter(task__stage__in=stages_with(has_cohort=True)).exclude(
        submitted_at=None
    )
    dialogues = set(written.values_list("task__dialogue__public_id", flat=True))
    dialogues.update(dialogues_spoken_by(worker).values_list("public_id", flat=True))
    for folder in model_folders(worker.study):
        record = folder / RECORD_FILE
        trained_on = json.loads(record.read_text(encoding="utf-8"))["trained_on"]
        if record.stat().st_mtime <= up_to.timestamp() and dialogues.intersection(trained_on):
            shutil.rmtree(folder)

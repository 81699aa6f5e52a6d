"""Loads a file's contents into a study: its dialogues, any work, and the verdicts that follow."""

from dataclasses import dataclass

from django.db import transaction

from collection.lib.errors import ReflectError
from collection.lib.text import count_of, first_few
from collection.loading.matching import DialogueIndex
from collection.loading.records import DialogueRecord
from collection.loading.store import LoadResult, store_dialogues
from collection.loading.store_work import Work, WorkImport
from collection.loading.work_records import UNIDENTIFIED_WRITER, Contents
from collection.models import Assignment, StageNumber, Study, Visit
from collection.models.dialogues import RESPONDER
from collection.studies import audit
from collection.studies.catalog import ensure_study, has_work, lock_study
from collection.workers.exclusion import leave_out
from quality.models import Ruling
from quality.review.sampling import draw_sample
from quality.verdicts import kept_inferences

SHOWN_IN_PREVIEW = 3


@dataclass(frozen=True)
class Loaded:
    added: int
    summary: str
    notes: list[str]


@transaction.atomic
def load_contents(study: Study, contents: Contents) -> Loaded:
    notes = [unread_note(contents)] if contents.unread_columns else []
    if not contents.work:
        result = store_dialogues(study, contents.dialogues)
        return Loaded(result.added, result.summary(study), notes + result.notes())
    lock_study(study.pk)
    notes += fit_study_to(study, contents)
    result = store_new_dialogues(study, contents)
    index = DialogueIndex(study)
    work = [(index.dialogue_of(each), each) for each in contents.work]
    # A finished study has no assignment ids, so a dialogue that has answers is taken as loaded.
    if contents.is_finished_study:
        answered = set(
            study.tasks.filter(stage=StageNumber.INFERENCES, counted__gt=0).values_list("dialogue", flat=True)
        )
        work = [(dialogue, each) for dialogue, each in work if dialogue.pk not in answered]
    else:
        check_against_stored_work(study, work)
        notes += apply_later_rejections(study, work)
    stored = WorkImport(study)
    stored.run(work)

    by_votes = set(kept_inferences(study).values_list("pk", flat=True))
    for inference in stored.kept_inferences:
        if inference.pk not in by_votes:
            Ruling.objects.create(inference=inference, keep=True)
            audit.record(study, inference, "Kept", actor=None, reason="The loaded export had kept it.")
    draw_sample(study)

    counts = ", ".join(
        f"{count:,} {Assignment.Status(name).label.lower()}" for name, count in stored.statuses.items()
    )
    added = f"Added {count_of(stored.statuses.total(), 'assignment')}{counts and ': '}{counts}."
    summary = f"{result.summary(study)} {added}"
    return Loaded(
        result.added, summary, notes + result.notes() + first_few(contents.warnings + stored.warnings)
    )


def unread_note(contents: Contents) -> str:
    return f"Columns that are not read unless you map them: {', '.join(first_few(contents.unread_columns))}."


def store_new_dialogues(study: Study, contents: Contents) -> LoadResult:
    index = DialogueIndex(study)
    records = contents.dialogues
    if not contents.is_finished_study:  # Batch results repeat the dialogue in each assignment's row.
        records = list({record.fingerprint: record for record in records}.values())
    new = [record for record in records if index.match(record) is None]
    result = store_dialogues(study, new)
    result.already_stored += len(records) - len(new)
    return result


def fit_study_to(study: Study, contents: Contents) -> list[str]:
    """Returns what changed."""
    is_in_use, count = has_work(study), study.questions.count()
    if contents.simulated != study.simulated:
        if is_in_use or study.simulated:
            raise ReflectError(
                "Simulated work and people's work can't share a study. Load the file into a new one."
            )
        study.simulated = True
        study.save(update_fields=["simulated"])
    if contents.questions == count or (
        contents.is_finished_study and is_in_use and contents.questions < count
    ):
        return []
    differs = (
        f"The file has answers to {count_of(contents.questions, 'question')}, but the study has {count}."
    )
    if is_in_use and contents.questions > count:
        raise ReflectError(f"{differs} Its questions are frozen, so load the file into a new study.")
    # Where a mapping names the questions, a difference is more likely a slip than a wish.
    if 0 < count - contents.questions <= len(contents.unread_columns):
        raise ReflectError(f"{differs} {unread_note(contents)} Or change the study's questions first.")
    if is_in_use or (study.dialogues.exists() and not contents.is_finished_study):
        raise ReflectError(f"{differs} Map the others, or change the study's questions first.")
    study.questions.filter(position__gt=contents.questions).delete()
    for position in range(count + 1, contents.questions + 1):
        study.questions.create(
            position=position, dimension=f"Question {position}", text=f"Question {position}"
        )
    return [f"The study now has {count_of(contents.questions, 'question')}, as the file does."]


def check_against_stored_work(study: Study, work: Work) -> None:
    tasks = {(dialogue.pk, each.stage): each.place for dialogue, each in work}
    stored = Assignment.objects.filter(task__study=study)
    stand_ins = stored.filter(worker__platform_id=UNIDENTIFIED_WRITER, status=Assignment.Status.COUNTED)
    for rows, problem in [
        (
            stored.filter(status=Assignment.Status.HELD),
            "a worker holds this task. Pause its batch, and load it later.",
        ),
        (stand_ins, "its inferences are stored without their writer. Load Stage 1 first, into a new study."),
    ]:
        for key in set(rows.values_list("task__dialogue", "task__stage")) & tasks.keys():
            raise ReflectError(f"{tasks[key]}: {problem}")


def apply_later_rejections(study: Study, work: Work) -> list[str]:
    """A newer download of the same results may have rejected what was loaded as submitted."""
    rejected = {(each.worker_id, each.visit_id) for _, each in work if each.rejected}
    loaded = Assignment.objects.filter(
        task__study=study, visit__batch__imported=True, status=Assignment.Status.COUNTED
    )
    found = [
        each
        for each in loaded.select_related("worker", "visit")
        if (each.worker.platform_id, each.visit.platform_id) in rejected
    ]
    for assignment in found:
        leave_out(assignment, actor=None, reason="The loaded results say that it was rejected.")
    Visit.objects.filter(assignments__in=found).update(state=Visit.State.REJECTED)
    return (
        [f"Left out, because they have since been rejected: {count_of(len(found), 'assignment')}."]
        if found
        else []
    )


@transaction.atomic
def preview(study_name: str, contents: Contents) -> Loaded:
    """Loads the file and takes it all back."""
    loaded = load_contents(ensure_study(study_name), contents)
    transaction.set_rollback(True)
    distinct = {record.fingerprint: record for record in contents.dialogues[:100]}
    samples = [sample(record) for record in list(distinct.values())[:SHOWN_IN_PREVIEW]]
    summary = loaded.summary.replace("Added ", "Would add ", 1).replace(". Added ", ". Would add ")
    return Loaded(loaded.added, "\n\n".join([summary, *samples]), loaded.notes)


def sample(record: DialogueRecord) -> str:
    names = (record.speaker, RESPONDER)
    turns = [f"  {names[index % 2]}: {text}" for index, text in enumerate(record.turns)]
    base_turn = f"base turn {record.base_turn}" if record.base_turn else "base turn to be selected"
    return "\n".join(
        [f"{record.place}, {base_turn}", f"  Context: {record.context or '(none)'}", *first_few(turns, 8)]
    )

"""Fits a study, and the work that it has, to a file of finished work."""

from collection.lib.errors import ReflectError
from collection.lib.text import count_of, first_few
from collection.loading.store_work import Work
from collection.loading.work_records import UNIDENTIFIED_WRITER, Contents
from collection.models import Assignment, StageNumber, Study, Visit
from collection.studies.catalog import has_work
from collection.tasks.redesign import set_inferences_per_question
from collection.workers.exclusion import leave_out


def unread_note(contents: Contents) -> str:
    return f"Columns that are not read unless you map them: {', '.join(first_few(contents.unread_columns))}."


def fit_study_to(study: Study, contents: Contents) -> list[str]:
    """Gives the study the file's number of questions and sets, or refuses the file. Returns what changed."""
    is_in_use = has_work(study)
    if study.conditions and any(each.stage == StageNumber.RESPONSES for each in contents.work):
        raise ReflectError(
            f"Nothing was stored. {study.name} draws its Stage 2 workers into conditions, and this file's "
            "were never drawn. Load only its Stage 1, or load it into a study without conditions."
        )
    if contents.simulated != study.simulated:
        if is_in_use or study.simulated:
            raise ReflectError(
                "Simulated work and people's work can't share a study. Load the file into a new one."
            )
        study.simulated = True
        study.save(update_fields=["simulated"])
    return fit_questions(study, contents, is_in_use) + fit_sets(study, contents, is_in_use)


def fit_sets(study: Study, contents: Contents, is_in_use: bool) -> list[str]:
    if contents.sets <= study.inferences_per_question:
        return []
    if is_in_use:
        raise ReflectError(
            f"The file has {contents.sets} inferences for each question, but the study has "
            f"{study.inferences_per_question}. That is frozen, so load the file into a new study."
        )
    set_inferences_per_question(study, contents.sets)
    return [f"The study now has {contents.sets} inferences for each question, as the file does."]


def fit_questions(study: Study, contents: Contents, is_in_use: bool) -> list[str]:
    count = study.questions.count()
    is_part_of_a_study = contents.is_finished_study and is_in_use and contents.questions < count
    if contents.questions == count or is_part_of_a_study:
        return []
    questions = count_of(contents.questions, "question")
    differs = f"The file has answers to {questions}, but the study has {count}."
    if is_in_use and contents.questions > count:
        raise ReflectError(f"{differs} Its questions are frozen, so load the file into a new study.")
    # Where a mapping names the questions, a difference is more likely a slip than a wish.
    if 0 < count - contents.questions <= len(contents.unread_columns):
        raise ReflectError(f"{differs} {unread_note(contents)} Or change the study's questions first.")
    if is_in_use or (study.dialogues.exists() and not contents.is_finished_study):
        raise ReflectError(f"{differs} Map the others, or change the study's questions first.")
    study.questions.filter(position__gt=contents.questions).delete()
    for position in range(count + 1, contents.questions + 1):
        name = f"Question {position}"
        study.questions.create(position=position, dimension=name, text=name)
    return [f"The study now has {questions}, as the file does."]


def check_against_stored_work(work: Work) -> None:
    tasks = {(dialogue.pk, each.stage): each.place for dialogue, each in work}
    stored = Assignment.objects.filter(task__dialogue__in={dialogue.pk for dialogue, _ in work})
    held = stored.filter(status=Assignment.Status.HELD)
    stand_ins = stored.filter(worker__platform_id=UNIDENTIFIED_WRITER, status=Assignment.Status.COUNTED)
    for rows, problem in [
        (held, "a worker holds this task. Pause its batch, and load it later."),
        (stand_ins, "its inferences are stored without their writer. Load Stage 1 first, into a new study."),
    ]:
        for key in set(rows.values_list("task__dialogue", "task__stage")) & tasks.keys():
            raise ReflectError(f"{tasks[key]}: {problem}")


def apply_later_rejections(study: Study, work: Work) -> list[str]:
    """Leaves out loaded work that a newer download of the same results shows as rejected."""
    rejected = {(each.worker_id, each.visit_id) for _, each in work if each.rejected}
    loaded = Assignment.objects.filter(
        worker__study=study,
        worker__platform_id__in={key[0] for key in rejected},
        visit__batch__imported=True,
        status=Assignment.Status.COUNTED,
    ).select_related("worker", "visit")
    found = [each for each in loaded if (each.worker.platform_id, each.visit.platform_id) in rejected]
    for assignment in found:
        leave_out(assignment, actor=None, reason="The loaded results say that it was rejected.")
    Visit.objects.filter(assignments__in=found).update(state=Visit.State.REJECTED)
    note = f"Left out, because they have since been rejected: {count_of(len(found), 'assignment')}."
    return [note] if found else []

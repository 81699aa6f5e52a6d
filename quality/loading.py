"""Loads a file's contents into a study: its dialogues, any work, and the verdicts that follow."""

from dataclasses import dataclass

from django.db import transaction

from collection import decisions
from collection.errors import ReflectError
from collection.loading.matching import DialogueIndex
from collection.loading.records import DialogueRecord
from collection.loading.store import LoadResult, store_dialogues
from collection.loading.store_work import WorkImport
from collection.loading.work_records import Contents
from collection.models import Assignment, Question, StageNumber, Study
from collection.models.tasks import SEEN
from collection.studies import ensure_study, lock_study
from collection.text import count_of, first_few
from quality.models import Ruling
from quality.sampling import draw_sample
from quality.verdicts import kept_inferences

SHOWN_IN_PREVIEW = 3


@dataclass(frozen=True)
class Loaded:
    added: int
    summary: str
    notes: list[str]


@transaction.atomic
def load_contents(study: Study, contents: Contents) -> Loaded:
    if not contents.work:
        result = store_dialogues(study, contents.dialogues)
        return Loaded(result.added, result.summary(study), result.notes())
    lock_study(study.pk)
    fit_study_to(study, contents)
    result = store_new_dialogues(study, contents)
    index = DialogueIndex(study)
    work = [(index.dialogue_of(each), each) for each in contents.work]
    # A finished study has no assignment ids, so a dialogue that has answers is taken as loaded.
    if contents.is_finished_study:
        answered = set(
            study.tasks.filter(stage=StageNumber.INFERENCES, counted__gt=0).values_list("dialogue", flat=True)
        )
        work = [(dialogue, each) for dialogue, each in work if dialogue.pk not in answered]
    stored = WorkImport(study)
    stored.run(work)

    by_votes = set(kept_inferences(study).values_list("pk", flat=True))
    for inference in stored.kept_inferences:
        if inference.pk not in by_votes:
            Ruling.objects.create(inference=inference, keep=True)
            decisions.record(study, inference, "Kept", actor=None, reason="The loaded export had kept it.")
    draw_sample(study)

    counts = ", ".join(
        f"{count:,} {Assignment.Status(name).label.lower()}" for name, count in stored.statuses.items()
    )
    added = f"Added {count_of(stored.statuses.total(), 'assignment')}{counts and ': '}{counts}."
    summary = f"{result.summary(study)} {added}"
    return Loaded(result.added, summary, result.notes() + first_few(contents.warnings + stored.warnings))


def store_new_dialogues(study: Study, contents: Contents) -> LoadResult:
    index = DialogueIndex(study)
    records = contents.dialogues
    if not contents.is_finished_study:  # Batch results repeat the dialogue in each assignment's row.
        records = list({record.fingerprint: record for record in records}.values())
    new = [record for record in records if index.match(record) is None]
    result = store_dialogues(study, new)
    result.already_stored += len(records) - len(new)
    return result


def fit_study_to(study: Study, contents: Contents) -> None:
    has_work = study.tasks.filter(SEEN).exists()
    if contents.simulated and not study.simulated:
        if has_work:
            raise ReflectError(
                "The file is simulated, and the study holds people's work. Load it into a new study."
            )
        study.simulated = True
        study.save(update_fields=["simulated"])
    count = study.questions.count()
    if contents.questions == count or (has_work and contents.questions < count):
        return
    if has_work:
        raise ReflectError(f"The file has {contents.questions} questions, but the study has {count}.")
    study.questions.filter(position__gt=contents.questions).delete()
    for position in range(count + 1, contents.questions + 1):
        Question.objects.create(
            study=study, position=position, dimension=f"Question {position}", text=f"Question {position}"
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
    names = (record.speaker, "Friend")
    turns = [f"  {names[index % 2]}: {text}" for index, text in enumerate(record.turns)]
    base_turn = f"base turn {record.base_turn}" if record.base_turn else "base turn to be selected"
    return "\n".join(
        [f"{record.place}, {base_turn}", f"  Context: {record.context or '(none)'}", *first_few(turns, 8)]
    )

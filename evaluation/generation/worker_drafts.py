"""Puts a system's inferences into the boxes of Stage 1 tasks, for workers to accept or correct."""

from collections import defaultdict
from collections.abc import Iterable

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from collection.db.locks import lock, lock_study
from collection.db.steps import in_steps
from collection.lib.text import comparable, count_of
from collection.lib.watching import Outcome
from collection.models import Dialogue, ModelDraft, Study, Task
from collection.models.stages import ASKS_FOR_INFERENCES
from collection.stages.answer_checks import all_the_same, copies_of, problem_with
from evaluation.models import Output

DIALOGUES_PER_STEP = 200


def not_begun(study: Study) -> QuerySet[Dialogue]:
    """Finds the dialogues whose Stage 1 task nobody has held. The drafts of all others are frozen."""
    begun = Task.objects.filter(ASKS_FOR_INFERENCES, dialogue=OuterRef("pk"), assignments__isnull=False)
    return study.dialogues.filter(~Exists(begun), withdrawn=False)


def lock_not_begun(study: Study, ids: list[int]) -> QuerySet[Dialogue]:
    """Finds those of the dialogues whose drafts can change, and keeps workers from them meanwhile."""
    lock_study(study.pk)
    lock(tasks=Task.objects.filter(ASKS_FOR_INFERENCES, dialogue__in=ids))
    return not_begun(study).filter(pk__in=ids)


def usable_sets(dialogue: Dialogue, answers: Iterable[tuple[int, str]], most: int) -> list[dict[str, str]]:
    """Deals the answers that a worker could submit into sets, which share no answer to a question."""
    copies, by_position = copies_of(dialogue), defaultdict[int, dict[str, str]](dict)
    for position, text in answers:
        if not problem_with(text := text.replace("\r\n", "\n").strip(), copies):
            by_position[position].setdefault(comparable(text), text)
    texts = {str(position): list(own.values()) for position, own in by_position.items()}
    sets = ({position: own[n] for position, own in texts.items() if n < len(own)} for n in range(most))
    return [each for each in sets if each and not all_the_same(each.values())]


@transaction.atomic
def store_drafts(study: Study, system: str, author: str, ids: list[int]) -> list[ModelDraft]:
    dialogues, answers = lock_not_begun(study, ids), defaultdict[int, list[tuple[int, str]]](list)
    outputs = Output.objects.filter(
        system__study=study, system__name=system, state=Output.State.DONE, turn=None, dialogue__in=ids
    )
    for pk, position, text in outputs.order_by("number").values_list(
        "dialogue", "question__position", "text"
    ):
        answers[pk].append((position, text))
    drafts = [
        ModelDraft(dialogue=dialogue, number=number, model=author, answers=own)
        for dialogue in dialogues.order_by("pk")
        for number, own in enumerate(
            usable_sets(dialogue, answers[dialogue.pk], study.inferences_per_question)
        )
    ]
    if drafts:
        ModelDraft.objects.filter(dialogue__in={each.dialogue_id for each in drafts}).delete()
        Study.objects.filter(pk=study.pk).update(has_model_drafts=True)
    return ModelDraft.objects.bulk_create(drafts)


def offer_drafts(study: Study, system: str, author: str, ids: list[int]) -> Outcome:
    """Makes the system's inferences the drafts of these dialogues, in place of any that nobody has seen."""
    dialogues = boxes = 0
    for some in in_steps(ids, DIALOGUES_PER_STEP):
        drafts = store_drafts(study, system, author, some)
        dialogues += len({each.dialogue_id for each in drafts})
        boxes += sum(len(each.answers) for each in drafts)
    summary = f"Workers will start from the answers of {author} in {count_of(dialogues, 'dialogue')}."
    if empty := len(ids) * study.inferences_per_question * study.questions.count() - boxes:
        summary += f" Boxes without a usable answer of their own, which start empty: {empty:,}."
    return Outcome(summary, {"dialogues": dialogues})


def withdraw_drafts(study: Study) -> Outcome:
    stored = ModelDraft.objects.filter(dialogue__study=study)
    ids = list(stored.filter(number=0).values_list("dialogue", flat=True))
    for some in in_steps(ids, DIALOGUES_PER_STEP):
        with transaction.atomic():
            stored.filter(dialogue__in=lock_not_begun(study, some)).delete()
    with transaction.atomic():
        lock_study(study.pk)
        frozen = stored.filter(number=0).count()
        Study.objects.filter(pk=study.pk).update(has_model_drafts=bool(frozen))
    summary = f"Took back the drafts of {count_of(len(ids) - frozen, 'dialogue')}."
    if frozen:
        summary += f" Dialogues that keep theirs, since a worker has seen them: {frozen:,}."
    return Outcome(summary, {"dialogues": len(ids) - frozen})

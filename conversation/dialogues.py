"""A finished talk becomes an ordinary dialogue, which is left out for as long as the talk doesn't count."""

from datetime import timedelta

from django.db import transaction
from django.db.models import F, Min, Q, QuerySet
from django.utils import timezone

from collection.batches.removal import reinstate_dialogues, withdraw_dialogues
from collection.db.locks import lock_study, unless_held_up
from collection.db.steps import in_steps
from collection.loading.records import MAX_SPEAKER_LENGTH, DialogueRecord
from collection.loading.replacing import is_shown
from collection.loading.store import new_dialogue
from collection.models import Dialogue, Job, Study
from collection.models.dialogues import BY_A_MODEL, BY_A_PERSON, RESPONDER, same_name
from collection.studies.cuts import free_ids
from collection.studies.jobs import start_selection
from conversation.counting import COUNTS
from conversation.models import Talk
from conversation.scenes import private_among
from quality.reports.disclosure import model_name

TALKS_PER_STEP = 50
LONGEST_WAIT_FOR_A_BASE_TURN = timedelta(minutes=10)
IS_AT_REST = Q(study__being_deleted=False, study__being_unpacked=False)


def talk_name(number: int) -> str:
    return f"conversation-{number}"


def model_author(talk: Talk) -> str:
    return BY_A_MODEL + model_name(talk.partner.model)


def due_talks() -> QuerySet[Talk]:
    return Talk.objects.filter(COUNTS, IS_AT_REST, became_dialogue=False)


def to_leave_out() -> QuerySet[Dialogue]:
    talks = Talk.objects.filter(~COUNTS, IS_AT_REST, became_dialogue=True)
    return Dialogue.objects.filter(spoken_in__in=talks.values("task"), left_out=False)


def to_take_back() -> QuerySet[Dialogue]:
    talks = Talk.objects.filter(COUNTS, IS_AT_REST, task__spoken_dialogues__left_out=True)
    return Dialogue.objects.filter(spoken_in__in=talks.values("task"), left_out=True)


def dialogue_of(talk: Talk, study: Study) -> Dialogue:
    """Makes the talk's unsaved dialogue. It holds nothing that only one side knew."""
    said, roles = list(talk.utterances.all()), [role[:MAX_SPEAKER_LENGTH] for role in talk.roles]
    [name] = free_ids(study.pk, [talk_name(talk.number)])
    fields = talk.task.dialogue.metadata
    private = private_among(fields, talk.setup)
    record = DialogueRecord(
        place=name,
        id=name,
        identity=name,
        context=talk.topic,
        speaker=roles[0],
        turns=[each.text for each in said],
        speakers=[] if roles[1] == RESPONDER and not study.responder else [roles[each.side] for each in said],
        # The study's wording may name a field of the prompt.
        metadata={key: each for key, each in fields.items() if is_shown(study, key) and key not in private},
        base_turn=None,
        score=None,
    )
    dialogue = new_dialogue(study, record, name, None)
    dialogue.spoken_in = talk.task
    dialogue.authors = [BY_A_PERSON if each.seat_id else model_author(talk) for each in said]
    if not any(same_name(role, study.responder) for role in roles):
        dialogue.responder = ""  # No turn would have a reply by the study's role.
    return dialogue


def make_dialogues(study_id: int) -> None:
    """Gives each talk that is due its dialogue. If the study is locked for long, the sweep does it."""
    due = due_talks().filter(study=study_id).order_by("pk")
    for some in in_steps(list(due.values_list("pk", flat=True)), TALKS_PER_STEP):
        with unless_held_up():
            study = lock_study(study_id)
            for talk in due.filter(pk__in=some).select_related("partner", "task__dialogue"):
                (dialogue := dialogue_of(talk, study)).save()
                Talk.objects.filter(pk=talk.pk).update(dialogue=dialogue, became_dialogue=True)


def follow_talks(study_id: int) -> None:
    """Brings the study's dialogues into step with which of its talks count."""
    if not Talk.objects.filter(study=study_id).exists():
        return
    for rows, change in ((to_leave_out(), leave_out), (to_take_back(), take_back)):
        rows = rows.filter(study=study_id).order_by("pk")
        for some in in_steps(list(rows.values_list("pk", flat=True)), TALKS_PER_STEP):
            with transaction.atomic():
                study = lock_study(study_id)
                still_due = list(rows.filter(pk__in=some).values_list("pk", flat=True))
                change(study, Dialogue.objects.filter(pk__in=still_due))
    make_dialogues(study_id)


def leave_out(study: Study, rows: QuerySet[Dialogue]) -> None:
    rows.update(stays_withdrawn=F("withdrawn"))
    withdraw_dialogues(study, rows.filter(stays_withdrawn=False), actor=None)
    rows.update(left_out=True)


def take_back(study: Study, rows: QuerySet[Dialogue]) -> None:
    rows.update(left_out=False)
    reinstate_dialogues(study, rows.filter(stays_withdrawn=False), actor=None)
    rows.update(stays_withdrawn=False)


def pick_base_turns(study: Study) -> None:
    """Starts the job that picks base turns, once nobody is talking or a dialogue has waited long.

    The job loads a model, which for every talk would take the processor from the talks under way.
    """
    waiting = study.talks.filter(dialogue__awaits_selection=True)
    since = waiting.aggregate(since=Min("ended_at"))["since"]
    # A job that failed or was cancelled is the researcher's to start again.
    if not since or study.jobs.filter(kind=Job.Kind.SELECTION).exclude(state=Job.State.DONE).exists():
        return
    is_overdue = timezone.now() - since > LONGEST_WAIT_FOR_A_BASE_TURN
    if is_overdue or not study.talks.filter(ending=Talk.Ending.NOT_YET).exists():
        start_selection(study, actor=None)


def follow_all_talks() -> None:
    for study in Study.objects.filter(has_talks=True, archived=False, being_unpacked=False):
        follow_talks(study.pk)
        pick_base_turns(study)

"""Reporting abuse. A report is a flag in the review queue, and a person decides on it."""

from django.db import transaction

from collection.db.locks import lock_study
from collection.models import Assignment
from collection.stages import note_data_set_changed
from conversation.live.endings import end_talk
from conversation.live.locks import lock_talk
from conversation.models import Seat, Talk
from conversation.reported import has_reported
from quality.flags.new_work import note_open_flags
from quality.models import Flag

BEFORE_MACHINES_FLAGS = 1.0


@transaction.atomic
def report_abuse(seat: Seat, text: str) -> bool:
    """Reports the seat's partner, and ends their talk if it is under way. The text may be empty.

    Returns False, and changes nothing, if they have reported it already or have had no partner.
    """
    seat.refresh_from_db(fields=["talk"])
    if not seat.talk_id:
        return False
    lock_study(seat.worker.study_id)  # A decision on the talk's flags must not miss this one.
    talk, seats = lock_talk(seat.talk_id)
    own = next(each for each in seats if each == seat)
    partner = next((each for each in seats if each != seat), None)
    if has_reported(own) or own.worker.erased_at:
        return False
    if not talk.ending:
        end_talk(talk, seats, Talk.Ending.REPORTED, by=[own])
    if not (partner and partner.worker.erased_at):  # An erased partner's words are gone.
        flag = Flag.objects.create(
            study_id=talk.study_id,
            assignment=Assignment.objects.get(seat=partner or own),
            kind=Flag.Kind.REPORTED if partner else Flag.Kind.MODEL_REPORTED,
            reason=text,
            quoted_worker=own.worker,
            priority=BEFORE_MACHINES_FLAGS,
        )
        note_open_flags(Assignment.objects.filter(pk=flag.assignment_id))
        note_data_set_changed(talk.study_id)
    return True

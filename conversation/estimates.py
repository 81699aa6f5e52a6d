"""How long a talk usually takes, and how long it may take."""

import math
from datetime import timedelta

from collection.studies.rubric_copies import CHARACTERS_READ_A_SECOND, TO_WRITE, minutes_for
from conversation.live import times
from conversation.models import Setup

# These are guesses, in seconds: at a private answer, which is a few words, and at a model's reply.
TO_INFER, FOR_A_MODELS_REPLY = 20, 10


def usual_minutes(setup: Setup, characters_to_read: float) -> int:
    """Estimates one person's time, from the scene to the rubric. It includes their partner's turns."""
    turn = TO_WRITE + (FOR_A_MODELS_REPLY if setup.with_model else TO_WRITE)
    answering = len(setup.ask_before) * len(setup.questions) * TO_INFER
    seconds = characters_to_read / CHARACTERS_READ_A_SECOND + setup.turns * turn + answering
    return math.ceil(seconds / 60) + minutes_for(setup.rubric)


def longest_minutes(setup: Setup) -> int:
    """Works out how long a talk lasts if each side takes all the time that it has for each step."""
    a_turn = timedelta(minutes=setup.turn_minutes)
    turn = a_turn + (times.FOR_THE_MODEL if setup.with_model else a_turn)
    # A turn's time starts again once its private answers are in.
    answering = setup.people * (a_turn + len(setup.questions) * times.TO_ANSWER_A_QUESTION)
    start = times.TO_ARRIVE + times.TO_READ_THE_SCENE
    whole = start + setup.turns * turn + len(setup.ask_before) * answering
    return math.ceil(whole / timedelta(minutes=1))

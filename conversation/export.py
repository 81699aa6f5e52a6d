"""The exports of talks: whole, turn by turn, and as pairs of a guess and an own answer."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db.models import Prefetch, QuerySet

from collection.lib.chunks import in_chunks
from collection.lib.languages import speaking
from collection.lib.questions import questions_in as rubric_questions
from collection.lib.text import count_of
from collection.models import Study
from collection.models.dialogues import BY_A_PERSON
from conversation.counting import counted_talks, sound_talks
from conversation.dialogues import model_author, talk_name
from conversation.figures.similarity import vectors_of
from conversation.models import PrivateAnswer, Seat, Talk
from conversation.pairs import pairs_in
from conversation.questions import questions_in
from quality.export.output import add_format
from quality.export.records import DIALOGUES_PER_QUERY, Columns, Record

WHOLE, TURNS, PAIRS = TALK_FORMATS = "conversations", "turns", "common_ground"
TURN_COLUMNS = {
    "conversation": "string", "dialogue_id": "string", "prompt_id": "string", "topic": "string",
    "partner": "string", "finished": "bool", "ending": "string", "turn": "int", "side": "string",
    "role": "string", "situation": "string", "author": "string", "worker": "string",
    "private_answers": "string", "text": "string", "sent_at": "time", "ratings": "string",
}  # fmt: skip
PAIR_COLUMNS = {
    "conversation": "string", "partner": "string", "turn": "int", "dimension": "string", "about": "string",
    "guess_by": "string", "guess_author": "string", "guess": "string", "own_by": "string",
    "own_author": "string", "own_answer": "string", "similarity": "float",
}  # fmt: skip
SIDES = "ab"


def add_formats() -> None:
    add_format(WHOLE, talk_records)
    add_format(TURNS, turn_rows, lambda study: Columns(TURN_COLUMNS))
    add_format(PAIRS, pair_rows, lambda study: Columns(PAIR_COLUMNS))


def names_in(study: Study) -> dict[int, str]:
    return {
        pk: talk_name(n) for n, pk in enumerate(study.talks.order_by("pk").values_list("pk", flat=True), 1)
    }


def talk_pages(talks: QuerySet[Talk]) -> Iterator[QuerySet[Talk]]:
    for some in in_chunks(list(talks.order_by("pk").values_list("pk", flat=True)), DIALOGUES_PER_QUERY):
        yield talks.filter(pk__in=some).order_by("pk").select_related("partner")


def talk_records(study: Study) -> Iterator[Record]:
    names, seats = names_in(study), Prefetch("seats", Seat.objects.select_related("worker"))
    answers = Prefetch("answers", PrivateAnswer.objects.order_by("pk"))
    for page in talk_pages(sound_talks(study)):
        whole = page.select_related("setup", "dialogue", "task__dialogue")
        for talk in whole.prefetch_related(seats, answers, "utterances"):
            sides = sides_of(talk)
            with speaking(study.language):
                turns = turns_of(talk, sides)
            yield {
                "conversation": names[talk.pk],
                "dialogue_id": talk.dialogue and talk.dialogue.public_id,
                "prompt_id": talk.task.dialogue.public_id,
                "topic": talk.topic,
                "partner": talk.partner.name,
                "finished": talk.ending == Talk.Ending.FINISHED,
                "ending": talk.ending,
                "sides": sides,
                "turns": turns,
            }


def sides_of(talk: Talk) -> list[Record]:
    seats, asked = {each.side: each for each in talk.seats.all()}, rubric_questions(talk.setup.rubric)
    return [
        {
            "side": name,
            "role": talk.roles[side],
            "situation": talk.situations[side],
            "author": BY_A_PERSON if (seat := seats.get(side)) else model_author(talk),
            "worker": seat and seat.worker.pseudonym,
            "ratings": {
                x.key: x.plain(seat.ratings[x.key]) for x in asked if seat and x.key in (seat.ratings or {})
            },
        }
        for side, name in enumerate(SIDES)
    ]


def turns_of(talk: Talk, sides: list[Record]) -> list[Record]:
    """Lists the turns in order. One that a talk broke off before has its private answers, and no text."""
    asked = {(each.position, each.about): each for each in questions_in(talk.setup)}
    said, before = {(each.turn, each.side): each for each in talk.utterances.all()}, defaultdict(list)
    for each in talk.answers.all():
        question = asked[each.position, each.about]
        about = {"dimension": question.dimension, "about": each.about}
        before[each.turn, each.side].append(
            about | {"question": question.asked_of(talk, each.side), "answer": each.text}
        )
    return [
        {
            "turn": turn,
            **{name: sides[side][name] for name in ("side", "role", "author")},
            "private_answers": before[turn, side],
            "text": (own := said.get((turn, side))) and own.text,
            "sent_at": own and own.sent_at.isoformat(timespec="seconds"),
        }
        for turn, side in sorted({*said, *before})
    ]


def turn_rows(study: Study) -> Iterator[Record]:
    record: Any
    for record in talk_records(study):
        for turn in record["turns"]:
            row = record | record["sides"][SIDES.index(turn["side"])] | turn
            row |= {
                name: json.dumps(row[name], ensure_ascii=False) for name in ("private_answers", "ratings")
            }
            yield {name: row[name] for name in TURN_COLUMNS}


def pair_rows(study: Study) -> Iterator[Record]:
    names = names_in(study)
    for page in talk_pages(counted_talks(study)):
        talks = {each.pk: each for each in page}
        for pair, (guess, own) in vectors_of(study, list(pairs_in(page))).items():
            talk = talks[pair.talk_id]
            authors = [
                BY_A_PERSON if each.worker_id else model_author(talk) for each in (pair.guess, pair.own)
            ]
            yield {
                "conversation": names[talk.pk],
                "partner": talk.partner.name,
                "turn": pair.turn,
                "dimension": pair.dimension,
                "about": "the situation" if pair.is_on_situation else pair.own.role,
                "guess_by": pair.guess.role,
                "guess_author": authors[0],
                "guess": pair.guess.text,
                "own_by": pair.own.role,
                "own_author": authors[1],
                "own_answer": pair.own.text,
                "similarity": round(float(guess @ own), 4),
            }


def left_out_of_talks(study: Study, format_name: str) -> list[str]:
    ended, sound = study.talks.exclude(ending__in=Talk.UNENDED).count(), sound_talks(study).count()
    reasons = {
        "they are still under way": study.talks.count() - ended,
        "they are reported, or a speaker's work is excluded, withdrawn or not yet confirmed": ended - sound,
        "they broke off": sound - counted_talks(study).count() if format_name == PAIRS else 0,
    }
    return [f"Left out, since {why}: {count_of(n, 'conversation')}." for why, n in reasons.items() if n]

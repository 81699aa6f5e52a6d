"""Gives rating rounds the guesses in talks, so that people or a model can rate how well they match."""

from collections.abc import Collection, Iterator

from django.db.models import QuerySet

from collection.lib.chunks import IDS_PER_QUERY, in_chunks
from collection.lib.languages import speaking
from collection.models import Study
from conversation.counting import counted_talks
from conversation.models import About, Talk
from conversation.models.talks import utterance_number
from conversation.pairs import pairs_in, who_guesses
from conversation.questions import questions_in
from evaluation.models.matches import Guess, GuessSource


class TalkGuesses(GuessSource):
    def in_data_set(self, study_id: int) -> list[Guess]:
        return guesses_in(counted_talks(Study.objects.get(pk=study_id)))

    def in_tasks(self, task_ids: Collection[int]) -> Iterator[Guess]:
        for some in in_chunks(task_ids, IDS_PER_QUERY):
            yield from guesses_in(Talk.objects.filter(task__in=some))


def guesses_in(talks: QuerySet[Talk]) -> list[Guess]:
    by_key = {each.pk: each for each in talks.select_related("setup", "partner", "task__dialogue", "study")}
    if not by_key:
        return []
    setups = {each.setup for each in by_key.values()}
    asked = {
        (s.pk, each.position): each for s in setups for each in questions_in(s) if each.about == About.OTHER
    }
    # On the situation, neither side has an answer of their own that a guess could match.
    pairs = (each for each in pairs_in(talks) if not each.is_on_situation and each.talk_id in by_key)
    with speaking(next(iter(by_key.values())).study.language):
        return [
            Guess(
                task=(talk := by_key[pair.talk_id]).task_id,
                dialogue=talk.dialogue_id,
                turn=utterance_number(pair.turn, pair.guess.side),
                dimension=pair.dimension,
                question=asked[talk.setup_id, pair.position].asked_of(talk, pair.guess.side),
                text=pair.guess.text,
                own_answer=pair.own.text,
                condition=who_guesses(pair, talk.partner.name),
                speakers=frozenset(filter(None, [pair.guess.worker_id, pair.own.worker_id])),
            )
            for pair in pairs
        ]

"""Finished work holds only the turns that workers saw. Its source dialogues bring the rest."""

from collections import defaultdict

from django.db.models.functions import Coalesce

from collection.lib.text import comparable
from collection.loading.record_lists import Records
from collection.loading.records import DialogueRecord, takes_turns
from collection.models import Dialogue, Study

COMPLETED_FIELDS = ("turns", "speakers", "context", "metadata")


def original_replies(study: Study, records: Records) -> tuple[list[Dialogue], dict[str, int]]:
    """Returns the stored rows that gain later turns, unsaved, and each matching record's dialogue."""
    imported = study.tasks.filter(assignments__visit__batch__imported=True).values("dialogue")
    firsts = study.dialogues.filter(pk__in=imported).values(first=Coalesce("cut_of", "pk"))
    loaded = study.dialogues.filter(pk__in=firsts)
    if not (
        openings := {comparable(turns[0]) for turns in loaded.values_list("turns", flat=True).iterator()}
    ):
        return [], {}
    by_opening = defaultdict(list)
    matching = records.where(lambda each: comparable(each.turns[0]) in openings)
    for record in {each.fingerprint: each for each in matching}.values():
        by_opening[comparable(record.turns[0])].append(record)
    completed, used = [], dict[str, int]()
    for dialogue in loaded.iterator():
        known = list(map(comparable, dialogue.turns))
        alike = by_opening[known[0]]
        sources = [each for each in alike if list(map(comparable, each.turns[: len(known)])) == known]
        sources = [each for each in sources if each.id == dialogue.public_id] or sources
        # An opening that several dialogues share doesn't say whose reply followed.
        if len({tuple(each.turns) for each in sources}) == 1:
            used |= {each.fingerprint: dialogue.pk for each in sources}
            if len(sources[0].turns) > len(known):
                cuts = dialogue.cuts.all() if study.has_cuts else []
                completed += [with_later_turns(row, sources[0]) for row in (dialogue, *cuts)]
    return completed, used


def with_later_turns(dialogue: Dialogue, source: DialogueRecord) -> Dialogue:
    """Adds the source's later turns. What workers saw stays as it is, names included."""
    shown = len(dialogue.turns)
    if dialogue.speakers or not takes_turns(source.speaker, source.speakers):
        names = source.as_dialogue().names
        ours = dict(zip(names, dialogue.names, strict=False))
        dialogue.speakers = dialogue.names + [ours.get(name, name) for name in names[shown:]]
    dialogue.turns = dialogue.turns + source.turns[shown:]
    dialogue.context = dialogue.context or source.context
    dialogue.metadata = source.metadata | dialogue.metadata
    return dialogue

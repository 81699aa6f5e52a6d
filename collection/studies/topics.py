"""A prompt that only gives people something to talk about is no dialogue, and gets no other work."""

from django.db.models import Exists, OuterRef, Q

from collection.models import Dialogue, Task
from collection.models.stages import stages_with


def is_only_a_topic() -> Q:
    """Selects, in a study with live talks, the dialogues of one turn that nobody has put to another use."""
    other_work = Task.objects.filter(dialogue=OuterRef("pk")).exclude(stage__in=stages_with(is_live=True))
    is_unused = Q(~Exists(other_work), ~Q(origin=Dialogue.Origin.RESEARCHER), pinned=False, labelled=False)
    return Q(study__has_talks=True) & Q(turns__1__isnull=True) & is_unused

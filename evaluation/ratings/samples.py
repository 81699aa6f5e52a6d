"""Drawing and recording a round's random samples."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from itertools import chain, islice, zip_longest
from typing import Any

from django.db.models import Max

from collection.db.bulk import insert_many
from collection.db.steps import in_steps
from collection.lib.chunks import IDS_PER_QUERY, in_chunks
from collection.models import Dialogue, Inference, Response
from evaluation.draws import is_spoken_by, lot
from evaluation.models import Item, Output, Round, Sample
from evaluation.ratings.labels import context_of, facts_of
from evaluation.ratings.systems import learned_dialogues

LINKS_PER_STEP = 10_000


def drawn_sample(rated: Round, size: int | None, *, speaker: str, systems: Collection[str]) -> list[Item]:
    """A random `size` of the items that workers haven't been asked about, in the order to serve them.

    Each system gets an equal part, on the same contexts where each has one item.
    """
    study, number = rated.study, rated.samples.count() + 1
    unasked = rated.items.filter(task=None)
    fingerprints = dict(unasked.values_list("pk", "dialogue__fingerprint"))
    learned, earlier, by_side = learned_dialogues(study, rated.systems), Counter[object](), defaultdict(list)
    for pk, each in facts_of(rated)[0].items():
        side, context = (each.system, each.other_system), context_of(rated, each)
        earlier[side, context] += 1
        is_wanted = is_spoken_by(each.speaker, speaker) and set(side) <= {"", *systems}
        if is_wanted and pk in fingerprints and each.dialogue not in learned and not (size and each.sample):
            # Each sample has lots of its own. With one set, a sample of one speaker would skew the next.
            about = (number, fingerprints[pk], *context[1:], earlier[side, context])
            by_side[side].append((lot(study, "sample", *about), pk))
    in_turns = chain.from_iterable(zip_longest(*(sorted(by_side[side]) for side in sorted(by_side))))
    drawn = [pk for _, pk in islice(filter(None, in_turns), size)]
    items = [item for some in in_chunks(drawn, IDS_PER_QUERY) for item in Item.objects.filter(pk__in=some)]
    dialogues = Dialogue.objects.in_bulk({item.dialogue_id for item in items})
    for item in items:
        item.dialogue = dialogues[item.dialogue_id]
    lots = {pk: lot(study, "serving", number, each.fingerprint) for pk, each in dialogues.items()}
    return sorted(items, key=lambda item: (lots[item.dialogue_id], context_of(rated, item), item.pk))


def record_sample(rated: Round, kind: str, item_ids: Iterable[int], drawn_from: Collection[int]) -> None:
    """Stores a sample, drawn from these dialogues. An item that an earlier sample drew stays in that one."""
    if joining := in_no_sample(item_ids):
        sample = new_sample(rated, kind, drawn_from)
        for some in in_chunks(joining, IDS_PER_QUERY):
            Item.objects.filter(pk__in=some).update(sample=sample)


def in_no_sample(item_ids: Iterable[int]) -> list[int]:
    pages = (Item.objects.filter(pk__in=some, sample=None) for some in in_chunks(item_ids, IDS_PER_QUERY))
    return [pk for page in pages for pk in page.values_list("pk", flat=True)]


def new_sample(rated: Round, kind: str, drawn_from: Collection[int]) -> Sample:
    tables: list[Any] = [Response, Inference, Output]
    newest = {each._meta.model_name: each.objects.aggregate(pk=Max("pk", default=0))["pk"] for each in tables}
    sample = rated.samples.create(number=rated.samples.count() + 1, kind=kind, newest=newest)
    link = Sample.dialogues.through
    for some in in_steps(drawn_from, LINKS_PER_STEP):
        insert_many(link, ["sample_id", "dialogue_id"], ((sample.pk, pk) for pk in some))
    return sample

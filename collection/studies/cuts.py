"""The cuts of a dialogue that has several base turns.

Each cut is a row with all of the dialogue's text. The first row has the dialogue's own id and fingerprint,
and the others point at it.
"""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from collection.lib.chunks import IDS_PER_QUERY, in_chunks, in_chunks_by_size
from collection.models import Dialogue, Study, Task, Upload
from collection.places import take_from_batches

ALL, BEST = "all", "best:"
COPIED = (
    *("study_id", "context", "speaker", "turns", "speakers", "authors", "responder", "metadata"),
    *("replaces_id", "spoken_in_id"),
)
# The copies grow with the square of a dialogue's length, and are stored in one transaction.
MOST_MEGABYTES = 20
ROWS_PER_STEP, CHARACTERS_PER_STEP = 1_000, 2_000_000


def size_of(dialogue: Dialogue) -> int:
    """Estimates a row's characters. JSON puts four more around each text of a list."""
    texts = [dialogue.context, *dialogue.turns, *dialogue.speakers, str(dialogue.metadata)]
    return sum(map(len, texts)) + 4 * len(texts)


def excess_of_cuts(dialogue: Dialogue, count: int) -> str:
    """Says why the dialogue can't have this many base turns, or returns ""."""
    if count < 2 or count <= (most := max(1, MOST_MEGABYTES * 1_000_000 // size_of(dialogue))):
        return ""
    return f"it would have {count:,} base turns, and a dialogue of its length can have {most:,}"


def in_steps_of_cuts(wanted: Mapping[Dialogue, Sequence[int]]) -> Iterator[list[Dialogue]]:
    """Divides dialogues by the rows that they will have, so that each transaction is short."""

    def weight(dialogue: Dialogue) -> tuple[int, int]:
        rows = max(1, len(wanted[dialogue]))
        return rows, (rows - 1) * size_of(dialogue)

    return in_chunks_by_size(wanted, weight, ROWS_PER_STEP, CHARACTERS_PER_STEP)


def usual_turns(dialogue: Dialogue, min_turns: int) -> list[int]:
    """Lists the turns that `all`, `first` and `last` choose from: those with a reply, if there are any."""
    turns = dialogue.replied_turns() or dialogue.possible_base_turns()
    return [number for number in turns if number >= min_turns]


def row_noun(study: Study) -> str:
    """Names what a count of the study's rows counts."""
    return "context" if study.has_cuts else "dialogue"


def cut_id(first_id: str, turn: int | None) -> str:
    return f"{first_id}@{turn}"


def cut_fingerprint(first: Dialogue, turn: int) -> str:
    return hashlib.sha256(f"{first.fingerprint}@{turn}".encode()).hexdigest()


def new_cut(first: Dialogue, turn: int, origin: str) -> Dialogue:
    """Makes an unsaved row of the dialogue, with another base turn."""
    cut = Dialogue(
        cut_of=first,
        public_id=cut_id(first.public_id, turn),
        fingerprint=cut_fingerprint(first, turn),
        base_turn=turn,
        origin=origin,
        left_out=first.left_out,
        withdrawn=first.left_out,
        **{name: getattr(first, name) for name in COPIED},
    )
    if origin == Dialogue.Origin.MODEL:
        cut.candidate_scores, cut.scored_by = first.candidate_scores, first.scored_by
        cut.score = first.candidate_scores.get(str(turn))
    return cut


def of_conversations(first_ids: Collection[int] | QuerySet[Dialogue, Any]) -> Q:
    """Selects these first rows and their cuts."""
    return Q(pk__in=first_ids) | Q(cut_of__in=first_ids)


def conversations_in_use(study: Study) -> QuerySet[Dialogue]:
    """Finds the first row of each dialogue that has a row which isn't withdrawn."""
    cuts = Dialogue.objects.filter(cut_of=OuterRef("pk"), withdrawn=False)
    return study.dialogues.filter(Q(withdrawn=False) | Exists(cuts), cut_of=None)


def cuts_by_turn(first_ids: Collection[int]) -> defaultdict[int, dict[int | None, int]]:
    """Returns, for each of a few first rows, its cuts' keys by their base turns."""
    found = defaultdict[int, dict[int | None, int]](dict)
    rows = Dialogue.objects.filter(cut_of__in=first_ids).order_by("base_turn")
    for first, turn, pk in rows.values_list("cut_of", "base_turn", "pk"):
        found[first or pk][turn] = pk
    return found


def free_turns(dialogue: Dialogue) -> list[int]:
    """Lists the possible base turns that no other cut of the dialogue has."""
    others = Dialogue.objects.filter(of_conversations([dialogue.conversation_id])).exclude(pk=dialogue.pk)
    taken = set(others.values_list("base_turn", flat=True))
    return [number for number in dialogue.possible_base_turns() if number not in taken]


def free_ids(study_id: int, wishes: Sequence[str]) -> list[str]:
    """Returns the ids, each with a suffix if the study has it already."""
    stored, free = Dialogue.with_pending.filter(study=study_id), dict[str, None]()
    for some in in_chunks(wishes, IDS_PER_QUERY):
        taken = set(stored.filter(public_id__in=some).values_list("public_id", flat=True))
        for wish in some:
            name, suffix = wish, 1
            while name in taken or name in free or (suffix > 1 and stored.filter(public_id=name).exists()):
                name = f"{wish}-{(suffix := suffix + 1)}"
            free[name] = None
    return list(free)


def store_cuts(study: Study, cuts: list[Dialogue], upload: Upload | None = None) -> None:
    """Stores new cuts of stored dialogues. Without an upload, they join the files of their first rows."""
    if not cuts:
        return
    for cut, name in zip(cuts, free_ids(study.pk, [each.public_id for each in cuts]), strict=True):
        cut.public_id = name
    Dialogue.objects.bulk_create(cuts, batch_size=200)
    link, files = Upload.dialogues.through, defaultdict(list)
    links = link.objects.filter(dialogue__in={each.conversation_id for each in cuts})
    for first, file in [] if upload else links.values_list("dialogue", "upload"):
        files[first].append(file)
    link.objects.bulk_create(
        link(dialogue_id=cut.pk, upload_id=file)
        for cut in cuts
        for file in ([upload.pk] if upload else files[cut.conversation_id])
    )
    note_cuts(study)


def add_cuts(study: Study, wanted: Mapping[Dialogue, Iterable[int]], upload: Upload | None = None) -> int:
    """Adds the cuts that a rule wants of these dialogues, and changes no stored row. Returns how many."""
    cuts = [
        new_cut(first, turn, Dialogue.Origin.RULE)
        for first, turns in lacking_turns(wanted).items()
        for turn in turns
    ]
    store_cuts(study, cuts, upload)
    return len(cuts)


def lacking_turns(wanted: Mapping[Dialogue, Iterable[int]]) -> dict[Dialogue, list[int]]:
    """Finds the turns without a row, unless they may be those that a researcher has moved rows from."""
    rows = Dialogue.objects.filter(of_conversations([each.pk for each in wanted]))
    origins = defaultdict[int, dict[int | None, str]](dict)
    for pk, cut_of, turn, origin in rows.values_list("pk", "cut_of", "base_turn", "origin"):
        origins[cut_of or pk][turn] = origin
    lacking = {}
    for first, turns in ((first, set(turns)) for first, turns in wanted.items()):
        stored = origins[first.pk]
        moved = sum(stored[turn] == Dialogue.Origin.RESEARCHER for turn in stored.keys() - turns)
        lacking[first] = sorted(turns - stored.keys()) if len(turns - stored.keys()) > moved else []
    return lacking


def cut_anew(study: Study, wanted: Mapping[Dialogue, Sequence[int]], upload: Upload | None = None) -> int:
    """Gives unseen dialogues these base turns and no others, and returns how many cuts it added.

    Each first row has the shortest already. A cut that is still wanted keeps its row, and so its task.
    """
    stored, unwanted, new = cuts_by_turn([each.pk for each in wanted]), list[int](), []
    for first, turns in wanted.items():
        for turn in turns[1:]:
            cut = new_cut(first, turn, first.origin)
            if pk := stored[first.pk].pop(turn, None):
                picked = ("origin", "score", "candidate_scores", "scored_by")
                Dialogue.objects.filter(pk=pk).update(**{name: getattr(cut, name) for name in picked})
            else:
                new.append(cut)
        unwanted += stored[first.pk].values()
    for some in in_chunks(unwanted, IDS_PER_QUERY):
        take_from_batches(Task.objects.filter(dialogue__in=some))
        Dialogue.objects.filter(pk__in=some).only("pk").delete()
    if unwanted:
        note_cuts(study)
    store_cuts(study, new, upload)
    return len(new)


def follow_base_turn(cut: Dialogue, earlier_turn: int | None) -> None:
    """Renames a cut whose id names the base turn that it had."""
    if (first := cut.cut_of) and cut.base_turn and cut.base_turn != earlier_turn:
        cut.fingerprint = cut_fingerprint(first, cut.base_turn)
        if cut.public_id == cut_id(first.public_id, earlier_turn):
            [cut.public_id] = free_ids(cut.study_id, [cut_id(first.public_id, cut.base_turn)])


def note_cuts(study: Study) -> None:
    """Updates `has_cuts`, by which claims and exports know of cuts. Call it with the study locked."""
    study.has_cuts = Dialogue.with_pending.filter(study=study.pk, cut_of__isnull=False).exists()
    Study.objects.filter(pk=study.pk).update(has_cuts=study.has_cuts)


def rows_named(study: Study, ids: Collection[str]) -> dict[str, list[int]]:
    """Finds the rows of each id. `7` names all cuts of a dialogue, and `7@1` one, though it be the first."""
    wanted, found = set(ids), defaultdict(list)
    named = study.dialogues.filter(public_id__in=wanted | {each.rpartition("@")[0] for each in wanted})
    rows = study.dialogues.filter(of_conversations(named))
    for pk, own, first, turn in rows.values_list("pk", "public_id", "cut_of__public_id", "base_turn"):
        for name in wanted & {own, first or cut_id(own, turn)}:
            found[name].append(pk)
    return found

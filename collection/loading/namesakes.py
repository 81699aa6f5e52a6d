"""Stored dialogues that have the id of a file's record, and other text."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from collection.lib.errors import ReflectError
from collection.lib.text import count_of, first_few
from collection.loading.options import ReadOptions
from collection.loading.records import DialogueRecord
from collection.models import Study


def namesakes(study: Study, fingerprints: Collection[str]) -> dict[str, list[int]]:
    """The dialogues that get work and have none of these fingerprints, by each id that they go by."""
    found = defaultdict(list)
    rows = study.dialogues.filter(withdrawn=False).order_by("pk")
    for pk, fingerprint, *ids in rows.values_list("pk", "fingerprint", "public_id", "given_id"):
        if fingerprint not in fingerprints:
            for name in filter(None, ids):
                found[name].append(pk)
    return dict(found)


def refuse_clashes(
    study: Study,
    new: Iterable[DialogueRecord],
    in_file: Collection[str],
    options: ReadOptions,
    *,
    can_replace: bool = True,
) -> None:
    """Refuses records that may be mended versions of stored dialogues, since both would go to workers.

    `in_file` has the fingerprints of the stored dialogues that the file holds too, which it doesn't mend.
    """
    taken = namesakes(study, in_file)
    if not (ids := list(dict.fromkeys(each.id for each in new if each.id in taken))):
        return
    mend = (
        f"If the file mends what is stored, load it again with {options.advice('replace')}."
        if can_replace
        else f"The file holds finished work, which {options.name_for('replace')} can't put in their place."
    )
    raise ReflectError(
        f"Nothing was stored, because {study.name} has other text under {count_of(len(ids), 'id')} "
        f"of the file: {', '.join(first_few(ids, 5))}.\n{mend}\n"
        f"If they are other dialogues whose ids only repeat, load it with {options.advice('keep_both')}.",
        code="same_ids",
    )

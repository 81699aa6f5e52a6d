"""Dialogues that are long enough for several base turns."""

from collection.models import Dialogue


def talk(number, length=6, **fields):
    turns = [f"Line {turn} of talk {number}." for turn in range(1, length + 1)]
    return {"id": f"d{number}", "context": f"Event {number}", "speaker": "Sam", "turns": turns} | fields


def rows(name="s", **which):
    """Each row's id, its base turn and its first row's id, in the order in which they are stored."""
    found = Dialogue.objects.filter(study__name=name, **which).order_by("pk")
    return [(each.public_id, each.base_turn, (each.cut_of or each).public_id) for each in found]


def ids(name="s", **which):
    return [public_id for public_id, *_ in rows(name, **which)]

"""Finds the cut that a row of labels or replies is about, where a dialogue has several."""

from collections import defaultdict

from collection.models import Dialogue, Study
from collection.studies.cuts import cut_id, of_conversations


class CutPlaces:
    def __init__(self, study: Study, *, by_turn: bool) -> None:
        self.by_turn = by_turn
        self.rows = defaultdict[int, dict[int | None, int]](dict)
        self.first_in_use: dict[int, int] = {}
        self.names: dict[str, int] = {}
        firsts = study.dialogues.exclude(cut_of=None).values("cut_of")
        rows = study.dialogues.filter(of_conversations(firsts)).order_by("pk")
        for pk, first, turn, name, withdrawn in rows.values_list(
            "pk", "cut_of", "base_turn", "public_id", "withdrawn"
        ):
            self.rows[first or pk][turn] = pk
            if not withdrawn:
                self.first_in_use.setdefault(first or pk, pk)
            if not first:
                self.names[cut_id(name, turn)] = pk

    def other_names(self) -> dict[str, int]:
        """Returns the first rows under ids such as `7@1`, which a file may give them like the others."""
        return dict(self.names)

    def of(self, first_id: int) -> dict[int | None, int]:
        """Returns a dialogue's rows by their base turns, or nothing if it has only one."""
        return self.rows.get(first_id, {})

    def row_for(self, named: Dialogue, turn: int) -> int:
        """Returns the key of the row that holds what is said about this turn."""
        standing = self.first_in_use.get(named.conversation_id, named.pk)
        return standing if self.by_turn else self.of(named.conversation_id).get(turn - 1, standing)

"""A pack's rows get new keys. These are the old and the new, and the places where one hides in a value."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from typing import Any

from collection.models.studies import new_key
from collection.pay import allowance, questionnaire
from collection.pay.decisions import TIMED_OUT
from quality.models import Step
from quality.review.undoing import RESTORERS
from reflect_site.packs.tables import ACCOUNTS, OWN_TABLES, Row

FAMILY_LENGTH = 12
GONE = 0  # The key of a row that was deleted before its study was packed. No row has it.
WORK, WORKERS, VISITS = "collection.assignment", "collection.worker", "collection.visit"
STEP_ITEMS = {kind: model._meta.label_lower for kind, (model, _) in RESTORERS.items()}
STEP_ITEMS |= {Step.Kind.FLAG: "quality.flag", Step.Kind.WORKER: WORKERS}


def family_of(study_key: str) -> str:
    """The end of a study's key, which all of its copies share. The erasure log is searched by it."""
    return study_key[-FAMILY_LENGTH:]


def related_key(study_key: str) -> str:
    return new_key()[:-FAMILY_LENGTH] + family_of(study_key)


def token_like(token: str, visit_id: int, unique: str) -> str:
    """A new token for a payment, which still tells what it pays for, and out of which money."""
    if token.startswith(TIMED_OUT):
        return f"{TIMED_OUT}{visit_id}"
    starts = (questionnaire.TOKEN_START, allowance.TOKEN_START)
    return next(filter(token.startswith, starts), "") + unique[:20]


class KeyMap:
    """One table's keys. Rows keep their order, which exports, draws and undoing all rest on."""

    def __init__(self) -> None:
        self.old, self.new = array("q"), array("q")

    def add(self, old: Iterable[int], new: Iterable[int]) -> None:
        for key in old:
            if self.old and key <= self.old[-1]:
                raise ValueError("Its rows are out of order.")
            self.old.append(key)
        self.new.extend(new)

    def find(self, key: int) -> int:
        index = bisect_left(self.old, key)
        return self.new[index] if index < len(self.old) and self.old[index] == key else GONE

    def __getitem__(self, key: int) -> int:
        if found := self.find(key):
            return found
        raise ValueError("A row points at one that the pack doesn't hold.")

    def up_to(self, key: int) -> int:
        """Moves a mark that parts older rows from newer ones. It need not be a row of this study."""
        index = bisect_right(self.old, key)
        return self.new[index - 1] if index else GONE


class Keys(dict[str, KeyMap]):
    def __init__(self) -> None:
        super().__init__()
        self.types: dict[int, str] = {}  # The table that each of the pack's content types stands for.

    def __missing__(self, table: str) -> KeyMap:
        return self.setdefault(table, KeyMap())

    def subject(self, row: Row) -> int:
        table = self.types[row["subject_type_id"]]
        return self[table].find(row["subject_id"]) if table in OWN_TABLES else GONE

    def still_there(self, table: str, old: Iterable[int]) -> list[int]:
        return list(filter(None, map(self[table].find, old)))

    def state_before(self, row: Row) -> Any:
        before = row["before"]
        if row["kind"] == Step.Kind.CONCERN:
            work, mark = self.still_there(WORK, before["work"]), self[WORK].up_to(before["dismissed_up_to"])
            return only(before, "state", "evidence", "priority") | {"work": work, "dismissed_up_to": mark}
        if row["kind"] == Step.Kind.CHECK:
            reviewer = before["reviewer_id"] and self[ACCOUNTS][before["reviewer_id"]]
            return only(before, "sensible", "based_on_inference") | {"reviewer_id": reviewer}
        return before


def only(values: Row, *names: str) -> Row:
    """Undoing a step writes these values to its item, so any other could point that row anywhere."""
    return {name: values[name] for name in names}


# For each column that holds keys and is no foreign key: its new value, from the pack's row.
HIDDEN_KEYS: dict[str, Callable[[Keys, Row], Any]] = {
    "collection.decision.subject_id": Keys.subject,
    "collection.payout.lines": lambda keys, row: [[keys[WORKERS][pk], *rest] for pk, *rest in row["lines"]],
    "collection.payout.rewards": lambda keys, row: [
        [keys[VISITS][pk], cents] for pk, cents in row["rewards"]
    ],
    "collection.payout.bonuses": lambda keys, row: keys.still_there("collection.payment", row["bonuses"]),
    "collection.payment.token": lambda keys, row: token_like(
        row["token"], keys[VISITS][row["visit_id"]], new_key()
    ),
    "quality.concern.work": lambda keys, row: keys.still_there(WORK, row["work"]),
    "quality.concern.dismissed_up_to": lambda keys, row: keys[WORK].up_to(row["dismissed_up_to"]),
    "quality.step.item_id": lambda keys, row: keys[STEP_ITEMS[row["kind"]]].find(row["item_id"]),
    "quality.step.before": Keys.state_before,
    "evaluation.sample.newest": lambda keys, row: {
        name: keys[f"{'evaluation' if name == 'output' else 'collection'}.{name}"].up_to(mark)
        for name, mark in row["newest"].items()
    },
}

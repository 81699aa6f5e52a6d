"""Whether a study's dialogues have the fields that it shows, and whether those give away later turns."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from collection.lib.errors import Note, ReflectError
from collection.lib.shown_fields import CONTEXT, field_of, lines_of, plain_name
from collection.lib.text import comparable, count_of, first_few
from collection.models import Study

NEARLY_ALL = 0.9
SHORTEST_TELLING_TURN = 12  # In characters. Any text may hold "Well done" by chance.


def lists_in(value: Any, path: str) -> Iterator[tuple[str, int]]:
    """Yields the path and the length of each list in a field."""
    if isinstance(value, list) and value:
        yield path, len(value)
    elif isinstance(value, Mapping):
        for key, inner in value.items():
            yield from lists_in(inner, f"{path}.{key}")


def follows_the_turns(path: str, sizes: Counter[tuple[int, int]]) -> bool:
    """Whether a list is as long as its dialogue. `sizes` counts each pair of a list's length and the turns'.

    Where the lists vary in length, one that also covers a system message, or one speaker alone, shows too.
    """
    varies = len({length for length, _ in sizes}) > 1
    if not varies and plain_name(path).rpartition(".")[2] in {"persona", "personas"}:
        return False
    fits = [sum(n for (length, turns), n in sizes.items() if length - turns == extra) for extra in (0, 1, -1)]
    fits.append(sum(n for (length, turns), n in sizes.items() if abs(2 * length - turns) <= 1))
    return max(fits if varies else fits[:1]) >= NEARLY_ALL * sizes.total()


class Survey:
    """What a study's dialogues hold in one field."""

    def __init__(self, name: str) -> None:
        self.name, self.having, self.telling = name, 0, 0
        self.lists = defaultdict[str, Counter[tuple[int, int]]](Counter)

    def add(self, value: Any, turns: list[str], base_turn: int | None) -> None:
        if not (lines := lines_of(value)):
            return
        self.having += 1
        for path, length in lists_in(value, self.name):
            self.lists[path][length, len(turns)] += 1
        reply = comparable("".join(turns[base_turn : base_turn + 1])) if base_turn else ""
        self.telling += len(reply) >= SHORTEST_TELLING_TURN and reply in comparable(" ".join(lines))

    def refuse_later_turns(self) -> None:
        by_turn = [path for path, sizes in self.lists.items() if follows_the_turns(path, sizes)]
        if by_turn or 2 * self.telling > self.having:
            why = f"“{by_turn[0]}” has a value for each turn" if by_turn else "it holds the original reply"
            raise ReflectError(
                f"“{self.name}” can't be shown, since {why}, which would tell workers how a dialogue "
                "goes on. Show a field that is about the whole dialogue.",
                code="field_tells_later_turns",
            )

    def notes(self, total: int) -> Iterator[Note]:
        if lacking := total - self.having:
            text = f"is missing from {count_of(lacking, 'dialogue')}, whose pages go without it."
            yield Note(f"“{self.name}” {text}", "field_missing")
        if self.telling:
            text = (
                f"holds the original reply of {count_of(self.telling, 'dialogue')}, and workers will see it."
            )
            yield Note(f"“{self.name}” {text}", "field_holds_reply")


def check_shown_fields(study: Study, names: Sequence[str]) -> list[Note]:
    """Refuses a field that no dialogue has or that tells later turns, and tells of one that some lack."""
    if not names:
        return []
    total, surveys, known = 0, list(map(Survey, names)), dict[str, None]()
    rows = study.dialogues.values_list("context", "metadata", "turns", "base_turn")
    for context, metadata, turns, base_turn in rows.iterator(500):
        total += 1
        for each in surveys:
            each.add(field_of(context, metadata, each.name), turns, base_turn)
        known |= dict.fromkeys([CONTEXT] * bool(context) + list(metadata))
    for each in surveys:
        if total and not each.having:
            others = f"They have: {', '.join(first_few(list(known)))}." if known else "They have only turns."
            raise ReflectError(
                f"The study is set to show “{each.name}”, but none of its dialogues has that field. {others}",
                code="no_such_field",
            )
        each.refuse_later_turns()
    return [note for each in surveys for note in each.notes(total)]


def note_fields_in_questions(study: Study) -> None:
    """Stores on each question the shown fields that it names, so that asking it needs no query."""
    for question in study.questions.all():
        question.fields = [name for name in study.show if f"{{{name}}}" in question.text]
        question.save(update_fields=["fields"])

"""ParlAI's two text formats: `key:value` cells between tabs, and the older one of numbered lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from collection.loading.containers import Record, numbered_lines
from collection.loading.reading import Reading
from collection.loading.records import Fields
from collection.models.dialogues import RESPONDER, UNNAMED_SPEAKER

CELL = re.compile(r"(\w+):(.*)")
NUMBERED = re.compile(r"(\d{1,9}) (.*)")
PERSONA = re.compile(r"(your|partner's) persona:")
ESCAPES = {r"\t": "\t", r"\n": "\n", "__PIPE__": "|"}
SILENCE = "__SILENCE__"


@dataclass
class Episode:
    place: str
    context: list[str] = field(default_factory=list)
    messages: list[Fields] = field(default_factory=list)
    problem: str = ""

    def add(self, cells: dict[str, str], reading: Reading) -> None:
        lines = unescaped(cells.pop("text", "")).split("\n")
        self.context += filter(PERSONA.match, lines)
        text = "\n".join(line for line in lines if not PERSONA.match(line))
        reply, *others = (cells.pop("labels", "") or cells.pop("eval_labels", "")).split("|")
        reading.remarks.left_out("further labels", len(others))
        for name in [name for name in cells if name.endswith("_candidates")]:
            reading.remarks.left_out(name, bool(cells.pop(name)))
        details = {name: unescaped(value) for name, value in cells.items() if value}
        for speaker, said in ((UNNAMED_SPEAKER, text), (RESPONDER, unescaped(reply))):
            if said.strip() not in {"", SILENCE}:
                self.messages.append(details | {"speaker": speaker, "text": said})
                details = {}

    def record(self) -> Record:
        fields = {"context": "\n".join(self.context), "messages": self.messages}
        return Record(self.place, fields, problem=self.problem)


def unescaped(text: str) -> str:
    for escape, character in ESCAPES.items():
        text = text.replace(escape, character)
    return text


def keyed_cells(line: str) -> dict[str, str]:
    """Empty unless every cell has a key."""
    found = [CELL.fullmatch(cell) for cell in line.split("\t") if cell.strip()]
    return {each[1]: each[2] for each in found if each} if all(found) else {}


def is_parlai(text: str) -> bool:
    lines = [line for _, line in numbered_lines(text)]
    if lines and "text" in keyed_cells(lines[0]):
        return any(keyed_cells(line).keys() & {"labels", "eval_labels", "episode_done"} for line in lines)
    numbers = [found and int(found[1]) for found in map(NUMBERED.fullmatch, lines[:20])]
    return numbers[:1] == [1] and all(numbers) and any("\t" in line for line in lines[:20])


def read(text: str, reading: Reading) -> Iterator[Record]:
    episodes: list[Episode] = []
    is_over = True
    for number, line in numbered_lines(text):
        if numbered := NUMBERED.fullmatch(line):
            is_over = is_over or int(numbered[1]) == 1
            cells = dict(
                zip(
                    ["text", "labels", "reward", "label_candidates"], numbered[2].split("\t", 3), strict=False
                )
            )
        else:
            cells = keyed_cells(line)
        if is_over:
            episodes.append(Episode(f"line {number}"))
        if not cells:
            episodes[-1].problem = f"line {number} is not ParlAI's `text:…` and `labels:…` with a tab between"
        is_over = cells.pop("episode_done", "").strip().lower() not in {"", "false", "0"}
        episodes[-1].add(cells, reading)
    return (each.record() for each in episodes)

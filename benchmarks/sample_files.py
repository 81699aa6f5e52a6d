"""Large files for the benchmark to load. Their text is filler."""

import csv
import json
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path

ACTS = ["follow_up", "acknowledgment", "clarification"]


def write(path: Path, records: Iterable[Mapping[str, object]]) -> Path:
    """Writes JSON Lines, one JSON list or CSV, as the name says."""
    rest = iter(records)
    with path.open("w", newline="") as file:
        if path.suffix == ".csv":
            table = csv.DictWriter(file, list(first := next(rest)))
            table.writeheader()
            table.writerows(chain([first], rest))
        elif path.suffix == ".json":
            file.writelines(
                chain(["[", json.dumps(next(rest))], (f",{json.dumps(each)}" for each in rest), "]")
            )
        else:
            file.writelines(f"{json.dumps(each)}\n" for each in rest)
    return path


def turns_of(name: str, wording: str) -> list[str]:
    return [f"This is turn {turn} of dialogue {name}, {wording}." for turn in range(6)]


def dialogues(path: Path, count: int, prefix: str = "", wording: str = "about as long as most") -> Path:
    """Each takes about 450 bytes."""

    def record(name: str) -> dict[str, object]:
        turns = turns_of(name, wording)
        spread = {f"turn_{n}": turn for n, turn in enumerate(turns, start=1)}
        about = {"id": name, "context": f"Event {name}", "speaker": "Sam", "base_turn": 3}
        return about | (spread if path.suffix == ".csv" else {"turns": turns})

    return write(path, (record(f"{prefix}{number}") for number in range(count)))


def turn_rows(path: Path, count: int) -> Path:
    """The same dialogues, with a row for each turn."""
    rows = (
        {"dialogue_id": number, "turn": turn, "speaker": ("Friend", "Sam")[turn % 2], "text": text}
        for number in range(count)
        for turn, text in enumerate(turns_of(str(number), "about as long as most"), start=1)
    )
    return write(path, rows)


def finished_work(path: Path, count: int) -> Path:
    answers: dict[str, object] = {"speaker": "Sam", "simulated": True}
    for number in range(1, 6):
        answers |= {
            f"reaction_{number}": "Sam is pleased.",
            f"responses_{number}": ["Well done!", "Tell me.", "Oh?"],
        }
    return write(
        path,
        ({"id": f"loaded-{n}", "utterances": [f"I have news, number {n}."]} | answers for n in range(count)),
    )


def labels(path: Path, ids: Iterable[str], turns: Iterable[int]) -> Path:
    """A row for each of these turns of each dialogue, with a label for each grounding act."""
    rows = (
        {"dialogue_id": name, "turn": turn, "rater": f"r{number % 3}"}
        | {act: "no" if (number + turn) % (3 + index) else "yes" for index, act in enumerate(ACTS)}
        for number, name in enumerate(ids)
        for turn in turns
    )
    return write(path, rows)

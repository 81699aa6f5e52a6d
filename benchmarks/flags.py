"""Measures the text flags on the released Reflect data: python -m benchmarks.flags DATA_FILE"""

import argparse
import json
import random
import re
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

import benchmarks.scratch  # noqa: F401

# isort: split
from django.db import transaction
from django.utils import timezone

from collection.models import (
    Assignment,
    Batch,
    Dialogue,
    Embedding,
    Inference,
    Response,
    Study,
    Task,
    Visit,
    Worker,
)
from collection.stages.responses import draw_lot
from collection.studies.catalog import ensure_study
from quality.flags.flagging import flag_work
from quality.flags.relatedness import relatedness_scores

Record = dict[str, Any]
Trial = tuple[dict[str, list[bool]], float]

OBJECTION = re.compile(r"New reaction:(.*)\|\| Response based on new reaction:(.*)", re.DOTALL)
SWAPPED_SHARE = 0.05
ASSIGNMENTS_PER_CALL = 200
PILOT_DIALOGUES = 5


def read_half(path: Path, half: str) -> list[Record]:
    records = {tuple(each["utterances"]): each for each in json.loads(path.read_text(encoding="utf-8"))}
    return list(records.values())[0 if half == "tuning" else 1 :: 2]


def store(study: Study, records: list[Record], judges: int) -> None:
    """The release has no worker ids, so the same few workers do every dialogue."""
    now, wording, questions = timezone.now(), study.wording("stage_1"), list(study.questions.all())
    batch = Batch.objects.create(study=study, stage=1)
    workers = [Worker.objects.create(study=study, platform_id=str(number)) for number in range(judges + 1)]
    writer, *repliers = [Visit.objects.create(batch=batch, worker=worker) for worker in workers]

    def submitted(task: Task, visit: Visit) -> Assignment:
        times = {"started_at": now, "expires_at": now, "submitted_at": now, "seconds": 600}
        who = {"worker": visit.worker, "visit": visit}
        return Assignment.objects.create(
            task=task, first_task=task, instructions=wording, status="counted", **who, **times
        )

    for number, record in enumerate(records):
        dialogue = Dialogue.objects.create(
            study=study,
            public_id=str(number),
            fingerprint=str(number),
            speaker=record["speaker"],
            turns=record["utterances"],
            base_turn=len(record["utterances"]),
        )
        first, second = (
            Task.objects.create(study=study, dialogue=dialogue, stage=stage, places=3, free_places=0)
            for stage in (1, 2)
        )
        work = submitted(first, writer)
        inferences = Inference.objects.bulk_create(
            Inference(
                assignment=work, dialogue=dialogue, question=each, text=record[f"reaction_{each.position}"]
            )
            for each in questions
        )
        for place, visit in enumerate(repliers[: len(record["responses_1"])]):
            work = submitted(second, visit)
            for inference in inferences:
                text = record[f"responses_{inference.question.position}"][place]
                objection = OBJECTION.fullmatch(text)
                replacement, text = map(str.strip, objection.groups() if objection else ("", text))
                Response.objects.create(
                    assignment=work,
                    inference=inference,
                    plausible=not replacement,
                    replacement=replacement,
                    text=text,
                    lot=draw_lot(study, dialogue, inference.question.position, text),
                )


def swap(pool: Sequence[Record], seed: int) -> set[int]:
    """Gives 5% of the stored responses the text of one from another dialogue, and returns their ids."""
    chance = random.Random(seed)
    responses = list(Response.objects.select_related("assignment__task__dialogue").order_by("pk"))
    chosen = chance.sample(responses, round(SWAPPED_SHARE * len(responses)))
    for response in chosen:
        own = response.assignment.task.dialogue.turns
        record = chance.choice([each for each in pool if each["utterances"] != own])
        text = chance.choice(record[f"responses_{chance.randint(1, 5)}"])
        response.text = (objection[2] if (objection := OBJECTION.fullmatch(text)) else text).strip()
    Response.objects.bulk_update(chosen, ["text"])
    return {response.pk for response in chosen}


def flag_all(study: Study, work: Sequence[Assignment] = ()) -> float:
    """Returns the seconds that the slowest call took."""
    work, slowest = list(work or Assignment.objects.order_by("pk")), 0.0
    for start in range(0, len(work), ASSIGNMENTS_PER_CALL):
        began = time.perf_counter()
        flag_work(study, work[start : start + ASSIGNMENTS_PER_CALL])
        slowest = max(slowest, time.perf_counter() - began)
    return slowest


def trial(
    study: Study, records: list[Record], judges: int, *, pool: Sequence[Record] = (), seed: int | None = None
) -> Trial:
    """Flags the records and takes everything back. Returns each figure as a list of booleans."""

    def among(ids: Iterable[int], field: str, kind: str | None = None) -> list[bool]:
        flags = study.flags.filter(kind=kind) if kind else study.flags
        flagged = set(flags.values_list(field, flat=True))
        return [pk in flagged for pk in ids]

    with transaction.atomic():
        known = Embedding.objects.order_by("pk").values_list("pk", flat=True).last() or 0
        store(study, records, judges)
        swapped = set() if seed is None else swap(pool, seed)
        seconds = flag_all(study)
        if swapped:
            scores = relatedness_scores(study)
            tenth = set(sorted(scores, key=scores.__getitem__)[: len(scores) // 10])
            figures = {
                "Swapped, in the least related tenth": [pk in tenth for pk in swapped],
                "Swapped, flagged as unrelated": among(swapped, "response", "unrelated"),
            }
        else:
            figures = {}
            for model, kinds in [
                (Response, [None, "unrelated", "paraphrases", "duplicate", "abusive"]),
                (Inference, [None, "restates", "duplicate", "abusive"]),
            ]:
                ids, name = list(model._default_manager.values_list("pk", flat=True)), model.__name__
                figures |= {
                    f"{name}s, {kind or 'any flag'}": among(ids, name.lower(), kind) for kind in kinds
                }
        vectors = list(Embedding.objects.filter(pk__gt=known))
        transaction.set_rollback(True)
    Embedding.objects.bulk_create(vectors)  # The next trial needn't run the model again.
    return figures, seconds


def report(title: str, trials: list[Trial]) -> None:
    print(f"\n{title} (slowest call {max(seconds for _, seconds in trials):.1f} s)")
    for name in trials[0][0]:
        parts = [figures[name] for figures, _ in trials]
        shares, found = [mean(part) for part in parts], [each for part in parts for each in part]
        spread = f"  from {min(shares):.1%} to {max(shares):.1%}" if len(parts) > 1 else ""
        print(f"  {name:<38}{mean(found):>6.1%}  {sum(found):,} of {len(found):,}{spread}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_file", type=Path)
    parser.add_argument("--half", choices=["held-out", "tuning"], default="held-out")
    parser.add_argument("--seeds", type=int, default=5, help="how many times to swap")
    parser.add_argument("--control", action="store_true", help="judge as in a study that has a control")
    options = parser.parse_args()
    records, seeds = read_half(options.data_file, options.half), range(options.seeds)

    study = ensure_study("benchmark")
    if options.control:
        study.conditions = [{"name": "reflect"}, {"name": "control", "inferences": False}]
    print(f"{len(records)} dialogues, the {options.half} half")
    for title, judges in [("Three workers a dialogue", 3), ("One worker a dialogue", 1)]:
        report(title, [trial(study, records, judges)])
        report(f"{title}, swapped", [trial(study, records, judges, pool=records, seed=n) for n in seeds])
    pilots = [records[start : start + PILOT_DIALOGUES] for start in range(0, len(records), PILOT_DIALOGUES)]
    title = f"Pilots of {PILOT_DIALOGUES} dialogues"
    report(title, [trial(study, pilot, 3) for pilot in pilots])
    swapped = [trial(study, pilot, 3, pool=records, seed=n) for n, pilot in enumerate(pilots)]
    report(f"{title}, swapped", swapped)


if __name__ == "__main__":
    main()

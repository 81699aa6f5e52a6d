"""Measures the concerns on workers built from the released answers: python -m benchmarks.concerns DATA_FILE

The release names no workers, so a worker here is a random draw of real tasks. Each way of cheating changes
one of every dialogue's three tasks. The product scores and flags that work, and its rules read it.
"""

import argparse
import random
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import fmean, stdev

import benchmarks.scratch  # noqa: F401

# isort: split
from django.db import transaction

from benchmarks.flags import flag_all, read_half, store
from collection.models import Assignment, Batch, Embedding, Response, Study, Visit, Worker
from collection.studies.catalog import ensure_study
from collection.tasks.planted import is_due
from quality.concerns.histories import Done, histories
from quality.concerns.rules import RULES

WORKERS = 1_000
# Nobody has measured how often careful people miss a planted check.
ASSUMED_MISSES = 0.1
Cheat = Callable[[list[list[Response]], random.Random], None]


def shuffle(tasks: list[list[Response]], chance: random.Random) -> None:
    for task in tasks:
        for response, text in zip(task, chance.sample([each.text for each in task], len(task)), strict=True):
            response.text = text


def go_off_topic(tasks: list[list[Response]], chance: random.Random) -> None:
    texts = [[each.text for each in task] for task in tasks]
    for number, task in enumerate(tasks):
        for response in task:
            response.text = chance.choice(chance.choice(texts[:number] + texts[number + 1 :]))


def scored_tasks(study: Study, cheat: Cheat | None, chance: random.Random) -> list[Done]:
    """The tasks of the dialogues' last judge, as the rules read them."""
    worker = Worker.objects.latest("pk")
    work = list(worker.assignments.prefetch_related("responses").order_by("pk"))
    with transaction.atomic():
        known = Embedding.objects.order_by("pk").values_list("pk", flat=True).last() or 0
        if cheat:
            tasks = [list(each.responses.all()) for each in work]
            cheat(tasks, chance)
            Response.objects.bulk_update([each for task in tasks for each in task], ["text"], batch_size=500)
        flag_all(study, work)
        # The rules read only a worker's latest tasks, so half go to a second worker.
        other = Worker.objects.create(study=study, platform_id="other half")
        Assignment.objects.filter(pk__in=[each.pk for each in work[::2]]).update(worker=other)
        done = [task for each in histories([worker.pk, other.pk]).values() for task in each]
        vectors = list(Embedding.objects.filter(pk__gt=known))
        transaction.set_rollback(True)
    Embedding.objects.bulk_create(vectors)
    return done


def reuse_one_reply(tasks: list[Done], chance: random.Random) -> list[Done]:
    """In one box of each task. The page itself refuses one text in every box."""
    reply = chance.choice(tasks[0].replies)
    return [replace(task, replies=[reply, *task.replies[1:]]) for task in tasks]


def always_yes(tasks: list[Done], chance: random.Random) -> list[Done]:
    return [
        replace(
            task,
            choices=[("True", others) for _, others in task.choices],
            passed_check=None if task.passed_check is None else False,
        )
        for task in tasks
    ]


def career(study: Study, pool: list[Done], length: int, chance: random.Random) -> list[Done]:
    """Planted checks fall where the product would put them."""
    batch, worker = Batch(study=study), Worker(pseudonym=f"w-{chance.getrandbits(40):010x}")
    return [
        replace(task, passed_check=chance.random() >= ASSUMED_MISSES)
        if is_due(Visit(batch=batch, worker=worker, tasks_done=done))
        else task
        for done, task in enumerate(chance.sample(pool, length))
    ]


def named(tasks: list[Done]) -> list[set[str]]:
    """The concerns after each of the first ten tasks, and then after every fifth."""
    points = [count for count in range(1, len(tasks) + 1) if count <= 10 or count % 5 == 0]
    return [{str(kind) for kind, rule in RULES.items() if rule(tasks[:count])} for count in points]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_file", type=Path)
    parser.add_argument("--half", choices=["held-out", "tuning"], default="held-out")
    options, chance = parser.parse_args(), random.Random(0)
    study = ensure_study("benchmark")
    store(study, read_half(options.data_file, options.half), judges=3)
    honest, shuffled, stray = (scored_tasks(study, cheat, chance) for cheat in (None, shuffle, go_off_topic))
    for name in ("follows", "relatedness"):
        for title, pool in [("honest", honest), ("shuffled", shuffled), ("off topic", stray)]:
            values = [value for task in pool if (value := getattr(task, name)) is not None]
            print(
                f"{name}, {title}: mean {fmean(values):.2f}, deviation "
                f"{stdev(values):.2f}, {len(values)} tasks"
            )
    for title, pool, length, change in [
        ("Shuffles replies", shuffled, 5, None),
        ("Writes off topic", stray, 5, None),
        ("Reuses one reply", honest, 5, reuse_one_reply),
        ("Always votes yes", honest, 10, always_yes),
        ("Honest", honest, 5, None),
        ("Honest", honest, 100, None),
    ]:
        careers = (career(study, pool, length, chance) for _ in range(WORKERS))
        found = [named(change(tasks, chance) if change else tasks) for tasks in careers]
        ever, at_the_end = fmean(map(any, found)), fmean(bool(each[-1]) for each in found)
        kinds = dict(Counter(kind for each in found for kind in set[str]().union(*each)))
        print(f"{title}, {length} tasks: {ever:.1%} ever named and {at_the_end:.1%} at the end {kinds}")


if __name__ == "__main__":
    main()

"""The measures of the researcher's side, with flags on. 1x is the paper's 600 dialogues."""

import json
from collections import deque
from collections.abc import Iterator

from benchmarks.commands import timed
from benchmarks.table import Row
from benchmarks.waits import PROBES, database_of, installation
from tests.standins.chat import Chat

CALL_SECONDS, CALLS_AT_ONCE = 0.1, 32


def large_studies(postgres: str | None) -> Iterator[Row]:
    name, flags, exclusions = database_of(postgres), [], []
    for times in (1, 100):
        with installation(postgres, times) as site:
            memory = timed(site, "rate", "s", "--limit", 300)[1]
            flags.append(site.call(f"{PROBES}.flags"))
            exclusions.append(site.call(f"{PROBES}.exclusion"))
    (small, few), (large, many) = exclusions
    result = f"{small:.2f} s in {few} queries, {large:.2f} s in {many}"
    yield Row(
        f"Excluding 600 tasks at 1x and 100x, {name}", result, "the same", many <= few and large < 1.5 * small
    )
    result = f"{flags[0]:.2f} s, {flags[1]:.2f} s"
    yield Row(f"Flags for 10 submissions at 1x and 100x, {name}", result, "2 times", flags[1] <= 2 * flags[0])
    yield Row(f"`rate` for 300 contexts at 100x, {name}", f"{memory:.0f} MB", "200 MB", memory < 200)


def exports(postgres: str | None) -> Iterator[Row]:
    with installation(postgres, 10) as site:
        usual, *others = (
            timed(site, "export", "s", "--format", *name.split(), "-o", "out.jsonl")[0]
            for name in ("reflect", "flat", "raw", "training --split all")
        )
    result = f"{', '.join(f'{each / usual:.1f}' for each in others)} times {usual:.1f} s"
    measure = f"`flat`, `raw` and `training` against the default at 10x, {database_of(postgres)}"
    yield Row(measure, result, "3 times", max(others) <= 3 * usual)


def model_calls(postgres: str | None, sizes: list[int]) -> Iterator[Row]:
    """The rate is that of the whole command at the largest size."""
    answer = json.dumps({"follow_up": "no", "acknowledgment": "no", "clarification": "no"})
    commands = {"label": ["--rubric", "grounding", "--yes"], "generate": ["--style", "plain", "--yes"]}
    with installation(postgres) as site, Chat() as chat:
        site.env |= {"OPENAI_BASE_URL": chat.url, "OPENAI_API_KEY": chat.key}
        # A command's peak memory starts from this process's, so the requests are counted and not kept.
        chat.charged, calls = deque(maxlen=0), list[None]()

        def decide(body: object) -> tuple[str, str]:
            calls.append(None)
            return answer, "stop"

        chat.seconds, chat.decide = CALL_SECONDS, decide
        for size in sizes:
            site.call(f"{PROBES}.log_study", f"log{size}", size)
        for command, options in commands.items():
            runs = []
            for size in sizes:
                common = ["--model", "m", "--speaker", "Friend", "--concurrency", CALLS_AT_ONCE, "--yes"]
                runs.append(timed(site, command, f"log{size}", *options, *common))
                # A few more calls check that the endpoint reads prompts whole.
                assert size <= len(calls) <= 1.01 * size, f"{len(calls):,} calls for {size:,} items"
                calls.clear()
            share, memory = sizes[-1] * CALL_SECONDS / CALLS_AT_ONCE / runs[-1][0], [each[1] for each in runs]
            result = f"{share:.0%} of the possible rate; {' and '.join(f'{each:.0f}' for each in memory)} MB"
            measure = (
                f"`{command}`, {' and '.join(f'{size:,}' for size in sizes)} items, {database_of(postgres)}"
            )
            yield Row(measure, result, "80%, flat", share >= 0.8 and memory[-1] < 1.2 * memory[0])

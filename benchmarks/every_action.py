"""Runs each of the researcher's actions on a large study, and measures how long workers wait meanwhile."""

import json
import shlex
import sys
from collections.abc import Iterator
from functools import partial

from benchmarks import sample_files
from benchmarks.table import Row
from benchmarks.waits import PAPER, PROBES, database_of, installation, start_workers, while_working
from tests.standins.chat import Chat
from tests.support.site import Site

TIMES = 10
COUNT = TIMES * PAPER
# These need a platform, and each writes a few rows. `reject` also leaves work out, as `leave_out` does.
ON_A_PLATFORM = {"approve", "reject", "request_return", "message", "publish"}
# Commands, in their order. `prepare` makes their files and the values in braces.
WHILE_STAGE_1_IS_OPEN = """
    copy s twin
    member s
    token researcher
    webhook
    notify s
    invite_member s --role reviewer
    rubric rubric.yaml
    roster people --file people.txt
    share roster people
    load s more.jsonl
    load s mended.jsonl --replace
    select s --base-turn last
    withdraw s {dialogues}
    withdraw s {dialogues} --undo
    delete s --upload mended.jsonl
    load s finished.jsonl
    apply s settings.yaml
    load_system s bot replies.csv
    load_labels s labels.csv --rubric grounding --random-sample
    label s --rubric grounding --model judge --speaker Friend --limit 600 --concurrency 16 --yes
    generate s --model m --style plain --limit 1200 --concurrency 16 --yes
    grounding s --speaker Friend --model g --labeller judge --limit 300 --concurrency 16 --yes
    forecast prompts --load forecasts.csv
    rifts prompts --model r --labeller judge --limit 600 --concurrency 16 --yes
    rate s --systems original,bot --limit 6000 --yes
    ask_team s --round 2 --limit 5000
    load_labels s labels.csv --rubric grounding --as-model copy
    unload_labels s --rater copy --yes
    name_round s 2 Main
    delete_round s 2 --yes
    delete_round s 2 --undo
    block s {judge} --reason Careless
    exclude s {judge} --reason Careless
    exclude s {judge} --undo
    leave_out s {visit} --text Careless
    bonus s {visit} --amount 0.50 --text Thanks --yes
    erase s {other_judge} --yes
    erase s {writer} --yes
    fair_pay s --yes
    owed s --mark-paid
    load twin finished.jsonl
    finetune twin --model {tiny_model} --max-steps 2 --limit 100 --yes
    load twin more.jsonl
    draft twin --model d --limit 600 --concurrency 16 --yes
    launch twin --stage both --yes
    converse twin --partner person --limit 6000 --yes
    pack s -o s.zip
    unpack s.zip --name unpacked
"""
AFTER_STAGE_1 = """
    pause s
    resume s
    close s
    archive s
    delete s --yes
"""


def commands(script: str) -> list[str]:
    return list(filter(None, map(str.strip, script.splitlines())))


def actions_left_out(actions: list[str]) -> set[str]:
    run = {each.split()[0] for each in commands(WHILE_STAGE_1_IS_OPEN + AFTER_STAGE_1)}
    return set(actions) - run - ON_A_PLATFORM


def prepare(site: Site) -> dict[str, object]:
    folder, ids = site.folder, site.call(f"{PROBES}.dialogue_ids")
    sample_files.dialogues(folder / "more.jsonl", COUNT, "more-")
    sample_files.dialogues(folder / "mended.jsonl", COUNT, "more-", "about as long as any")
    sample_files.finished_work(folder / "finished.jsonl", PAPER)
    sample_files.labels(folder / "labels.csv", ids, [2, 4])
    sample_files.write(
        folder / "replies.csv", ({"dialogue_id": each, "response": "How nice."} for each in ids)
    )
    prompts = (
        {"id": n, "instruction": f"Do {n}.", "split": "test", "label": "ambiguous"} for n in range(COUNT)
    )
    site.run("load", "prompts", sample_files.write(folder / "prompts.jsonl", prompts))
    sample_files.write(folder / "forecasts.csv", ({"id": n, "forecast": "ambiguous"} for n in range(COUNT)))
    (folder / "people.txt").write_text("\n".join(f"person{n}" for n in range(COUNT)))
    (folder / "settings.yaml").write_text("spot_check_percent: 15")
    (folder / "rubric.yaml").write_text("name: kind\ncriteria: [{key: kind, question: 'Is it kind?'}]")
    site.call(f"{PROBES}.log_in", "s")  # This makes the account that gets a token.
    busy = [site.call(f"{PROBES}.new_busy_worker", stage) for stage in (2, 2, 2, 1)]
    return {
        "dialogues": " ".join(f"--dialogue more-{n}" for n in range(COUNT // 3)),
        "tiny_model": site.call(f"{PROBES}.tiny_model", str(folder / "tiny")),
        "judge": busy[0]["worker"],
        "other_judge": busy[1]["worker"],
        "visit": busy[2]["visit"],
        "writer": busy[3]["worker"],
    }


def reply_to(body: dict[str, str]) -> tuple[str, str]:
    acts = [*sample_files.ACTS, "next_turn", "reformulation", "repair", "restart", "overresponse"]
    return json.dumps(dict.fromkeys(acts, "no")) if body["model"] == "judge" else "Sam is glad of it.", "stop"


def bulk_actions(postgres: str | None) -> Iterator[Row]:
    with installation(postgres, TIMES) as site, Chat() as chat:
        if missing := actions_left_out(site.call(f"{PROBES}.action_names")):
            sys.exit(f"These actions have no command in {__name__}: {', '.join(sorted(missing))}.")
        site.env |= {"OPENAI_BASE_URL": chat.url, "OPENAI_API_KEY": chat.key}
        chat.decide, values, waits = reply_to, prepare(site), {}
        workers = start_workers(site)
        for script, working in [(WHILE_STAGE_1_IS_OPEN, workers), (AFTER_STAGE_1, workers[:1])]:
            for command in commands(script):
                run = partial(site.run, *shlex.split(command.format(**values)))
                waits[command], seconds = while_working(working, run)
                print(f"  {waits[command]:.2f} s in {seconds:4.0f} s of: {command}", file=sys.stderr)
    worst = sorted(waits, key=waits.__getitem__, reverse=True)[:3]
    result = ", ".join(f"{waits[each]:.2f} s in `{each.split()[0]}`" for each in worst)
    measure = f"A worker's longest waits in {len(waits)} actions at {TIMES}x, {database_of(postgres)}"
    yield Row(measure, result, "1 s", waits[worst[0]] < 1)

"""Runs each recipe of the manual, on made-up files and the stand-ins."""

import json
import re
import shlex
from pathlib import Path

import pytest

from collection.models import Batch
from reflect_site.background.partners import reply_once
from tests.figures.rounds import word, work_on_latest_batch
from tests.paper.kits import table
from tests.support.designs import fill_stage_2
from tests.support.people import Person
from tests.support.site import ROOT
from tests.support.studies import (
    command,
    dialogue,
    finished_study,
    join,
    judge,
    launch,
    load,
    ready_for_stage_2,
    run,
    write_jsonl,
)
from tests.support.talks import talk_with_model

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.long, pytest.mark.once]
SECTIONS = (ROOT / "docs/recipes.md").read_text(encoding="utf-8").replace("\\\n", "").split("\n### ")
RECIPES = {
    section.partition("\n")[0]: lines
    for section in SECTIONS
    if (lines := re.findall(r"^reflect (.*)", section, re.MULTILINE))
}
# A model small enough for a test learns nothing that could be rated.
del RECIPES["Fine-tune a model"]
FILES = {
    "talks.csv": "id,Event,turn_1,turn_2,base_turn\n1,Sam moved.,I moved!,Where to?,1\n",
    "mended.csv": "id,Event,turn_1,turn_2,base_turn\n1,Sam moved.,I have moved!,Where to?,1\n",
    "ids.csv": "Participant id\nbo\n",
    "right.csv": "dialogue_id,sensible,specific,interesting\nd1,yes,no,no\n",
    "Batch_1_batch_results.csv": "WorkerId,Input.conversation,Answer.q1,Answer.q2\n"
    "ann,<br>Sam: I moved!<br>,Sam packed boxes.,Sam is tired.\n",
    "organized_Reflect_9k_responses.json": json.dumps(
        [{"speaker": "Sam", "utterances": ["I moved!"], "reaction_1": "Sam packed.", "responses_1": ["Oh!"]}]
    ),
}
CONTROLLED = "Test whether inferences help, against a control"
# These start before any work is done. The others start from a finished study.
ON_NEW_DIALOGUES = {
    "Load your own file",
    "Invite people you know, and pay them",
    "Recruit through a panel",
    "Recruit on Prolific",
    "Have a model write the inferences",
}


def scripted_reply(body):
    """Labels by the prompt's length, so that every act occurs, and otherwise writes a new line."""
    length = len(body["messages"][-1]["content"])
    keys = re.findall(r'^- "(\w+)":', body["messages"][0]["content"], re.MULTILINE)
    labels = {key: "no" if (length + index) % 5 else "yes" for index, key in enumerate(keys)}
    return json.dumps(labels) if keys else f"That sounds like news number {length}.", "stop"


def prepare(title):
    if title in ON_NEW_DIALOGUES:
        load(12)
    elif title == CONTROLLED:
        load(2)
    elif title == "Leave out a worker":
        load(1)
        join(launch(1), "ann").work_to_the_end()
    elif title == "Fill the gaps that filtering left":
        link = ready_for_stage_2()
        for name in "abc":
            judge(link, name, objects_to=[1])
    else:
        finished_study(420 if title == "Size a round from a pilot" else 12)
    if title == "Keep good workers for the next study":
        load([dialogue(1)], name="main")
    if title == "Measure grounding":
        for line in RECIPES["Have a model label, and check it"]:
            follow(line)


def follow(line):
    name, *arguments = shlex.split(re.sub(r"\bpilot(?=$| )", "s", line), comments=True)
    if name == "doctor":  # Its other checks need a running server.
        arguments += ["--only", "prolific"]
    asks = "yes" in getattr(getattr(command(name), "action", None), "switches", ())
    return run(name, *arguments, *["--yes"] * asks)[0]


def do_what_was_opened(line, printed):
    if "--stage 1" in line:
        join(printed.split()[-1], "writer").work_to_the_end()
    elif "--stage 2" in line:
        fill_stage_2(printed.split()[-1])
    for name in "abc" * line.startswith("rate "):
        work_on_latest_batch(lambda item, key: word(item.system == "reflect"), name=name)


@pytest.mark.parametrize("title", RECIPES)
def test_a_recipe_runs_as_it_is_written(title, tmp_path, monkeypatch, chat, prolific):
    monkeypatch.chdir(tmp_path)
    Path("fixtures").symlink_to(ROOT / "fixtures")
    for name, text in FILES.items():
        Path(name).write_text(text)
    write_jsonl(Path("replies.jsonl"), [{"dialogue_id": f"d{n}", "response": "Well!"} for n in range(12)])
    chat.decide = scripted_reply
    prepare(title)
    for line in RECIPES[title]:
        printed = follow(line)
        if "--invite" in line:
            Person().arrive(printed.split()[-1]).work_to_the_end()
        if title == CONTROLLED:
            do_what_was_opened(line, printed)
        if line.startswith("converse "):
            reply_once()
            for name in "ab":
                talk_with_model(Batch.objects.latest("pk"), name)
    if "--format conversations" in line:
        talks = map(json.loads, Path("talks.jsonl").read_text().splitlines())
        assert sorted(each["partner"] for each in talks if each["finished"]) == [
            "MODEL, plain",
            "MODEL, reflect",
        ]
    if title == CONTROLLED:
        rows = table(Path("paper"), "round-1-differences")
        assert {(row["group"], row["against"], row["value"]) for row in rows} == {
            ("reflect", "control", "100.0")
        }

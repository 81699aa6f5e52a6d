"""The cases of actions that run a model."""

import json
from contextlib import suppress
from itertools import cycle

from collection.lib.errors import ReflectError
from collection.models import Study, Task
from evaluation.generation import finetuning
from evaluation.llm import choosing
from evaluation.llm.endpoint import Endpoint
from quality.export.splits import splits
from tests.api.cases.table import When, case
from tests.support.labels import load_labels, log_study
from tests.support.studies import finished_study, load, run

ACTS = ["clarification", "acknowledgment", "follow_up", "next_turn", "reformulation", "repair", "restart"]
ACTS += ["overresponse"]


def calling(world, options):
    """The options of every run that calls a language model. A local one answers from the stand-in too."""
    chat, replies = world.fixture("chat"), ["A fine day."]
    labels = dict.fromkeys([*ACTS, "sensible", "specific", "interesting"], "yes")
    chat.decide = lambda body: (
        json.dumps(labels) if "judge" in body["model"] and replies[0] else replies[0],
        "stop",
    )

    def model(*name, at_once, **more):
        world.seen.append((len(name), at_once))
        return Endpoint(chat.url, chat.key, at_once=1, **more)

    def spoil_the_replies():
        replies[0] = ""
        with suppress(ReflectError):
            world.by_python(options)
        replies[0] = "A fine day."

    world.monkeypatch.setattr(choosing, "Endpoint", model)
    world.monkeypatch.setattr(choosing, "LocalModel", model)
    shared = {"local": True, "concurrency": 2, "param": ["top_p=0.5"], "max_tokens": 50}
    shared |= {"price": ["3/15"], "cap": When("9", price=["3/15"], max_tokens=50)}
    return options, shared | {"limit": 2, "retry": When(True, after=spoil_the_replies)}


def in_two_conditions():
    """Deals a loaded study's Stage 2 work out to two conditions, in each split."""
    study = Study.objects.get(name="s")
    splits(study)
    Study.objects.update(conditions=[{"name": name, "inferences": True} for name in ("full", "brief")])
    tasks = study.tasks.filter(stage=2).order_by("dialogue__split", "pk")
    for task, name in zip(tasks, cycle(["full", "brief"])):
        Task.objects.filter(pk=task.pk).update(condition=name)


@case("draft")
def writing_stage_1(world):
    load(2)
    options, values = calling(world, {"model": "m", "limit": 1})
    run(
        "load_system",
        "s",
        "mine",
        world.file("mine.csv", "id,dimension,inference\nd1,Prerequisites,It rained.\n"),
    )
    return options, values | {
        "model": "n",
        "temperature": 0.1,
        "for_workers": True,
        "from_system": When("mine", model=""),
        "undo": When(True, after=lambda: world.by_python({"from_system": "mine"}), model="", limit=None),
    }


@case("generate")
def generating(world):
    finished_study(12)
    options, values = calling(world, {"model": "m", "style": "plain", "limit": 1})
    return options, values | {
        "model": "n",
        "style": "fs",
        "name": "mine",
        "speaker": "Sam",
        "condition": When("brief", after=in_two_conditions, style="fs-infq", split="all"),
        "system_prompt": "Be brief.",
        "split": "test",
        "temperature": 0.1,
    }


def labelled_log(world):
    """Each user's second turn follows from the first, by people's labels."""
    openings = ["Fix my code {}", "Explain tides {}"]
    load(
        [
            {"id": n, "turns": [f"user: {openings[n % 2].format(n)}", "bot: So.", "user: Hm."]}
            for n in range(12)
        ]
    )
    rows = [
        [n, 3, "x", *("yes" if act == ("repair", "follow_up")[n % 2] else "no" for act in ACTS)]
        for n in range(12)
    ]
    load_labels(world.folder, "rifts", [["dialogue_id", "turn", "rater", *ACTS], *rows])


@case("label")
def labelling(world):
    labelled_log(world)
    run("load_system", "s", "bot", world.file("bot.csv", "id,turn,response\n0,2,Yes\n1,2,No\n"))
    options, values = calling(world, {"rubric": "rifts", "model": "judge", "limit": 1})
    return options, values | {
        "rubric": When("grounding", speaker="user", systems=["original"]),
        "model": "judge-2",
        "learn": When(True, model=""),
        "round": 1,
        "speaker": "bot",
        "systems": When(["bot"], limit=12),
        "split": When("train", after=lambda: finished_study(3), rubric="ssi"),
        "name": "mine",
    }


def recipe(world, **options):
    options, values = calling(world, {"model": ["m"], "labeller": "judge", "limit": 1} | options)
    stored = When([values.pop("system", "m-as-bo" if "speaker" in options else "m")], model=[])
    stored.after = lambda: world.by_python(options)
    return options, values | {"model": ["n"], "labeller": "judge-2", "name": "mine", "system": stored}


@case("grounding")
def measuring_the_gap(world):
    log_study(2)
    options, values = recipe(world, speaker="Bo")
    return options, values | {
        "speaker": "Al",
        "mitigate": True,
        "system_prompt": "Be Bo.",
        "temperature": 0.1,
    }


@case("rifts")
def scoring(world):
    given = ["test", "test", "val"]
    load(
        [
            {"id": n, "instruction": f"Do {n}", "split": each, "label": "ambiguous"}
            for n, each in enumerate(given)
        ]
    )
    run("forecast", "s", "--load", world.file("f.csv", "id,forecast\n0,ambiguous\n1,ambiguous\n"))
    options, values = recipe(world)
    return options, values | {"ground": True, "split": "val"}


@case("forecast")
def forecasting(world):
    labelled_log(world)
    load_labels(
        world.folder,
        "rifts",
        [["id", "turn", "repair"], *([n, 3, ("yes", "no")[n < 6]] for n in range(12))],
        "--as-model",
        "m",
    )
    load([{"instruction": "Fix it now", "label": "addressing"}], name="other")
    exported = str(world.folder / "out" / "b.jsonl")
    return {"round": 1, "speaker": "user"}, {
        "round": When(1, round=None),
        "speaker": When("user", speaker=""),
        "criterion": "repair",
        "labeller": When("m", criterion="repair"),
        "apply": "other",
        "export": exported,
        "per_class": When(1, export=exported),
        "load": When(str(world.file("f.csv", "id,forecast\n0,ambiguous\n")), round=None, speaker=""),
    }


@case("finetune")
def training(world):
    """Real training is tested in `test_local_models`. Here it is enough that each option reaches it."""
    finished_study(30)

    def train(recipe, examples, folder, watcher):
        world.seen.append((recipe, examples["train"][0]))
        return {"brackets": "<>", "steps": 1, "test_loss_before": 2, "test_loss_after": 1}

    chat = world.fixture("chat")
    chat.decide = lambda body: ("So. <speaker2> Fine.", "stop")
    world.monkeypatch.setattr(finetuning, "train", train)
    world.monkeypatch.setattr(
        finetuning, "LocalModel", lambda *_, **__: Endpoint(chat.url, chat.key, at_once=1)
    )
    return {"model": "m", "limit": 1}, {
        "model": "n",
        "no_inferences": True,
        "condition": When("brief", after=in_two_conditions),
        "name": "mine",
        "epochs": 2,
        "max_steps": 5,
        "limit": 2,
        "batch_size": 2,
        "learning_rate": 0.01,
        "output": str(world.folder / "model"),
        "local": None,  # It says what is always so.
    }

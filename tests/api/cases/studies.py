"""The cases of actions on a study, its workers and its files."""

import json

import reflect
from collection.models import Visit
from quality.models import Ruling
from tests.api.cases.table import When, case
from tests.support.labels import COUNSELLING, load_rows, log_study
from tests.support.platforms import do_submission, launch_on, participant
from tests.support.studies import answer_one, dialogue, finished_study, launch, load, run


def terms(world):
    world.fixture("prolific")
    launch_on("prolific", 1, "--limit", 1, "--title", "Pilot")
    reflect.roster("r", add=participant(1))
    on_prolific = {
        "approve_after_hours": 5,
        "countries": ["DE"],
        "min_approval_rate": 90,
        "min_approved": 10,
        "title": "Chat",
        "description": "Read and reply.",
        "content_warning": "Grief",
        "devices": ["desktop"],
        "filters": ["Age=18-40"],
        "allowlist": [participant(2)],
        "exclude_studies": ["Pilot"],
        "draft": True,
    }
    return {name: When(value, channel="prolific") for name, value in on_prolific.items()} | {
        "visits_per_person": When(2, channel="prolific", tasks_per_visit=1),
        "channel": "prolific",
        "reward": "3",
        "limit": 1,
        "hold_minutes": 45,
        "minutes_per_task": 3,
        "tasks_per_visit": 2,
        "admit_roster": "r",
        "bar_roster": "r",
        "invite_only": True,
        "invite": ["Ann Lee"],
        "ask_payment": "Your IBAN",
        "id_parameter": "pid",
        "completion_code": "C0DE",
        "return_url": "https://panel.example/back",
        "budget": "900",
    }


@case("launch")
def launching(world):
    load(5)
    answer_one(launch(1, "--limit", 1), "ann")
    run("exclude", "s", "ann")
    return {"stage": 1, "reward": "2"}, terms(world) | {
        "stage": 2,
        "reward_2": When("3", stage="both"),
        "hold_for_review": True,
        "judgments_only": When(True, stage=2),
        "fill_gaps": When(True, after=lose_an_inference),
    }


def lose_an_inference():
    answer_one(launch(1, "--limit", 1), "bob")
    Ruling.objects.create(inference=Visit.objects.last().assignments.first().inferences.first(), keep=False)


@case("rate")
def rating(world):
    finished_study(15)
    load([dialogue(20)])
    return {"reward": "2"}, terms(world) | {
        "rubric": "inference",
        "round": When(1, after=lambda: run("rate", "s", "--limit", 1) and run("close", "s")),
        "systems": ["reflect"],
        "speaker": When("Sam", rubric="grounding", systems=["original"]),
        "split": "train",
        "raters": 2,
        "every_item": True,
        "detect": When(50, rubric="pairwise"),
    }


@case("converse")
def conversing(world):
    load(5)
    world.fixture("chat")
    with_a_model = {
        "style": ["reflect"],
        "system_prompt": "Be brief.",
        "local": True,
        "price": ["3/15"],
        "temperature": 0.2,
        "max_tokens": 50,
        "param": ["top_p=0.9"],
    }
    own = {name: When(value, partner=["big"]) for name, value in with_a_model.items()} | {
        "partner": ["big"],
        "cap": When("1", partner=["big"], price=["3/15"]),
        "turns": 3,
        "ask_before": ["1"],
        "rubric": "intent",
        "role_a": "Ann",
        "role_b": "Bo",
        "situation_a": "You are late.",
        "situation_b": "You are early.",
        "instructions": "Chat.",
        "turn_minutes": 2,
        "wait_minutes": 2,
    }
    return {"partner": ["person"], "reward": "4"}, terms(world) | own


@case("ask_team")
def asking_the_team(world):
    finished_study(15)
    return {}, {
        "rubric": "inference",
        "round": When(1, after=lambda: run("rate", "s", "--limit", 1)),
        "systems": ["reflect"],
        "speaker": When("Sam", rubric="grounding", systems=["original"]),
        "split": "train",
        "limit": 2,
        "raters": 2,
        "every_item": True,
        "change_raters": When(2, round=1, after=lambda: run("ask_team", "s")),
    }


@case("name_round", "delete_round")
def tidying_rounds(world):
    finished_study(2)
    for _ in range(2):
        run("rate", "s")
    if world.action == "name_round":
        return {"round": 1, "name": "Pilot"}, {"round": 2, "name": "Main"}
    undo = When(True, after=lambda: run("delete_round", "s", 1, "--yes"))
    return {"round": 1}, {"round": 2, "undo": undo, "reason": "A wrong rubric"}


@case("pause", "resume", "close", "publish")
def steering(world):
    load(2)
    world.fixture("prolific")
    for stage in (1, 2):
        launch_on("prolific", stage, "--draft")
    if world.action == "resume":
        run("pause", "s")
    return {}, {"stage": 2, "batch": reflect.study("s").status()["batches"][0]["id"]}


def selection(world):
    world.monkeypatch.setattr("collection.studies.selection.load_model", lambda name: None)
    return {"model": "another/model", "min_score": 0.5, "min_turns": 2}


@case("load")
def loading(world):
    load(1)
    talk = {"id": "t", "turns": ["Al: Hi", "Bo: Ho", "Al: So"], "note": "Late"}
    changed = world.file("changed.json", json.dumps(dialogue(1, turns=["Other", "words", "here"])))
    answers = "".join(f",answer_{n}" for n in range(1, 6))
    work = f"dialogue_id,WorkerId,AcceptTime{answers}\nd1,w,2024-01-01 10:00,a b,c d,e f,g h,i j\n"
    work = world.file("work.csv", work)
    return {"source": world.file("talk.json", json.dumps(talk)), "base_turn": "none"}, selection(world) | {
        "source": world.file("d2.json", json.dumps(dialogue(2))),
        "replace": When(True, source=changed),
        "keep_both": When(True, source=changed),
        "encoding": When("cp1252", source=world.file("é.json", '{"turns": ["Al: Olé", "Bo: So"]}')),
        "columns": ["context=note"],
        "set_aside": When(["context"], source=world.file("d3.json", json.dumps(dialogue(3)))),
        "format": When("blocks", source=world.file("two.txt", "Al: Hi\nBo: Ho\n\nAl: So\nBo: No\n")),
        "base_turn": "first",
        "skip_invalid": When(True, source=world.file("bad.jsonl", f"{json.dumps(talk)}\n{{}}")),
        "turn_separator": When("|", source=world.file("line.json", '{"turns": "Hi | Ho | So"}')),
        "one_dialogue": When(True, source=world.file("rows.csv", "id,speaker,text\n1,Al,Hi\n2,Bo,Ho\n")),
        "stage": When(1, source=work, time_zone="UTC"),
        "time_zone": When("Europe/Berlin", source=work, stage=1),
        "language": "de",
        "responder": "Bo",
    }


@case("select")
def selecting(world):
    load([{"turns": ["Al: Hi", "Bo: Ho", "Al: So", "Bo: Yes"]}], "--base-turn", "first")
    return {"base_turn": "last", "redo": True}, selection(world) | {"base_turn": "2", "redo": False}


@case("apply")
def applying(world):
    load(1)
    other = world.file("b.yaml", "seed: 2")
    return {"path": world.file("a.yaml", "seed: 1")}, {"path": other, "design": "control"}


@case("copy")
def copying(world):
    load(1)
    return {"name": "Second"}, {"name": "Third"}


@case("archive")
def archiving(world):
    load(1)
    return {}, {"undo": True}


@case("withdraw")
def withdrawing(world):
    load(2)
    return {"dialogue": ["d1"]}, {"dialogue": ["d2"], "undo": True}


@case("delete")
def deleting(world):
    load(2)
    return {}, {"dialogue": ["d1"], "upload": "dialogues.jsonl"}


def two_link_workers():
    load(2)
    link = launch(1, "--reward", "0.01")
    for name in ("ann", "bob"):
        answer_one(link, name)


@case("owed")
def owing(world):
    two_link_workers()
    run("owed", "s")
    run("bonus", "s", Visit.objects.last().pk, "--amount", 1, "--text", "Thanks", "--yes")
    return {}, {
        "output": str(world.folder / "out" / "sheet.csv"),
        "payout": 1,
        "mark_paid": True,
        "unmark": When(True, payout=1, after=lambda: run("owed", "s", "--mark-paid")),
        "discard": When(True, payout=1),
    }


@case("fair_pay")
def topping_up(world):
    two_link_workers()
    Visit.objects.first().assignments.update(seconds=600)
    return {}, {}


@case("approve", "reject", "request_return", "message", "leave_out", "bonus")
def deciding_on_a_visit(world):
    load(2)
    prolific = world.fixture("prolific")
    launch_on("prolific", 1, "--tasks-per-visit", 1)
    first, second = (do_submission(prolific, participant(number)) for number in (1, 2))
    text = "Your answers did not follow the instructions. " * 3
    own = {
        "reject": ({"category": "LOW_EFFORT"}, {"category": "TOO_QUICKLY", "also_leave_out": False}),
        "bonus": ({"amount": "1"}, {"amount": "2"}),
    }.get(world.action, ({}, {}))
    return {"visit": first.pk, "text": text} | own[0], {"visit": second.platform_id, "text": text * 2} | own[
        1
    ]


@case("block", "exclude", "erase")
def deciding_on_a_worker(world):
    two_link_workers()
    if world.action == "erase":
        return {"worker": "ann"}, {"worker": "bob"}
    return {"worker": "ann", "reason": "Rude"}, {"worker": "bob", "reason": "Slow", "undo": True}


@case("roster")
def listing(world):
    table = world.file("ids.csv", "id,Status,Who\nJosé,APPROVED,hal\nivy,RETURNED,jo\n")
    two_link_workers()
    return {"name": "r", "add": ["cy", "di"]}, {
        "name": "other",
        "study": "s",
        "round": When(
            1, study="s", after=lambda: run("rate", "s", "--rubric", "grounding", "--speaker", "Sam")
        ),
        "file": world.file("ids.txt", "ed\nflo\n"),
        "everyone": When(True, file=table),
        "encoding": When("cp1252", file=table),
        "columns": When(["id=Who"], file=table),
        "set_aside": When(["Status"], file=table),
        "add": ["gus"],
        "remove": ["cy"],
    }


@case("rubric")
def adding_a_rubric(world):
    first, second = (world.file(f"{name}.yaml", json.dumps(COUNSELLING | {"name": name})) for name in "ab")
    return {"source": first}, {"source": second}


@case("load_system")
def loading_a_system(world):
    load([dialogue(1), dialogue(2), dialogue(3, id="d2")])
    turned = world.file("c.csv", "id,turn,response\nd1,2,Fine\n")
    return {"name": "bot", "path": world.file("a.csv", "id,response,Other\nd1,Olé,No\n")}, {
        "name": "other",
        "path": world.file("b.csv", "id,response\nd2-2,Fine\n"),
        "set_aside": When(["turn"], path=turned),
        "first_turn": When("0", path=turned),
        "study_ids": When(True, path=world.file("d.csv", "id,response\nd2,Fine\n")),
        "encoding": "cp1252",
        "columns": ["response=Other"],
    }


def load_votes(*raters, **options):
    votes = [{"id": "d0", "turn": 1, "rater": name, "act": "other"} for name in raters]
    load_rows(votes, rubric=options.pop("rubric", "counselling"), **options)


@case("unload_labels")
def unloading_labels(world):
    reflect.rubric(COUNSELLING | {"name": "other"})
    log_study()
    load_votes("x", "y")
    load_votes("x", final=True)
    return {"rater": "x"}, {
        "rater": "y",
        "load": When(1, rater=""),
        "final": When(True, rater=""),
        "round": When(2, after=lambda: load_votes("x", rubric="other")),
        "reason": "The wrong file",
    }


@case("load_labels")
def loading_labels(world):
    reflect.rubric(COUNSELLING | {"name": "other"})
    log_study()
    rows = "dialogue_id,turn,rater,act,Who\nd0,1,José,question,y\n"

    def two_rounds():
        for _ in range(2):
            run("rate", "s", "--rubric", "counselling")

    return {"path": world.file("a.csv", rows), "rubric": "counselling"}, {
        "path": world.file("b.csv", rows.replace("d0", "d1")),
        "rubric": "other",
        "round": When(1, after=two_rounds),
        "as_model": "m",
        "random_sample": True,
        "final": When(True, after=lambda: load_votes("x", "y")),
        "pass_mark": When(50, roster="able"),
        "roster": When("able", pass_mark=50),
        "encoding": "cp1252",
        "columns": ["rater=Who"],
        "set_aside": When(["act"], path=world.file("c.csv", "id,turn,rater,act,warmth\nd0,1,x,other,2\n")),
        "first_turn": "0",
        "study_ids": When(True, after=lambda: load([dialogue(9, id="d0")], "--keep-both")),
    }

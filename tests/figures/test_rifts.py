"""The Rifts score and the gap, when calls fail, replies run long, and several runs share a round."""

import json

import pytest

from collection.models import Job
from evaluation.models import Item, Output
from tests.figures.rounds import ACTS, chat_log, figures, judge, numbers_in, word, work_on_latest_batch
from tests.support.labels import last_round, load_labels
from tests.support.people import fields_of
from tests.support.studies import load, run, write_jsonl

pytestmark = [pytest.mark.once, pytest.mark.django_db]


@pytest.fixture
def replies(chat):
    """Eight test prompts and four for validation, all ambiguous. Gives the replies other than a question."""
    load(
        [
            {"id": n, "instruction": f"Do {n}", "split": "test" if n < 8 else "val", "label": "ambiguous"}
            for n in range(12)
        ]
    )
    labellers = {
        "fair": judge(ACTS, lambda text, act: act == "clarification" and "?" in text),
        "stern": judge(ACTS, lambda *_: False),
        "kind": judge(ACTS, lambda *_: True),
    }
    given = {}

    def decide(body):
        if body["model"] in labellers:
            return labellers[body["model"]](body)
        return given.get(numbers_in(body["messages"][0]["content"])[0], ("Which?", "stop"))

    chat.decide = decide
    return given


def rifts(*options, labeller="fair"):
    return json.loads(
        run("rifts", "s", "--model", "m", "--labeller", labeller, "--json", "--yes", *options)[0]
    )


def summary(result):
    return [result[key] for key in ("accuracy", "items", "complete")]


def test_an_outage_and_a_cut_off_reply_are_no_answers_but_a_refusal_is_a_wrong_one(replies, chat):
    replies |= {
        0: 504,
        1: ("Well,", "length"),
        2: (400, "content_filter"),
        3: ("A script:\nUser: Hi\nWhich?", "stop"),
    }
    result = rifts()
    assert summary(result) == [pytest.approx(5 / 6), 6, False]
    assert (result["failed"], result["unanswered"]) == (1, 2)
    assert not any("max_tokens" in body for body in chat.charged if body["model"] == "m")
    assert Output.objects.filter(text="A script:\nUser: Hi\nWhich?").exists()
    replies.clear()
    assert summary(rifts()) == [7 / 8, 8, True]


@pytest.mark.django_db(transaction=True)
def test_an_incomplete_run_says_so_and_both_pages_can_finish_it(replies, page):
    replies |= {0: 504, 1: 504}
    form = fields_of(page("rifts")) | {"model": "m", "labeller": "fair"}
    page("rifts", form | {"confirm": page("rifts", form).one("[name=confirm]").get("value")})
    run("sweep")
    job = Job.objects.get(kind="rifts")
    assert (job.state, "Finish it" in page("runs").text) == ("incomplete", True)
    shown = page("round", None, 1)
    assert "of 6, incomplete" in shown.text
    hidden = {each.name: each.value for each in shown.tree.cssselect(".ratings form input")}
    assert "This makes 4 calls" in page("rifts", hidden).text
    replies.clear()
    page("job", {"restart": job.pk})
    run("sweep")
    assert (Job.objects.get(kind="rifts").state, "Finish" in page("round", None, 1).text) == ("done", False)


def test_each_split_and_each_labeller_keeps_its_score(replies):
    replies |= {8: ("Done.", "stop")}
    given = [rifts()["accuracy"], rifts("--split", "val")["accuracy"], rifts(labeller="stern")["accuracy"]]
    assert given == [1, 0.75, 0]
    scores = {(each["labeller"], each["split"]): each["accuracy"] for each in last_round()["rifts"]["scores"]}
    assert [scores[key] for key in [("fair", "test"), ("fair", "val"), ("stern", "test")]] == given


def test_a_check_corrects_the_score(replies):
    replies |= dict.fromkeys(range(8), ("Done.", "stop"))
    assert rifts(labeller="kind")["accuracy"] == 1
    run("rate", "s", "--round", 1, "--limit", 5, "--raters", 1)
    work_on_latest_batch(lambda *_: "no")
    for result in (rifts(labeller="kind"), last_round()["rifts"]["systems"]["m"]):
        assert [result[key] for key in ("accuracy", "corrected", "checked")] == [0, True, 5]


def test_a_check_corrects_the_gap_and_gives_pairs_for_peoples_kappa(chat):
    chat_log(6)
    labeller = judge(["clarification", "acknowledgment", "follow_up"], lambda *_: True)
    chat.decide = lambda body: labeller(body) if body["model"] == "kind" else ("Fine.", "stop")
    run("grounding", "s", "--speaker", "assistant", "--model", "m", "--labeller", "kind", "--yes")
    run("rate", "s", "--round", 1, "--limit", 12, "--raters", 1)
    work_on_latest_batch(lambda item, _: word(item.system == "original"))
    found = last_round()["grounding"]["systems"]["m-as-assistant"]["follow_up"]
    assert [found[key] for key in ("gap", "labeller", "kappa_labeller", "kappa_turns")] == [
        -1,
        "kind+people",
        "people",
        6,
    ]
    assert [each["value"] for each in figures(measure="gap", criterion="follow_up")] == [-1, -1, 0]


def test_refusals_do_not_weigh_more_where_labels_are_missing(replies, chat):
    """The model `quiet` is right on half of the prompts, and says nothing on the rest."""

    def decide(body):
        text = body["messages"][-1]["content"]
        if body["model"] == "fair":
            return (
                ("No idea", "stop")
                if "Do 1" in text or "Do 3" in text
                else judge(ACTS, lambda *_: True)(body)
            )
        return "" if body["model"] == "quiet" and numbers_in(text)[0] % 2 == 0 else "Which?", "stop"

    chat.decide = decide
    run("rifts", "s", "--model", "quiet,m", "--labeller", "fair", "--yes")
    [gain] = figures(measure="difference", criterion="accuracy")
    assert (gain["value"], gain["complete"]) == (0.5, False)


def test_an_empty_reply_beside_a_right_one_is_half_right(replies, tmp_path):
    rows = [{"id": n, "response": text} for n in range(8) for text in ("", "Which?")]
    run("load_system", "s", "bot", write_jsonl(tmp_path / "bot.jsonl", rows))
    load_labels(
        tmp_path,
        "rifts",
        [["id", "system", "rater", "clarification"], *([n, "bot", "x", "yes"] for n in range(8))],
    )
    assert summary(json.loads(run("rifts", "s", "--system", "bot", "--json")[0])) == [0.5, 8, True]


def test_a_vouched_file_of_one_split_corrects_no_other(replies, tmp_path):
    load([{"id": n, "instruction": f"Do {n}", "split": "val", "label": "ambiguous"} for n in range(12, 24)])
    rifts("--split", "all")
    rows = [["id", "system", "rater", "clarification"], *([n, "m", "x", "no"] for n in range(6))]
    load_labels(tmp_path, "rifts", rows, "--random-sample")
    assert {each["split"] for each in figures(measure="accuracy", corrected=True)} == {"test"}


def test_a_run_gives_peoples_score_once_they_have_checked_every_reply(replies):
    replies |= dict.fromkeys(range(8), ("Done.", "stop"))
    rifts(labeller="kind")
    run("rate", "s", "--round", 1, "--raters", 1)
    work_on_latest_batch(lambda *_: "no")
    result = rifts(labeller="kind")
    assert (result["accuracy"], result["labeller"]["name"]) == (0, "people")


def test_a_model_that_joins_after_the_check_is_said_to_be_uncorrected(replies):
    rifts()
    run("rate", "s", "--round", 1, "--limit", 5, "--raters", 1)
    work_on_latest_batch(lambda *_: "no")
    result = rifts("--model", "late")
    assert (result["system"], result["corrected"], result["labeller"]["corrected"]) == ("late", False, False)
    assert "The headlines are by different labellers: fair, fair+people." in run("ratings", "s")[0]


def test_a_model_whose_replies_have_no_labels_leaves_the_run_incomplete(replies, chat, page):
    usual = chat.decide

    def decide(body):
        if body["model"] == "odd":
            return "Unreadable", "stop"
        return ("No idea", "stop") if "Unreadable" in body["messages"][-1]["content"] else usual(body)

    rifts()
    chat.decide = decide
    result = rifts("--model", "odd", "--limit", 2)
    assert (result["complete"], summary(result["systems"]["odd"])) == (False, [None, 0, False])
    assert "Finish" in page("round", None, 1).text


def test_a_class_that_people_checked_in_full_stays_in_the_corrected_score(replies):
    load([{"id": "only", "instruction": "Do 99", "split": "test", "label": "none"}])
    rifts()
    while not Item.objects.filter(dialogue__public_id="only").exclude(task=None):
        run("rate", "s", "--round", 1, "--limit", 2, "--raters", 1)
        work_on_latest_batch(lambda *_: "no")
        run("close", "s")
    result = last_round()["rifts"]["systems"]["m"]
    assert (result["corrected"], result["by_class"]["none"]["accuracy"]) == (True, 1)


def test_a_benchmark_with_mended_labels_is_scored_by_them_once_it_replaces_the_old(replies, tmp_path):
    assert rifts()["accuracy"] == 1
    labels = ["none"] * 3 + ["ambigous"] * 2
    rows = [{"id": n, "instruction": f"Do {n}", "label": each} for n, each in enumerate(labels)]
    path = write_jsonl(tmp_path / "mended.jsonl", rows)
    assert "other metadata for 5 stored dialogues. They keep their own" in run("load", "s", path)[1]
    assert rifts()["accuracy"] == 1
    run("load", "s", path, "--replace")
    assert summary(rifts()) == [0.5, 6, True]
    assert "2 prompts, such as “ambigous”" in run("ratings", "s")[0]


def test_the_gap_keeps_to_its_limit_and_counts_replies_that_a_stopped_run_left(chat):
    chat_log(6)
    labeller = judge(["clarification", "acknowledgment", "follow_up"], lambda *_: True)
    chat.decide = lambda body: labeller(body) if body["model"] == "kind" else ("Fine.", "stop")

    def gap(*options):
        given = json.loads(run("grounding", "s", "--speaker", "assistant", "--json", "--yes", *options)[0])
        return given["systems"]["m-as-assistant"]["follow_up"]["turns"], given["complete"]

    assert gap("--model", "m", "--labeller", "kind") == (12, True)
    assert gap("--system", "m-as-assistant", "--limit", 2) == (4, True)
    Item.objects.filter(dialogue__public_id="d0").delete()
    assert gap("--system", "m-as-assistant") == (10, False)

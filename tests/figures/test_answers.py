"""The answer that a round opens with. The labels are made up."""

import pytest

import reflect
from collection.models import Study
from reflect_site import demo
from tests.support.labels import BETTER, last_round, load_labels, log_records
from tests.support.studies import load, run, write_jsonl

pytestmark = pytest.mark.django_db
HEAD = ["dialogue_id", "system", "rater", "sensible", "specific", "interesting"]


@pytest.fixture
def add_system(tmp_path):
    def add(name):
        replies = [{"id": f"d{n}", "response": "Fine."} for n in range(20)]
        run("load_system", "s", name, write_jsonl(tmp_path / "bot.jsonl", replies))

    load(log_records(20), "--base-turn", "first")
    add("bot")
    return add


def votes(original, bot, raters="a"):
    """The first so many replies of each system are specific, and all pass the rest."""
    return [HEAD] + [
        [f"d{n}", name, rater, "yes", "yes" if n < count else "no", "yes"]
        for name, count in [("original", original), ("bot", bot)]
        for n in range(20)
        for rater in raters
    ]


@pytest.mark.parametrize(
    ("rows", "options", "opening", "ending"),
    [
        (votes(2, 18), [], "bot is 80 points above original on quality", "is clear, as is 1 of the other 3."),
        (votes(18, 2), [], "original is 80 points above bot on quality", "is clear, as is 1 of the other 3."),
        (votes(20, 20), [], "There is no clear difference between bot and original; bot is level with", ")."),
        # Its own interval leaves out zero, but it is one of four.
        (
            votes(8, 13),
            [],
            "There is no clear difference between bot and original; the closest to clear is that bot is 25",
            "on specific (95% interval 3 to 43).",
        ),
        (
            votes(2, 18),
            ["--as-model", "m"],
            "By the uncorrected labels of the model m, bot is 80",
            "other 3.",
        ),
        (votes(2, 18)[:11], [], "Among items that are no random sample, original has 20%", "3 more figures."),
    ],
)
def test_the_sentence_says_who_is_ahead_and_what_qualifies_that(
    add_system, tmp_path, rows, options, opening, ending
):
    load_labels(tmp_path, "ssi", rows, *options)
    answer = last_round()["answer"]
    assert (answer[: len(opening)], answer[-len(ending) :]) == (opening, ending)


def test_a_win_rate_is_told_from_the_winners_side(add_system, tmp_path):
    reflect.rubric(BETTER)
    rows = [[f"d{n}", "original", "bot", "a", "bot" if n < 17 else "original"] for n in range(20)]
    load_labels(tmp_path, "better", [["dialogue_id", "system", "other_system", "rater", "better"], *rows])
    expected = "bot wins 85% against original on better (95% interval 64% to 95%); that difference is clear."
    assert last_round()["answer"] == expected


def test_a_rounds_page_opens_with_one_chart_and_one_table_and_warns_of_low_agreement(
    add_system, tmp_path, page
):
    load_labels(tmp_path, "ssi", [*votes(2, 18, "ab"), *votes(18, 2, "c")[1:]])
    shown = page("round", None, 1).tree
    assert [len(shown.xpath(f"//main//{tag}[not(ancestor::details)]")) for tag in ("svg", "table")] == [1, 1]
    assert shown.cssselect(".answer")[0].text == last_round()["answer"]
    assert "It is low on specific." in shown.cssselect(".trust .caution")[0].text
    assert "Fleiss' kappa" in shown.cssselect(".more")[0].text_content()


def test_the_command_gives_every_answer_first_and_measures_where_nothing_else_is_known(add_system, tmp_path):
    assert "Automatic measures" in run("ratings", "s")[0]
    load_labels(tmp_path, "ssi", votes(2, 18))
    run("rate", "s", "--rubric", "grounding", "--systems", "original,bot")
    printed = run("ratings", "s")[0]
    assert printed.splitlines()[3].startswith("bot is 80 points above original")
    assert printed.index("Nothing is labelled yet.") < printed.index("Round 1, in detail")
    assert "Automatic measures" not in printed
    assert "Automatic measures" in run("ratings", "s", "--measures")[0]
    assert "Round 1" not in run("ratings", "s", "--round", 2)[0]
    add_system("unrated")
    assert "Automatic measures" in run("ratings", "s")[0]


def test_a_speakers_share_of_an_act_is_the_same_wherever_it_is_given():
    demo.make_log_study()
    result = last_round(demo.LOG_STUDY)
    shares = {
        (each["group"], each["criterion"]): (each["value"], each["items"])
        for each in result["figures"]
        if each["by"] == "speaker"
    }
    assert shares == {
        (each["speaker"], each["act"]): (each["rate"], each["turns"]) for each in result["act_rates"]
    }
    assert shares["user", "next_turn"] == (2 / 16, 16)
    assert "next_turn is in 92% of assistant's turns and 12% of user's turns" in result["answer"]


def test_a_simulated_studys_labels_are_credited_to_no_people(add_system, tmp_path, page):
    load_labels(tmp_path, "ssi", votes(2, 18))
    Study.objects.update(simulated=True)
    pages = [page(name, None, 1).html for name in ("round", "read")]
    results_in_the_report = run("report", "s")[0].partition("Workers and pay")[0]
    for text in [*pages, run("ratings", "s")[0], results_in_the_report]:
        assert ("by simulated raters" in text, "by people" in text) == (True, False)

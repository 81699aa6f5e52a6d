import csv
import io
import json
from xml.etree import ElementTree

import pytest
from django.core.management import CommandError
from django.urls import reverse

from collection.lib.errors import ReflectError
from collection.models import Worker
from collection.studies.selection import override_base_turn
from reflect_site.services.erasure import erase_worker
from tests.support.people import Page, Person
from tests.support.platforms import hand_back, newest_study, participant
from tests.support.studies import finished_study, join, judge, launch, load, ready_for_stage_2, run

pytestmark = pytest.mark.django_db(transaction=True)


def rate(*options):
    return run("rate", "s", *options)[0].splitlines()[-1]


def rounds():
    return json.loads(run("ratings", "s", "--json")[0])["rounds"]


def cards(person):
    """The text and field names of each item on the page."""
    return {
        card.cssselect(".inference")[0].text: [group.get("id") for group in card.cssselect(".choices")]
        for card in person.page.tree.cssselect(".item")
    }


def rate_all(person, vote):
    """`vote` takes an item's text and a criterion, and gives y or n, or - to return the task."""
    seen = []
    while shown := cards(person):
        seen.append(list(shown))
        form = {name: vote(text, name.rpartition("_")[0]) for text, names in shown.items() for name in names}
        if "-" not in form.values():
            person.submit({name: {"y": "yes", "n": "no"}[value] for name, value in form.items()})
        elif "Start the next" in person.press("Return this task").text:
            person.press("Start the next task")
    return seen


# Three raters' votes on `sensible`, for four contexts. Context 2 lacks a vote, and context 3 lacks two.
SENSIBLE = {"Plain": ["yyy", "ynn", "nn-", "y--"], "Lively": ["yyn", "yyy", "yy-", "n--"]}


def test_a_round_runs_from_launch_to_chart_and_gives_the_figures_worked_out_apart(admin_client, tmp_path):
    study = finished_study(4)
    link = rate("--rubric", "ssi", "--systems", "original,reflect")
    for rater in range(3):

        def vote(text, criterion, rater=rater):
            kind, rest = text.split()
            sensible = SENSIBLE[kind][int(rest[0])][rater]
            others = {"specific": "y", "interesting": "y" if kind == "Lively" else "n"}
            return sensible if sensible == "-" else others.get(criterion, sensible)

        rate_all(join(link, f"rater{rater}"), vote)

    [result] = rounds()
    assert result["systems"] == {
        "original": {"sensible": pytest.approx(1 / 3), "specific": 1, "interesting": 0, "all": 0},
        "reflect": {"sensible": 1, "specific": 1, "interesting": 1, "all": 1},
    }
    # Four items have three votes: 9 of 12 are yes, and 4 of their 12 pairs differ. So 1 - (1/3) / (3/8).
    assert result["fleiss_kappa"] == {"sensible": pytest.approx(1 / 9), "specific": None, "interesting": 1}
    # Sixteen votes can be paired, 11 of them yes, and two items split two to one. So 1 - 15 * 2 / (11 * 5).
    assert result["krippendorff_alpha"] == {
        "sensible": pytest.approx(5 / 11),
        "specific": None,
        "interesting": 1,
    }
    # Wilson's intervals for 3 of 3 and 1 of 3 reach 0.561 and 0.459 towards each other, and 0.272 apart.
    sensible = result["differences"][0]
    assert (sensible["system"], sensible["difference"], sensible["interval"]) == (
        "reflect",
        pytest.approx(2 / 3),
        pytest.approx([2 / 3 - (0.561**2 + 0.459**2) ** 0.5, 2 / 3 + 0.272], abs=1e-3),
    )
    assert {shares["all"] for shares in result["by_dimension"]["reflect"].values()} <= {1, None}
    assert "undefined" in run("ratings", "s", "--csv", tmp_path / "votes.csv")[0]
    with (tmp_path / "votes.csv").open() as file:
        votes = list(csv.DictReader(file))
    assert (len(votes), {each["rater"][:2] for each in votes}) == (9 * 2 * 3, {"w-"})

    page = Page("", 200, admin_client.get(reverse("admin:study_round", args=[study.pk, 1])).text, {})
    chart = ElementTree.fromstring(b"".join(admin_client.get(page.link("Download as SVG")).streaming_content))
    assert {"33.3", "original", "sensible", "quality"} <= {text.strip() for text in chart.itertext()}
    assert "33% (6% to 79%) of 3" in page.text
    assert "Rating round 1: ssi" in run("report", "s")[0]


def test_grounding_gives_base_rates_and_kappa_against_the_original():
    finished_study(4)
    link = rate("--rubric", "grounding")
    asks = {"Plain": "yynn", "Lively": "ynnn"}
    for name in "ab":
        rate_all(
            join(link, name),
            lambda text, act: asks[text.split()[0]][int(text.split()[1][0])] if act == "follow_up" else "n",
        )
    [result] = rounds()
    assert [result["systems"][name]["follow_up"] for name in ("original", "reflect")] == [0.5, 0.25]
    assert result["cohen_kappa"] == {
        "reflect": {"clarification": None, "acknowledgment": None, "follow_up": 0.5}
    }


def test_raters_cannot_tell_systems_apart_and_the_sample_is_seeded():
    finished_study(20)
    person = join(rate("--limit", 12), "ann")
    assert "original" not in person.page.html
    first = rate_all(person, lambda *_: "y")
    assert {texts[0].split()[0] for texts in first} == {"Plain", "Lively"}
    again = rate_all(join(rate("--limit", 12), "ann"), lambda *_: "y")
    assert (len(first), list(map(sorted, first))) == (12, list(map(sorted, again)))


def test_nobody_rates_a_dialogue_that_they_wrote_for_or_writes_for_one_that_they_rated():
    link = ready_for_stage_2()
    for name in "ab":
        judge(link, name)
    ratings = rate()
    assert [bool(cards(join(ratings, name))) for name in ("writer", "a", "new")] == [False, False, True]
    assert join(launch(2), "new").page.stage is None


def test_a_rubric_from_the_admin_rates_a_system_from_a_file(admin_client, tmp_path):
    finished_study(3)
    form = {
        "name": "tone",
        "introduction": "Judge the tone.",
        "criteria-TOTAL_FORMS": 1,
        "criteria-INITIAL_FORMS": 0,
    }
    form |= {
        "criteria-0-key": "kind",
        "criteria-0-question": "Is it kind?",
        "criteria-0-definition": "It is warm.",
    }
    admin_client.post(reverse("admin:evaluation_rubric_add"), form)
    (tmp_path / "bot.csv").write_text("Dialogue ID;Response;Dimension\nd1;<b>Hi</b>;2\nd9;Hey;\n")
    with pytest.raises(CommandError, match="line 3: the study has no context"):
        run("load_system", "s", "bot", tmp_path / "bot.csv")
    (tmp_path / "bot.jsonl").write_text('{"dialogue_id": "d1", "response": "<b>Hi</b>", "dimension": 2}')
    assert [run("load_system", "s", "bot", tmp_path / "bot.jsonl")[0][:7] for _ in range(2)] == [
        "Added 1",
        "Added 0",
    ]
    link = rate("--rubric", "tone", "--systems", "bot")
    for name in "ab":
        assert rate_all(join(link, name), lambda *_: "y") == [["<b>Hi</b>"]]
    assert rounds()[0]["by_dimension"] == {"bot": {"Prerequisites": {"kind": 1, "all": 1}}}


def test_inferences_are_rated_under_their_question_and_a_closed_round_can_go_on():
    finished_study(1)
    person = join(rate("--rubric", "inference"), "ann")
    assert "?" in person.page.one(".question").text_content()
    assert rate_all(person, lambda *_: "y")[0][0].startswith("Thought 0.")
    run("close", "s")
    rate_all(join(rate("--round", 1), "bob"), lambda *_: "y")
    assert [each["systems"] for each in rounds()] == [
        {"reflect": {"makes_sense": 1, "relevant": 1, "all": 1}}
    ]


def test_rounds_are_published_and_paid_on_both_platforms(mturk, prolific):
    finished_study(1)
    for channel in ("mturk", "prolific"):
        rate("--channel", channel, "--reward", "0.40", "--yes", "--approve-after-hours", 0)
    run("sweep")
    assert (
        "A line to rate"
        in Person().request("post", prolific.preview_url(newest_study(prolific)["id"]), {}).text
    )
    turker = Person().arrive(mturk.accept(mturk.available("AANN")[0], "AANN"))
    rate_all(turker, lambda *_: "y")
    hand_back(mturk, turker)
    submission_id, url = prolific.start(newest_study(prolific)["id"], participant(1))
    rate_all(person := Person().arrive(url), lambda *_: "y")
    prolific.complete(submission_id, person.page.one("code").text)
    run("sweep")
    assert [payment.cents for payment in mturk.paid + prolific.paid] == [40, 40]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--rubric", "nope"], "There are: about_you, grounding, inference, intent, pairwise, rifts, ssi"),
        (["--systems", "original,gpt"], "no system named “gpt”"),
        (["--systems", "reflect,reflect"], "each once"),
        (["--rubric", "inference", "--systems", "original"], "only `reflect` has"),
        (["--round", 4], "no round 4"),
    ],
)
def test_a_mistake_opens_no_round(options, message):
    study = finished_study(1)
    with pytest.raises(CommandError, match=message):
        rate(*options)
    assert not study.rounds.exists()


def test_an_item_is_undecided_on_all_while_any_criterion_is_split():
    finished_study(1)
    link = rate("--systems", "original")
    for name, specific in {"a": "y", "b": "n"}.items():
        rate_all(join(link, name), lambda _, key, specific=specific: specific if key == "specific" else "n")
    [result] = rounds()
    assert result["systems"]["original"] == {"sensible": 0, "specific": None, "interesting": 0, "all": None}
    assert result["undecided"]["original"] == {"sensible": 0, "specific": 1, "interesting": 0, "all": 1}


def test_a_base_turn_stays_once_a_round_rests_on_it():
    study = load(1)
    rate("--systems", "original")
    with pytest.raises(ReflectError, match="can't change"):
        override_base_turn(study.dialogues.get(), 1, actor=None)


def test_erasing_a_worker_takes_their_text_out_of_a_round(admin_user):
    link = ready_for_stage_2()
    for name in "ab":
        judge(link, name)
    ratings = rate("--rubric", "inference")
    erase_worker(Worker.objects.get(platform_id="writer"), actor=admin_user)
    assert "No tasks are left" in join(ratings, "new").page.text
    assert rounds()[0]["contexts"] == 0


def test_a_repeated_round_is_paid_for_only_when_confirmed(monkeypatch):
    finished_study(2)
    assert "Rating round 1" in run("rate", "s", "--reward", "0.30", "--yes")[0]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n"))
    with pytest.raises(CommandError, match="nothing was done"):
        rate("--reward", "0.30", "--systems", "reflect,original")
    assert len(rounds()) == 1
    assert "still lacks, add --round 1" in run("rate", "s", "--reward", "0.30", "--yes")[1]
    assert len(rounds()) == 2


def test_dimensions_are_read_as_pandas_and_r_write_them(tmp_path):
    study = finished_study(1)
    (tmp_path / "s.csv").write_text("dialogue_id,response,dimension\nd0,One,2.0\nd0,Two,NA\n")
    run("load_system", "s", "mine", tmp_path / "s.csv")
    assert dict(study.systems.get().outputs.values_list("text", "question__position")) == {
        "One": 2,
        "Two": None,
    }

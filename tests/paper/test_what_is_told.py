"""What the kit's text says of a study, and what it keeps back. Every label here is scripted."""

import pytest
from django.core.management import CommandError

import reflect
from collection.models import Assignment, Response
from evaluation.figures.chart_choice import round_charts
from evaluation.figures.drawing import canvas_of, rows_of
from evaluation.figures.results import Result
from evaluation.models import Round
from evaluation.paper.model_settings import decoding
from evaluation.ratings.labels import read_labels
from quality.models import Ground
from quality.reports.disclosure import disclosure
from quality.review.decisions import drop_response
from tests.figures.rounds import SSI, judge, label, work_on_latest_batch
from tests.paper.kits import kit_in, table
from tests.support.labels import WARMTH, last_round, load_labels
from tests.support.studies import finished_study, join, launch, load, run, write_jsonl

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.once]


@pytest.fixture(autouse=True)
def _no_drawing(monkeypatch):
    """These tests read the kit's text, and its charts take most of its time."""
    monkeypatch.setattr("evaluation.figures.drawing.drawn", lambda *args, **kwargs: b"")


def methods_in(folder):
    return " ".join((kit_in(folder / "kit") / "methods.tex").read_text().split())


def test_a_prompt_keeps_back_an_answer_that_was_dropped_since(tmp_path, chat, admin_user):
    finished_study(1)
    Response.objects.update(text='Call "Jane" on 555-0010.')
    chat.decide = judge(SSI, lambda text, key: True)
    label("ssi", "--systems", "reflect")
    assert "555-0010" in (kit_in(tmp_path / "before") / "appendix.tex").read_text()
    for response in Response.objects.all():
        drop_response(response, actor=admin_user, reason="", ground=Ground.PERSONAL)
    kit = kit_in(tmp_path / "after")
    assert [each for each in kit.rglob("*.*") if b"555-0010" in each.read_bytes()] == []
    assert "[left out]" in (kit / "texts/prompt-1.txt").read_text()


def test_a_credential_among_the_parameters_is_not_shown():
    sent = {"max_tokens": 9, "api_key": "sk-1", "access_token": "sk-2", "headers": {"Authorization": "sk-3"}}
    assert decoding(sent, []) == (
        "max_tokens 9; api_key (not shown); access_token (not shown); headers (not shown)"
    )


def test_hourly_pay_follows_the_formula_of_its_caption():
    study = load(3)
    join(launch(1, "--reward", "0.40"), "ann").work_to_the_end()
    for work, seconds in zip(Assignment.objects.all(), [60, 60, 900], strict=True):
        Assignment.objects.filter(pk=work.pk).update(seconds=seconds)
    facts = disclosure(study)
    assert "at most 5 times their median, or 5 minutes if that is more" in facts.hourly_pay
    assert dict(facts.people)["Median hourly pay"] == f"${1.20 / (60 + 60 + 300) * 3600:.2f}"


def test_the_methods_tell_of_a_deleted_rounds_raters_and_of_work_that_was_left_out(tmp_path):
    finished_study(1)
    for names in (["r1", "r2"], ["r3"]):
        run("rate", "s", "--raters", len(names), "--yes")
        for name in names:
            work_on_latest_batch(lambda item, key: "yes", name=name)
    run("delete_round", "s", 1, "--yes")
    judges = Assignment.objects.filter(task__stage=2).values_list("worker__platform_id", flat=True)
    run("exclude", "s", judges[0])
    run("erase", "s", judges[1], "--yes")
    text = methods_in(tmp_path)
    assert "1 for Ratings" in text
    assert "from a deleted round, in which 2 workers took part" in text
    assert "left out 1 assignment by 1 worker" in text
    assert "1 worker who withdrew consent" in text


def test_a_scale_has_its_ordinal_alpha_in_the_methods_and_its_own_axis(tmp_path):
    load(10)
    reflect.rubric({"name": "warm", "criteria": [WARMTH]})
    rows = [[f"d{n}", name, 1 + n % 4 + (name == "b")] for n in range(1, 11) for name in "abc"]
    load_labels(tmp_path, "warm", [["dialogue_id", "rater", "warmth"], *rows])
    [alpha] = [each["value"] for each in last_round()["all_figures"] if "alpha" in each["measure"]]
    assert f"(ordinal Krippendorff's alpha {alpha:.2f})" in methods_in(tmp_path)
    chart = round_charts(Result(read_labels(Round.objects.get())))["criteria-means"]
    assert canvas_of(chart, list(rows_of(chart, str)), 10, simulated=False).axes[0].get_xlim() == (1, 5)


def test_a_choice_of_two_is_one_test_as_a_yes_or_no_is(tmp_path):
    load(30)
    replies = [{"id": f"d{n}", "response": "Fine."} for n in range(1, 31)]
    run("load_system", "s", "bot", write_jsonl(tmp_path / "bot.jsonl", replies))
    for name, options, words in [
        ("pick", {"options": ["formal", "casual"]}, "formal casual"),
        ("ask", {}, "yes no"),
    ]:
        reflect.rubric({"name": name, "criteria": [{"key": "tone", "question": "Formal?", **options}]})
        rows = [
            [f"d{n}", system, "ann", words.split()[n > most]]
            for n in range(1, 31)
            for system, most in [("original", 20), ("bot", 13)]
        ]
        load_labels(tmp_path, name, [["dialogue_id", "system", "rater", "tone"], *rows])
    kit = kit_in(tmp_path / "kit")
    [asked] = table(kit, "round-2-differences")
    corrected = [float(row["p_holm"]) for row in table(kit, "round-1-differences")]
    assert corrected == pytest.approx([float(asked["p_holm"])] * 2)


def test_a_model_that_people_checked_is_not_called_unchecked_where_kappa_is_undefined(tmp_path, chat):
    load(3)
    chat.decide = judge(SSI, lambda text, key: True)
    label("ssi", "--systems", "original")
    assert "unchecked" in methods_in(tmp_path)
    run("rate", "s", "--round", 1, "--raters", 1, "--yes")
    work_on_latest_batch(lambda item, key: "yes")
    assert "Cohen's kappa with people is undefined" in methods_in(tmp_path)


def test_a_link_that_leads_out_of_the_folder_is_refused_before_anything_is_written(tmp_path):
    load(1)
    for name in ("kit", "elsewhere"):
        (tmp_path / name).mkdir()
    (tmp_path / "kit/tables").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(CommandError, match="leads out of the folder"):
        kit_in(tmp_path / "kit")
    assert list((tmp_path / "elsewhere").iterdir()) == []

"""Every kind of question, answered by a file or a model. All labels are scripted."""

import json
from random import Random

import pytest
from django.core.management import CommandError

import reflect
from collection.loading.records import BadRecord
from evaluation.llm.answer_forms import AnswerForm, FreeText, Picks
from evaluation.models import Asked, Label
from evaluation.ratings.label_cells import value_of
from tests.paper.kits import compiled, kit_in
from tests.support.kinds import SUITS, TONE, WHY, rubric_of
from tests.support.labels import last_round, load_labels, to_label
from tests.support.studies import dialogue, export, finished_study, load, run
from tests.support.tiny_models import byte_tokenizer

SEVERAL, RANKING = (Asked("k", "", each["type"], each["options"]) for each in (TONE, SUITS))
SCALE, TEXT = Asked("k", "", "scale", [str(each) for each in range(-5, 1001)]), Asked("k", "", "text", [])
HEAD = ["dialogue_id", "rater", "tone", "suits", "mood", "sure", "why"]
ROWS = [
    ["d1", "ann", "warm, dry, flat", "next > cause > feeling", "-2", "70", "- Short,\nand sad."],
    ["d1", "bo", "none", "cause; next; feeling", "+1", "55.0", "none"],
    ["d2", "ann", "odd", "feeling > cause > next", "3", "0", ""],
]
ANSWER = {"tone": [], "suits": ["next", "cause", "feeling"], "mood": -2, "sure": 64, "why": "It is short."}


@pytest.mark.once
def test_cells_are_read_as_people_and_their_tools_write_them():
    for asked, stored, cells in [
        (SEVERAL, "warm | odd", ["Odd;warm", "warm, odd", ["odd", "warm"], "['warm', 'odd']", "warm|odd|"]),
        (SEVERAL, "warm | dry, flat", ["dry, flat,warm"]),
        (SEVERAL, "none", ["None", [], "[]"]),
        (SEVERAL, "", [None, "", "NA", float("nan")]),
        (RANKING, "next > cause > feeling", ["next,cause,feeling", 'c("next", "cause", "feeling")']),
        (SCALE, "-2", [-2, -2.0, "−2", "'-2", "-2,0", "-2.00E+00", "－２"]),
        (TEXT, "n/a", ["n/a"]),
        (TEXT, "", ["NA", " ", float("nan")]),
    ]:
        assert [value_of(asked, cell, "", "") for cell in cells] == [stored] * len(cells)
    for asked, cell in [
        (SEVERAL, "warm; none"), (SEVERAL, "warm, hot"), (SEVERAL, ";"), (SEVERAL, [["warm"]]),
        (RANKING, "next > cause"), (RANKING, "next > next > cause"), (RANKING, "2,1,3"), (RANKING, []),
        (SCALE, "1.000"), (SCALE, 2.5), (SCALE, 1001), (SCALE, True), (TEXT, ["a"]),
    ]:  # fmt: skip
        with pytest.raises(BadRecord, match="`k`"):
            value_of(asked, cell, "", "")


@pytest.mark.django_db
@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_an_export_of_every_kind_loads_into_another_study(tmp_path, suffix):
    load(2), load(2, name="t"), rubric_of()
    load_labels(tmp_path, "kinds", [HEAD, *ROWS])
    run("export", "s", "--format", "labels", "--out", tmp_path / f"out.{suffix}")
    run("load_labels", "t", tmp_path / f"out.{suffix}", "--rubric", "kinds")
    rows = export("--format", "labels", name="t")
    assert rows == export("--format", "labels")
    assert [(row["tone"], row["mood"], row["why"]) for row in rows] == [
        ("warm | dry, flat", -2, "- Short,\nand sad."), ("none", 1, "none"), ("odd", 3, None),
    ]  # fmt: skip
    with pytest.raises(CommandError, match="no turn or system"):
        load_labels(tmp_path, "kinds", [["turn", *HEAD], [2, *ROWS[0]]])


@pytest.mark.long
@pytest.mark.django_db
def test_a_conversation_with_several_base_turns_is_one_dialogue_and_several_contexts(tmp_path):
    load([dialogue(1, base_turn=[1, 3])])
    ids = [row["id"] for row in export("--format", "dialogues")]
    for target, items in [("dialogue", 1), ("context", 2)]:
        rubric_of(TONE, target=target)
        load_labels(tmp_path, "kinds", [HEAD[:3], *([each, each, "odd"] for each in ids)])
        run("rate", "s", "--rubric", "kinds")
        rounds = json.loads(run("ratings", "s", "--json")[0])["rounds"]
        assert [each["items"] for each in rounds[-2:]] == [items] * 2


@pytest.mark.django_db(transaction=True)
def test_a_model_answers_every_kind_and_is_compared_with_each_person(chat, tmp_path):
    load(2), rubric_of()
    load_labels(tmp_path, "kinds", [HEAD, *ROWS])

    def decide(body):
        is_first = to_label(body)[0]["text"].endswith("1!")
        return json.dumps(ANSWER if is_first else ANSWER | {"suits": ["next", "next", "cause"]}), "stop"

    chat.decide = decide
    assert "Missing: 1" in run("label", "s", "--rubric", "kinds", "--model", "tiny", "--yes")[0]
    assert len(to_label(chat.charged[0])) == 4
    schema = chat.charged[0]["response_format"]["json_schema"]["schema"]["properties"]
    assert [each["type"] for each in schema.values()] == ["array", "array", "integer", "integer", "string"]
    given = Label.objects.filter(rater__name="tiny").order_by("pk").values_list("value", flat=True)
    assert list(given) == ["none", "next > cause > feeling", "-2", "64", "It is short."]
    agreement = last_round()["models"]["tiny"]
    assert (list(agreement["suits"]), "why" in agreement) == (["items", "krippendorff_alpha"], False)
    with pytest.raises(CommandError, match="reads single lines"):
        run("label", "s", "--rubric", "kinds", "--learn")
    rubric_of(TONE, WHY, target="turn")
    with pytest.raises(CommandError, match="No question of kinds can be learned"):
        run("label", "s", "--rubric", "kinds", "--learn")


@pytest.mark.long
@pytest.mark.once
def test_whatever_a_local_model_picks_is_a_whole_answer():
    tokenizer, values = byte_tokenizer(), ["a", "ab", 'c"']
    choices = {"some": Picks(values), "text": FreeText(), "order": Picks(values, True), "n": range(-1, 12)}
    form, chance, sizes = AnswerForm(choices, tokenizer), Random(0), set()
    for _ in range(30):
        written = []
        while tokenizer.eos_token_id not in written:
            written.append(chance.choice(form.read(written)[1]))
        answers = form.read(written)[0]
        assert len(written) <= form.length
        assert json.loads(tokenizer.decode(written[:-1]), strict=False) == answers
        assert (sorted(answers["order"]), answers["n"] in choices["n"]) == (values, True)
        assert len(set(answers["some"])) == len(answers["some"])
        sizes.add(len(answers["some"]))
    assert sizes == {0, 1, 2, 3}


@pytest.mark.long
@pytest.mark.once
@pytest.mark.django_db(transaction=True)
def test_two_systems_are_compared_on_every_kind_up_to_the_paper_kit(chat, tmp_path):
    finished_study(24), rubric_of(target="response")
    chance, rows = Random(0), [["system", "text", *HEAD]]
    for n, rater in ((n, rater) for n in range(24) for rater in "abc"):
        for system, text, lead in [("original", "", 0), ("reflect", f"Lively {n}.1a", 1)]:
            order = ">".join(chance.sample(SUITS["options"], 3))
            own = [
                "warm" if lead else chance.choice(["odd", "none"]),
                order,
                chance.randint(-3, 0) + 2 * lead,
            ]
            rows.append([system, text, f"d{n}", rater, *own, 40 + n + 10 * lead, "100% & more_"])
    load_labels(tmp_path, "kinds", rows, "--random-sample")
    chat.decide = lambda body: (json.dumps(ANSWER | {"sure": len(to_label(body)["text"])}), "stop")
    reflect.study("s").label(round=1, model="tiny", yes=True)
    differences = {(each["criterion"], each["option"]): each for each in last_round()["differences"]}
    assert differences["tone", "warm"]["difference"] == 1
    assert differences["sure", "mean"]["difference"] == pytest.approx(10)
    low, high = differences["suits", "mean place of next"]["interval"]
    assert low < 0 < high
    assert "votes in Round 1" in "".join(run("rate", "s", "--rubric", "kinds", "--dry-run"))
    kit = kit_in(tmp_path)
    compiled(kit)
    assert "alpha with the MASI distance" in (kit / "methods.tex").read_text()
    charts = {each.stem.removeprefix("round-1-") for each in kit.glob("charts/*.pdf")}
    assert charts >= {"criteria", "criteria-means", "criteria-means-sure", "criteria-places-suits"}

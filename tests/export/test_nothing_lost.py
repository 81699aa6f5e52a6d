"""An export changes no text, leaves nothing out unsaid, and keeps what was edited in a release."""

import csv
import io
import json

import openpyxl
import pytest
import yaml
from django.core.management import CommandError
from django.urls import reverse

import reflect
from collection.lib.errors import ReflectError
from collection.lib.spreadsheets import write_xlsx
from collection.models import Dialogue, Inference, Response, Study
from quality.export.card import updated_card
from quality.models import Ruling
from tests.support.studies import export, finished_study, join, judge, launch, load, ready_for_stage_2, run

pytestmark = pytest.mark.django_db(transaction=True)
MARKUP = {
    "id": "m",
    "speaker": "<i>Sam</i>",
    "utterances": ["One<br>Friend: two", "<img src=x> &amp; R&D", 'It\'s "so".'],
    "original_response": "Well.",
    "reaction_1": "glad",
    "responses_1": ["Yes!"],
}


def test_markup_is_escaped_in_the_dialogue_field_and_the_export_loads_back_unchanged():
    load([MARKUP])
    [record] = export()
    assert record["dialogue"] == (
        "<br>&lt;i&gt;Sam&lt;/i&gt;: One&lt;br&gt;Friend: two<br>Friend: &lt;img src=x&gt; &amp;amp; R&amp;D"
        '<br>&lt;i&gt;Sam&lt;/i&gt;: It\'s "so".<br>'
    )
    load([record], name="again")
    assert export(name="again") == [record]
    alone = load([{"dialogue": record["dialogue"]}], name="field").dialogues.get()
    assert (alone.speaker, alone.turns) == (MARKUP["speaker"], MARKUP["utterances"])


@pytest.mark.parametrize("text", ["<br>Sam: R&D &lt; 3<br>Sam: Hi<br>", "Sam: R&amp;D &lt; 3\nSam: Hi"])
def test_a_dialogue_that_no_export_escaped_is_read_as_it_stands(text):
    assert "&lt; 3" in load([{"dialogue": text}]).dialogues.get().turns[0]


def test_responses_to_a_second_kept_inference_are_exported_and_reported_where_they_do_not_fit(page):
    link = ready_for_stage_2()
    for name, objects_to in {"a": [1], "b": [1], "c": []}.items():
        judge(link, name, objects_to)
    join(launch(1, "--fill-gaps"), "second-writer").work_to_the_end("again")
    link = launch(2, "--fill-gaps")
    for name in "def":
        judge(link, name)
    Ruling.objects.create(inference=Inference.objects.earliest("pk"), keep=True)
    paid_for = sorted(Response.objects.filter(plausible=True).values_list("text", flat=True))
    assert len(paid_for) == 16
    assert sorted(row["response"] for row in export("--format", "flat")) == paid_for
    examples = export("--format", "training", "--split", "all")
    assert sorted(row["completion"][0]["content"] for row in examples) == paid_for
    assert sum(row["exported"] for row in export("--format", "raw") if row["kind"] == "response") == 16
    note = "leaves out 1 kept inference and 3 responses"
    assert (note in run("export", "s")[1], note in page("exports").text) == (True, True)
    with pytest.warns(UserWarning, match=note):
        reflect.study("s").export()


def test_a_text_too_long_for_xlsx_is_refused_everywhere_and_whole_in_csv(tmp_path, admin_client):
    study = load([MARKUP | {"responses_1": ["x" * 40_000]}])
    with pytest.raises(CommandError, match=r"32,767 characters.*row 2, column 5"):
        run("export", "s", "--format", "flat", "-o", tmp_path / "f.xlsx")
    with pytest.raises(ReflectError, match="32,767 characters"):
        reflect.study("s").export_to(tmp_path / "f.xlsx", "raw")
    url = reverse("admin:study_export", args=[study.pk, "flat"]) + "?as=xlsx"
    assert "32,767 characters" in admin_client.get(url, follow=True).text
    assert not list(tmp_path.iterdir())
    run("export", "s", "--format", "flat", "-o", tmp_path / "f.csv")
    with (tmp_path / "f.csv").open(newline="") as file:
        assert len(next(csv.DictReader(file))["response"]) == 40_000


def test_a_cell_is_measured_and_coded_as_excel_reads_it():
    write_xlsx(file := io.BytesIO(), [["x" * 32_767, "a_x000B_"]])
    assert list(openpyxl.load_workbook(file).active.values) == [("x" * 32_767, "a_x005F_x000B_")]
    for text in ("\N{GRINNING FACE}" * 20_000, "\x0b" * 5_000):
        with pytest.raises(ReflectError, match="would cut"):
            write_xlsx(io.BytesIO(), [[text]])


def release(folder, *options):
    run("export", "s", "--format", "release", "-o", folder, *options)
    return (folder / "README.md").read_text(), json.loads((folder / "croissant.json").read_text())


EDITS = {
    "---\npretty_name": "---\nlicense: cc-by-4.0  # Agreed with the funder\npretty_name",
    "## Splits": "## Results\n\n| Split | BLEU |\n|---|---|\n| train | 9 |\n| test | 3 |\n\n## Splits",
    "| The dialogue's id |": "| Our own number |",
    "| Stage 1 workers | **[To fill in]** |": "| Stage 1 workers | 12 students |\n| Language | English |",
    "| Votes per inference | 3 |": "| Votes per inference | 3 (as in the paper) |",
    "- Funding: **[To fill in]**": "- Funding: A grant\n\nThanks to all.",
    "recruited or paid.\n- Stage 2": "recruited or paid. They were volunteers.\n- Stage 2",
}


def edited(card):
    for old, new in EDITS.items():
        assert old in card
        card = card.replace(old, new, 1)
    return card


def test_a_release_keeps_its_edits_licence_and_credit_while_its_figures_follow_the_data(tmp_path):
    finished_study(2)
    folder = tmp_path / "release"
    card, described = release(folder, "--creator", "Our lab", "--url", "https://example.org/data")
    assert release(folder) == (card, described)
    (folder / "README.md").write_text("\ufeff" + edited(card), newline="\r\n")
    (folder / "croissant.json").write_text(json.dumps(described | {"license": "CC", "version": "2.0.0"}))
    (folder / "LICENSE").write_text("Terms")
    finished_study(10)
    Dialogue.objects.update(metadata={"source": "ours"})
    fresh_card, fresh = release(tmp_path / "fresh")
    card, now = release(folder)
    assert "| validation | 1 |" in card
    assert [line for line in card.splitlines() if line.startswith("| Responses |")] == ["| Responses | 100 |"]
    credit = {key: described[key] for key in ("creator", "url")}
    assert now == fresh | credit | {"license": "CC", "version": "2.0.0"}
    assert (folder / "LICENSE").read_text() == "Terms"
    assert card == edited(fresh_card)
    assert release(folder, "--creator", "Another lab")[1]["creator"]["name"] == "Another lab"


def test_a_card_that_was_written_anew_gets_the_file_lists_and_notices_and_keeps_its_words(tmp_path):
    finished_study(2)
    fresh = release(tmp_path)[0] + "\n**Some inferences are model-written.** By a model.\n"
    _, header, body = updated_card("---\nlicense: mit\nconfigs: []\n---\n# Mine\nWords.\n", fresh).split(
        "---\n"
    )
    assert body == "# Mine\n\n**Some inferences are model-written.** By a model.\n\nWords.\n"
    generated = yaml.safe_load(fresh.split("---\n")[1])
    assert yaml.safe_load(header) == {"license": "mit"} | {
        key: generated[key] for key in ("configs", "dataset_info", "language")
    }


def test_a_release_states_the_studys_language_unless_the_card_names_its_own(tmp_path):
    finished_study(2)
    Study.objects.update(language="de")
    card, described = release(tmp_path)
    assert (yaml.safe_load(card.split("---\n")[1])["language"], described["inLanguage"]) == (["de"], "de")
    own = card.replace('- "de"', "- de\n- gsw")
    assert updated_card(own, card) == own != card


def test_edits_that_cannot_be_read_are_not_overwritten(tmp_path):
    finished_study(2)
    release(tmp_path / "out")
    (tmp_path / "out/croissant.json").write_text('{"license": "CC",}')
    with pytest.raises(CommandError, match="can't be read"):
        release(tmp_path / "out")
    assert (tmp_path / "out/croissant.json").read_text() == '{"license": "CC",}'


def test_a_release_that_has_become_a_checkout_is_updated_in_place(tmp_path):
    finished_study(2)
    folder, hidden = tmp_path / "release", [".git/refs/main", ".gitattributes", "data/.DS_Store"]
    release(folder)
    for name in [*hidden, "data/validation.jsonl"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("Mine")
    release(folder)
    assert [(folder / name).read_text() for name in hidden] == ["Mine"] * 3
    assert not (folder / "data/validation.jsonl").exists()

import pytest
import yaml
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from hypothesis import given
from hypothesis import strategies as st

from collection.lib.sources import Source
from collection.lib.yaml_files import as_yaml, reading_yaml
from collection.models import Study
from tests.support.people import fields_of
from tests.support.studies import launch, load, run

pytestmark = pytest.mark.django_db(transaction=True)

SETTINGS = """\
# A comment.
votes_required: 5
budget: 120.5
block_paste: yes
questions:
  - {dimension: Wish, text: "What does {speaker} want?"}
checks:
  - {stage: 1, text: Is Sam you?, right_answer: no, wrong_answers: [yes, 010]}
wording:
  consent: |
    Ça va?

    Two paragraphs.
"""


@pytest.fixture
def apply(tmp_path):
    def apply(content, name="s"):
        (tmp_path / "s.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return run("apply", name, tmp_path / "s.yaml")[0]

    return apply


def settings_of(name):
    return yaml.safe_load(run("settings", name)[0])


@pytest.mark.parametrize("saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_a_file_makes_a_study_and_its_settings_make_an_equal_one(apply, saved):
    apply(saved(SETTINGS))
    stored = settings_of("s")
    assert (stored["votes_required"], stored["budget"], stored["block_paste"]) == (5, "120.50", True)
    assert (stored["language"], stored["wording"]["consent"]) == ("en", "Ça va?\n\nTwo paragraphs.")
    assert (stored["checks"][0]["right_answer"], stored["checks"][0]["wrong_answers"]) == (
        "no",
        ["yes", "010"],
    )
    assert "has these settings" in apply(run("settings", "s")[0])
    apply(run("settings", "s")[0], "twin")
    assert settings_of("twin") == stored


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "seed: 1\nvotes_requird: 3",
            "line 2: votes_requird: There is no such key. Did you mean `votes_required`",
        ),
        ("questions:\n  - dimension: A\n    txt: B", "line 3: questions.1.txt: There is no such key"),
        ("seed: 1\nseed: 2", "line 2: seed: This key is given twice"),
        ("min_turns: 0", "line 1: min_turns: Give at least 1"),
        ("budget: $5", "line 1: budget: “\\$5” is not an amount"),
        ("questions: []", "at least 1"),
        ("seed: 1\n\tmodel: x", "line 2: this is not valid YAML"),
        ("checks: [{stage: 1, text: A, right_answer: B, wrong_answers: [b]}]", "both the right answer and"),
        pytest.param("[" * 500_000, "nest", id="deep"),
        ("seed: &a [*a]", "The limits are"),
        ("model: é".encode("cp1252"), "is not UTF-8"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_makes_no_study(apply, content, message):
    with pytest.raises(CommandError, match=message):
        apply(content)
    assert not Study.objects.exists()


def test_what_a_launch_rests_on_is_frozen_and_a_refused_file_changes_nothing(apply):
    load(1)
    launch(2)
    with pytest.raises(CommandError, match="line 2: votes_required: Stage 2 has been priced"):
        apply("block_paste: true\nvotes_required: 5")
    assert not Study.objects.get().block_paste
    assert apply("block_paste: true\nvotes_required: 3") == "Changed block_paste.\n"


@given(st.text(st.characters(exclude_categories=["Cs"]), min_size=1))
def test_any_text_comes_back_from_a_file_as_it_went_in(text):
    with reading_yaml(Source("s.yaml", as_yaml({"text": text}).encode())) as data:
        assert data == {"text": text}


def test_the_admin_downloads_uploads_and_copies(page, admin_client):
    study = load(1)
    assert (
        "Changed votes_required"
        in page("apply", {"path": SimpleUploadedFile("s.yaml", SETTINGS.encode())}).text
    )
    assert "s.yaml, line 1: sed" in page("apply", {"path": SimpleUploadedFile("s.yaml", b"sed: 1")}).text
    download = admin_client.get(page("collection_study_change").link("Download these settings"))
    assert yaml.safe_load(download.getvalue()) == settings_of("s")
    assert (
        "already has these"
        in page("collection_study_change", fields_of(page("collection_study_change"))).text
    )
    assert "already a study" in page("copy", {"name": "s"}).text
    page("copy", {"name": "Second"})
    assert settings_of("Second") == settings_of("s")
    assert (study.dialogues.count(), Study.objects.get(name="Second").dialogues.count()) == (1, 0)


def test_the_admins_selection_settings_follow_the_commands_rules(page):
    study = load(1)
    form = {"model": study.model, "min_turns": 0, "redo": "on"}
    assert "Give at least 1" in page("base_turns", form).text
    study.embeddings.create(digest="old", vector=b"")
    page("base_turns", form | {"min_turns": 3})
    run("sweep")
    assert (Study.objects.get().min_turns, study.embeddings.count()) == (3, 0)

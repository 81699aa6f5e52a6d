"""The list of a study's dialogues, and the flow by which a file is added."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from collection.models import Job, KeptFile
from collection.studies.catalog import ensure_study
from tests.support.admin import page_of, press
from tests.support.studies import answer_one, launch, load, run

pytestmark = pytest.mark.django_db(transaction=True)


def chat_log(*topics):
    def talk(topic):
        texts = [f"How do I cook {topic}?", "Boil it.", "For how long?", "Ten minutes."]
        return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]

    records = [{"id": f"c{number}", "messages": talk(topic)} for number, topic in enumerate(topics)]
    return SimpleUploadedFile("log.json", json.dumps(records).encode())


def checked(page, file, button="check", **options):
    page("upload", {"upload": button, "source": file, **options})
    run("sweep")
    return page("upload")


def listed(client, page, /, **query):
    shown = page_of(client.get(page("dialogues").url, query))
    return [each.text for each in shown.tree.cssselect(".dialogues tbody th a")]


def test_a_bad_upload_is_named_in_plain_words_and_goes_once_it_is_mended(page):
    study = load(1)
    page("upload", {"upload": "store", "source": SimpleUploadedFile("bad.json", b'{"speaker": "Sam"}')})
    assert page("dialogues").one("#progress[data-live]") is not None
    run("sweep")
    assert "bad.json was not stored" in page("dialogues").text
    assert "line 1: <code>turns</code> is missing" in page("upload").html
    assert study.dialogues.count() == 1
    checked(page, chat_log("rice"), "store")
    assert "bad.json" not in page("dialogues").text + page("upload").text
    assert not KeptFile.objects.exists()


def test_a_refusal_can_be_put_aside_and_goes_by_itself_after_a_day(page, admin_client):
    load(1)
    refused = checked(page, SimpleUploadedFile("bad.json", b'{"speaker": "Sam"}'), "store")
    assert "choose a file" in press(admin_client, refused, "Choose another file").text
    assert "bad.json" not in page("dialogues").text
    checked(page, SimpleUploadedFile("worse.json", b'{"speaker": "Sam"}'), "store")
    Job.objects.update(created_at=timezone.now() - timezone.timedelta(days=2))
    assert "worse.json" not in page("dialogues").text


def test_an_upload_is_shown_before_it_is_stored_and_an_older_tab_stores_nothing(page, admin_client):
    study = load(1)
    older = checked(page, chat_log("rice"))
    file = SimpleUploadedFile("talk.csv", "Who;turn 1;base turn\nZoë;Hello there;1\n".encode("cp1252"))
    shown = checked(page, file, encoding="cp1252", columns="speaker=Who")
    assert (shown.turns, shown.one("[name=rule_kind]")) == (["Hello there"], None)
    assert "Nothing was done" in press(admin_client, older, "Store this file").text
    run("sweep")
    assert study.dialogues.count() == 1
    press(admin_client, shown, "Store this file")
    run("sweep")
    assert study.dialogues.count() == 2


@pytest.mark.parametrize(
    ("chosen", "turn"),
    [
        ({}, 3),
        ({"rule_kind": "first"}, 1),
        ({"rule_kind": "number", "rule_turn": 2}, 2),
        ({"rule_kind": "none"}, None),
    ],
)
def test_a_log_without_base_turns_is_offered_a_rule_as_it_is_stored(page, admin_client, chosen, turn):
    study = ensure_study("s")
    shown = checked(page, chat_log("rice"))
    assert "Give the turn's number" in press(admin_client, shown, "Store this", rule_kind="number").text
    press(admin_client, shown, "Store this file", **chosen)
    run("sweep")
    assert study.dialogues.get().base_turn == turn


def test_a_stored_log_without_base_turns_is_offered_a_rule(page, admin_client):
    study = ensure_study("s")
    checked(page, chat_log("rice", "eggs"), "store")
    shown = press(admin_client, page("dialogues"), "Set their base turns", rule_kind="first")
    assert list(study.dialogues.values_list("base_turn", flat=True)) == [1, 1]
    assert shown.one("[name=rule_kind]") is None


def test_dialogues_are_found_by_id_name_or_any_turn_in_any_script(page, admin_client):
    ensure_study("s")
    checked(page, chat_log("Äpfel", "米饭", 'a "100%" loaf', "rice"), "store")
    wanted = {"äpfel": ["c0"], "米": ["c1"], '"100%"': ["c2"], "RICE": ["c3"], "c1": ["c1"], "_": []}
    wanted["assistant"] = ["c0", "c1", "c2", "c3"]
    assert {words: listed(admin_client, page, q=words) for words in wanted} == wanted


def test_each_dialogue_shows_its_progress_and_the_list_has_pages_and_views(page, admin_client):
    load(22)
    answer_one(launch(1, "--limit", 2), "ann")
    rows = [
        " ".join(" ".join(row.itertext()).split()) for row in page("dialogues").tree.cssselect("tbody tr")[:3]
    ]
    assert [row.partition("Turn 3 of 4 ")[2] for row in rows] == [
        "1 of 1 0 of 3",
        "0 of 1 None yet",
        "None yet None yet",
    ]
    run("withdraw", "s", "--dialogue", "d5")
    assert listed(admin_client, page, show="withdrawn") == ["d5"]
    assert listed(admin_client, page, show="ready", page=2) == ["d22"]


def test_a_refused_file_is_mapped_with_menus_and_its_advice_names_no_flag(page, admin_client):
    study = load(1)
    page(
        "upload",
        {"upload": "store", "source": SimpleUploadedFile("t.csv", b"Talk,Who,Said\n1,Al,Hi\n1,Bo,Ho\n")},
    )
    run("sweep")
    refused = page("upload")
    assert "--" not in refused.one(".lines").text_content()
    assert refused.one("[name=map_text]").value_options == ["", "Talk", "Who", "Said"]
    chosen = {"map_id": "Talk", "map_speaker": "Who", "map_text": "Said", "base_turn": "first"}
    page("upload", chosen | {"again": refused.one("[name=again]").get("value")})
    run("sweep")
    assert "Dialogue 1: Bo replies" in page("upload").text
    press(admin_client, page("upload"), "Store this file")
    run("sweep")
    assert study.dialogues.get(public_id="1").speakers == ["Al", "Bo"]


def test_storing_a_checked_file_with_changed_choices_checks_it_again_first(page):
    study = load(1)
    file = SimpleUploadedFile("t.csv", b"conv_id,speaker,text,Topic\n1,Al,Hi,Cats\n1,Bo,Ho,Cats\n")
    page("upload", {"upload": "check", "source": file, "base_turn": "first"})
    run("sweep")
    shown = page("upload")
    assert "By its name: conv_id" in shown.text
    form = {
        "confirm": shown.one("[name=confirm]").get("value"),
        "encoding": "utf-8",
        "base_turn": "first",
        "map_context": "Topic",
    }
    assert "your choices have changed" in page("upload", form).text
    run("sweep")
    assert study.dialogues.count() == 1
    page("upload", form)
    run("sweep")
    assert study.dialogues.get(public_id="1").context == "Cats"

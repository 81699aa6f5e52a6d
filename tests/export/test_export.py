import pytest
from django.core.management import CommandError
from django.urls import reverse

from collection.lib.atomic_files import write_whole
from collection.models import Study
from tests.support.people import INFERENCES
from tests.support.studies import answer_one, export, judge, launch, load, ready_for_stage_2, run

pytestmark = pytest.mark.django_db(transaction=True)


def test_a_record_has_the_released_files_fields_and_no_replacement():
    link = ready_for_stage_2()
    for name, objects_to in {"a": [1, 2], "b": [1], "c": []}.items():
        judge(link, name, objects_to)
    expected = {
        "id": "d1",
        "context": "Sam got job 1.",
        "speaker": "Sam",
        "dialogue": "<br>Sam: Guess what, number 1!<br>Friend: What is it?<br>Sam: I got job number 1.<br>",
        "utterances": ["Guess what, number 1!", "What is it?", "I got job number 1."],
        "original_response": "Well done.",
    }
    for n, writers in enumerate(["", "bc", "abc", "abc", "abc"], start=1):
        expected[f"reaction_{n}"] = INFERENCES[n - 1] if writers else None
        expected[f"responses_{n}"] = [
            f"Tell me more about part {n} by {w} on I got job number 1." for w in writers
        ]
    assert export() == [expected]


def test_the_export_warns_about_what_is_undecided_or_missing():
    load(3)
    answer_one(launch(1), "ann")
    output, warnings = run("export", "s")
    assert len(output.splitlines()) == 1
    assert "still undecided, exported as null: 5" in warnings
    assert "no inferences yet: 2" in warnings


def test_the_admin_streams_the_same_bytes_as_the_command(admin_client, tmp_path):
    ready_for_stage_2(3)
    for name in ("reflect", "dialogues"):
        run("export", "s", "--format", name, "-o", tmp_path / name)
        response = admin_client.get(reverse("admin:study_export", args=[Study.objects.get().pk, name]))
        assert b"".join(response.streaming_content) == (tmp_path / name).read_bytes() != b""


def test_queries_grow_by_the_page_not_by_the_dialogue(django_assert_max_num_queries):
    load(450)
    with django_assert_max_num_queries(20):
        assert [record["id"] for record in export("--format", "dialogues")] == [
            f"d{n}" for n in range(1, 451)
        ]


def test_a_failed_export_leaves_the_old_file_as_it_was(tmp_path):
    path = tmp_path / "data.jsonl"
    path.write_text("old")

    def interrupted():
        yield "new\n"
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_whole(path, interrupted())
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("data.jsonl", "old")]


def test_an_unwritable_path_is_a_plain_error(tmp_path):
    load(1)
    with pytest.raises(CommandError, match="can't be written"):
        run("export", "s", "-o", tmp_path / "missing" / "data.jsonl")
    with pytest.raises(CommandError, match="not a file"):
        run("export", "s", "-o", tmp_path)

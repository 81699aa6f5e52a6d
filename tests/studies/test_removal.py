import io

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError

from collection.models import Dialogue, Study, Upload
from tests.support.people import answers
from tests.support.platforms import do_hit, launch_on
from tests.support.studies import (
    answer_one,
    dialogue,
    export,
    finished_study,
    join,
    judge,
    launch,
    load,
    run,
    status,
    write_jsonl,
)

pytestmark = pytest.mark.django_db(transaction=True)

MENDED = dialogue(1, turns=["Mended news!", "What?", "I got it.", "Good."])


def ids():
    return list(Dialogue.objects.filter(withdrawn=False).order_by("pk").values_list("public_id", flat=True))


def test_deleting_an_unseen_dialogue_takes_it_out_of_both_stages_and_their_cost():
    load(3)
    link, _ = launch(1, "--reward", "1"), launch(2, "--reward", "1")
    answer_one(link, "ann")
    with pytest.raises(CommandError, match="have seen d1"):
        run("delete", "s", "--dialogue", "d1", "--dialogue", "d2")
    run("delete", "s", "--dialogue", "d2")
    assert (ids(), status()["spending"]["committed_cents"]) == (["d1", "d3"], 800)
    assert join(link, "bob").work_to_the_end() == 1


def test_a_whole_upload_is_deleted_from_the_command_or_the_admin(page, tmp_path):
    load(1)
    for name in ("wrong", "worse"):
        run("load", "s", write_jsonl(tmp_path / name, [dialogue(f"{name}{n}") for n in range(2)]))
    run("delete", "s", "--upload", "wrong")
    assert "Delete its 2 dialogues" in page("dialogues").text
    page("dialogues", {"delete": Upload.objects.get(name="worse").pk})
    assert ids() == ["d1"]


def test_a_withdrawn_dialogue_keeps_its_work_and_gets_no_more_until_it_is_reinstated():
    load(2)
    writer, judges = join(launch(1), "ann"), launch(2)
    run("withdraw", "s", "--dialogue", "d1")
    writer.submit(answers())
    writer.submit(answers("again"))
    judge(judges, "bob")
    assert ([each["id"] for each in export()], status()["votes"]) == (["d1", "d2"], 5)
    run("withdraw", "s", "--dialogue", "d1", "--undo")
    judge(launch(2), "bob")
    assert status()["votes"] == 10


def test_a_mended_dialogue_that_was_kept_beside_the_old_one_can_still_replace_it(tmp_path):
    load(2)
    path = write_jsonl(tmp_path / "mended.jsonl", [MENDED, dialogue(2)])
    run("load", "s", path, "--keep-both")
    assert ids() == ["d1", "d2", "d1-2"]
    run("load", "s", path, "--replace")
    assert (sorted(ids()), Dialogue.objects.get(public_id="d1").turns[0]) == (["d1", "d2"], "Mended news!")


def test_replacing_a_seen_dialogue_withdraws_it_and_keeps_its_work(page, tmp_path):
    load(1)
    answer_one(launch(1), "ann")
    file = SimpleUploadedFile("mended.jsonl", write_jsonl(tmp_path / "m", [MENDED]).read_bytes())
    page("upload", {"upload": "store", "source": file, "replace": "on"})
    run("sweep")
    assert "Withdrew 1 dialogue that the file replaces" in page("dialogues").text
    assert (ids(), [each["id"] for each in export()]) == (["d1-2"], ["d1"])


def test_a_study_is_deleted_after_its_name_is_typed_and_not_while_money_is_owed(page, monkeypatch):
    load(1)
    load(1, name="other")
    answer_one(launch(1, "--reward", "1"), "ann")
    monkeypatch.setattr("sys.stdin", io.StringIO("yes\n"))
    with pytest.raises(CommandError, match="That is not confirmed"):
        run("delete", "s")
    assert "owed $1.00" in page("delete", {"answer_delete": "s"}).text
    run("owed", "s", "--mark-paid")
    page("delete", {"answer_delete": "s"})
    assert (Study.objects.get().name, Dialogue.objects.count()) == ("other", 1)


def test_a_study_with_ratings_and_platform_work_is_deleted_once_nothing_is_live(mturk):
    finished_study(2)
    run("rate", "s")
    load([dialogue("new")])
    launch_on("mturk", 1, "--approve-after-hours", 0)
    do_hit(mturk, "AANN")
    with pytest.raises(CommandError, match="is still live"):
        run("delete", "s", "--yes")
    run("close", "s")
    run("sweep")
    run("delete", "s", "--yes")
    assert not Study.objects.exists()


def test_an_archived_study_leaves_the_list_and_cant_be_launched(page):
    load(2)
    answer_one(launch(1, "--reward", "1"), "ann")
    assert run("list")[0].splitlines()[1].split() == ["s", "2", "1", "0", "1", "$2.00"]
    assert "Close it first" in page("archive", {"go": ""}).text
    run("close", "s")
    run("owed", "s", "--mark-paid")
    run("archive", "s")
    assert (run("list")[0], "s (archived)" in run("list", "--all")[0]) == ("", True)
    with pytest.raises(CommandError, match="is archived"):
        launch(1)
    page("archive", {"undo": "on"})
    assert launch(1)

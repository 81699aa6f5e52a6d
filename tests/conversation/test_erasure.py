import json

import pytest
from django.apps import apps
from django.core import serializers

from collection.models import Study, Worker
from collection.pay.owed import account_of
from conversation.live.last_page import close_seat, keep_unsent
from conversation.models import Seat, Talk
from tests.support.studies import export, join, judge, launch, run
from tests.support.talks import (
    fresh,
    load_scenes,
    look,
    open_talks,
    pair,
    sit_down,
    take_turn,
    talk_to_the_end,
    talk_with_model,
)

pytestmark = pytest.mark.django_db
PRIVATE = "My landlord Zebedee keeps a spare key under the blue flowerpot"


def everything_stored():
    ours = (
        each
        for each in apps.get_models()
        if each._meta.app_label in {"collection", "quality", "evaluation", "conversation"}
    )
    return "".join(serializers.serialize("json", each._base_manager.all()) for each in ours)


def test_erasing_a_speaker_takes_their_turns_and_all_that_quotes_them():
    study = load_scenes(2)
    batch = open_talks(study)
    first, second = pair(batch)
    take_turn(first, PRIVATE)
    take_turn(second, f"You said that {PRIVATE}. I like tea.")
    take_turn(first), take_turn(second)
    keep_unsent(first, {"text-rating-x": PRIVATE}, 2)
    talk_to_the_end(pair(batch, "cy", "di"))
    run("sweep")
    reader = join(launch(1), "reader")
    reader.submit({f"answer_{n}": f"{PRIVATE}, point {n}" for n in range(1, 6)})
    reader.work_to_the_end()
    judge(launch(2), "judge")
    run("rate", "s", "--rubric", "match", "--yes")
    name, owed = first.worker.platform_id, account_of(second.worker).owed

    run("erase", "s", name, "--yes")

    stored = everything_stored()
    assert ("Zebedee" in stored, f"{name} thinks" in stored, "I like tea" in stored) == (False, False, True)
    assert set(first.talk.answers.values_list("side", "about")) == {(1, "self")}
    assert account_of(second.worker).owed == owed == 100
    assert account_of(Worker.objects.get(platform_id="reader")).tasks == 2
    assert [each["id"] for each in export()] == ["conversation-2"]
    assert [each["conversation"] for each in export("--format", "conversations")] == ["conversation-2"]


def test_erasing_someone_in_a_talk_pays_their_partner_and_ends_a_wait():
    batch = open_talks(load_scenes(2))
    (first, second), waiting = pair(batch), sit_down(batch, "cy")
    take_turn(first, PRIVATE)
    for each in (first, waiting):
        run("erase", "s", each.worker.platform_id, "--yes")

    assert (look(second).outcome, account_of(second.worker).owed) == ("partner_left", 100)
    assert not Seat.objects.filter(state__in=Seat.LIVE).exists()
    keep_unsent(fresh(first), {"message": PRIVATE}, 2)
    assert "Zebedee" not in everything_stored()


def test_a_study_with_talks_is_packed_whole_and_can_be_deleted(chat, tmp_path):
    study = load_scenes(2)
    talk_to_the_end(seats := pair(open_talks(study)))
    close_seat(seats[0], {"enjoyed": "4"})
    talk_with_model(open_talks(study, "--style", "reflect", partner="big"), "cy")
    run("sweep")
    run("pack", "s", "-o", tmp_path / "s.pack")
    run("unpack", tmp_path / "s.pack", "--name", "copy")

    for name in ("conversations", "dialogues"):
        assert export("--format", name, name="copy") == export("--format", name)
    assert json.loads(run("ratings", "copy", "--json")[0]) == json.loads(run("ratings", "s", "--json")[0])
    run("close", "s")
    run("delete", "copy", "--yes")
    assert (Study.objects.get().name, Talk.objects.count()) == ("s", 2)

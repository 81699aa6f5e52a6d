from collections import Counter

import pytest
from django.core.management import CommandError
from django.urls import reverse

from collection.models import Batch, ModelRevision
from collection.pay.owed import account_of
from conversation.models import ModelRun, PrivateAnswer, Talk
from conversation.partners.costs import spent_by
from conversation.partners.replying import stop_runs_in_trouble
from reflect_site.background.partners import reply_once
from reflect_site.background.sweep import sweep
from reflect_site.services.restoring import catch_up
from tests.standins.chat import TEMPERATURE_IS_DEPRECATED
from tests.support.admin import post_action
from tests.support.members import client_of, member
from tests.support.studies import run, status
from tests.support.talks import (
    Talker,
    converse,
    fresh,
    let_time_pass,
    load_scenes,
    look,
    open_talks,
    sit_down,
    take_turn,
    talk_with_model,
)

pytestmark = pytest.mark.django_db


def sent_text(chat):
    return "\n".join(each["content"] for body in chat.charged for each in body["messages"])


def stalls():
    return [each["code"] for each in status()["stalls"]]


def test_a_worker_consents_to_a_model_and_never_learns_which(chat):
    load_scenes(1)
    link, person = converse(partner="big-7,small-9"), Talker()
    chat.decide = lambda body: ('Eli: "Nice to hear."', "stop")
    pages = [person.open(f"{link}?worker=ana").html]
    assert "may be a language model" in person.page.text
    assert "go to the model's provider" in person.page.text
    person.consent()
    while person.step != "end":
        calls = len(chat.charged)
        person.go_on("ana")
        assert len(chat.charged) == calls  # No request calls a model.
        reply_once()
        pages.append(person.reload().html)

    assert person.page.turns == ["ana says 1", "Nice to hear.", "ana says 3", "Nice to hear."]
    assert person.promised_cents == 100
    assert not any(name in html for name in ("big-7", "small-9") for html in pages)
    told = [text for text in ("Eli's secret", "Noor's secret", "ana infers") if text in sent_text(chat)]
    assert told == ["Eli's secret"]


def test_a_reflecting_model_writes_its_inferences_first_and_they_are_stored_as_its_own(chat):
    batch = open_talks(load_scenes(1), "--style", "reflect", partner="big")
    chat.decide = lambda body: (f"On {body['messages'][-1]['content'].splitlines()[-1]}", "stop")
    talk = talk_with_model(batch, "ana").talk

    own = talk.answers.filter(seat=None)
    assert Counter(own.values_list("turn", "side")) == {(1, 1): 6, (2, 1): 6}
    assert own.get(turn=2, about="other", position=4).text == "On What is Noor feeling now?"
    assert "On What is Noor feeling now?" in chat.charged[-1]["messages"][0]["content"]


def test_conditions_are_drawn_in_balance(chat, tmp_path):
    (prompts := tmp_path / "prompts.txt").write_text("Be warm.\n---\nBe brief.")
    batch = open_talks(load_scenes(3), "--system-prompt", prompts, partner="a,b")
    for number in range(8):
        sit_down(batch, f"w{number}")

    names = [f"{model}, plain, prompt {number}" for model in "ab" for number in (1, 2)]
    assert Counter(Talk.objects.values_list("partner__name", flat=True)) == dict.fromkeys(names, 2)


@pytest.mark.parametrize("answer", [401, 500, ("", "stop"), ("Her secret is", "length")])
def test_when_the_model_fails_the_worker_is_told_and_paid(chat, answer):
    load_scenes(1)
    person = Talker().join(converse(partner="big"), "ana")
    chat.decide = lambda body: answer
    person.go_on("ana")
    reply_once()

    assert "The model has stopped answering" in person.reload().text
    talk = Talk.objects.get()
    assert (person.promised_cents, account_of(talk.seats.get().worker).owed) == (100, 100)
    assert (talk.ending, talk.said, bool(talk.failure)) == ("model_failed", 1, True)


@pytest.mark.parametrize(("trial", "shown"), [("Hi.", ["I see. So."]), ("Hmm.</think>Hi.", [])])
def test_a_reply_that_is_cut_off_is_trimmed_unless_it_may_be_reasoning(chat, trial, shown):
    chat.script, chat.decide = [(trial, "stop")], lambda body: ("I see. So. And th", "length")
    take_turn(seat := sit_down(open_talks(load_scenes(1), partner="big"), "ana"))
    reply_once()
    assert [each.text for each in seat.talk.utterances.filter(seat=None)] == shown


def test_a_reply_that_repeats_the_models_instructions_is_never_shown(chat):
    seat = sit_down(open_talks(load_scenes(1), partner="big"), "ana")
    chat.script = [("your own situation, which Noor doesn't know: Eli's secret 1", "stop"), ("Hi!", "stop")]
    take_turn(seat, "Hello")
    reply_once()
    chat.decide = lambda body: (body["messages"][0]["content"], "stop")
    take_turn(seat, "Go on")
    reply_once()

    talk = fresh(seat).talk
    assert [each.text for each in talk.utterances.all()] == ["Hello", "Hi!", "Go on"]
    assert "repeated its instructions" in talk.failure


def test_a_reply_that_never_comes_ends_the_talk_and_a_late_one_is_dropped(chat):
    seat = sit_down(open_talks(load_scenes(1), partner="big"), "ana")
    take_turn(seat)
    let_time_pass(121)
    assert look(seat).outcome == "model_failed"
    reply_once()
    assert fresh(seat).talk.said == 1


def test_nobody_is_let_in_until_each_model_has_answered_a_trial(chat):
    load_scenes(1)
    link = run("converse", "s", "--partner", "big", "--yes")[0].splitlines()[-1]
    assert "just starting" in Talker().join(link, "ana").page.text
    chat.script = [404]
    reply_once()

    assert (stalls(), Batch.objects.get().status) == (["model_failing"], "paused")
    run("resume", "s")
    reply_once()
    assert (stalls(), Talker().join(link, "ana").step) == ([], "speak")


def test_a_model_that_keeps_failing_pauses_its_batch(chat):
    batch = open_talks(load_scenes(5), "--budget", "100", partner="big")
    chat.decide = lambda body: 401
    for number in range(3):
        take_turn(sit_down(batch, f"w{number}"))
        sweep()
    assert (stalls(), sit_down(batch, "next")) == (["model_failing"], None)


def test_the_cap_is_quoted_and_held_and_can_be_raised(chat):
    study, priced = load_scenes(6), ["--price", "100/100"]
    quote = run("converse", "s", "--partner", "big", "--turns", 2, *priced, "--cap", "4", "--dry-run")
    assert "Cap on models" in "".join(quote)
    chat.tokens_in = lambda text: len(text.encode())  # This is the most that any tokenizer makes.
    batch, number = open_talks(study, *priced, "--cap", "4", partner="big"), 0
    while seat := sit_down(batch, f"w{(number := number + 1)}"):
        for _ in range(2):
            take_turn(seat, "long " * 199)
            reply_once()
    stop_runs_in_trouble()

    assert (set(Talk.objects.values_list("ending", flat=True)), 1 < number < 7) == ({"finished"}, True)
    assert 100 * spent_by(study.partners.all()) == chat.prompt_tokens + chat.completion_tokens <= 40_000
    assert stalls() == ["model_cap"]
    with pytest.raises(CommandError, match="used up its cap"):
        run("resume", "s")
    with pytest.raises(CommandError, match="give the prices that it has"):
        converse(partner="big")
    converse(*priced, partner="big")
    assert (stalls(), talk_with_model(batch, "late").outcome) == ([], "finished")


def test_a_pilot_grows_only_under_the_prices_that_its_cap_counts_in(chat):
    load_scenes(3)
    pilot = converse("--limit", 1, partner="big")
    assert converse("--limit", 1, partner="big") == pilot != converse("--price", "3/15", partner="big")


def test_a_setting_that_the_endpoint_refuses_is_left_out_and_noted(chat):
    chat.unsupported = {"temperature": TEMPERATURE_IS_DEPRECATED}
    assert talk_with_model(open_talks(load_scenes(1), partner="big"), "ana").outcome == "finished"
    assert ModelRun.objects.get().left_out == {"big": ["temperature"]}


def test_a_restored_backup_calls_no_model_until_it_is_resumed(chat):
    take_turn(sit_down(open_talks(load_scenes(2), partner="big"), "ana"))
    assert "Paused 1 batch of conversations" in catch_up(with_deleted=False)
    calls = len(chat.charged)
    reply_once()
    assert (len(chat.charged), stalls()) == (calls, ["model_restored"])


def test_a_member_needs_the_grant_for_an_endpoint_and_cannot_name_a_folder(chat, tmp_path):
    study = load_scenes(1)
    client = client_of(member(study, "researcher"))
    address = reverse("admin:study_action", args=[study.pk, "converse"])
    assert client.post(address, {"partner": "big"}).status_code == 403
    assert (
        "Only a shell" in post_action(client, study.pk, "converse", partner=str(tmp_path), local="true").text
    )
    assert not Batch.objects.exists()


@pytest.mark.long
@pytest.mark.once
def test_a_real_small_model_holds_a_talk_in_each_style():
    model = "HuggingFaceTB/SmolLM2-135M-Instruct"
    options = ["--local", "--style", "plain,reflect", "--temperature", 0, "--max-tokens", 120, "--turns", 1]
    batch = open_talks(load_scenes(1), *options, partner=model)
    talks = [talk_with_model(batch, name).talk for name in ("ana", "ben")]

    assert [(each.ending, each.failure) for each in talks] == [("finished", "")] * 2
    assert set(PrivateAnswer.objects.values_list("talk__partner__style", flat=True)) == {"reflect"}
    assert set(ModelRevision.objects.values_list("name", flat=True)) == {model}

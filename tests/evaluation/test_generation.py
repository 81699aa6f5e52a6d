import re
import threading

import pytest
from django.core.management import CommandError

from collection.models import Response
from evaluation.models import Output
from quality.export.training import splits
from tests.standins.chat import Chat
from tests.support.studies import finished_study, run

pytestmark = [pytest.mark.once, pytest.mark.django_db]


@pytest.fixture
def chat(settings):
    with Chat() as chat:
        settings.LLM_URL, settings.LLM_KEY = chat.url, chat.key
        yield chat


@pytest.fixture(autouse=True)
def study():
    return finished_study(10)


def generate(style="fs", *options):
    return run("generate", "s", "--style", style, "--model", "tiny", *options)[0]


def test_nothing_is_sent_until_an_endpoint_is_set():
    with pytest.raises(CommandError, match="Set OPENAI_BASE_URL"):
        generate()
    assert not Output.objects.exists()


@pytest.mark.parametrize(
    ("style", "hint"),
    [
        ("fs", ""),
        ("fs-infq", "Think about this when responding: What might have happened before?\n"),
        ("fs-infqa", "Think about this when responding: What might have happened before? Thought {n}.2\n"),
    ],
)
def test_each_style_has_three_examples_from_other_training_dialogues(chat, study, style, hint):
    assert "has 50 responses" in generate(style)
    training = {key[1:] for key, split in splits(study).items() if split == "train"}
    for output in Output.objects.filter(number=2):
        *examples, target = re.findall(r"News (\d+)", output.prompt)
        assert len(set(examples)) == 3
        assert set(examples) <= training - {target}
        assert output.prompt.endswith(f"Sam: News {target}.\n{hint.format(n=target)}Friend:")
        assert (
            f"News {examples[0]}.\n{hint.format(n=examples[0])}Friend: Lively {examples[0]}.2"
            in output.prompt
        )
    assert {body["messages"][0]["content"] for body in chat.charged} == {
        each.prompt for each in Output.objects.all()
    }
    assert study.systems.get().settings == {"model": "tiny", "temperature": 0.7, "max_tokens": 100}


def test_a_run_backs_off_stops_on_a_refusal_and_resumes_without_paying_twice(chat):
    chat.script = [429, 503, *[("Fine", "stop")] * 7, 400]
    with pytest.raises(CommandError, match="400"):
        generate("fs-infq")
    assert 7 <= Output.objects.filter(state="done").count() == len(chat.charged) < 50
    generate("fs-infq")
    generate("fs-infq")
    assert len(chat.charged) == len({body["messages"][0]["content"] for body in chat.charged}) == 50


def test_requests_run_at_once(chat):
    chat.together = threading.Barrier(5)
    assert "has 5 responses" in generate("fs", "--limit", 1, "--concurrency", 5)


def test_empty_and_cut_off_replies_are_kept_apart(chat):
    chat.script = [
        (None, "stop"),
        (" \n", "stop"),
        ("Well, I", "length"),
        ("Yes!\nSam: And", "length"),
        ("<think>Hm.</think>\nHere is the line:\nFriend: Oh?", "stop"),
    ]
    assert "2 responses. Replies left out: 2 empty, 1 cut off" in generate(
        "fs", "--limit", 1, "--concurrency", 1
    )
    assert sorted(Output.objects.filter(state="done").values_list("text", flat=True)) == ["Oh?", "Yes!"]


def test_a_bad_key_is_not_echoed_and_other_settings_need_another_name(chat):
    chat.key = "another"
    with pytest.raises(CommandError, match="401") as raised:
        generate()
    assert "test-key" not in str(raised.value)
    generate_args = ("fs", "--temperature", 1, "--limit", 1)
    chat.key = "test-key"
    assert "has 5 responses" in generate(*generate_args)
    with pytest.raises(CommandError, match="another --name"):
        generate()


def test_a_small_study_gets_the_examples_that_it_has_and_a_warning(chat, study):
    training = [key for key, split in splits(study).items() if split == "train"]
    Response.objects.exclude(inference__dialogue__public_id__in=training[:2]).delete()
    assert "fewer than 3 examples" in run("generate", "s", "--style", "fs", "--model", "tiny")[1]
    assert {each.prompt.count("Lively") for each in Output.objects.all()} == {1, 2}
    Response.objects.all().delete()
    with pytest.raises(CommandError, match="Collect more data"):
        generate("fs-infq")

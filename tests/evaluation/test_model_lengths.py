"""A local model gets no more tokens than it has positions for, and none of its maker's decoding rules."""

import json
from pathlib import Path

import pytest

from collection.models import Study
from evaluation.generation.training import Encoder, Example
from evaluation.llm.base import Request
from evaluation.llm.lengths import positions_of
from evaluation.llm.local import LocalModel, load_pretrained
from evaluation.models import Output
from tests.support import tiny_models
from tests.support.studies import load, run

pytestmark = [pytest.mark.long, pytest.mark.once, pytest.mark.django_db(transaction=True)]


@pytest.fixture
def study():
    """Each dialogue is longer than 128 tokens, and the last 128 have the responder's marker."""
    return load(
        [
            {"id": f"d{n}", "context": f"Event {n}", "speaker": "Sam", "original_response": "Oh."}
            | {"utterances": [f"Start {n}. " + "And so on. " * 20, "Why?", f"End {n}."]}
            | {"reaction_1": "glad", "responses_1": ["Good news!"]}
            for n in range(10)
        ]
    )


@pytest.fixture
def given(monkeypatch):
    """The inputs that a BlenderBot is asked to continue."""
    from transformers import BlenderbotForConditionalGeneration as Blenderbot

    texts, generate = [], Blenderbot.generate

    def recording(model, **inputs):
        texts.extend(tiny_models.byte_tokenizer().batch_decode(inputs["input_ids"], skip_special_tokens=True))
        return generate(model, **inputs)

    monkeypatch.setattr(Blenderbot, "generate", recording)
    return texts


def test_blenderbot_learns_from_the_ends_of_long_dialogues_and_writes_the_marker(study, tmp_path, given):
    options = ["--max-steps", 100, "--learning-rate", 0.01, "--batch-size", 2, "--limit", 1]
    _, notes = run("finetune", "s", "--model", tiny_models.blenderbot(tmp_path), *options)
    assert "10 of 10 examples keep only the last 128 tokens of their input." in notes
    assert "longer than the model's 128 tokens" in notes
    assert {("Start" in each, "<speaker2> Why? <speaker1> End" in each) for each in given} == {(False, True)}
    assert "Good news!" in Output.objects.filter(state="done").values_list("text", flat=True)
    assert "100 steps; epochs 33.33; batch size 2; learning rate 0.01" in run("report", "s")[0]
    folder = Path(study.systems.get().details["folder"])
    saved = json.loads((folder / "generation_config.json").read_text())
    assert saved.keys().isdisjoint(tiny_models.BLENDERBOT_RULES)
    assert sorted(Study.objects.get().model_revisions.values_list("purpose", "system", "name")) == [
        ("generating", "finetuned", str(folder)),
        ("training", "finetuned", str(tmp_path)),
    ]


def test_a_causal_model_shares_its_positions_between_input_and_target(study, tmp_path):
    study.dialogues.first().inferences.update(text="glad " * 30)
    _, notes = run("finetune", "s", "--model", tiny_models.gpt2(tmp_path), "--max-steps", 1, "--limit", 1)
    assert "10 of 10 examples keep only the last 64 tokens of their input." in notes
    assert "1 of 10 examples keep only the first 64 tokens of their target." in notes


def test_an_example_keeps_its_inputs_end_and_a_cut_target_teaches_no_early_end(tmp_path):
    model, tokenizer = load_pretrained(tiny_models.blenderbot(tmp_path))
    row = Encoder(model.config, tokenizer).encoded(Example("1", "a" * 200 + " end", "start " + "b" * 200))
    assert tokenizer.decode(row["input_ids"]) == "a" * 124 + " end"
    assert tokenizer.decode(row["labels"]) == " start " + "b" * 121
    tokenizer.add_special_tokens({"additional_special_tokens": ["<speaker2>"]})
    assert Encoder(model.config, tokenizer).brackets == "[]"


@pytest.mark.parametrize("rules_in", ["config.json", "generation_config.json"])
def test_a_reply_that_fills_the_decoder_may_repeat_itself_and_is_known_as_cut_off(tmp_path, rules_in):
    model = LocalModel(tiny_models.blenderbot(tmp_path, rules_in=rules_in))
    network, tokenizer = model.loaded
    network.final_logits_bias[0, tokenizer.convert_tokens_to_ids("a")] = 100
    [reply] = model.replies([Request(None, [{"role": "user", "content": "aaaa"}])], {"max_tokens": 1024})
    assert (reply.text, reply.cut_off) == ("a" * 127, True)
    assert "cut off at the end of the model's 128 positions" in model.notices[0]


def test_generating_says_that_a_dialogue_lost_its_earliest_turns(study, tmp_path, given):
    options = ["--local", "--style", "plain", "--limit", 1, "--max-tokens", 2]
    _, notes = run("generate", "s", "--model", tiny_models.blenderbot(tmp_path), *options)
    assert "longer than the model's 128 tokens, so their earliest turns or examples were left out" in notes
    assert [each.split()[0] for each in given] == ["End"]
    assert json.loads(Output.objects.get().prompt) == [{"role": "user", "content": given[0].strip()}]


def test_each_side_of_a_model_has_its_own_length():
    import transformers as library

    joined = library.EncoderDecoderConfig.from_encoder_decoder_configs(
        library.RobertaConfig(max_position_embeddings=514), library.GPT2Config(n_positions=64)
    )
    led = library.LEDConfig(max_encoder_position_embeddings=4096, max_decoder_position_embeddings=256)
    tokenizer = tiny_models.byte_tokenizer(model_max_length=512)
    configs = [joined, led, library.MptConfig(max_seq_len=300), library.T5Config()]
    assert [positions_of(each, tokenizer) for each in configs] == [
        (512, 64, False),
        (4096, 256, False),
        (300, 300, True),
        (2048, 2048, False),
    ]

"""Models load from the cache without the Hub, and a study records and keeps to their revisions."""

import os
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from django.core.management import CommandError
from huggingface_hub import constants, try_to_load_from_cache

import reflect
from collection.models import ModelRevision, Study
from collection.models.studies import DEFAULT_MODEL
from collection.studies.embeddings import embed, load_model, model_at
from evaluation.llm.local import load_pretrained
from tests.support import tiny_models
from tests.support.labels import log_study
from tests.support.site import ROOT
from tests.support.studies import dialogue, finished_study, load, run

pytestmark = [pytest.mark.long, pytest.mark.once, pytest.mark.django_db(transaction=True)]
OLD, NEW = "a" * 40, "b" * 40
ONCE = ["--param", "no_repeat_ngram_size=1"]
LOAD_MODELS = """
import os, urllib.request, django
django.setup()
from collection.studies.embeddings import load_model
from evaluation.llm.local import load_pretrained
load_model("sentence-transformers/all-MiniLM-L6-v2"), load_model("all-MiniLM-L6-v2")
load_pretrained("lab/bot")
urllib.request.urlopen(os.environ["HF_ENDPOINT"] + "/loaded")
for load, name in [(load_pretrained, "lab/absent"), (load_pretrained, "lab/cut"), (load_model, "lab/bare")]:
    try:
        load(name)
    except Exception as error:
        print(error)
"""


@pytest.fixture
def sentence_snapshot():
    load_model(DEFAULT_MODEL)
    return Path(try_to_load_from_cache(DEFAULT_MODEL, "config.json")).parent


@pytest.fixture
def snapshot(tmp_path, monkeypatch, sentence_snapshot):
    """Gives the folder for a model's revision in an empty cache, and makes that revision the newest."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))

    def snapshot(name, revision):
        repository = tmp_path / "hub" / f"models--{name.replace('/', '--')}"
        (repository / "refs").mkdir(parents=True, exist_ok=True)
        (repository / "snapshots").mkdir(exist_ok=True)
        (repository / "refs" / "main").write_text(revision)
        return repository / "snapshots" / revision

    return snapshot


def recorded():
    return list(ModelRevision.objects.order_by("pk").values_list("system", "revision"))


def generate(model, *options):
    return run("generate", "s", "--local", "--style", "plain", "--max-tokens", 9, "--model", model, *options)


def speaking_model(folder, letter):
    """A model that says one letter for ever or, if it may not repeat itself, once."""
    model, tokenizer = load_pretrained(tiny_models.blenderbot(folder))
    model.final_logits_bias[0, tokenizer.convert_tokens_to_ids(letter)] = 100
    model.final_logits_bias[0, tokenizer.eos_token_id] = 50
    model.save_pretrained(folder)
    return str(folder)


def test_the_hub_is_asked_only_for_what_the_cache_lacks(snapshot, sentence_snapshot):
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200 if self.path == "/loaded" else 404)
            self.end_headers()

        do_HEAD = do_GET

    snapshot(DEFAULT_MODEL, OLD).symlink_to(sentence_snapshot)
    tiny_models.blenderbot(snapshot("lab/bot", OLD))
    tiny_models.blenderbot(cut := snapshot("lab/cut", OLD))
    (cut / "tokenizer.json").unlink()
    bare = shutil.ignore_patterns("modules.json")
    shutil.copytree(sentence_snapshot, snapshot("lab/bare", OLD), ignore=bare)
    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        env = os.environ | {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HUB_CACHE": constants.HF_HUB_CACHE,
            "HF_HUB_OFFLINE": "0",
            "no_proxy": "127.0.0.1",
        }
        try:
            printed = subprocess.check_output(
                [sys.executable, "-c", LOAD_MODELS], env=env, cwd=ROOT, text=True
            )
        finally:
            hub.shutdown()
    assert "The model “lab/absent” can't be loaded" in printed
    assert asked[0] == "/loaded"
    assert all(any(name in path for path in asked) for name in ("lab/absent", "lab/cut", "lab/bare"))


def test_the_report_and_the_card_name_each_models_revision_and_no_path(tmp_path, sentence_snapshot):
    finished_study(2)
    load([dialogue(9, base_turn=None)])
    folder = speaking_model(tmp_path / "mine", "a")
    generate(folder, *ONCE)
    run("export", "s", "--format", "release", "-o", tmp_path / "out")
    for text in (run("report", "s")[0], (tmp_path / "out/README.md").read_text().replace("\\", "")):
        assert f"{DEFAULT_MODEL}, revision {sentence_snapshot.name}" in text
        assert re.search(r"a local model, mine, revision sha256:\w{32} \(plain\)", text)
        assert str(tmp_path) not in text
    run("report", "s", "-o", f"{tmp_path}/kit/")
    written = "".join(each.read_text() for each in (tmp_path / "kit").glob("*.tex")).replace(
        r"\penalty200{}", ""
    )
    assert f"Revision: {sentence_snapshot.name}" in written
    assert re.search(r"Model: a local model, mine\n.*Revision: sha256:\w{32}\n.*temperature", written)
    assert str(tmp_path.parent) not in written.replace("\\", "")


def test_a_system_keeps_its_revision_when_the_cache_gets_a_newer_one(snapshot):
    study = load(2)
    speaking_model(snapshot("lab/bot", OLD), "a")
    generate("lab/bot", "--limit", 1, *ONCE)
    speaking_model(snapshot("lab/bot", NEW), "b")
    generate("lab/bot", *ONCE)
    generate("lab/bot", "--name", "newer", *ONCE)
    texts = study.systems.order_by("pk").values_list("outputs__text", flat=True)
    assert (list(texts), recorded()) == (list("aabb"), [("plain", OLD), ("newer", NEW)])


def test_a_changed_folder_adds_nothing_to_a_system_and_one_that_gave_nothing_is_forgotten(tmp_path):
    load(2)
    generate(speaking_model(tmp_path / "endless", "a"))
    generate(speaking_model(tmp_path / "mine", "a"), "--limit", 1, *ONCE)
    speaking_model(tmp_path / "mine", "b")
    with pytest.raises(CommandError, match=r"has changed since this study used it.*--name"):
        generate(tmp_path / "mine", *ONCE)
    assert ModelRevision.objects.get().name == str(tmp_path / "mine")


def test_a_labellers_revision_is_recorded_with_its_round(snapshot):
    from transformers import AutoModelForCausalLM, GPT2Config

    log_study(1)
    config = GPT2Config(vocab_size=300, n_positions=2048, n_embd=8, n_layer=1, n_head=1)
    tiny_models.saved(snapshot("lab/judge", OLD), AutoModelForCausalLM, config, seed=0)
    reflect.study("s").label("counselling", model="lab/judge", local=True, speaker="Al", name="judge")
    assert f"lab/judge, revision {OLD} (judge, round 1)" in run("report", "s")[0]


def test_a_studys_vectors_are_of_one_revision_until_it_selects_again(snapshot, sentence_snapshot):
    snapshot("lab/sentences", OLD).symlink_to(sentence_snapshot)
    load([dialogue(1, base_turn=None)], "--model", "lab/sentences")
    snapshot("lab/sentences", NEW).symlink_to(sentence_snapshot)
    model_at.cache_clear()
    embed(Study.objects.get(), ["Something new."])
    assert recorded() == [("", OLD)]
    run("select", "s", "--redo")
    assert recorded() == [("", OLD), ("", NEW)]


def test_a_changed_sentence_folder_is_refused_until_the_study_selects_again(tmp_path, sentence_snapshot):
    folder = shutil.copytree(sentence_snapshot, tmp_path / "mine")
    load([dialogue(1, base_turn=None)], "--model", folder)
    pooling = folder / "1_Pooling" / "config.json"
    pooling.write_text(pooling.read_text().replace('max_tokens": false', 'max_tokens": true'))
    model_at.cache_clear()
    with pytest.raises(CommandError, match="has changed since this study used it"):
        load([dialogue(2, base_turn=None)])
    run("select", "s", "--redo")
    assert len(recorded()) == 2
    assert {len(each.vector) for each in Study.objects.get().embeddings.all()} == {2 * 384 * 4}

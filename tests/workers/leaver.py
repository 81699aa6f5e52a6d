"""A study in which one worker's text and id have spread as far as they can."""

import gzip
import json
import zipfile
from pathlib import Path

from django.apps import apps
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import User
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.db import connection
from django.test.utils import setup_test_environment

from collection.lib.sources import Source
from collection.models import Inference, PlatformState, Receipt, Response, Worker
from collection.pay.decisions import grant_bonus
from collection.workers import standing
from collection.workers.feedback import send_feedback
from evaluation.generation.finetuning import models_of
from evaluation.generation.training import write_record
from quality.review.decisions import drop_response, rule_on_inference
from reflect_site.actions.loading import Load
from reflect_site.actions.uploads import accept_upload
from tests.support.people import Person, answers
from tests.support.studies import judge, launch, load, run

ID, PAY_TO, WORD = "Zelda77", "zz-top@example.org", "zebra"
TAG = f"like a {WORD} on skates"
SECRETS = [ID, ID.lower(), PAY_TO, WORD]


def work_as_the_leaver():
    """They do two tasks for $0.50 each and leave a draft in a third. `ann` writes one, and `bob` judges."""
    study = load(4)
    link, person = launch(1, "--reward", "0.50", "--ask-payment", "Your PayPal address"), Person()
    person.open(f"{link}?worker={ID}")
    person.press("Start the (first )?task", {"consent": "on", "pay_to": PAY_TO})
    person.press("Save a draft", {"answer_1": f"An early {WORD}, typed over later. " * 30})
    person.submit(answers(TAG) | {"comment": f"My {WORD} is called Percival"})
    person.submit(answers(TAG))
    person.press("Save a draft", {"answer_1": f"Half a {WORD}"})
    ann = Person()
    ann.open(f"{link}?worker=ann")
    ann.press("Start the (first )?task", {"consent": "on", "pay_to": "ann@example.org"})
    ann.submit_and_stop(answers())
    judge(launch(2), "bob")
    return study


def trained_model(study, name, dialogue_id):
    folder = models_of(study) / name
    write_record(folder, {"trained_on": [dialogue_id]})
    return folder


def spread_the_leaver():
    study = work_as_the_leaver()
    user, worker = User.objects.create_superuser("researcher"), Worker.objects.get(platform_id=ID)
    theirs = Inference.objects.filter(assignment__worker=worker).earliest("pk")
    reply = Response.objects.filter(inference=theirs).get()
    rule_on_inference(theirs, keep=True, actor=user, reason=f"The {WORD} is fine")
    drop_response(reply, actor=user, reason=f"It ignores “{theirs.text.upper()}”, sadly")
    send_feedback(reply, f"Reply to “{theirs.text}”", actor=user)
    send_feedback(theirs, f"Why a {WORD}?", actor=user)
    standing.block(Worker.objects.get(platform_id="bob"), actor=user, reason=f"A friend of {ID.lower()}")
    grant_bonus(worker.visits.get(), 10, actor=user, reason=f"For the {WORD}", token="t")
    Worker.objects.filter(pk=worker.pk).update(earlier_pay_to=f"old-{PAY_TO}")
    Worker.objects.filter(pk=worker.pk).update(questionnaire={"why": f"A {WORD} told me to"})
    Inference.objects.filter(pk=theirs.pk).update(draft=theirs.text, drafted_by="m", draft_use="accepted")
    run("roster", "good", "--add", ID.upper(), "--add", "ann")
    filters = [{"filter_id": "custom_allowlist", "selected_values": [ID, "ann"]}]
    batch = study.batches.get(stage=1)
    batch.remember(terms=batch.terms.but(allowlist=(ID, "ann")))
    PlatformState.objects.create(batch=batch, filters=filters, warning=f"No such id: {ID}.")
    results = f"WorkerId,Answer\n{ID},{theirs.text}\n".encode()
    accept_upload(Load(study=study.name, source=Source(f"by {ID}.csv", results)), dry_run=False, actor=None)
    study.jobs.update(state="failed", error=f"Row 2, by {ID}: “{theirs.text}” is no dialogue.")
    accept_upload(
        Load(study=study.name, source=Source("r.csv.gz", gzip.compress(results, 0))), dry_run=True, actor=None
    )
    study.jobs.filter(state="waiting").update(state="done")
    study.dialogues.filter(pk=theirs.dialogue_id).update(metadata={"by": ID, "said": theirs.text, "n": 1})
    copied = f"I think that {theirs.text}."
    system = study.systems.create(name="copycat", style="fs")
    system.outputs.create(dialogue=theirs.dialogue, number=1, prompt=copied, raw_reply=copied, text=copied)
    system.outputs.update(state="done")
    (trained_model(study, "theirs", theirs.dialogue.public_id) / "weights").write_text(theirs.text)
    Receipt.objects.create(key="a", location=f"/admin/?q={ID}", messages=[[20, f"You had entered: {WORD}"]])
    Receipt.objects.create(key="b", json=json.dumps({"outcome": WORD}))
    LogEntry.objects.log_actions(user.pk, [theirs], 2)
    session = SessionStore()
    session.update({"_messages": f"You had entered: {WORD}", "kept": "yes"})
    session.create()
    return study


def in_an_installation():
    """Builds that study as a SQLite does that leaves freed pages as they are, which most builds do."""
    setup_test_environment()
    connection.cursor().execute("PRAGMA secure_delete=OFF")
    spread_the_leaver()


def columns_holding(words):
    """Searches every column of every table, and what the sessions hold."""
    found = set()
    for model in apps.get_models():
        for row in model.objects.values():
            if model is Session:
                row["session_data"] = SessionStore().decode(row["session_data"])
            for name, value in row.items():
                text = str(bytes(value) if isinstance(value, memoryview) else value).lower()
                found |= {f"{model._meta.db_table}.{name}" for word in words if word.lower() in text}
    return found


def files_holding(words, *paths: Path):
    """Searches the bytes of these files and of all in these folders, and inside zip files."""
    found = set()
    for path in (each for top in paths for each in [top, *top.rglob("*")] if each.is_file()):
        content = path.read_bytes()
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                content = b"".join(map(archive.read, archive.namelist()))
        found |= {path.name for word in words if word.lower().encode() in content.lower()}
    return found

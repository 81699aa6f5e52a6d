"""Every action, by its page and by the API."""

import json

from tests.access.routes.table import (
    ANY_RESEARCHER,
    NO_ONE,
    OWNERS,
    RESEARCHERS,
    STRANGER,
    File,
    action,
    by_api,
    by_page,
    get,
    post,
    table,
)

WHY = "Your answers did not follow the instructions. " * 3


@table
def on_a_study(w):
    dialogues = File("d.json", '[{"turns": ["Al: Hi", "Bo: Ho"]}]')
    settings = File("s.json", '{"block_paste": true}')
    for name in ("load", "select"):
        yield from by_page(w, name, NO_ONE)  # The Dialogues tab has their pages.
    yield from by_api(w, "select", RESEARCHERS, base_turn="last")
    yield from by_page(w, "apply", RESEARCHERS, path=settings)
    # These two make the stranger a study of their own, with the same name.
    yield from by_api(w, "load", RESEARCHERS | STRANGER, source=dialogues)
    yield from by_api(w, "apply", RESEARCHERS | STRANGER, path=settings)
    yield from action(w, "copy", RESEARCHERS, name="Copy")
    yield from action(w, "archive", RESEARCHERS)
    yield from action(w, "withdraw", RESEARCHERS, dialogue=[w.dialogue.public_id])
    yield from action(w, "delete", RESEARCHERS, dialogue=[w.dialogue.public_id])
    yield post("study_action", OWNERS, w.study.pk, "delete", answer_delete=w.study.name)
    yield from by_api(w, "delete", OWNERS)


@table
def on_its_members(w):
    yield get("study_action", RESEARCHERS, w.study.pk, "member")
    yield from by_api(w, "member", RESEARCHERS)
    yield post("study_action", OWNERS, w.study.pk, "member", user=w.spare_user.username, role="owner")
    yield from by_api(w, "member", OWNERS, user=w.spare_user.username, role="owner")
    yield from action(w, "invite_member", OWNERS, role="owner")


@table
def on_its_work_and_pay(w):
    yield from action(w, "launch", RESEARCHERS, stage=1, limit=1)
    yield from action(w, "converse", RESEARCHERS, partner="person", limit=1)
    for name in ("pause", "resume", "close", "publish"):
        yield from action(w, name, RESEARCHERS, batch=w.batch.pk)
    for name in ("owed", "fair_pay"):
        yield from action(w, name, RESEARCHERS)
    for name in ("approve", "reject", "request_return", "message", "leave_out"):
        yield from action(w, name, RESEARCHERS, visit=str(w.visit.pk), text=WHY)
    yield from action(w, "bonus", RESEARCHERS, visit=str(w.visit.pk), amount="1", text="Thanks")
    for name in ("block", "exclude"):
        yield from action(w, name, RESEARCHERS, worker=w.worker.pseudonym, reason="Rude")
    yield from action(w, "erase", RESEARCHERS, worker=w.worker.pseudonym)


@table
def on_its_rounds(w):
    yield from action(w, "rate", RESEARCHERS, limit=1)
    yield from action(w, "name_round", RESEARCHERS, round=w.round.number, name="Main")
    yield from action(w, "delete_round", RESEARCHERS, round=w.round.number)
    replies = File("r.json", '[{"id": "d1", "response": "Fine"}]')
    yield from action(w, "load_system", RESEARCHERS, name="bot", path=replies)
    labels = File("l.json", '[{"id": "d1", "rater": "x", "sensible": "yes"}]')
    yield from action(w, "load_labels", RESEARCHERS, rubric="ssi", path=labels)


@table
def of_models(w):
    yield from action(w, "label", RESEARCHERS, rubric="ssi", model="judge", limit=1)
    yield from action(w, "generate", RESEARCHERS, model="m", style="plain", limit=1)
    yield from action(w, "finetune", RESEARCHERS, model="m")
    yield from action(w, "grounding", RESEARCHERS, speaker="Sam", model=["m"], labeller="judge", limit=1)
    yield from action(w, "rifts", RESEARCHERS, model=["m"], labeller="judge", limit=1)
    yield from action(w, "forecast", RESEARCHERS, apply=w.hidden_name)
    yield from action(w, "draft", RESEARCHERS, model="m", limit=1)


@table
def of_no_study(w):
    yield from action(None, "roster", ANY_RESEARCHER, name=w.roster.name, add=["dee"])
    rubric = json.dumps({"name": w.rubric.name, "criteria": [{"key": "kind", "question": "Is it kind?"}]})
    shared = {"kind": "roster", "name": w.roster.name, "user": w.spare_user.username}
    yield get("action", ANY_RESEARCHER, "share")
    yield post("action", ANY_RESEARCHER, "share", **shared)
    yield from by_api(None, "share", OWNERS, **shared)
    yield from action(None, "rubric", ANY_RESEARCHER, source=File("r.json", rubric))

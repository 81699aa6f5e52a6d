"""The published Reflect answers, typed again into the worker pages of a running server."""

import json
import re

import pytest

from tests.support.people import Person, over_http
from tests.support.studies import write_jsonl

OBJECTION = re.compile(r"New reaction:(.*)\|\| Response based on new reaction:(.*)", re.DOTALL)
NUMBERS = range(1, 6)


def key(utterances):
    return tuple(text.strip() for text in utterances)


def stage_2_form(record, worker):
    form = {}
    for n in NUMBERS:
        text = record[f"responses_{n}"][worker]
        objection = OBJECTION.fullmatch(text)
        form[f"plausible_{n}"] = "no" if objection else "yes"
        form[f"reaction_{n}"], form[f"response_{n}"] = objection.groups() if objection else ("", text)
    return form


def replay(link, name, records, form_for):
    person = Person(over_http()).join(link, name)
    while person.page.stage:
        before, form = person.page.url, form_for(records[key(person.page.turns)])
        if form:
            assert person.submit(form).url != before, person.page.text
        elif "Start the next task" in person.press("Return this task").text:
            person.press("Start the next task")


@pytest.mark.once
def test_the_published_answers_all_pass_and_give_the_published_counts(site, real_data):
    release = json.loads((real_data / "reflect_release.json").read_text(encoding="utf-8"))
    records = {key(record["utterances"]): record for record in release}
    dialogues = [
        {"speaker": each["speaker"], "turns": each["utterances"], "base_turn": len(each["utterances"])}
        for each in release
    ]
    site.run("load", "s", write_jsonl(site.folder / "dialogues.jsonl", dialogues))
    site.serve()
    stage_1, stage_2 = site.launch(1), site.launch(2)

    replay(
        stage_1, "writer", records, lambda record: {f"answer_{n}": record[f"reaction_{n}"] for n in NUMBERS}
    )
    for worker in range(3):

        def form_for(record, worker=worker):
            return stage_2_form(record, worker) if worker < len(record["responses_1"]) else None

        replay(stage_2, f"judge{worker}", records, form_for)

    site.run("sweep")
    status = site.status()
    assert [status[name] for name in ("dialogues", "votes", "objections", "responses")] == [
        599,
        8935,
        245,
        8668,
    ]
    assert status["inferences"] == {
        "total": 2995,
        "kept": 2969,
        "filtered": 25,
        "undecided": 1,
        "disputed": 216,
        "awaiting_review": 216,
        "fully_judged": 2945,
    }
    assert status["spot_checks"]["sampled"] == 434

    exported = site.export()
    assert len(exported) == 599
    for record in exported:
        source = records[key(record["utterances"])]
        for n in NUMBERS:
            agreed = [text.strip() for text in source[f"responses_{n}"] if not OBJECTION.fullmatch(text)]
            expected = (source[f"reaction_{n}"].strip(), agreed) if len(agreed) >= 2 else (None, [])
            assert (record[f"reaction_{n}"], record[f"responses_{n}"]) == expected

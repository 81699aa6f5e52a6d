"""The kit of the published Reflect data. The models and the raters are scripted stand-ins."""

import json
import random

import pytest

from collection.models import Study
from tests.paper.kits import compiled, kit_in, load_collected, rate_by_script, table
from tests.support.studies import run, status, write_jsonl

pytestmark = [pytest.mark.django_db, pytest.mark.once]
CHANCES = {"original": 0.75, "reflect": 0.88, "my_model": 0.7, "fs-infq": 0.85, "other_resource": 0.7}


def test_one_command_gives_the_papers_figures_and_they_compile(real_data, tmp_path, chat):
    records = json.loads((real_data / "reflect_release.json").read_text())
    load_collected(tmp_path, records)
    dialogues = Study.objects.get().dialogues
    for each in dialogues.all():  # The release has no original replies, so these stand in.
        dialogues.filter(pk=each.pk).update(turns=[*each.turns, "That is good to hear."])
    chat.decide = lambda body: (
        f"A scripted reply, number {random.Random(str(body)).randrange(999)}.",
        "stop",
    )
    for style, name in [("fs", "my_model"), ("fs-infq", "fs-infq")]:
        run("generate", "s", "--style", style, "--name", name, "--model", "stand-in", "--limit", 60, "--yes")
    guesses = [
        {
            "id": key,
            "dimension": Study.objects.get().questions.first().dimension,
            "inference": "A scripted guess",
        }
        for key in dialogues.values_list("public_id", flat=True)
    ]
    run("load_system", "s", "other_resource", write_jsonl(tmp_path / "guesses.jsonl", guesses))
    rate_by_script(CHANCES, "--systems", "original,reflect,my_model,fs-infq")
    rate_by_script(CHANCES, "--rubric", "inference", "--systems", "reflect,other_resource", "--limit", 50)

    kit = kit_in(tmp_path / "kit")

    text = compiled(kit)
    assert {f"round-1-paper-figure-{n}.pdf" for n in range(5, 9)} <= {
        each.name for each in kit.glob("charts/*")
    }
    assert {row["group"] for row in table(kit, "round-2-paper-table-2")} == {"reflect", "other_resource"}
    counts = {row["Measure"]: int(row["Count"]) for row in table(kit, "collection-counts")}
    assert [counts[each] for each in ("Inferences", "Votes", "Kept", "Responses")] == [2995, 8935, 2969, 8668]
    gate = {row["criterion"]: (row["value"], row["items"]) for row in table(kit, "collection-gate")}
    assert gate["with an objection"] == ("7.2", "2995")
    assert gate[""] == (f"{status()['fleiss_kappa']:.2f}", "2945") == ("0.11", "2945")
    for shown in ("my_model", "temperature 0.7", "Labelled by simulated raters", "2,969 were kept"):
        assert shown in text.replace("- ", "")
    assert "Labelled by people" not in text

"""Systems that learn from a study with conditions, or with several sets of inferences."""

import pytest
from django.core.management import CommandError

from collection.lib.errors import ReflectError
from collection.models import Dialogue, Study, Worker
from evaluation.generation.finetuning import FinetuneOptions, examples_of
from evaluation.models import Output, System
from tests.support.designs import WITH_A_CONTROL, designed, fill_stage_2
from tests.support.studies import run

pytestmark = [pytest.mark.once, pytest.mark.long, pytest.mark.django_db(transaction=True)]


def writers_in(texts):
    """The conditions of the workers whose tags the texts hold."""
    workers = Worker.objects.exclude(condition="").values_list("platform_id", "condition")
    return {condition for name, condition in workers if any(f"by {name} " in text for text in texts)}


def collect(splits, **settings):
    fill_stage_2(designed(len(splits), votes_required=1, planted_percent=0, **settings))
    for number, split in enumerate(splits, start=1):
        Dialogue.objects.filter(public_id=f"d{number}").update(split=split)


def generate(*options):
    Output.objects.all().delete()
    run("generate", "s", "--yes", "--model", "tiny", *options)
    return list(Output.objects.values_list("prompt", flat=True))


def test_a_system_learns_from_one_condition_and_says_which(chat):
    collect(["train", "validation", "test"], conditions=[*WITH_A_CONTROL, {"name": "brief"}])
    assert writers_in(generate("--style", "fs-infq")) == {"reflect"}
    assert writers_in(generate("--style", "fs-infq", "--condition", "brief", "--name", "b")) == {"brief"}
    assert System.objects.get(name="b").details["condition"] == "brief"
    for options, message in [
        (["--style", "fs-infq", "--name", "b"], "another way"),
        (["--style", "fs-infq", "--condition", "reflex"], "no inferences"),
        (["--style", "fs-infq", "--condition", "x"], "There are: reflect, reflex, brief"),
        (["--style", "fs", "--condition", "brief"], "no collected responses"),
        (["--style", "plain", "--name", "reflex"], "is a condition"),
    ]:
        with pytest.raises(CommandError, match=message):
            run("generate", "s", "--yes", "--model", "tiny", *options)

    def learned(**options):
        examples = examples_of(Study.objects.get(), FinetuneOptions(model="m", **options))
        return writers_in([str(each) for own in examples.values() for each in own])

    assert learned() == learned(no_inferences=True) == {"reflect"}
    assert learned(no_inferences=True, condition="reflex") == {"reflex"}
    with pytest.raises(ReflectError, match="no inferences"):
        learned(condition="reflex")


def test_every_kept_set_of_inferences_gets_its_prompts(chat):
    collect(["train", "test"], inferences_per_question=2)
    hints = [prompt.splitlines()[-2] for prompt in generate("--style", "fs-infqa")]
    texts = Dialogue.objects.get(public_id="d2").inferences.values_list("text", flat=True)
    assert len(hints) == 10
    assert all(any(hint.endswith(text) for hint in hints) for text in texts)

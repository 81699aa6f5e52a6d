"""The command, the admin and Python call the same use cases, so they give the same results."""

import pytest
import yaml
from django.core.management import CommandError

import reflect
from collection.models import Batch, Study
from tests.support.people import fields_of
from tests.support.studies import join, launch, load, run

pytestmark = pytest.mark.django_db(transaction=True)


class ByCommand:
    def __init__(self, folder):
        self.file = folder / "settings.yaml"

    def told(self, *arguments):
        try:
            return run(*arguments)[0]
        except CommandError as error:
            return str(error)

    def launch(self, reward, limit):
        return self.told("launch", "s", "--stage", 1, "--reward", reward, "--limit", limit, "--yes")

    def change(self, **settings):
        self.file.write_text(yaml.safe_dump(settings))
        return self.told("apply", "s", self.file)


class ByAdmin:
    def __init__(self, page):
        self.page = page

    def launch(self, reward, limit):
        form = fields_of(self.page("launch")) | {"stage": "1", "reward": reward, "limit": limit}
        quoted = self.page("launch", form)
        if (button := quoted.one("[name=confirm]")) is None:
            return quoted.text
        return self.page("launch", form | fields_of(quoted) | {"confirm": button.get("value")}).text

    def change(self, questions=(), **settings):
        form = fields_of(self.page("collection_study_change")) | settings
        if questions:
            form |= {"questions-TOTAL_FORMS": len(questions), "questions-INITIAL_FORMS": 0}
            form |= {f"questions-{n}-{key}": each[key] for n, each in enumerate(questions) for key in each}
        return self.page("collection_study_change", form).text


class ByPython:
    def told(self, method, **options):
        try:
            return str(getattr(reflect.study("s"), method)(**options))
        except reflect.ReflectError as error:
            return str(error)

    def launch(self, reward, limit):
        return self.told("launch", stage=1, reward=reward, limit=limit, yes=True)

    def change(self, **settings):
        return self.told("settings", **settings)


@pytest.mark.parametrize("way", ["command", "admin", "python"])
def test_a_launch_a_budget_change_and_an_edit_of_frozen_questions(way, page, tmp_path):
    researcher = {"command": ByCommand(tmp_path), "admin": ByAdmin(page), "python": ByPython()}[way]
    study = load(4)
    researcher.change(budget="2.50", questions=[{"dimension": "Wish", "text": "What does {speaker} want?"}])
    assert "This would cost $3.00, but only $2.50 of the $2.50 budget is left." in researcher.launch("1", 3)
    researcher.launch("1", 2)
    assert Batch.objects.values_list("stage", "capacity", "reward_cents").get() == (1, 2, 100)

    assert "budget: The study has already committed $2.00." in researcher.change(budget="1.99")
    researcher.change(budget="2")
    assert "What does Sam want?" in join(launch(1), "ann").page.text
    refusal = researcher.change(budget="9", questions=[{"dimension": "Mood", "text": "How are they?"}])
    assert "questions: A worker has seen a task, so the questions are frozen." in refusal
    assert (Study.objects.get().budget_cents, study.questions.get().dimension) == (200, "Wish")

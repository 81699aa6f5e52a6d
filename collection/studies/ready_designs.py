"""The settings files that a study can start from. Each opens with a title and a summary, as comments."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from django.utils.translation import gettext

from collection.lib.languages import speaking
from collection.lib.sources import Source
from collection.lib.yaml_files import reading_yaml

NAMES = ["paper", "control", "many-inferences"]


class Design(NamedTuple):
    title: str
    summary: str
    settings: dict[str, Any]

    def settings_in(self, language: str) -> dict[str, Any]:
        """Translates the questions. Their dimensions stay English, since only researchers read those."""
        with speaking(language):
            questions = [each | {"text": gettext(each["text"])} for each in self.settings["questions"]]
        return self.settings | {"questions": questions}


@cache
def ready_designs() -> dict[str, Design]:
    return {name: read_design(Path(__file__).with_name("designs") / f"{name}.yaml") for name in NAMES}


def read_design(path: Path) -> Design:
    title, summary = (line.removeprefix("# ") for line in path.read_text(encoding="utf-8").splitlines()[:2])
    with reading_yaml(Source.at(path)) as settings:
        return Design(title, summary, settings)

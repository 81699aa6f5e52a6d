"""The options that name a model, wherever one is used."""

import json
from dataclasses import dataclass
from typing import Any

from django.conf import settings

from collection.lib.errors import ReflectError
from collection.lib.options import Options, option
from evaluation.llm.base import Model
from evaluation.llm.endpoint import Endpoint
from evaluation.llm.local import LocalModel


@dataclass(frozen=True, kw_only=True)
class ModelOptions(Options):
    local: bool = option(False, "the model is a Hugging Face name or a folder, and runs here")
    concurrency: int = option(4, "how many calls to make at once", least=1, most=64, rare=True)
    param: list[str] = option([], "another parameter to send, such as reasoning_effort=low", rare=True)

    def model_named(self, name: str, *, goes_on: bool = False) -> Model:
        if self.local:
            return LocalModel(name, at_once=max(self.concurrency, 8))
        return Endpoint(settings.LLM_URL, settings.LLM_KEY, at_once=self.concurrency, goes_on=goes_on)

    def parameters(self) -> dict[str, Any]:
        """A value is read as JSON where it is that, as 0.9 and true are."""
        found = {}
        for name, equals, value in (each.partition("=") for each in self.param):
            if not (equals and name.strip()) or name.strip() in {"model", "messages", "stream"}:
                raise ReflectError(
                    f"“{name}{equals}{value}” is not a parameter to send. Write it like top_p=0.9."
                )
            try:
                found[name.strip()] = json.loads(value, parse_constant=str)
            except ValueError:
                found[name.strip()] = value.strip()
        return found

    def shared(self) -> dict[str, Any]:
        """For a run that is made of other runs."""
        return {"local": self.local, "concurrency": self.concurrency, "param": self.param}

"""Every model that wrote or labelled in a study, with its revision, decoding settings and prompt."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from collection.models import ModelRevision, Study
from evaluation.figures.tables import Table
from evaluation.generation.prompts import PLAIN
from evaluation.llm.base import LEFT_OUT
from evaluation.models import Output, Rater, System
from quality.reports.disclosure import model_name

Purpose = ModelRevision.Purpose
NO_REVISION = "not recorded"
# A researcher can send any parameter, and some gateways take their key as one.
CREDENTIAL = re.compile(r"secret|password|authorization|credential|(key|token)(?![a-z_])", re.IGNORECASE)


class ModelRun(NamedTuple):
    use: str
    model: str
    revision: str
    settings: str
    owner: System | Rater | None = None

    def prompt(self) -> str:
        """One prompt that was really sent, or "" where none is stored."""
        if isinstance(self.owner, Rater):
            call = self.owner.calls.filter(item__dialogue__withdrawn=False).order_by("pk").first()
            return (
                f"system: {self.owner.settings.get('system_message', '')}\n\nuser: {call.prompt}"
                if call
                else ""
            )
        if self.owner is None:
            return ""
        outputs = self.owner.outputs.filter(state=Output.State.DONE, dialogue__withdrawn=False)
        output = outputs.exclude(prompt="").order_by("pk").first()
        if output and self.owner.style == PLAIN:
            return "\n\n".join(f"{each['role']}: {each['content']}" for each in json.loads(output.prompt))
        return output.prompt if output else ""


def decoding(settings: dict[str, Any], left_out: Sequence[str]) -> str:
    """The settings that were sent. One that the endpoint refused had no effect, so its value isn't given."""

    def described(name: str, value: Any) -> str:
        if name in left_out:
            return f"{name} left out, since the endpoint refused it"
        text = json.dumps(value, ensure_ascii=False)
        is_secret = CREDENTIAL.search(name) or (isinstance(value, dict) and CREDENTIAL.search(text))
        return f"{name} {'(not shown)' if is_secret else text}"

    hidden = {"model", "system_message", "sentence_model", LEFT_OUT}
    return "; ".join(described(name, value) for name, value in settings.items() if name not in hidden)


def training(details: dict[str, Any]) -> str:
    if "steps" not in details:
        return ""
    names = [name for name in ("epochs", "batch_size", "learning_rate") if name in details]
    recipe = "".join(f"; {name.replace('_', ' ')} {details[name]:g}" for name in names)
    return f"; fine-tuned for {details['steps']:,} steps{recipe}"


def model_runs(study: Study) -> Iterator[ModelRun]:
    revisions, sentence_models = defaultdict(list), []
    for each in study.model_revisions.order_by("pk"):
        if each.purpose == Purpose.SENTENCES:
            sentence_models.append(ModelRun("Sentence model", model_name(each.name), each.revision, ""))
        else:
            base = " (before fine-tuning)" * (each.purpose == Purpose.TRAINING)
            revisions[each.system, each.round].append(each.revision + base)

    def revision(name: str, number: int = 0) -> str:
        return ", ".join(revisions[name, number]) or NO_REVISION

    for system in study.systems.exclude(style="").order_by("pk"):
        details = system.details
        style = f" (style {system.style})" * (system.style != system.name)
        use = "Drafting inferences" if system.style == "draft" else f"System {system.name}{style}"
        settings = decoding(system.settings, details.get(LEFT_OUT, [])) + training(details)
        yield ModelRun(use, model_name(system.settings["model"]), revision(system.name), settings, system)
    ran_here = Rater.objects.filter(
        round__in=study.rounds.all(), kind__in=[Rater.Kind.MODEL, Rater.Kind.CLASSIFIER]
    )
    for rater in ran_here.select_related("round").order_by("pk"):
        own, number = rater.settings, rater.round.number
        model = own.get("model") or f"a classifier on {model_name(own.get('sentence_model', study.model))}"
        use, settings = f"Labeller {rater.name} of round {number}", decoding(own, own.get(LEFT_OUT, []))
        yield ModelRun(use, model_name(model), revision(rater.name, number), settings, rater)
    yield from sentence_models


def settings_table(study: Study) -> Table:
    rows = [[each.use, each.model, each.settings] for each in model_runs(study) if each.settings]
    return Table("Decoding settings", ["Use", "Model", "Settings"], rows)

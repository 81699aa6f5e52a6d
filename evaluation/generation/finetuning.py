"""Fine-tunes a model on the training split, and has it respond to the test split as a system."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from django.conf import settings
from django.utils import timezone

from collection.db.process_locks import exclusive
from collection.lib.errors import ReflectError
from collection.lib.inputs import Input, ServerPath, option
from collection.lib.text import count_of, short_hash
from collection.lib.watching import Outcome, Watcher
from collection.models import Dialogue, Study
from collection.studies.revisions import ModelUse, Purpose
from evaluation.draws import drawn_ids
from evaluation.generation.examples import RESPONSES_WITHOUT_A_QUESTION, condition_to_learn
from evaluation.generation.forgetting import learning_no_erased_text
from evaluation.generation.prompts import Asker
from evaluation.generation.runs import Generation
from evaluation.generation.systems import checked_name
from evaluation.generation.training import MARKER, Example, Recipe, respelled, train
from evaluation.llm.base import Reply
from evaluation.llm.choosing import MORE, Name, Positive
from evaluation.llm.local import ANOTHER_NAME, LocalModel
from evaluation.llm.planned import PlannedRun
from evaluation.models import Output
from quality.export.splits import PERCENT_IN_SPLIT, splits
from quality.export.training import model_input, training_examples

# The paper sampled its responses with these settings.
SAMPLING = {"temperature": 0.7, "top_p": 0.9, "max_tokens": 100}
TRIES = 3


class FinetuneOptions(Input):
    model: Name = option(..., "a Hugging Face name or a folder, such as google/flan-t5-small")
    no_inferences: bool = option(False, "learn the responses alone")
    name: Name = option("", "the system's name (default: finetuned, or finetuned-plain)")
    condition: Name = option(
        "", "whose responses it learns (default: the first condition with inferences)", heading=MORE
    )
    epochs: float | None = option(
        None, "passes over the data (default: 3 on a GPU, and 1 on a CPU)", ge=0.001, le=100
    )
    max_steps: Positive | None = option(None, "stop after this many steps")
    limit: Positive | None = option(None, "respond to only this many test contexts", heading=MORE)
    batch_size: int = option(16, "examples in a step", ge=1, le=1024, heading=MORE)
    learning_rate: float | None = option(
        None, "its peak (default: 0.0005, and 0.00005 for a causal model)", ge=1e-9, le=1, heading=MORE
    )
    output: ServerPath = option("", "the folder for the model (default: under REFLECT_HOME/models)")
    local: bool = option(False, "it runs on this computer either way", heading=MORE)


class TunedAsker(Asker):
    """Prompts in the form that the model was trained on."""

    def __init__(self, study: Study, *, inferences: bool, brackets: str) -> None:
        super().__init__(study)
        self.style, self.inferences, self.brackets = "finetune", inferences, brackets
        self.details = {"inferences": inferences}

    def outputs(self, dialogues: list[Dialogue]) -> Iterator[Output]:
        questions = list(self.study.questions.all())
        for dialogue in dialogues:
            for index in range(max(RESPONSES_WITHOUT_A_QUESTION, len(questions) * self.inferences)):
                question = questions[index % len(questions)] if self.inferences else None
                text = model_input(dialogue, question.asked_in(dialogue) if question else "")
                prompt = respelled(text, self.brackets)
                yield Output(dialogue=dialogue, number=index + 1, question=question, prompt=prompt)

    def response_in(self, reply: Reply, output: Output) -> tuple[str, bool]:
        """The text after the responder's marker. Without the marker, it can't be told from an inference."""
        before, marker, after = reply.text.partition(respelled("<speaker2>", self.brackets))
        response, *rest = MARKER.split(after if marker else "" if self.inferences else before)
        return response.strip(), bool(rest) or not reply.cut_off


def examples_of(study: Study, options: FinetuneOptions) -> dict[str, list[Example]]:
    stored, inferences = splits(study), not options.no_inferences
    condition = condition_to_learn(study, options.condition, needs_inferences=inferences)
    examples = {
        split: [
            Example(*(str(each[key]) for key in ("dialogue_id", "input", "target")))
            for each in training_examples(study, stored, split, inferences=inferences)
            if (each.get("condition") or "") == condition
        ]
        for split in PERCENT_IN_SPLIT
    }
    if lacking := [split for split, own in examples.items() if not own]:
        raise ReflectError(f"These splits have no responses: {', '.join(lacking)}. Collect more data first.")
    return examples


def plan_finetuning(study: Study, options: FinetuneOptions) -> PlannedRun:
    if find_spec("accelerate") is None:
        raise ReflectError(
            "Fine-tuning needs the package accelerate. In the folder that Reflect was installed from, run: "
            'pip install -c constraints.txt ".[train]"'
        )
    name = checked_name(study, options.name or ("finetuned-plain" if options.no_inferences else "finetuned"))
    read_at = timezone.now()
    examples = examples_of(study, options)
    recipe = Recipe(
        options.model,
        options.epochs,
        options.max_steps,
        options.batch_size,
        options.learning_rate,
        study.seed,
        short_hash(examples["train"]),
    )
    folder = models_of(study) / f"{name}-{short_hash(vars(recipe))[:8]}"
    if options.output:
        folder = Path(options.output).expanduser().resolve()
    system = study.systems.filter(name=name, outputs__state=Output.State.DONE).first()
    if system and system.details.get("folder") != str(folder):
        raise ReflectError(
            f"The system {name} was made in another way, or from other data.", ANOTHER_NAME, code="name"
        )

    def work(watcher: Watcher) -> Outcome:
        with exclusive(f"training-{short_hash(str(folder))}", wait=False) as had:
            if not had:
                raise ReflectError(f"Another run is training {name}.", code="busy")
            with learning_no_erased_text(study, folder, read_at=read_at):
                record = train(recipe, examples, folder, watcher)
        use = ModelUse(study, Purpose.TRAINING, name)
        use.rows().delete()  # A run that gave no response may have had this name.
        use.record(options.model, record.get("revision", ""))
        return respond_to_test_split(study, options, name, folder, record, watcher)

    count = count_of(len(examples["train"]), "example")
    return PlannedRun(work, without_calls=f"This trains on {count}, on this computer.")


def respond_to_test_split(
    study: Study, options: FinetuneOptions, name: str, folder: Path, record: dict[str, Any], watcher: Watcher
) -> Outcome:
    asker = TunedAsker(study, inferences=not options.no_inferences, brackets=record["brackets"])
    asker.details["folder"] = str(folder)
    asker.learn_from(options.condition, needs_inferences=asker.inferences)
    kept = ("steps", "epochs", "batch_size", "learning_rate", "test_loss_before", "test_loss_after")
    asker.details |= {key: record[key] for key in kept if key in record}
    model = LocalModel(str(folder), at_once=32, is_chat=False, longest_input=record.get("longest_input"))
    ids = drawn_ids(study, split="test")[: options.limit]
    for _ in range(TRIES):
        generation = Generation(asker, name, {"model": options.model, **SAMPLING}, ids, retry=True)
        generation.tally.may_give_up = False  # A local model's replies cost nothing.
        if calls := generation.estimate()[0]:
            generation.run(model, calls, watcher)
    summary = (
        f"Trained for {count_of(record['steps'], 'step')}. The test loss went from "
        f"{record['test_loss_before']:.3f} to {record['test_loss_after']:.3f}. "
        f"The model is in {folder}.\n{generation.summary()}"
    )
    return Outcome(summary, {"system": name, **asker.details})


def models_of(study: Study) -> Path:
    return Path(settings.REFLECT_HOME / "models" / study.key)

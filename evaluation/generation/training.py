"""Trains a model with transformers' own trainer.

It knows none of our tables, and imports torch when it runs.
"""

import json
import random
import re
import shutil
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

from collection.lib.atomic_files import write_whole
from collection.lib.errors import ReflectError
from collection.lib.pretrained import RECORD_FILE, revision_of
from collection.lib.watching import Watcher
from evaluation.llm.lengths import positions_of
from evaluation.llm.local import load_pretrained

MARKER = re.compile(r"[<\[](speaker\d+|infq|infa)[>\]]")
# A step's memory grows with its longest example, so a model's many thousand positions are not all used.
MOST_POSITIONS = 1024
CAUSAL_TARGET = 256  # What a causal model's input leaves to the target.
MOST_EVALUATED = 200
CHECKPOINTS = 4
NO_LOSS = -100


class Example(NamedTuple):
    dialogue_id: str
    input: str
    target: str


@dataclass(frozen=True)
class Recipe:
    """All that decides what training gives. A run resumes only with the same."""

    model: str
    epochs: float | None
    max_steps: int | None
    batch_size: int
    learning_rate: float | None
    seed: int
    data: str


def respelled(text: str, brackets: str) -> str:
    return MARKER.sub(rf"{brackets[0]}\1{brackets[1]}", text)


class Encoder:
    """Turns examples into tokens that fit the model, and counts those that it had to cut."""

    def __init__(self, config: Any, tokenizer: Any) -> None:
        self.tokenizer, self.is_seq2seq = tokenizer, config.is_encoder_decoder
        positions = positions_of(config, tokenizer).at_most(MOST_POSITIONS)
        self.longest_input = positions.room_for_input(CAUSAL_TARGET)
        self.longest_target = positions.decoder - (0 if self.is_seq2seq else self.longest_input)
        self.examples = self.cut_inputs = self.cut_targets = 0
        # A reply must show its markers. T5 has no token for <, and decoding drops a special token.
        markers = tokenizer("<infa> <speaker2>", add_special_tokens=False)["input_ids"]
        shown = MARKER.findall(tokenizer.decode(markers, skip_special_tokens=True))
        self.brackets = "<>" if len(shown) == 2 else "[]"

    def encoded(self, example: Example) -> dict[str, list[int]]:
        """Keeps the input's end and the target's start. The labels make the loss cover only the target."""
        given = respelled(example.input, self.brackets)
        source = self.tokenizer(given)["input_ids"]
        if len(source) > self.longest_input:
            source = self.tokenizer(given, truncation=True, max_length=self.longest_input)["input_ids"]
            self.cut_inputs += 1
        written = ("" if self.is_seq2seq else " ") + respelled(example.target, self.brackets)
        whole = [*self.tokenizer(written, add_special_tokens=False)["input_ids"], self.tokenizer.eos_token_id]
        # A target that is cut loses its end token too, or it would teach the model to stop in mid-sentence.
        target = whole[: self.longest_target]
        self.cut_targets += len(target) < len(whole)
        self.examples += 1
        inputs = source if self.is_seq2seq else source + target
        return {
            "input_ids": inputs,
            "attention_mask": [1] * len(inputs),
            "labels": [NO_LOSS] * (0 if self.is_seq2seq else len(source)) + target,
        }

    def record(self) -> dict[str, Any]:
        names = ["brackets", "longest_input", "longest_target", "examples", "cut_inputs", "cut_targets"]
        return {name: getattr(self, name) for name in names}


def report_cuts(record: dict[str, Any], watcher: Watcher) -> None:
    for side, kept in {"input": "last", "target": "first"}.items():
        if count := record.get(f"cut_{side}s"):
            watcher.note(
                f"{count:,} of {record['examples']:,} examples keep only the {kept} "
                f"{record[f'longest_{side}']:,} tokens of their {side}.",
                f"cut_{side}s",
            )


def stored_record(folder: Path, recipe: Recipe) -> dict[str, Any]:
    path = folder / RECORD_FILE
    record: dict[str, Any] = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    if record.get("recipe") != vars(recipe) and any(each.is_file() for each in folder.rglob("*")):
        raise ReflectError(f"{folder} holds other files, or another run. Name a new or empty folder.")
    return record


def train(
    recipe: Recipe, examples: dict[str, list[Example]], folder: Path, watcher: Watcher
) -> dict[str, Any]:
    """Saves the best checkpoint in the folder, and returns the record of the run that is kept beside it."""
    record = stored_record(folder, recipe)
    if "test_loss_after" in record:
        report_cuts(record, watcher)
        return record
    model, tokenizer = load_pretrained(recipe.model, record.get("revision", ""))
    data, encoder = {}, Encoder(model.config, tokenizer)
    for split, own in examples.items():
        if split != "train":
            own = random.Random(recipe.seed).sample(own, min(len(own), MOST_EVALUATED))
        rows = list(map(encoder.encoded, own))
        data[split] = rows if split == "train" else sorted(rows, key=lambda row: len(row["input_ids"]))
    report_cuts(encoder.record(), watcher)
    trainer = trainer_for(recipe, model, tokenizer, data, folder / "checkpoints", watcher)
    if not record:
        trained_on = sorted({each.dialogue_id for each in examples["train"]})
        record = {"recipe": vars(recipe), "revision": revision_of(recipe.model), "trained_on": trained_on}
        record["test_loss_before"] = trainer.evaluate(data["test"])["eval_loss"]
        write_record(folder, record)
    # A checkpoint's state file is written last, so one without it was cut short.
    saved = [path.parent for path in folder.glob("checkpoints/*/trainer_state.json")]
    latest = max(saved, key=lambda path: int(path.name.rpartition("-")[2]), default=None)
    trainer.train(resume_from_checkpoint=str(latest) if latest else None)
    trainer.save_model(str(folder))
    record |= encoder.record()
    record |= {"steps": trainer.state.global_step, "validation_loss": trainer.state.best_metric}
    record |= {"batch_size": recipe.batch_size, "learning_rate": trainer.args.learning_rate}
    record["epochs"] = round(trainer.state.epoch, 2)
    record["test_loss_after"] = trainer.evaluate(data["test"])["eval_loss"]
    write_record(folder, record)
    shutil.rmtree(folder / "checkpoints")
    return record


def write_record(folder: Path, record: dict[str, Any]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / RECORD_FILE, [json.dumps(record, indent=2)])


def has_fast_bf16() -> bool:
    """Whether the CPU has bfloat16. Mixed precision is over twice as fast with it, and slower without."""
    import torch

    capabilities = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def trainer_for(
    recipe: Recipe, model: Any, tokenizer: Any, data: dict[str, Any], checkpoints: Path, watcher: Watcher
) -> Any:
    import torch
    import transformers

    class Progress(transformers.TrainerCallback):  # type: ignore[misc]
        def on_train_begin(self, args: Any, state: Any, control: Any, **others: Any) -> None:
            watcher.start("Training", state.max_steps)
            watcher.advance(state.global_step)

        def on_step_end(self, args: Any, state: Any, control: Any, **others: Any) -> None:
            control.should_evaluate |= state.global_step >= state.max_steps
            watcher.advance(1)

    has_gpu = torch.accelerator.is_available()
    epochs = recipe.epochs or (3 if has_gpu else 1)
    steps = recipe.max_steps or ceil(epochs * ceil(len(data["train"]) / recipe.batch_size))
    tokenizer.padding_side = "right"
    arguments = transformers.TrainingArguments(
        output_dir=str(checkpoints),
        max_steps=steps,
        per_device_train_batch_size=recipe.batch_size,
        per_device_eval_batch_size=recipe.batch_size,
        learning_rate=recipe.learning_rate or (5e-4 if model.config.is_encoder_decoder else 5e-5),
        train_sampling_strategy="group_by_length",
        eval_strategy="steps",
        eval_steps=ceil(steps / CHECKPOINTS),
        save_steps=ceil(steps / CHECKPOINTS),
        save_total_limit=2,
        load_best_model_at_end=True,
        prediction_loss_only=True,
        use_cpu=not has_gpu,
        bf16=torch.cuda.is_bf16_supported() if torch.cuda.is_available() else not has_gpu and has_fast_bf16(),
        seed=recipe.seed,
        report_to=[],
        disable_tqdm=True,
        dataloader_pin_memory=False,
    )
    trainer = transformers.Trainer(
        model=model,
        args=arguments,
        train_dataset=data["train"],
        eval_dataset=data["validation"],
        processing_class=tokenizer,
        data_collator=transformers.DataCollatorForSeq2Seq(tokenizer),
        callbacks=[Progress()],
    )
    trainer.remove_callback(transformers.PrinterCallback)
    return trainer

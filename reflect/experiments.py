"""A study's labels, systems and runs of models. Each run takes its command's options as keywords."""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from reflect.calls import api
from reflect.named import Named
from reflect.results import Loaded, Ran

FilePath = str | PathLike[str]


def mappings(columns: Mapping[str, str] | None) -> list[str]:
    return [f"{ours}={theirs}" for ours, theirs in (columns or {}).items()]


class Experiments(Named):
    @api
    def _run(self, kind: str, dry_run: bool = False, yes: bool = False, **options: Any) -> Ran:
        from collection.lib.watching import Watcher
        from reflect_site.services.runs import carry_out

        watcher = Watcher(only_estimate=dry_run, confirmed=yes or bool(options.get("local")))
        outcome = carry_out(kind, self._row(), options, watcher)
        return Ran(outcome.summary, watcher.notes, json.loads(json.dumps(outcome.data)))

    def label(self, rubric: str = "", **options: Any) -> Ran:
        """Has `model=` label by the rubric or, with `learn=True`, a classifier."""
        return self._run("label", rubric=rubric, **options)

    def generate(self, model: str, style: str, **options: Any) -> Ran:
        """Has the model respond to the study's contexts, as a system."""
        return self._run("generate", model=model, style=style, **options)

    def finetune(self, model: str, **options: Any) -> Ran:
        """Trains the model on the training split, and has it respond to the test split."""
        return self._run("finetune", model=model, **options)

    def draft(self, model: str, **options: Any) -> Ran:
        """Has the model write Stage 1's inferences."""
        return self._run("draft", model=model, **options)

    def grounding(self, speaker: str, **options: Any) -> Ran:
        """Measures the grounding gap of `model=` with `labeller=`, or of a stored `system=`."""
        return self._run("grounding", speaker=speaker, **options)

    def rifts(self, **options: Any) -> Ran:
        """Scores `model=` with `labeller=`, or a stored `system=`, on the study's benchmark prompts."""
        return self._run("rifts", **options)

    def forecast(self, **options: Any) -> Ran:
        """Learns from `round=` to predict the next act of `speaker=`."""
        return self._run("forecast", **options)

    @api
    def load_labels(
        self,
        path: FilePath,
        rubric: str,
        *,
        as_model: str = "",
        pass_mark: int | None = None,
        roster: str = "",
        random_sample: bool = False,
        round: int | None = None,
        columns: Mapping[str, str] | None = None,
        encoding: str = "utf-8",
    ) -> Loaded:
        """Stores labels that were made elsewhere. With a pass mark, they open a qualification round."""
        from collection.loading.containers import bytes_of
        from collection.loading.options import read_options
        from evaluation.ratings.label_files import load_labels, mappable_fields
        from evaluation.ratings.rubrics import find_rubric

        found, content = find_rubric(rubric), bytes_of(Path(path).expanduser())
        options = read_options(
            encoding, mappings(columns), None, own_fields=mappable_fields(found), asker="python"
        )
        loaded = load_labels(
            self._row(),
            found,
            content,
            str(path),
            options,
            as_model=as_model,
            pass_mark=pass_mark,
            roster=roster,
            random_sample=random_sample,
            round=round,
        )
        return Loaded(loaded.labels, loaded.summary, [])

    @api
    def load_system(
        self, name: str, path: FilePath, *, columns: Mapping[str, str] | None = None, encoding: str = "utf-8"
    ) -> int:
        """Stores a file of responses or inferences as a system, and returns how many are new."""
        from collection.loading.options import read_options
        from evaluation.generation.systems import load_system

        study, options = self._row(), read_options(encoding, mappings(columns), None, asker="python")
        return load_system(study, name, Path(path).expanduser(), options).added

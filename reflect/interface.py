"""A study, as the Python API offers it. Each method is a thin call of the use case that its command calls."""

import json
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from collection.lib.errors import ReflectError
from reflect.calls import api, run
from reflect.experiments import Experiments, FilePath, mappings
from reflect.results import Launch, Loaded
from reflect.workers import Workers

if TYPE_CHECKING:
    from collection import models

Amount = str | int | float
RECORDS_AT_ONCE = 500
SPLIT_ADVICE = 'Give export_to a folder, or pass split="train", "validation", "test" or "all".'


@api
def study(name: str) -> "Study":
    """Opens the study, or creates it."""
    from collection.studies.catalog import ensure_study

    return Study(ensure_study(str(name)).name)


@api
def studies(*, archived: bool = False) -> list["Study"]:
    """The studies, newest first. With `archived`, those are listed too."""
    from collection.studies.catalog import listed_studies

    return [Study(each.name) for each in listed_studies(archived=archived)]


@api
def rubric(source: FilePath | Mapping[str, Any]) -> str:
    """Adds or updates a rubric, from a YAML file or a dict with the same keys. Returns its name."""
    from collection.lib.yaml_files import read_limited
    from evaluation.ratings.rubrics import store_rubric, store_rubric_file

    if isinstance(source, Mapping):
        return store_rubric(source).name
    return store_rubric_file(read_limited(Path(source).expanduser()), str(source)).name


@api
def roster(
    name: str,
    *,
    add: str | Iterable[str] = (),
    remove: str | Iterable[str] = (),
    study: "str | Study" = "",
    round: int | None = None,
) -> list[str]:
    """Returns a roster's ids, after adding and removing these. `study` adds that study's good workers."""
    from collection.studies.catalog import find_study
    from reflect_site.services.workers import change_roster

    source = find_study(study.name if isinstance(study, Study) else study) if study else None
    return change_roster(
        name, add=as_list(add), remove=as_list(remove), study=source, round_number=round
    ).ids()


def as_list(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


class Study(Experiments, Workers):
    """Get one from `reflect.study`. It holds only a name, so every call sees the study as it is now."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return f"reflect.study({self.name!r})"

    @api
    def load(
        self,
        source: FilePath | Iterable[Mapping[str, Any]],
        *,
        columns: Mapping[str, str] | None = None,
        encoding: str = "utf-8",
        stage: int | None = None,
        replace: bool = False,
        keep_both: bool = False,
        dry_run: bool = False,
        base_turn: str | int | None = None,
        turn_separator: str = "",
        one_dialogue: bool = False,
        skip_invalid: bool = False,
        time_zone: str = "",
    ) -> Loaded:
        """Stores a file, a folder or a list of dialogue records, and picks the base turns that they lack.

        `columns` maps our names to the file's, as in {"context": "Event"}. Where the study has other
        text under a record's id, say which it is: mended (`replace`), or another dialogue (`keep_both`).
        """
        from collection.loading.files import read_file, read_records
        from collection.loading.options import read_options
        from collection.studies.selection import select_base_turns
        from reflect_site.services.loading import load, sample

        options = read_options(
            encoding,
            mappings(columns),
            stage,
            base_turn=base_turn,
            turn_separator=turn_separator,
            one_dialogue=one_dialogue,
            skip_invalid=skip_invalid,
            time_zone=time_zone,
            asker="python",
        )
        if isinstance(source, str | PathLike):
            path = Path(source).expanduser()
            name, contents = path.name, read_file(path, options)
        else:
            name, contents = "a list of records", read_records(source, options)
        loaded = load(
            self._row().name, contents, source=name, replace=replace, keep_both=keep_both, dry_run=dry_run
        )
        skipped = [] if dry_run else select_base_turns(self._row()).skipped
        summary = "\n\n".join([loaded.summary, *map(sample, loaded.first if dry_run else [])])
        return Loaded(loaded.added, summary, loaded.notes + skipped)

    @api
    def settings(self, **changes: Any) -> dict[str, Any]:
        """Changes the settings that are given, all or none, and returns them all.

        The keys are those of the settings file, as in `study.settings(votes_required=5, budget="200")`.
        """
        from reflect_site.services.settings import apply_settings, read_settings

        if changes:
            apply_settings(self._row(), changes)
        return read_settings(self._row())

    @api
    def apply(self, path: FilePath) -> list[str]:
        """Applies a settings file, and returns the keys whose values changed."""
        from collection.lib.yaml_files import read_limited
        from reflect_site.services.settings import apply_settings_file

        return apply_settings_file(self._row().name, read_limited(Path(path).expanduser()), str(path))

    @api
    def launch(
        self,
        stage: int,
        *,
        reward: Amount | None = None,
        budget: Amount | None = None,
        fill_gaps: bool = False,
        hold_for_review: bool | None = None,
        invite: str | Sequence[str] = (),
        filters: Sequence[str] = (),
        yes: bool = False,
        **terms: Any,
    ) -> Launch:
        """Opens a batch. `terms` are the command's other options, such as `channel` and `limit`.

        A paid launch needs `yes=True`. Without it, the error gives the cost.
        """
        from collection.models import StageNumber
        from reflect.launching import checked_request, open_plan
        from reflect_site.services.launching import plan_launch

        if stage not in StageNumber.values:
            raise ReflectError("The stage must be 1 or 2.")
        terms |= {"reward": reward, "fill_gaps": fill_gaps, "filters": filters}
        request = checked_request(self._row(), stage, terms, invited=bool(invite), yes=yes)
        plan = plan_launch([request], budget=budget, hold_for_review=hold_for_review)
        return open_plan(plan, as_list(invite), yes=yes)

    @api
    def rate(
        self,
        rubric: str = "ssi",
        *,
        systems: str | Sequence[str] = (),
        round: int | None = None,
        raters: int | None = None,
        speaker: str = "",
        split: str = "",
        every_item: bool = False,
        reward: Amount | None = None,
        budget: Amount | None = None,
        invite: str | Sequence[str] = (),
        filters: Sequence[str] = (),
        yes: bool = False,
        **terms: Any,
    ) -> Launch:
        """Opens a rating round, or offers what round number `round` still lacks. The rest is as `launch`."""
        from evaluation.models.rounds import RATING_STAGE
        from reflect.launching import checked_request, open_plan
        from reflect_site.services.launching import plan_rating

        terms |= {"reward": reward, "filters": filters}
        plan = plan_rating(
            checked_request(self._row(), RATING_STAGE, terms, invited=bool(invite), yes=yes),
            rubric=rubric,
            systems=as_list(systems),
            round_number=round,
            raters=raters,
            speaker=speaker,
            split=split,
            every_item=every_item,
            budget=budget,
        )
        return open_plan(plan, as_list(invite), yes=yes)

    @api
    def pause(self, *, stage: int | None = None, batch: int | None = None) -> list[int]:
        """Pauses the running batches, or those named, and returns their numbers."""
        from collection.batches.lifecycle import pause_batch

        return self._change(pause_batch, stage=stage, batch_id=batch)

    @api
    def resume(self, *, stage: int | None = None, batch: int | None = None) -> list[int]:
        """Goes on after a pause, or after what stopped a batch has been mended."""
        from collection.batches.lifecycle import resume_batch

        return self._change(resume_batch, stage=stage, batch_id=batch, also_stopped=True)

    @api
    def close(self, *, stage: int | None = None, batch: int | None = None) -> list[int]:
        """Stops recruiting for good. Work under way is still taken and paid."""
        from collection.batches.lifecycle import close_batch

        return self._change(close_batch, stage=stage, batch_id=batch)

    @api
    def publish(self, *, stage: int | None = None, batch: int | None = None) -> list[int]:
        """Lets the batches that were launched with `draft=True` go out."""
        from collection.batches.lifecycle import publish_batch

        return self._change(publish_batch, stage=stage, batch_id=batch, drafts=True)

    def _change(self, change: Callable[..., None], **which: Any) -> list[int]:
        from collection.batches.lifecycle import running_batches

        batches = running_batches(self._row(), **which)
        for batch in batches:
            change(batch, actor=None)
        return [batch.pk for batch in batches]

    @api
    def status(self) -> dict[str, Any]:
        """What `reflect status --json` prints."""
        from reflect_site.services.overview import status_data

        return dict(json.loads(json.dumps(status_data(self._row()))))

    @api
    def ratings(self) -> dict[str, Any]:
        """What `reflect ratings --json` prints."""
        from reflect_site.services.results import ratings_data

        return dict(json.loads(json.dumps(ratings_data(self._row()))))

    @api
    def export(self, format: str = "reflect", *, split: str = "") -> Iterator[dict[str, Any]]:
        """The data set's records, read a few at a time. A training format needs a `split`, or "all"."""
        from quality.export.output import export_lines

        with self._exporting(format, split) as row:
            lines = export_lines(row, format, split)
        pages = iter(lambda: run(lambda: list(islice(lines, RECORDS_AT_ONCE))), [])
        return (json.loads(line) for page in pages for line in page)

    @api
    def export_to(
        self, path: FilePath, format: str = "reflect", *, split: str = "", creator: str = "", url: str = ""
    ) -> int:
        """Writes a file, or a folder of splits or of a release, and counts its records."""
        from quality.export.output import write_export

        with self._exporting(format, split) as row:
            return write_export(row, format, fspath(path), split, creator=creator, url=url)

    @contextmanager
    def _exporting(self, format: str, split: str) -> Iterator["models.Study"]:
        """Words a refusal for Python, and warns of what the format leaves out."""
        from quality.export.omissions import omissions

        row = self._row()
        try:
            yield row
        except ReflectError as error:
            if error.code == "needs_split":
                raise ReflectError(f"{error} {SPLIT_ADVICE}", code=error.code) from error
            raise
        for note in omissions(row, format, split):
            warnings.warn(note, stacklevel=1)

    @api
    def report(self, path: FilePath | None = None) -> str:
        """Returns the HTML page of what a paper must disclose, and writes it to `path` if one is given."""
        from collection.lib.atomic_files import write_whole
        from reflect_site.services.results import full_report

        page = full_report(self._row())
        if path:
            write_whole(Path(path).expanduser(), [page])
        return page

"""A study, as the Python API offers it. What changes a study is an action, and the rest only reads."""

import json
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from operator import attrgetter, itemgetter
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from collection.lib.errors import ReflectError
from reflect.actions import Method, bound, perform, study_actions
from reflect.calls import api, run
from reflect.results import Launch, Loaded, Ran

if TYPE_CHECKING:
    from collection import models

FilePath = str | PathLike[str]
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


def rubric(source: FilePath | Mapping[str, Any]) -> str:
    """Adds or updates a rubric, from a YAML file or a dict with the same keys. Returns its name."""
    return str(perform("rubric", source=source)["rubric"])


def roster(name: str, *, study: "str | Study" = "", **options: Any) -> list[str]:
    """Returns a roster's ids, after `add`, `file` and `remove`. `study` adds that study's good workers."""
    return list(warned(perform("roster", name=name, study=getattr(study, "name", study), **options))["ids"])


def warned(ran: Ran) -> Ran:
    """Gives the notes as warnings, for a call whose result has no room for them."""
    for note in ran.notes:
        warnings.warn(note, stacklevel=1)
    return ran


class Study:
    """Get one from `reflect.study`. It holds only a name, so every call sees the study as it is now."""

    # Each of these takes its command's options as keywords, which `help` lists.
    load, load_labels = Method(Loaded.of), Method(Loaded.of)
    load_system: Method[int] = Method(lambda ran: warned(ran)["added"])
    apply: Method[list[str]] = Method(itemgetter("changed"))
    launch, rate = Method(Launch.of), Method(Launch.of)
    pause, resume, close, publish = (Method[list[int]](itemgetter("batches")) for _ in range(4))
    block, exclude, erase = (Method[str](attrgetter("summary")) for _ in range(3))

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return f"reflect.study({self.name!r})"

    def __getattr__(self, name: str) -> Callable[..., Ran]:
        """Any other action on a study returns its whole outcome."""
        if name.startswith("_") or name not in study_actions():
            raise AttributeError(f"A study has no method {name!r}.")
        return bound(name, self, lambda ran: ran)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *study_actions()})

    def _row(self) -> "models.Study":
        from collection.studies.catalog import find_study

        return find_study(self.name)

    @api
    def settings(self, **changes: Any) -> dict[str, Any]:
        """Changes the settings that are given, all or none, and returns them all.

        The keys are those of the settings file, as in `study.settings(votes_required=5, budget="200")`.
        """
        from reflect_site.services.settings import read_settings

        row = self._row()
        if changes:
            self.apply(changes)
            row.refresh_from_db()
        return read_settings(row)

    @api
    def workers(self, *, audit: bool = False) -> list[dict[str, Any]]:
        """What `reflect workers --json` prints."""
        from reflect_site.background.jobs import catch_up_on_flags
        from reflect_site.services.workers import workers_data

        catch_up_on_flags(self._row(), audit=audit)
        return workers_data(self._row())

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
        """Returns the HTML page of what a paper must disclose, and writes it to `path` if one is given.

        A folder, as in `study.report("paper/")`, gets the paper kit instead, whose README is returned.
        """
        from collection.lib.atomic_files import write_whole
        from collection.lib.watching import Watcher
        from evaluation.paper.folder import names_a_folder, write_folder
        from evaluation.paper.kit import README, Kit
        from reflect_site.services.results import full_report

        if path and names_a_folder(fspath(path)):
            kit = Kit(self._row(), Watcher())
            for note in write_folder(kit, Path(path)):
                warnings.warn(note.text, stacklevel=1)
            return kit.files[README].decode()
        page = full_report(self._row())
        if path:
            write_whole(Path(path).expanduser(), [page])
        return page

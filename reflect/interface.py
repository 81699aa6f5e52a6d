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

from collection.lib.errors import Note, ReflectError
from reflect.actions import Method, bound, perform, study_actions
from reflect.calls import api, reader, run
from reflect.results import Launch, Loaded, Ran
from reflect_site.remote.address import SERVER, server_address

if TYPE_CHECKING:
    from reflect_site.readings.files import Export

FilePath = str | PathLike[str]
RECORDS_AT_ONCE = 500
SPLIT_ADVICE = 'Give export_to a folder, or pass split="train", "validation", "test" or "all".'


@api
def study(name: str) -> "Study":
    """Opens the study, or creates it."""
    from reflect_site.readings.studies import OpenStudy

    found = reader().answer(OpenStudy.read({"study": str(name)}))
    return Study(found["name"], found["full_name"], found["label"])


@api
def studies(*, archived: bool = False) -> list["Study"]:
    """The studies, newest first. With `archived`, those are listed too."""
    from reflect_site.readings.studies import Studies

    found, _ = reader().items(Studies.read({"archived": archived}))
    return [Study(each["name"], each["full_name"], each["label"]) for each in found]


def rubric(source: FilePath | Mapping[str, Any]) -> str:
    """Adds or updates a rubric, from a YAML file or a dict with the same keys. Returns its name."""
    return str(perform("rubric", source=source)["rubric"])


def roster(name: str, *, study: "str | Study" = "", **options: Any) -> list[str]:
    """Returns a roster's ids, after `add`, `file` and `remove`. `study` adds that study's good workers."""
    source = study._called() if isinstance(study, Study) else study
    return list(warned(perform("roster", name=name, study=source, **options))["ids"])


def share(kind: str, name: str, user: str | None = None, **options: Any) -> Ran:
    """Lets an account use one of your rosters or rubrics. Without one, it says who may."""
    return perform("share", kind=kind, name=name, user=user, **options)


def token(user: str, **options: Any) -> Ran:
    """Makes a token for the API, which is the result's "token", or with `revoke` ends the user's."""
    return perform("token", user=user, **options)


def webhook(name: str | None = None, **options: Any) -> dict[str, str]:
    """Returns each webhook's host by its name, after `address` or `remove`. It is for superusers."""
    return dict(perform("webhook", name=name, **options)["webhooks"])


def unpack(source: FilePath, **options: Any) -> Ran:
    """Stores the study in a pack. The result's "study" is its name."""
    return perform("unpack", source=source, **options)


def warned(ran: Ran) -> Ran:
    """Gives the notes as warnings, for a call whose result has no room for them."""
    for note in ran.notes:
        warnings.warn(note, stacklevel=1)
    return ran


class Study:
    """Get one from `reflect.study`. It holds only names, so every call sees the study as it is now."""

    # Each of these takes its command's options as keywords, which `help` lists.
    load, load_labels = Method(Loaded.of), Method(Loaded.of)
    load_system: Method[int] = Method(lambda ran: warned(ran)["added"])
    apply: Method[list[str]] = Method(itemgetter("changed"))
    launch, rate, converse = (Method(Launch.of) for _ in range(3))
    pause, resume, close, publish = (Method[list[int]](itemgetter("batches")) for _ in range(4))
    block, exclude, erase = (Method[str](attrgetter("summary")) for _ in range(3))

    def __init__(self, name: str, full_name: str = "", label: str = "") -> None:
        self.name, self._full_name, self._label = name, full_name, label or name
        self._server = server_address()

    def __repr__(self) -> str:
        return f"reflect.study({self._label!r})"

    def __getattr__(self, name: str) -> Callable[..., Ran]:
        """Any other action on a study returns its whole outcome."""
        if name.startswith("_") or name not in study_actions():
            raise AttributeError(f"A study has no method {name!r}.")
        return bound(name, self, lambda ran: ran)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *study_actions()})

    @api
    def _called(self) -> str:
        """The name that leads to the study that was opened, whichever namesakes have come or gone since."""
        from reflect_site.readings.studies import FindStudy

        def full_name_of(name: str) -> str:
            return str(reader().answer(FindStudy.read({"study": name}))["full_name"])

        if self._server != server_address():
            raise ReflectError(f"{SERVER} has changed since {self.name} was opened. Open it again.")
        try:
            if not self._full_name or full_name_of(self.name) == self._full_name:
                return self.name
        except ReflectError as error:
            if error.code in {"no_study", "no_studies"}:
                return self.name  # The call will say so itself, or make the study anew.
            if error.code != "namesakes":
                raise
        return full_name_of(self._full_name)

    @api
    def settings(self, **changes: Any) -> dict[str, Any]:
        """Changes the settings that are given, all or none, and returns them all.

        The keys are those of the settings file, as in `study.settings(votes_required=5, budget="200")`.
        """
        from reflect_site.readings.files import Settings

        reading = Settings.read({"study": self._called()})
        current = reader().data(reading)  # This refuses a study that is gone, which `apply` would make anew.
        if not changes:
            return current
        self.apply(changes)
        return reader().data(reading)

    @api
    def workers(self, *, audit: bool = False) -> list[dict[str, Any]]:
        """What `reflect workers --json` prints."""
        return reader().workers(self._called(), audit=audit)[0]

    @api
    def status(self) -> dict[str, Any]:
        """What `reflect status --json` prints."""
        from reflect_site.readings.files import Status

        return reader().data(Status.read({"study": self._called()}))

    @api
    def ratings(self) -> dict[str, Any]:
        """What `reflect ratings --json` prints."""
        from reflect_site.readings.files import Ratings

        return reader().data(Ratings.read({"study": self._called()}))

    @api
    def export(self, format: str = "reflect", *, split: str = "") -> Iterator[dict[str, Any]]:
        """The data set's records, read a few at a time. A training format needs a `split`, or "all"."""
        with self._exporting(format=format, split=split) as export:
            lines, notes = reader().lines(export)
        warn_of_omissions(notes)
        pages = iter(lambda: run(lambda: list(islice(lines, RECORDS_AT_ONCE))), [])
        return (json.loads(line) for page in pages for line in page)

    @api
    def export_to(
        self, path: FilePath, format: str = "reflect", *, split: str = "", creator: str = "", url: str = ""
    ) -> int:
        """Writes a file, or a folder of splits or of a release, and counts its records."""
        with self._exporting(format=format, split=split, creator=creator, url=url) as export:
            records, notes = reader().save_export(export, fspath(path))
        warn_of_omissions(notes)
        return records

    @contextmanager
    def _exporting(self, **options: str) -> Iterator["Export"]:
        """Words a refusal for Python."""
        from reflect_site.readings.files import Export

        try:
            yield Export.read({"study": self._called(), **options})
        except ReflectError as error:
            if error.code == "needs_split":
                raise ReflectError(f"{error} {SPLIT_ADVICE}", code=error.code) from error
            raise

    @api
    def report(self, path: FilePath | None = None) -> str:
        """Returns the HTML page of what a paper must disclose, and writes it to `path` if one is given.

        A folder, as in `study.report("paper/")`, gets the paper kit instead, whose README is returned.
        """
        from collection.lib.atomic_files import write_whole
        from evaluation.paper.folder import names_a_folder, write_folder
        from evaluation.paper.kit import README
        from reflect_site.readings.files import Report

        if path and names_a_folder(fspath(path)):
            kit = reader().kit(self._called())
            for note in write_folder(kit, Path(path)):
                warnings.warn(note.text, stacklevel=1)
            return kit.files[README].decode()
        page = reader().text(Report.read({"study": self._called()}))
        if path:
            write_whole(Path(path).expanduser(), [page])
        return page


def warn_of_omissions(notes: list[Note]) -> None:
    from reflect_site.services.downloads import OMITTED

    for note in notes:
        if note.code == OMITTED:
            warnings.warn(note.text, stacklevel=1)

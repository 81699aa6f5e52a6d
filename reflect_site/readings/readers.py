"""Reads for a command or for Python, and puts files in their places. A server's reader is a subclass."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from collection.access.acting import acting_as
from collection.lib.atomic_files import whole_file
from collection.lib.errors import Note
from collection.lib.watching import Watcher
from collection.models.decisions import Via
from evaluation.paper.kit import Kit
from quality.export.output import FOLDER, export_folder, file_type_for, fill_folder
from reflect_site.background.jobs import run_job
from reflect_site.readings.base import DataReading, FileReading, ListReading
from reflect_site.readings.files import Export, Report
from reflect_site.readings.workers import CheckWork, Workers
from reflect_site.services.downloads import kit_of


class Written(NamedTuple):
    records: int
    notes: list[Note]

    @classmethod
    def of(cls, summary: dict[str, Any]) -> "Written":
        return cls(summary["records"], notes_in(summary))


def notes_in(answer: dict[str, Any]) -> list[Note]:
    return [Note(each["text"], each["code"]) for each in answer["notes"]]


class Reader:
    """A subclass says where the answers come from."""

    def answer(self, reading: DataReading) -> dict[str, Any]:
        raise NotImplementedError

    def items(self, reading: ListReading) -> tuple[list[dict[str, Any]], list[Note]]:
        raise NotImplementedError

    def write(self, reading: FileReading, file: BinaryIO) -> Written:
        raise NotImplementedError

    def lines(self, export: Export) -> tuple[Iterator[str], list[Note]]:
        """Gives JSON Lines, which are read a few at a time."""
        raise NotImplementedError

    def fill(self, export: Export, folder: Path) -> Written:
        raise NotImplementedError

    def kit(self, study: str) -> Kit:
        raise NotImplementedError

    def wait_for_checks(self, job: int) -> None:
        raise NotImplementedError

    def text(self, reading: FileReading) -> str:
        self.write(reading, file := BytesIO())
        return file.getvalue().decode()

    def data(self, reading: FileReading) -> dict[str, Any]:
        return dict(json.loads(self.text(reading)))

    def workers(self, study: str, *, audit: bool) -> tuple[list[dict[str, Any]], list[Note]]:
        if job := self.answer(CheckWork.read({"study": study, "audit": audit}))["job"]:
            self.wait_for_checks(job)
        return self.items(Workers.read({"study": study}))

    def save(self, reading: FileReading, path: Path) -> Written:
        with whole_file(path) as file:
            return self.write(reading, file)

    def save_export(self, export: Export, name: str) -> Written:
        """Writes the file or the folder that the name stands for, whole or not at all."""
        export = export.model_copy(update={"file_type": file_type_for(export.format, name, export.split)})
        export.check()
        path = Path(name).expanduser()
        if export.file_type != FOLDER:
            return self.save(export, path)
        with export_folder(export.format, path, creator=export.creator, url=export.url) as folder:
            return self.fill(export, folder)


def as_a_shell() -> AbstractContextManager[None]:
    return acting_as(None, Via.SHELL)


class HomeReader(Reader):
    """Reads this computer's own database."""

    def answer(self, reading: DataReading) -> dict[str, Any]:
        with as_a_shell():
            return reading.answer()

    def items(self, reading: ListReading) -> tuple[list[dict[str, Any]], list[Note]]:
        with as_a_shell():
            page = reading.page(slice(None))
        return page["items"], notes_in(page)

    def write(self, reading: FileReading, file: BinaryIO) -> Written:
        with as_a_shell():
            study, download = reading.wanted()
            return Written.of(download.summary(study, download.write(study, file, Watcher())))

    def lines(self, export: Export) -> tuple[Iterator[str], list[Note]]:
        with as_a_shell():
            study, download = export.wanted()
            return iter(download.lines(study)), notes_in(download.summary(study, 0))

    def fill(self, export: Export, folder: Path) -> Written:
        with as_a_shell():
            study, download = export.wanted()
            return Written.of(download.summary(study, fill_folder(study, export.format, folder)))

    def kit(self, study: str) -> Kit:
        with as_a_shell():
            return kit_of(Report.read({"study": study}).found(), Watcher())

    def wait_for_checks(self, job: int) -> None:
        run_job(job, wait=True)

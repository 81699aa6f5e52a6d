"""The admin's downloads. A request writes a small study's, and a job writes a large one's."""

import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.text import slugify

from collection.db.kept_files import KEPT_FOR, drop_files, give_to, keep_file
from collection.db.sizes import are_more_than
from collection.lib.spreadsheets import csv_lines, write_xlsx
from collection.lib.watching import Watcher
from collection.models import Inference, Job, Study
from evaluation.models import Item, Label, Output, Rating
from evaluation.paper.folder import write_zip
from evaluation.paper.kit import Kit
from evaluation.ratings.export import rating_rows
from quality.controls import responses_in
from quality.export.omissions import omissions
from quality.export.output import RECORDS, export_lines, export_parquet, table_rows, write_export
from quality.export.training import TRAINING_FORMATS
from quality.verdicts import answered_dialogues, exported_responses
from reflect_site.services.page_figures import MOST_ITEMS
from reflect_site.services.results import full_report

Row = TypeVar("Row")
REPORT, VOTES, KIT = "report", "ratings", "paper-kit"
# What a request writes in about a second. A workbook's row costs several times a line's.
MOST_ROWS, MOST_ROWS_IN_A_WORKBOOK = 15_000, 2_500
# A PDF chart takes a third of a second however little it shows, and more rounds and systems bring more.
MOST_SYSTEMS_IN_A_KIT = 2
MEDIA_TYPES = {
    ".csv": "text/csv; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".jsonl": "application/jsonl; charset=utf-8",
}


def filename(study: Study, ending: str) -> str:
    return f"{slugify(study.name, allow_unicode=True) or 'study'}-{ending}"


@dataclass(frozen=True)
class Download:
    """`format` is an export's, REPORT, VOTES or KIT. Without a split, a training format is zipped."""

    format: str
    file_type: str
    split: str = ""

    @property
    def is_folder(self) -> bool:
        return self.file_type == "jsonl" and not (self.split or self.format in RECORDS)

    def filename(self, study: Study) -> str:
        # The `datasets` loader takes any file with "training" in its name for the train split.
        name = self.format.replace("training", "splits")
        if self.split:
            name = self.split if TRAINING_FORMATS[self.format] else f"plain-{self.split}"
        return filename(study, f"{name}.{'zip' if self.is_folder else self.file_type}")

    def is_large(self, study: Study) -> bool:
        compared = study.rounds.values_list("systems", flat=True) if self.format == KIT else []
        if sum(map(len, compared)) > MOST_SYSTEMS_IN_A_KIT:
            return True
        items = Item.objects.filter(round__study=study)
        return are_more_than(
            MOST_ROWS_IN_A_WORKBOOK if self.file_type == "xlsx" else MOST_ROWS,
            study.dialogues.all(),
            Inference.objects.filter(question__study=study),
            responses_in(study),
            *[Output.objects.filter(system__study=study)] * (self.format in {"systems", REPORT, KIT}),
            *[Rating.objects.filter(item__in=items), Label.objects.filter(item__in=items)] * self.has_labels,
        ) or (self.has_labels and are_more_than(MOST_ITEMS, items))

    @property
    def has_labels(self) -> bool:
        return self.format in {"labels", REPORT, VOTES, KIT}

    def expected_rows(self, study: Study) -> int:
        """Returns about how many rows it will have, or 0 where only writing them tells."""
        if self.format == "raw":
            inferences = Inference.objects.filter(question__study=study)
            return inferences.count() + responses_in(study).count()
        if self.format == "reflect":
            return answered_dialogues(study).count() * study.inferences_per_question
        rows: dict[str, QuerySet[Any]] = {
            "flat": exported_responses(study),
            "dialogues": study.dialogues.all(),
        }
        return rows[self.format].count() if self.format in rows else 0

    def notes(self, study: Study) -> list[str]:
        """Says what it leaves out. The dashboard does that for the default format, beside its button."""
        return [] if self.format == "reflect" else omissions(study, self.format, self.split)

    def write(self, study: Study, file: BinaryIO, watcher: Watcher) -> None:
        def counted(rows: Iterable[Row]) -> Iterator[Row]:
            for row in rows:
                yield row
                watcher.advance(1)

        if self.format == KIT:
            write_zip(Kit(study, watcher), file)
        elif self.is_folder:
            zip_folder(study, self.format, file)
        elif self.file_type == "xlsx":
            write_xlsx(file, counted(table_rows(study, self.format)))
        elif self.file_type == "parquet":
            export_parquet(study, self.format, file, through=counted)
        else:
            file.writelines(line.encode() for line in counted(self.lines(study)))

    def lines(self, study: Study) -> Iterable[str]:
        if self.format == REPORT:
            return [full_report(study)]
        if self.file_type == "csv":
            return csv_lines(rating_rows(study) if self.format == VOTES else table_rows(study, self.format))
        return export_lines(study, self.format, self.split)


def zip_folder(study: Study, format_name: str, file: BinaryIO) -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        folder = Path(scratch) / "export"
        write_export(study, format_name, f"{folder}/")
        for path in sorted(folder.rglob("*")):
            archive.write(path, path.relative_to(folder))


def start_download(study: Study, download: Download, actor: User) -> Job:
    """Returns the job that will write the file. A second click gets the first one's."""
    arguments = asdict(download)
    unfinished = study.jobs.filter(kind=Job.Kind.DOWNLOAD, state__in=Job.UNFINISHED)
    same = (job for job in unfinished if job.arguments == arguments)
    return next(same, None) or study.jobs.create(kind=Job.Kind.DOWNLOAD, arguments=arguments, actor=actor)


def prepare_download(job: Job, watcher: Watcher) -> str:
    study, download = job.study, Download(**job.arguments)
    watcher.start(f"Writing {download.filename(study)}", download.expected_rows(study))
    with tempfile.TemporaryFile() as file:
        download.write(study, file, watcher)
        watcher.check()
        file.seek(0)
        kept = keep_file(study, download.filename(study), file)
    outcome = "\n".join(download.notes(study))
    with transaction.atomic():
        # The job ends together with getting its file, so that one that an erasure cancelled gets none.
        is_done = study.jobs.filter(pk=job.pk, state=Job.State.RUNNING).update(
            state=Job.State.DONE, outcome=outcome
        )
        if is_done:
            give_to(job, kept, until=timezone.now() + KEPT_FOR)
    if not is_done:
        drop_files(study.kept_files.filter(pk=kept.pk))
    return outcome

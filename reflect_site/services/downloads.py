"""What can be read of a study as a file. A request writes a small study's, and a job a large one's."""

import json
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

from collection.access.acting import acting
from collection.db.kept_files import KEPT_FOR, drop_files, give_to, keep_file
from collection.db.sizes import are_more_than
from collection.lib.spreadsheets import csv_lines, write_xlsx
from collection.lib.watching import Watcher
from collection.models import Inference, Job, Study
from collection.models.decisions import Via
from conversation.export import PAIRS, TALK_FORMATS, left_out_of_talks
from conversation.models import PrivateAnswer, Utterance
from conversation.paper.part import kit_parts
from evaluation.models import Item, Label, Output, Rating
from evaluation.paper.folder import write_zip
from evaluation.paper.kit import Kit
from evaluation.ratings.export import rating_rows
from quality.controls import responses_in
from quality.export.caveats import caveats
from quality.export.omissions import omissions
from quality.export.output import (
    FORMATS,
    RECORDS,
    export_folder,
    export_lines,
    export_parquet,
    fill_folder,
    table_rows,
)
from quality.export.training import TRAINING_FORMATS
from quality.reports.status import study_status
from quality.verdicts import answered_dialogues, exported_responses
from reflect_site.services.overview import status_data
from reflect_site.services.page_figures import MOST_ITEMS
from reflect_site.services.results import full_report, ratings_data, round_views
from reflect_site.services.results_text import results_text
from reflect_site.services.settings import read_settings, settings_file
from reflect_site.services.status_text import status_text

Row = TypeVar("Row")
REPORT, VOTES, KIT = "report", "ratings", "paper-kit"
STATUS, SETTINGS, RESULTS = "status", "settings", "results"
OMITTED, CAVEAT = "omitted", "caveat"  # The codes of an export's notes.
# What a request writes in about a second. A workbook's row costs several times a line's.
MOST_ROWS, MOST_ROWS_IN_A_WORKBOOK = 15_000, 2_500
# A PDF chart takes a third of a second however little it shows, and more rounds and systems bring more.
MOST_SYSTEMS_IN_A_KIT = 2
MEDIA_TYPES = {
    ".csv": "text/csv; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".json": "application/json",
    ".jsonl": "application/jsonl; charset=utf-8",
    ".txt": "text/plain; charset=utf-8",
    ".yaml": "application/yaml; charset=utf-8",
}


def filename(study: Study, ending: str) -> str:
    return f"{slugify(study.name, allow_unicode=True) or 'study'}-{ending}"


def kit_of(study: Study, watcher: Watcher) -> Kit:
    return Kit(study, watcher, kit_parts(study))


@dataclass(frozen=True)
class Download:
    """`format` is an export's, or one named above. Without a split, a training format is zipped."""

    format: str
    file_type: str
    split: str = ""
    creator: str = ""
    url: str = ""
    round: int | None = None
    measures: bool = False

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
        if self.format == SETTINGS:
            return False
        if study.has_talks and self.format in {REPORT, KIT, RESULTS, PAIRS}:
            return True  # These load the sentence model.
        compared = study.rounds.values_list("systems", flat=True) if self.format == KIT else []
        if sum(map(len, compared)) > MOST_SYSTEMS_IN_A_KIT:
            return True
        items = Item.objects.filter(round__study=study)
        has_replies = self.format in {"systems", REPORT, KIT, RESULTS}
        return are_more_than(
            MOST_ROWS_IN_A_WORKBOOK if self.file_type == "xlsx" else MOST_ROWS,
            study.dialogues.all(),
            Inference.objects.filter(question__study=study),
            responses_in(study),
            *[
                each.objects.filter(talk__study=study)
                for each in (Utterance, PrivateAnswer)
                if study.has_talks
            ],
            *[Output.objects.filter(system__study=study)] * has_replies,
            *[Rating.objects.filter(item__in=items), Label.objects.filter(item__in=items)] * self.has_labels,
        ) or (self.has_labels and are_more_than(MOST_ITEMS, items))

    @property
    def has_labels(self) -> bool:
        return self.format in {"labels", REPORT, VOTES, KIT, RESULTS}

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
        return [] if self.format == "reflect" else self.omitted(study)

    def omitted(self, study: Study) -> list[str]:
        if self.format in TALK_FORMATS:
            return left_out_of_talks(study, self.format)
        return omissions(study, self.format, self.split)

    def summary(self, study: Study, records: int) -> dict[str, Any]:
        """What a command or a program is told once the file is written."""
        told = {}
        if self.format in FORMATS:
            told[OMITTED] = self.omitted(study)
            told[CAVEAT] = caveats(study, study_status(study), self.format)
        notes = [{"code": code, "text": text} for code, texts in told.items() for text in texts]
        return {"records": records, "notes": notes}

    def write(self, study: Study, file: BinaryIO, watcher: Watcher) -> int:
        """Returns the number of an export's records."""

        def counted(rows: Iterable[Row]) -> Iterator[Row]:
            for row in rows:
                yield row
                watcher.advance(1)

        if self.format == KIT:
            write_zip(kit_of(study, watcher), file)
            return 0
        if self.is_folder:
            return self.zip_folder(study, file)
        if self.file_type == "xlsx":
            return write_xlsx(file, counted(table_rows(study, self.format))) - 1
        if self.file_type == "parquet":
            return export_parquet(study, self.format, file, through=counted)
        count = 0
        for line in counted(self.lines(study)):
            file.write(line.encode())
            count += 1
        return self.records_in(count)

    def records_in(self, lines: int) -> int:
        return lines - (self.file_type == "csv")

    def lines(self, study: Study) -> Iterable[str]:
        if self.format == REPORT:
            return [full_report(study)]
        if self.file_type == "json":
            return [json.dumps(self.data(study))]
        if self.format == SETTINGS:
            return [settings_file(study)]
        if self.format == STATUS:
            return [status_text(study)]
        if self.format == RESULTS:
            return [results_text(study, self.round, measures=self.measures)]
        if self.format == VOTES:
            return csv_lines(rating_rows(study, self.round))
        if self.file_type == "csv":
            return csv_lines(table_rows(study, self.format))
        return export_lines(study, self.format, self.split)

    def data(self, study: Study) -> dict[str, Any]:
        if self.format == RESULTS:
            return ratings_data(study, round_views(study, self.round))
        return status_data(study) if self.format == STATUS else read_settings(study)

    def zip_folder(self, study: Study, file: BinaryIO) -> int:
        with (
            tempfile.TemporaryDirectory() as scratch,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
        ):
            folder = Path(scratch) / "export"
            with export_folder(self.format, folder, creator=self.creator, url=self.url) as empty:
                count = fill_folder(study, self.format, empty)
            for path in sorted(folder.rglob("*")):
                archive.write(path, path.relative_to(folder))
        return count


def start_download(study: Study, download: Download, actor: User) -> Job:
    """Returns the job that will write the file. A second click gets the first one's."""
    arguments, via = asdict(download), acting().via or Via.PAGE
    unfinished = study.jobs.filter(kind=Job.Kind.DOWNLOAD, state__in=Job.UNFINISHED, via=via)
    # A program cancels its job when it is interrupted, so it shares none with another user.
    ours = unfinished.filter(actor=actor) if via == Via.API else unfinished
    same = (job for job in ours if job.arguments == arguments)
    return next(same, None) or study.jobs.create(
        kind=Job.Kind.DOWNLOAD, arguments=arguments, actor=actor, via=via
    )


def prepare_download(job: Job, watcher: Watcher) -> str:
    study, download = job.known_study, Download(**job.arguments)
    watcher.start(f"Writing {download.filename(study)}", download.expected_rows(study))
    with tempfile.TemporaryFile() as file:
        records = download.write(study, file, watcher)
        watcher.check()
        file.seek(0)
        kept = keep_file(study, download.filename(study), file)
    outcome = "\n".join(download.notes(study))
    result = {"summary": download.summary(study, records)} if job.via == Via.API else {}
    with transaction.atomic():
        # The job ends together with getting its file, so that one that an erasure cancelled gets none.
        is_done = study.jobs.filter(pk=job.pk, state=Job.State.RUNNING).update(
            state=Job.State.DONE, outcome=outcome, result=result
        )
        if is_done:
            give_to(job, kept, until=timezone.now() + KEPT_FOR)
    if not is_done:
        drop_files(study.kept_files.filter(pk=kept.pk))
    return outcome

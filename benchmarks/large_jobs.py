"""Large loads, downloads and pages, through the admin of a site that workers are using."""

import re
import statistics
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import httpx

from benchmarks import sample_files
from benchmarks.commands import timed
from benchmarks.serving import peak_megabytes
from benchmarks.table import Row
from benchmarks.waits import PROBES, database_of, installation, start_workers, while_working
from tests.support.processes import children_of
from tests.support.site import Site

LIVE_DIALOGUES, DIALOGUES_IN_100_MB, LABELLED_DIALOGUES, RATED_DIALOGUES = 60_000, 210_000, 4_400, 8_000
WRITERS = 8  # More than the server has threads, so that writers who wait would hold up everyone.
CSRF_TOKEN = "t" * 32


class Admin:
    """A researcher's browser on one study's pages. It notes how long its slowest request took."""

    def __init__(self, site: Site, study: str = "s") -> None:
        session, pk = site.call(f"{PROBES}.log_in", study)
        self.client = httpx.Client(
            base_url=f"{site.url}/admin/collection/study/{pk}/",
            cookies={"sessionid": session, "csrftoken": CSRF_TOKEN},
            headers={"X-CSRFToken": CSRF_TOKEN},
            follow_redirects=True,
            timeout=300,
            trust_env=False,
        )
        self.slowest = 0.0

    def timed(self, address: str | httpx.URL) -> tuple[httpx.Response, float]:
        began = time.perf_counter()
        response = self.client.get(address).raise_for_status()
        self.slowest = max(self.slowest, seconds := time.perf_counter() - began)
        return response, seconds

    def follow(self, page: httpx.Response, until: str) -> str:
        """Does what the page's script does, for as long as the page says that work is under way."""
        while "data-live" in page.text:
            time.sleep(3)
            page, _ = self.timed(page.url)
        assert until in page.text, page.text
        return page.text

    def upload(self, address: str, field: str, path: Path, form: dict[str, str], until: str) -> None:
        with path.open("rb") as file:
            self.follow(self.client.post(address, data=form, files={field: file}).raise_for_status(), until)


def loads(postgres: str | None) -> Iterator[Row]:
    name, count = database_of(postgres), LIVE_DIALOGUES if postgres else DIALOGUES_IN_100_MB
    with installation(postgres, 1) as site:
        file = sample_files.dialogues(site.folder / "large.jsonl", count, "large-")
        site.call(f"{PROBES}.log_study", "log", 10 * LABELLED_DIALOGUES)
        workers, admin, log = start_workers(site, WRITERS), Admin(site), Admin(site, "log")
        upload = partial(
            admin.upload, "dialogues/add/", "source", file, {"upload": "store"}, f"Added {count:,}"
        )
        wait, seconds = while_working(workers, upload)
        memory = max(peak_megabytes(pid) for pid in children_of(site.server) if "upload" in command_line(pid))
        measure = f"{count:,} dialogues ({file.stat().st_size / 1e6:.0f} MB) into a live study, {name}"
        result = f"a wait of {wait:.2f} s; {seconds:.0f} s, {memory:.0f} MB"
        yield Row(measure, result, "1 s, 250 MB", wait < 1 and memory < 250)

        replies = ({"dialogue_id": f"large-{n}", "response": "How nice."} for n in range(LIVE_DIALOGUES))
        file = sample_files.write(site.folder / "replies.csv", replies)
        wait, seconds = while_working(workers, partial(site.run, "load_system", "s", "bot", file))
        measure = f"Replies to {LIVE_DIALOGUES:,} of them, {name}"
        yield Row(measure, f"a wait of {wait:.2f} s; {seconds:.0f} s", "1 s", wait < 1)

        file = sample_files.labels(
            site.folder / "labels.csv", map(str, range(LABELLED_DIALOGUES)), range(2, 21, 2)
        )
        upload = partial(
            log.upload, "do/load_labels/", "path", file, {"rubric": "grounding"}, "Stored 132,000"
        )
        wait, seconds = while_working(workers, upload)
        yield Row(
            f"44,000 label rows as a job, {name}", f"a wait of {wait:.2f} s; {seconds:.0f} s", "1 s", wait < 1
        )


def command_line(pid: int) -> str:
    return Path(f"/proc/{pid}/cmdline").read_text()


def memory_by_file_type() -> Iterator[Row]:
    with installation(None) as site:
        for name, write, kind in [
            ("list.json", sample_files.dialogues, "one JSON list"),
            ("dialogues.csv", sample_files.dialogues, "CSV, a dialogue a row"),
            ("turns.csv", sample_files.turn_rows, "CSV, a turn a row"),
        ]:
            file = write(site.folder / name, DIALOGUES_IN_100_MB)
            seconds, memory = timed(site, "load", file.stem, file)
            measure = f"`load` of {file.stat().st_size / 1e6:.0f} MB of {kind}"
            yield Row(measure, f"{seconds:.0f} s, {memory:.0f} MB", "250 MB", memory < 250)


def download(postgres: str | None) -> Iterator[Row]:
    with installation(postgres, 10) as site:
        site.serve()
        admin, began = Admin(site), time.perf_counter()
        page = admin.follow(admin.timed("export/raw/?as=xlsx")[0], "Download it")
        file, _ = admin.timed(site.url + re.findall(r'href="([^"]+/file/)"', page)[0])
    result = f"{len(file.content) / 1e6:.0f} MB after {time.perf_counter() - began:.0f} s"
    measure = f"The raw xlsx of 6,000 dialogues, {database_of(postgres)}"
    yield Row(measure, f"{result}; the slowest request {admin.slowest:.2f} s", "2 s", admin.slowest < 2)


def stored_page(site: Site, study: str, address: str, shows: str) -> tuple[str, float]:
    """Opens a page before, during and after its count. Returns the result in words, and the slowest load."""
    site.serve()
    admin = Admin(site, study)
    admin.client.get("preview/")  # The first request of a process reads the templates.
    began = time.perf_counter()
    admin.follow(admin.timed(address)[0], shows)
    counted = time.perf_counter() - began
    usual = statistics.median(admin.timed(address)[1] for _ in range(5))
    return (
        f"{usual:.2f} s, at most {admin.slowest:.2f} s; its first figures after {counted:.0f} s",
        admin.slowest,
    )


def pages(postgres: str | None) -> Iterator[Row]:
    name = database_of(postgres)
    with installation(postgres) as site:
        site.call(f"{PROBES}.log_study", "log", 10 * RATED_DIALOGUES)
        file = sample_files.labels(
            site.folder / "labels.csv", map(str, range(RATED_DIALOGUES)), range(2, 21, 2)
        )
        site.run("load_labels", "log", file, "--rubric", "grounding")
        site.run("load_labels", "log", file, "--rubric", "grounding", "--as-model", "m")
        result, slowest = stored_page(site, "log", "ratings/1/", "How far to trust it")
        listing = max(Admin(site, "log").timed("ratings/")[1] for _ in range(5))
        memory = peak_megabytes(site.server.pid)
    measure = f"A round's page at 80,000 items, {name}"
    yield Row(measure, f"{result}; {memory:.0f} MB", "1 s, 150 MB", slowest < 1 and memory < 150)
    yield Row(f"The list of rounds at 80,000 items, {name}", f"at most {listing:.2f} s", "1 s", listing < 1)
    with installation(postgres, 100) as site:
        result, slowest = stored_page(site, "s", "overview/", "kept inferences")
    yield Row(f"The dashboard at 60,000 dialogues, {name}", result, "0.5 s", slowest < 0.5)

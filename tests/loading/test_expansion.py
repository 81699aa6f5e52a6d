"""Limits hold for what a file expands to. Each file is read under a cap on memory and CPU time."""

import gzip
import io
import zipfile

import openpyxl
import pytest

from tests.support.capped import run_capped
from tests.support.reading import lines, zipped

pytestmark = pytest.mark.once
READ_EACH = """
from collection.lib.errors import ReflectError
from collection.lib.sources import Source
from collection.loading.files import read_file
for path in sys.argv[1:]:
    try:
        read_file(Source.at(path))
    except ReflectError as error:
        print(*str(error).split())
"""
MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"


def workbook(row, count):
    """A workbook whose rows all point at one text of 30,000 characters."""
    openpyxl.Workbook().save(content := io.BytesIO())
    with zipfile.ZipFile(content) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    strings = f"<si><t>prompt</t></si><si><t>{'ab ' * 10_000}</t></si>"
    files["xl/sharedStrings.xml"] = f'<sst xmlns="{MAIN}">{strings}</sst>'
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    declared = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{kind}"/></Types>'
    files["[Content_Types].xml"] = files["[Content_Types].xml"].decode().replace("</Types>", declared)
    rows = '<row><c t="s"><v>0</v></c></row>' + row * count
    files["xl/worksheets/sheet1.xml"] = f'<worksheet xmlns="{MAIN}"><sheetData>{rows}</sheetData></worksheet>'
    return zipped(files)


def comb():
    """A long thread with a last reply to each of its messages."""
    spine = [{"id": n, "parent_id": n - 1, "speaker": "Al", "text": "a" * 200} for n in range(1, 2_000)]
    return lines(*spine, *(each | {"id": -each["id"] - 1} for each in spine[1:]))


@pytest.mark.long
def test_a_small_file_that_expands_past_the_limit_is_refused(tmp_path):
    a_megabyte = gzip.compress(b" " * 1_000_000)
    files = {
        "shared.xlsx": workbook('<row><c t="s"><v>1</v></c></row>', 200_000),
        "long.jsonl.gz": a_megabyte * 3_000,
        "nested.zip": zipped({f"{n}.jsonl.gz": a_megabyte * 150 for n in range(20)}),
        "comb.jsonl": comb().encode(),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    done = run_capped(READ_EACH, *(tmp_path / name for name in files))
    assert done.stdout.count("unpacks to more than 200 MB") == len(files), done.stdout[:2000] + done.stderr


@pytest.mark.long
def test_fields_that_would_fill_the_memory_with_blanks_are_refused(tmp_path):
    names = [f"c{n}" for n in range(999)]
    (tmp_path / "wide.csv").write_text(",".join(["speaker", "text", *names[1:]]) + "\nAl,Hi" * 500_000)
    (tmp_path / "wider.csv").write_text(",".join(["speaker", "text", *names]) + "\nAl,Hi")
    messages = [{"role": "a", "text": "Hi"} | {f"k{n}x{m}": 1 for m in range(50)} for n in range(2_000)]
    (tmp_path / "keys.json").write_text(lines({"messages": messages}))
    done = run_capped(READ_EACH, *(tmp_path / name for name in ("wide.csv", "wider.csv", "keys.json")))
    for limit in ("more than 200 MB", "the limit is 1,000", "the limit is 2,000,000"):
        assert limit in done.stdout, done.stdout[:2000] + done.stderr

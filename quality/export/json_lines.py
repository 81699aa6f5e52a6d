import json

from collection.models import Study
from quality.export.records import Record

# JSON allows these raw, but many readers would take them for the end of a line.
LINE_BREAK_ESCAPES = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def json_line(study: Study, record: Record) -> str:
    marked = record | {"simulated": True} if study.simulated else record
    return json.dumps(marked, ensure_ascii=False).translate(LINE_BREAK_ESCAPES) + "\n"

"""Text files that are transcripts: subtitles, time-stamped chats, and lines that begin with names."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from itertools import repeat

import webvtt
from webvtt.errors import MalformedCaptionError, MalformedFileError

from collection.lib.errors import ReflectError, Remedy
from collection.loading.containers import Record, numbered_lines
from collection.loading.options import field_name
from collection.loading.reading import Reading
from collection.loading.records import Fields
from collection.loading.sheets import LINE_END
from collection.loading.speaker_labels import JOINED, label_of, labels_of, labels_of_people
from collection.loading.stamped_lines import TIME_STAMP, shape_of

SRT = re.compile(r"\s*\d+[^\S\n]*\n[\d:]+,\d+ -->")
VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]*)>")
TAG = re.compile(r"</?(?:[biucv]|lang|ruby|rt|font)(?:[.\s][^<>]*)?>|<[\d:.]+>")
BLANK_LINES = re.compile(r"\n(?:[^\S\n]*\n)+")
# A rule, or a heading such as `Dialogue 2`.
BOUNDARY = re.compile(
    r"^[^\S\n]*+(?:[-=*_#~]{3,}+|"
    r"[-=*# ]*+(?:dialog(?:ue)?|conversation|chat|interview)[ :#_]*+(\w*\d)[-=*#: ]*+)[^\S\n]*+$",
    re.IGNORECASE | re.MULTILINE,
)
DETAILS = {"date", "time", "duration", "title", "topic", "location", "place", "participant", "participants"}
DETAILS |= {"attendees", "file", "transcriber", "id", "conversation", "dialogue"}
MOST_LINES_ABOVE = 20


def is_webvtt(text: str) -> bool:
    return text.lstrip().startswith("WEBVTT") or bool(SRT.match(text))


def blocks_of(text: str) -> list[str]:
    return [each for each in BLANK_LINES.split(LINE_END.sub("\n", text).strip()) if each]


def read_webvtt(text: str, reading: Reading) -> Iterator[Record]:
    """Each cue is a turn, by its voice or by the name that it begins with."""
    blocks = blocks_of(text)
    lines, kind = "\n\n".join(blocks).split("\n"), "srt" if SRT.match(text) else "vtt"
    try:
        cues = webvtt.WebVTT.from_buffer(lines, kind, strict=True).captions
    except (MalformedCaptionError, MalformedFileError, ValueError) as error:
        raise ReflectError(f"it is not readable as subtitles ({str(error)[:200]})") from error
    if len(cues) < sum("-->" in block for block in blocks):
        raise ReflectError("one of its cues has no text, or times that can't be read")
    for block in blocks[1:]:
        reading.remarks.left_out(f"the block “{block[:40]}”", "-->" not in block)
    voiced = [(cue, voice, line) for cue in cues for voice, line in voiced_lines(cue.raw_text)]
    unvoiced = ["" if voice else line for _, voice, line in voiced]
    labels, messages = labels_of_people(labels_of(unvoiced, reading, are_cues=True), reading), list[Fields]()
    reading.is_ordered, last = True, None
    for (cue, voice, line), label in zip(voiced, labels, strict=True):
        name, said = (voice, line) if voice or not label else (label[1], label[2])
        if name and not (voice and last == (id(cue), voice)):
            messages.append({"speaker": name, "text": said, "time": cue.start})
        elif messages:
            messages[-1]["text"] += f"\n{said}"
            reading.remarks.add(JOINED, "cues", last is None or last[0] != id(cue))
        else:
            raise ReflectError(f"the cue at {cue.start} names no speaker, as in `Sam: …` or `<v Sam>…`")
        last = id(cue), voice
    yield Record("line 1", {"id": reading.file_id, "messages": messages})


def voiced_lines(cue: str) -> Iterator[tuple[str, str]]:
    """Yields each line of a cue, with its voice if it has one."""
    parts = ["", *(html.unescape(TAG.sub("", each)).strip() for each in VOICE.split(cue))]
    for voice, said in zip(parts[::2], parts[1::2], strict=True):
        yield from ((voice, line) for line in said.split("\n") if line.strip())


def is_chat(text: str) -> bool:
    return bool(shape_of(LINE_END.split(text.lstrip())))


def read_whole(text: str, reading: Reading) -> Iterator[Record]:
    yield Record("line 1", {"id": reading.file_id, "turns": text})


def read_blocks(text: str, reading: Reading) -> Iterator[Record]:
    """Rules or headings part the dialogues where there are any, and otherwise blank lines do."""
    parts = BOUNDARY.split(LINE_END.sub("\n", text))
    named = (
        zip([None, *parts[1::2]], parts[::2], strict=True)
        if parts[1:]
        else zip(repeat(None), blocks_of(text))
    )
    filled = ((name, block) for name, block in named if block.strip())
    for number, (name, block) in enumerate(filled, start=1):
        yield Record(
            f"dialogue {number}", {"id": name or "", "turns": spoken_part(block, reading)}, is_row=True
        )


def spoken_part(text: str, reading: Reading) -> str:
    """Takes a transcript's title and details off its top, and the lines that are only a time out of it."""
    lines = LINE_END.split(text)
    labels = labels_of(lines, reading)
    uses = Counter(found[1] for found in labels if found)

    def is_detail(found: re.Match[str] | None) -> bool:
        return not found or (uses[found[1]] == 1 and field_name(found[1]) in DETAILS)

    start = next((number for number, found in enumerate(labels) if not is_detail(found)), 0)
    if start > MOST_LINES_ABOVE or sum(map(bool, labels[start:])) < 2 or shape_of(lines[start:]):
        return text
    for line in filter(str.strip, lines[:start]):
        reading.remarks.left_out(f"“{line[:40]}”, above the first turn")
    spoken = [line for line in lines[start:] if not TIME_STAMP.fullmatch(line.strip())]
    reading.remarks.left_out("lines that are only a time", len(lines) - start - len(spoken))
    return "\n".join(spoken)


def plain_text_records(text: str, reading: Reading) -> Iterator[Record] | None:
    """Reads a dialogue a line, or one dialogue of labelled lines. Returns None for a table."""
    options, lines = reading.options, list(numbered_lines(text))
    first = lines[0][1] if lines else ""
    if options.format == "blocks" and "\t" not in first:
        return read_blocks(text, reading)
    if not (options.one_dialogue and lines):
        if options.turn_separator and any(options.turn_separator in line for _, line in lines[:100]):
            return (Record(f"line {number}", {"turns": line}) for number, line in lines)
        is_named = any(labels_of([line for _, line in lines[:100]], reading)[:1]) or BOUNDARY.match(first)
        if not is_named or "\t" in first.partition(":")[0]:
            return None
    spoken = spoken_part(text, reading)
    if not options.one_dialogue:
        check_boundaries(spoken)
    return read_whole(spoken, reading)


def check_boundaries(text: str) -> None:
    parts = BOUNDARY.split(LINE_END.sub("\n", text))[::2]
    blocks = [block.strip().split("\n") for block in (parts if parts[1:] else blocks_of(text))]
    if sum(len(list(filter(label_of, block))) > 1 for block in blocks) > 1:
        raise ReflectError(
            "its blank lines, rules or headings may stand between dialogues",
            Remedy("If they do", format="blocks"),
            Remedy("If the file is one dialogue", one_dialogue=True),
        )

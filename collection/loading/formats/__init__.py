"""Formats that have a signature of their own. Each is recognised by that, or named with `format`.

A reader gives records as the plain layouts have them, so every format goes by the same rules from there on.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from collection.loading.containers import Record
from collection.loading.formats import (
    alpaca,
    chat_exports,
    empathetic,
    openai,
    pairs,
    parlai,
    slack,
    threads,
    transcripts,
)
from collection.loading.reading import Reading
from collection.loading.text_files import Text

Reader = TypeVar("Reader")
TextReader = Callable[[Text, Reading], Iterator[Record]]
RecordReader = Callable[[Iterator[Record], Reading], Iterator[Record]]


def whole(read: Callable[[str, Reading], Iterator[Record]]) -> TextReader:
    return lambda text, reading: read(text.whole(), reading)


# Each format's signature and reader. Some formats are only ever named.
OF_TEXT: dict[str, tuple[Callable[[str], bool], TextReader]] = {
    "webvtt": (transcripts.is_webvtt, whole(transcripts.read_webvtt)),
    "parlai": (parlai.is_parlai, whole(parlai.read)),
    "empathetic": (empathetic.is_native, empathetic.read_native),
    "chat": (transcripts.is_chat, whole(transcripts.read_whole)),
}
OF_RECORDS: dict[str, tuple[Callable[[list[Record]], bool], RecordReader]] = {
    "chatgpt": (chat_exports.is_chatgpt, chat_exports.read_chatgpt),
    "claude": (chat_exports.is_claude, chat_exports.read_claude),
    "messenger": (chat_exports.is_messenger, chat_exports.read_messenger),
    "slack": (slack.is_slack, slack.read),
    "empathetic": (empathetic.has_its_columns, empathetic.read),
    "threads": (threads.is_threaded, threads.read),
    "openai": (openai.is_one_chat, openai.read),
    "alpaca": (alpaca.is_alpaca, alpaca.read),
    "pairs": (pairs.has_named_pairs, pairs.read_named),
    "exchanges": (lambda records: False, pairs.read_exchanges),
}


def reader_in(
    formats: Mapping[str, tuple[Callable[[Any], bool], Reader]], sample: object, reading: Reading
) -> Reader | None:
    named = reading.options.format
    for name, (has_signature, read) in formats.items():
        if name == named or (not named and has_signature(sample)):
            return read
    return None


def text_in_named_format(text: Text, reading: Reading) -> Iterator[Record] | None:
    read = reader_in(OF_TEXT, text.opening, reading)
    return read(text, reading) if read else None


def in_named_format(first: list[Record], records: Iterator[Record], reading: Reading) -> Iterator[Record]:
    read = reader_in(OF_RECORDS, first, reading)
    return read(records, reading) if read else records

"""A file's text, which is read a line or a piece at a time, since decoding it whole takes more memory."""

import codecs
import io
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import dropwhile, islice

from collection.lib.errors import ReflectError, Remedy

OTHER_ENCODINGS = ["cp1252", "utf-16"]
OPENING = 100_000  # Characters in which a format's signature is looked for.


class Text:
    """Refuses a file that isn't text in this encoding."""

    def __init__(self, content: bytes, encoding: str) -> None:
        self.utf8 = content
        if codecs.lookup(encoding).name != "utf-8" or not self.is_sound():
            self.utf8 = decoded(content, encoding).encode(errors="surrogatepass")

    def is_sound(self) -> bool:
        try:
            return not any("\x00" in piece for piece in self.pieces(errors="strict"))
        except UnicodeError:
            return False

    def open(self, newline: str = "", errors: str = "surrogatepass") -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self.utf8), "utf-8-sig", errors, newline)

    def pieces(self, errors: str = "surrogatepass") -> Iterator[str]:
        return iter(partial(self.open(errors=errors).read, OPENING), "")

    def whole(self) -> str:
        return self.open().read()

    @cached_property
    def opening(self) -> str:
        """The start of the text, past any long run of blank space. It is empty if there is nothing else."""
        pieces = dropwhile(str.isspace, self.pieces())
        return "".join(islice(pieces, 2))  # The first may end just after the text begins.


def decoded(content: bytes, encoding: str) -> str:
    try:
        return strictly_decoded(content, encoding)
    except ReflectError as error:
        for other in OTHER_ENCODINGS:
            with suppress(ReflectError):
                strictly_decoded(content, other)
                error.remedies = (Remedy("To read it in Windows' encoding", encoding=other),)
                break
        raise


def strictly_decoded(content: bytes, encoding: str) -> str:
    try:
        text = content.decode(encoding)
    except UnicodeError as error:
        line = content[: getattr(error, "start", 0)].count(b"\n") + 1
        raise ReflectError(f"line {line}: not {encoding.upper()} text; save the file as UTF-8") from error
    if (nul := text.find("\x00")) >= 0:
        line = text.count("\n", 0, nul) + 1
        raise ReflectError(f"line {line}: it holds a NUL byte, which is not text; save it as UTF-8")
    return text.removeprefix("\ufeff")

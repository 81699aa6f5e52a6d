"""A file as an option: a path at a terminal, an upload in the admin, or a program's own data."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from os import PathLike
from pathlib import Path, PurePath
from typing import Annotated, Any, BinaryIO

from pydantic import InstanceOf

from collection.lib.errors import ReflectError
from collection.lib.inputs import shown_as


@dataclass(frozen=True)
class Source:
    """A file's name and content. A text is never taken for a path, so a request can't name a server file."""

    name: str
    content: Any  # A path, bytes, or else the data that stands for a file's contents.

    @classmethod
    def at(cls, path: str | PathLike[str]) -> "Source":
        return cls(str(path), Path(path).expanduser())

    @property
    def suffix(self) -> str:
        return PurePath(self.name).suffix.lower()

    @property
    def file_name(self) -> str:
        """The name without its folders."""
        return self.content.resolve().name if isinstance(self.content, Path) else self.name

    @property
    def is_file(self) -> bool:
        return isinstance(self.content, Path | bytes)

    @contextmanager
    def open(self, megabytes: int, advice: str = "") -> Iterator[BinaryIO]:
        """Opens the file, and refuses a larger one unread."""
        if not self.is_file:
            raise ReflectError("Give the path of a file.", code="unreadable")
        try:
            is_path = isinstance(self.content, Path)
            if (self.content.stat().st_size if is_path else len(self.content)) > megabytes * 1_000_000:
                raise ReflectError(f"{self.name} is larger than {megabytes} MB.{advice}", code="too_large")
            with self.content.open("rb") if is_path else BytesIO(self.content) as file:
                yield file
        except OSError as error:
            raise ReflectError(f"{self.name} can't be read: {error.strerror}.", code="unreadable") from error

    def read(self, megabytes: int, advice: str = "") -> bytes:
        with self.open(megabytes, advice) as file:
            return file.read()


File = Annotated[InstanceOf[Source], shown_as("file")]

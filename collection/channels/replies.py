"""Checks a platform's replies against the shapes that we rely on."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from collection.channels.errors import Unreadable, UnreadReplies
from collection.lib.text import storable

# Ids are stored, and go into the paths of later requests.
Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
Count = Annotated[int, Field(ge=0, lt=2**31)]


class Reply(BaseModel):
    """Each use names only the fields that it needs, so that a fault in another field doesn't stop it."""

    model_config = ConfigDict(defer_build=True)


Shape = TypeVar("Shape", bound=Reply)


def read(shape: type[Shape], data: Any, what: str) -> Shape:
    """The error names fields and never their values, which may be a participant's id or words."""
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        fault = error.errors()[0]
        field = storable(".".join(map(str, fault["loc"])))[:100]
        detail = f"{field}: {fault['msg']}" if field else "it is not a JSON object"
        raise Unreadable(f"{what} can't be read ({detail}).") from None


def read_each(shape: type[Shape], items: Iterable[Any], what: str) -> Iterator[Shape]:
    """Yields every item that can be read, and only then raises `Unreadable` if there were others."""
    unread = UnreadReplies()
    for item in items:
        with unread:
            yield read(shape, item, what)
    unread.raise_any()

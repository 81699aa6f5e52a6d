"""Checks the shape of nested data that people wrote, and says where it is wrong."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Any

from collection.lib.errors import ReflectError
from collection.lib.text import UNSTORABLE

TRUE, FALSE = {"true", "yes", "on"}, {"false", "no", "off"}
# The keys and list positions that lead to a setting, such as ("questions", 2, "text").
SettingPath = tuple[str | int, ...]


class BadSetting(ReflectError):
    def __init__(self, path: SettingPath, problem: str) -> None:
        name = ".".join(str(part + 1) if isinstance(part, int) else part for part in path)
        super().__init__(f"{name}: {problem}" if path else problem)
        self.path, self.problem = path, problem


def mapping(
    value: object, path: SettingPath, keys: Collection[str], *, required: Collection[str] = ()
) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise BadSetting(path, f"Give keys with values here, such as `{next(iter(keys))}: …`.")
    for key in value:
        if key not in keys:
            close = get_close_matches(str(key), keys, n=1)
            hint = f"Did you mean `{close[0]}`?" if close else f"The keys are: {', '.join(keys)}."
            raise BadSetting((*path, str(key)), f"There is no such key. {hint}")
    for key in required:
        if key not in value:
            raise BadSetting(path, f"`{key}` is missing.")
    return value


def items(value: object, path: SettingPath, *, least: int, most: int) -> list[tuple[SettingPath, Any]]:
    """Each item of a list, with its path."""
    value = [] if value is None else value
    if not isinstance(value, list | tuple):
        raise BadSetting(path, "Give a list here.")
    if not least <= len(value) <= most:
        raise BadSetting(path, f"Give at least {least} and at most {most}. There are {len(value)}.")
    return [((*path, index), each) for index, each in enumerate(value)]


def text(value: object, path: SettingPath, *, longest: int, required: bool = True) -> str:
    if isinstance(value, Mapping | list | tuple):
        raise BadSetting(path, "Give one value here. Text that has a colon or starts with { needs quotes.")
    found = "" if value is None else str(value).replace("\r\n", "\n").strip()
    if required and not found:
        raise BadSetting(path, "This can't be blank.")
    if len(found) > longest:
        raise BadSetting(path, f"This has {len(found):,} characters; the limit is {longest:,}.")
    if UNSTORABLE.search(found):
        raise BadSetting(path, "This holds a character that is not text.")
    return found


def boolean(value: object, path: SettingPath) -> bool:
    if (word := str(value).strip().lower()) not in TRUE | FALSE:
        raise BadSetting(path, "Give true or false.")
    return word in TRUE

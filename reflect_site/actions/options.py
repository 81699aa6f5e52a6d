"""An input's options as plain descriptions, read from its JSON Schema. Flags, forms and keywords follow."""

from dataclasses import dataclass
from functools import cache
from inspect import get_annotations
from typing import Any

from django.utils.text import capfirst

from collection.lib.inputs import Input


@dataclass(frozen=True)
class Option:
    name: str
    label: str
    help: str
    heading: str
    default: Any
    required: bool
    schema: dict[str, Any]

    @property
    def format(self) -> str:
        """A format that `collection.lib.inputs` names, or else a JSON type."""
        return str(self.schema.get("format") or self.schema.get("type"))

    @property
    def is_the_study(self) -> bool:
        """Whether it names the study to act on, which a page and a Python method know already."""
        return self.name == "study" and self.required

    @property
    def may_be_none(self) -> bool:
        return "anyOf" in self.schema

    @property
    def is_list(self) -> bool:
        return self.schema.get("type") == "array"

    @property
    def choices(self) -> dict[Any, str]:
        return dict(zip(self.schema.get("enum", []), self.schema.get("labels", []), strict=True))

    @property
    def flag(self) -> str:
        return str(self.schema.get("flag") or f"--{self.name.replace('_', '-')}")


def described(model: type[Input], owner: type, attribute: str, properties: dict[str, Any]) -> Option:
    field = model.model_fields[attribute]
    schema = properties[name := field.alias or attribute]
    schema = schema.get("anyOf", [{}])[0] | schema  # An option that may be None has two types.
    label = field.title or capfirst(name.replace("_", " "))
    heading = schema.get("heading", vars(owner).get("heading", ""))
    default = None if field.is_required() else field.default
    return Option(name, label, field.description or "", heading, default, field.is_required(), schema)


@cache
def options_of(model: type[Input]) -> list[Option]:
    """Lists the main options, and then those of each heading. A class's own come before inherited ones."""
    properties, found = model.model_json_schema()["properties"], dict[str, Option]()
    for owner in model.__mro__:
        for attribute in filter(model.model_fields.__contains__, get_annotations(owner)):
            found.setdefault(attribute, described(model, owner, attribute, properties))
    headings = ["", *(found[attribute].heading for attribute in model.model_fields)]
    names = [each.name for each in found.values()]

    def position(option: Option) -> tuple[object, ...]:
        after = option.schema.get("after", "")
        return (
            not option.is_the_study,
            headings.index(option.heading),
            names.index(after or option.name),
            after,
        )

    return sorted(found.values(), key=position)

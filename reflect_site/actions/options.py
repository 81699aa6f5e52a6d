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


@cache
def options_of(model: type[Input]) -> list[Option]:
    """A class's own options come before those that it inherits, and the study before all."""
    properties, found = model.model_json_schema()["properties"], dict[str, Option]()
    for owner in model.__mro__:
        for attribute in filter(model.model_fields.__contains__, get_annotations(owner)):
            field = model.model_fields[attribute]
            schema = properties[name := field.alias or attribute]
            schema = schema.get("anyOf", [{}])[0] | schema  # An option that may be None has two types.
            label = field.title or capfirst(name.replace("_", " "))
            heading = schema.get("heading", vars(owner).get("heading", ""))
            default = None if field.is_required() else field.default
            described = Option(
                name, label, field.description or "", heading, default, field.is_required(), schema
            )
            found.setdefault(name, described)
    order = ["study", *found] if found.get("study") and found["study"].required else list(found)
    return sorted(
        found.values(),
        key=lambda each: (order.index(each.schema.get("after", each.name)), "after" in each.schema),
    )

"""Writes the manual's reference of commands from their own help: `python -m tools.commands`."""

import argparse
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import django
from django.core.management import BaseCommand, get_commands, load_command_class

PAGE = Path(__file__).resolve().parents[1] / "docs/reference/commands.md"
# The page's own text ends at this line, and all below it is replaced.
MARK = "<!-- `python -m tools.commands` writes the rest of this page. -->"
# The page's own text explains these once.
SWITCHES = {"--dry-run", "--yes", "--json"}
PLAIN_HEADINGS = {"positional arguments", "options", "More options"}
FEWEST_SHARED = 2


class Row(NamedTuple):
    heading: str
    option: str
    help: str


def commands() -> dict[str, BaseCommand]:
    """The actions' commands and Reflect's others, by name."""
    from reflect_site.actions import ACTIONS
    from reflect_site.management.action_command import ActionCommand

    own = (name for name, app in get_commands().items() if app == "reflect_site")
    found = {name: load_command_class("reflect_site", name) for name in own}
    return dict(sorted((found | {name: ActionCommand(action) for name, action in ACTIONS.items()}).items()))


def as_typed(argument: argparse.Action) -> str:
    value = "|".join(map(str, argument.choices or [])) or argument.dest.upper()
    value = str(argument.metavar or value) if argument.nargs != 0 else ""
    return f"{', '.join(argument.option_strings)} {value}".strip()


def described(name: str, command: BaseCommand) -> tuple[str, list[Row]]:
    """Returns the command's line of usage, and its options."""
    parser = command.create_parser("reflect", name)
    usage, switches, rows = [name], [], []
    for group in parser._action_groups:
        heading = "" if group.title in PLAIN_HEADINGS else group.title or ""
        for argument in group._group_actions:
            if argument.help == argparse.SUPPRESS or argument.dest == "help":
                continue
            typed = as_typed(argument)
            if typed in SWITCHES:
                switches.append(f"[{typed}]")
                continue
            if argument.required or not argument.option_strings:
                usage.append(typed if argument.required else f"[{typed}]")
            if argument.option_strings or (argument.help and typed != "STUDY"):
                rows.append(Row(heading, typed, (argument.help or "") % vars(argument)))
    return " ".join(usage + switches), rows


def listed(rows: list[Row]) -> Iterator[str]:
    for heading in dict.fromkeys(["", *(row.heading for row in rows)]):
        if heading:
            yield f"- {heading}"
        for row in (row for row in rows if row.heading == heading):
            yield f"{'  ' * bool(heading)}- `{row.option}` {row.help}".rstrip()
    yield ""


def shared_lists(options: dict[str, list[Row]]) -> dict[tuple[str, ...], list[Row]]:
    """Groups the options that several commands have alike, by those commands."""
    groups = defaultdict(list)
    for row in dict.fromkeys(row for rows in options.values() for row in rows):
        groups[tuple(name for name, rows in options.items() if row in rows)].append(row)
    return {names: rows for names, rows in groups.items() if len(names) > 1 and len(rows) >= FEWEST_SHARED}


def lines() -> Iterator[str]:
    found = commands()
    descriptions = {name: described(name, command) for name, command in found.items()}
    options = {name: rows for name, (_, rows) in descriptions.items()}
    shared = shared_lists(options)
    yield from ["## Each command", ""]
    for name, command in found.items():
        lists = [names for names in shared if name in names]
        links = [f"[these options](#for-{'-'.join(names)})" for names in lists]
        more = f" It takes {' and '.join(links)}." if links else ""
        yield from [f"### `{name}`", "", f"`{descriptions[name][0]}`: {command.help}{more}", ""]
        if own := [row for row in options[name] if not any(row in shared[names] for names in lists)]:
            yield from listed(own)
    yield from ["## Shared options", ""]
    for names, rows in shared.items():
        yield from [f"### For {', '.join(names)}", "", *listed(rows)]


def page() -> str:
    """The page as it should be."""
    return "\n".join([PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK, "", *lines()])


if __name__ == "__main__":
    with TemporaryDirectory() as home:
        os.environ |= {"DJANGO_SETTINGS_MODULE": "reflect_site.settings", "REFLECT_HOME": home}
        django.setup()
        PAGE.write_text(page(), encoding="utf-8")

"""Shows on a page the messages that are written once, as plain text, for every caller."""

import re
from itertools import groupby

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString


def with_names(line: str) -> SafeString:
    """Sets what stands between backticks, such as a column's name, as code."""
    parts = re.split(r"`([^`]+)`", line)
    pairs = zip(parts[:-1:2], parts[1::2], strict=True)
    return format_html("{}{}", format_html_join("", "{}<code>{}</code>", pairs), parts[-1])


def as_prose(text: object) -> SafeString:
    """Makes a paragraph of each line, and a list of indented ones."""
    blocks = []
    for is_list, group in groupby(filter(str.strip, str(text).splitlines()), lambda line: line[0] == " "):
        lines = [[with_names(line.strip())] for line in group]
        html = format_html_join("\n", "<li>{}</li>" if is_list else "<p>{}</p>", lines)
        blocks.append([format_html("<ul>{}</ul>", html) if is_list else html])
    return format_html_join("\n", "{}", blocks)

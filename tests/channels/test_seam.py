"""Code outside `collection/channels/` asks for a channel's traits, and never for its name."""

import re

from collection.channels import CHANNELS, PLATFORMS
from tests.support.site import ROOT

FOLDERS = ["collection", "quality", "evaluation", "conversation", "reflect_site", "reflect", "templates"]
NAMED = re.compile(
    rf"""["']({"|".join(PLATFORMS)})["']"""
    # "link" is also a plain word, so it counts only where it is compared or stands for a channel.
    rf"""|([=!]= ?|channel\w*["']?\]? ?(=|:|,|in) ?[\[({{]?|CHANNELS\[)["']({"|".join(CHANNELS)})["']"""
    rf"""|channels\.({"|".join(PLATFORMS)})\b|[=!]= ?LINK\b|channel=LINK\b"""
)


def test_no_channel_is_named_outside_the_seam():
    paths = [
        path
        for folder in FOLDERS
        for path in (ROOT / folder).rglob("*")
        if path.suffix in {".py", ".html", ".jinja"}
        and not {"channels", "migrations"} & set(path.relative_to(ROOT).parts)
    ]
    assert len(paths) > 300
    found = {str(path): named[0] for path in paths if (named := NAMED.search(path.read_text("utf-8")))}
    assert found == {}

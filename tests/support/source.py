"""The project's source, for the tests that hold it to a rule."""

from functools import cache

from tests.support.site import ROOT

PACKAGES = ["collection", "quality", "evaluation", "conversation", "reflect_site", "reflect"]


@cache
def source_files():
    """Each Python file's text by its path, without the migrations."""
    paths = (path for package in PACKAGES for path in sorted((ROOT / package).rglob("*.py")))
    return {
        path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
        for path in paths
        if path.parent.name != "migrations"
    }

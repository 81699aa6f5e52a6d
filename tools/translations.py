"""Updates each catalogue from the source, and compiles it: `python -m tools.translations [CODE]`."""

import sys
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import yaml
from babel.messages import Catalog, extract, mofile, pofile

ROOT = Path(__file__).resolve().parents[1]
LOCALES = ROOT / "collection" / "locale"
METHODS = [
    ("collection/**.py", "python"),
    ("conversation/**.py", "python"),
    ("evaluation/**.py", "python"),
    ("quality/**.py", "python"),
    ("templates/work/*.jinja", "jinja2.ext:babel_extract"),
]
RUBRIC_TEXTS = ["question", "definition", "yes_example", "no_example", "low_label", "high_label"]
# A rater sees options under the names that the results use. These rubrics are for writers.
WITH_TRANSLATED_OPTIONS = ["about_you", "intent"]
KEYWORDS = extract.DEFAULT_KEYWORDS | {"gettext_lazy": None, "gettext_noop": None}


def messages() -> Iterator[str | tuple[str, ...]]:
    for pattern, method in METHODS:
        for path in sorted(ROOT.glob(pattern.replace("**", "**/*"))):
            yield from (found[1] for found in extract.extract_from_file(method, path, KEYWORDS))

    for path in sorted((ROOT / "evaluation" / "ratings" / "shipped_rubrics").glob("*.yaml")):
        rubric = yaml.safe_load(path.read_text(encoding="utf-8"))
        yield rubric["introduction"].strip()
        yield from (each[key].strip() for each in rubric["criteria"] for key in RUBRIC_TEXTS if key in each)
        if path.stem in WITH_TRANSLATED_OPTIONS:
            yield from (option for each in rubric["criteria"] for option in each.get("options", []))

    for path in sorted((ROOT / "collection" / "studies" / "designs").glob("*.yaml")):
        yield from (each["text"] for each in yaml.safe_load(path.read_text(encoding="utf-8"))["questions"])


def template() -> Catalog:
    catalog = Catalog(project="Reflect", fuzzy=False)
    for message in messages():
        catalog.add(message)
    return catalog


def read(path: Path) -> Catalog:
    with path.open("rb") as file:
        return pofile.read_po(file, locale=path.parents[1].name)


def compiled(catalog: Catalog) -> bytes:
    mofile.write_mo(content := BytesIO(), catalog)
    return content.getvalue()


def update(path: Path, source: Catalog) -> None:
    catalog = read(path) if path.exists() else Catalog(path.parents[1].name, project="Reflect", fuzzy=False)
    catalog.update(source, no_fuzzy_matching=True, update_creation_date=False)
    catalog.header_comment = "# What workers read. The shipped translations are model-translated."
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        pofile.write_po(file, catalog, width=0, no_location=True, ignore_obsolete=True)
    path.with_suffix(".mo").write_bytes(compiled(read(path)))


if __name__ == "__main__":
    source = template()
    for name in {*sys.argv[1:], *(folder.name for folder in LOCALES.glob("*/"))}:
        update(LOCALES / name / "LC_MESSAGES" / "django.po", source)

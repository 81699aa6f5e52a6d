"""A folder for the Hugging Face Hub: the splits, a data set card and Croissant metadata."""

import hashlib
import json
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, cast

from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.text import slugify

from collection.lib.atomic_files import whole_folder
from collection.lib.errors import ReflectError
from collection.lib.shown_fields import CONTEXT as CONTEXT_FIELD
from collection.lib.shown_fields import plain_name
from collection.models import Study
from collection.models.dialogues import RESPONDER
from quality.export.card import updated_card
from quality.export.extras import Extras
from quality.export.json_lines import json_line
from quality.export.records import Record
from quality.export.sets import reflect_records
from quality.export.splits import PERCENT_IN_SPLIT, splits
from quality.reports.authors import has_drafts, has_model_authors, has_model_turns
from quality.reports.disclosure import disclosure

CARD, CROISSANT = "README.md", "croissant.json"
# A researcher may add these, and a later export keeps them.
ADDED_FILES = ["LICENSE", "LICENSE.md", "LICENSE.txt", "CITATION.cff"]
RELEASE_FILES = {
    CARD,
    CROISSANT,
    *ADDED_FILES,
    "data",
    *(f"data/{split}.jsonl" for split in PERCENT_IN_SPLIT),
}
CROISSANT_TERMS = [
    "citeAs", "column", "extract", "field", "fileProperty", "fileObject", "fileSet", "format", "includes",
    "isLiveDataset", "jsonPath", "key", "md5", "parentField", "path", "recordSet", "references", "regex",
    "repeated", "replace", "samplingRate", "equivalentProperty", "separator", "source", "subField",
    "transform",
]  # fmt: skip
CROISSANT_TYPES = {"bool": "sc:Boolean", "int": "sc:Integer"}
ORIGIN_MEANINGS = {
    "author": "Who wrote that answer: a person, or the model named",
    "draft_use": "What its worker did with a model's draft: accepted, edited or written_anew",
    "draft": "That draft, which is model-written",
    "drafted_by": "The model that wrote the draft",
}
CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{term: f"cr:{term}" for term in CROISSANT_TERMS},
}


def uniform(record: Record, names: set[str]) -> Record:
    """Gives a record the same fields and types as every other, which the Hub's loader needs."""
    if "metadata" in names:
        record["metadata"] = json.dumps(record.get("metadata", {}), ensure_ascii=False)
    if "authors" in names:
        record = {"authors": [], "original_author": None} | record
    if "speakers" in names and "speakers" not in record:
        pair = [record["speaker"], RESPONDER]
        record["speakers"] = [pair[n % 2] for n, _ in enumerate(cast(list[str], record["utterances"]))]
        record["responder"] = RESPONDER
    return record


def columns(study: Study) -> list[tuple[str, str, str]]:
    """Each field's name, type (string, list, int or bool) and meaning."""
    extras, shown = Extras(study), [name for name in study.show if plain_name(name) != CONTEXT_FIELD]
    seen = "did not see" if len(shown) == len(study.show) else "saw"
    found = [
        ("id", "string", "The dialogue's id"),
        ("context", "string", f"The event that the dialogue is about, which workers {seen}"),
        ("speaker", "string", "Who speaks the last turn that workers saw"),
        ("dialogue", "string", "The turns that workers saw, with names, as HTML with br tags"),
        ("utterances", "list", "The same turns as a list"),
        ("original_response", "string", "The source dialogue's next turn, if known"),
    ]
    if study.responder or study.dialogues.exclude(speakers=[]).exists():
        found.append(("speakers", "list", "Who speaks each of those turns"))
        found.append(("responder", "string", "Who replies"))
    if study.dialogues.exclude(authors=[]).exists():
        found.append(("authors", "list", "Who wrote each of those turns: a person, or the model named"))
        found.append(("original_author", "string", "Who wrote the original response"))
    if study.dialogues.exclude(metadata={}).exists():
        also = f". Of these, workers saw: {', '.join(shown)}" if shown else ""
        found.append(("metadata", "string", f"The source record's other fields, as JSON{also}"))
    if study.has_cuts:
        found.append(("cut_of", "string", "The id that all records of one conversation share"))
    if extras.has_sets:
        found.append(("set", "int", "Which of the dialogue's sets of inferences this is, from 1"))
    for question in study.questions.all():
        number = question.position
        found.append((f"reaction_{number}", "string", f"The kept answer, if any, to: {question.text}"))
        found.append((f"responses_{number}", "list", "The responses that are based on it"))
        if study.conditions:
            found.append((f"conditions_{number}", "list", "The condition of each of those responses"))
        found += [(f"{name}_{number}", "string", ORIGIN_MEANINGS[name]) for name in extras.origin]
    if study.has_control:
        found.append(("control_responses", "list", "Replies by workers who were shown no inference"))
        found.append(("control_conditions", "list", "The condition of each of those replies"))
    return found + ([("simulated", "bool", "The record is not people's work")] if study.simulated else [])


@contextmanager
def release_folder(path: Path, *, creator: str, url: str) -> Iterator[Path]:
    """Yields a folder for a fresh release. That takes the place of an earlier one, and keeps its edits."""
    with whole_folder(path, may_replace=RELEASE_FILES) as folder:
        try:
            card = earlier_text(path / CARD)
            described = dict(json.loads(earlier_text(path / CROISSANT) or "{}"))
        except (ValueError, TypeError) as error:
            raise ReflectError(
                f"Nothing was written, because the edits in {path} can't be read ({error}). "
                f"{CARD} must be UTF-8, and {CROISSANT} a JSON object."
            ) from error
        yield folder
        for name in ADDED_FILES:
            if (path / name).exists():
                shutil.copy2(path / name, folder)
        if card:
            (folder / CARD).write_text(updated_card(card, earlier_text(folder / CARD)), encoding="utf-8")
        if creator:
            described["creator"] = organisation(creator)
        # What people have described outranks all but the date and the files.
        fresh = json.loads(earlier_text(folder / CROISSANT))
        renewed = {key: fresh.pop(key) for key in ("datePublished", "distribution", "recordSet")}
        write_croissant(folder, fresh | described | ({"url": url} if url else {}) | renewed)


def write_croissant(folder: Path, metadata: dict[str, Any]) -> None:
    (folder / CROISSANT).write_text(json.dumps(metadata, indent=2) + "\n", encoding="utf-8")


def earlier_text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig") if path.exists() else ""


def write_release(study: Study, folder: Path) -> int:
    """Fills an empty folder, and returns the number of records."""
    (folder / "data").mkdir()
    stored, sizes = splits(study), Counter[str]()
    split_of = stored.offered
    if not split_of:
        raise ReflectError("No dialogue has its inferences yet, so there is nothing to release.")
    # An empty split would make the Hub's loader fail, so it gets no file.
    filled = set(split_of.values())
    paths = {name: folder / "data" / f"{name}.jsonl" for name in PERCENT_IN_SPLIT if name in filled}
    names = {name for name, _, _ in columns(study)}
    with ExitStack() as stack:
        files = {
            name: stack.enter_context(path.open("w", encoding="utf-8", newline=""))
            for name, path in paths.items()
        }
        for record in reflect_records(study):
            if split := split_of.get(str(record["id"])):
                files[split].write(json_line(study, uniform(record, names)))
                sizes[split] += 1
    context = {
        "facts": disclosure(study),
        "title": json.dumps(study.name),
        "columns": columns(study),
        "has_model_authors": has_model_authors(study),
        "has_model_turns": has_model_turns(study),
        "has_drafts": has_drafts(study),
        "has_control": study.has_control,
        "splits": [(name, sizes[name]) for name in paths],
        "set_aside": len(stored.set_aside),
    }
    (folder / CARD).write_text(render_to_string("export/card.md", context), encoding="utf-8")
    write_croissant(folder, croissant(study, paths))
    return sizes.total()


def organisation(name: str) -> dict[str, str]:
    return {"@type": "sc:Organization", "name": name}


def croissant(study: Study, paths: dict[str, Path]) -> dict[str, object]:
    mark = " A control's replies, which were written without inferences, stand apart." * study.has_control
    mark += " It is simulated, and not people's work." * study.simulated
    return {
        "@context": CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": slugify(study.name) or "reflect",
        "description": f"Dialogues with inferences about the speakers, and responses based on each.{mark}",
        "inLanguage": study.language,
        "version": "1.0.0",
        "url": f"https://huggingface.co/datasets/OWNER/{slugify(study.name) or 'reflect'}",
        "creator": organisation("[To fill in]"),
        "datePublished": timezone.now().date().isoformat(),
        "distribution": [
            {
                "@type": "cr:FileObject",
                "@id": f"{split}.jsonl",
                "name": f"{split}.jsonl",
                "contentUrl": f"data/{split}.jsonl",
                "encodingFormat": "application/jsonlines",
                "sha256": sha256_of(path),
            }
            for split, path in paths.items()
        ],
        "recordSet": [
            {
                "@type": "cr:RecordSet",
                "@id": split,
                "name": split,
                "field": [croissant_field(split, *column) for column in columns(study)],
            }
            for split in paths
        ],
    }


def croissant_field(split: str, name: str, kind: str, meaning: str) -> dict[str, object]:
    return {
        "@type": "cr:Field",
        "@id": f"{split}/{name}",
        "name": name,
        "description": meaning,
        "dataType": CROISSANT_TYPES.get(kind, "sc:Text"),
        "source": {"fileObject": {"@id": f"{split}.jsonl"}, "extract": {"column": name}},
        **({"repeated": True} if kind == "list" else {}),
    }


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

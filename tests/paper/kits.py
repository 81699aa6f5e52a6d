"""Ways to a rated study, and to its kit's compiled pages. Every label here is scripted."""

import csv
import json
import random
import re
import shutil
import subprocess

import pytest

from tests.figures.rounds import word, work_on_latest_batch
from tests.support.studies import run


def tool(name, *arguments, cwd=None):
    if not shutil.which(name):
        pytest.skip(f"{name} is not on the PATH")
    done = subprocess.run(
        [name, *map(str, arguments)], cwd=cwd, capture_output=True, timeout=120, check=False
    )
    output = done.stdout.decode(errors="replace")
    assert done.returncode == 0, output[-2000:]
    return output


def compiled(folder, name="main"):
    """Returns the PDF's text. Nothing may be lost, or stick out of its column or page by over a point."""
    log = tool("pdflatex", "-interaction=nonstopmode", "-halt-on-error", f"{name}.tex", cwd=folder)
    overfull = [each for each in re.findall(r"Overfull \\[hv]box \(([\d.]+)pt.*", log) if float(each) > 1]
    assert not overfull, log
    assert "Float too large" not in log
    assert "Missing character" not in (folder / f"{name}.log").read_text(errors="replace")
    return " ".join(tool("pdftotext", "-raw", folder / f"{name}.pdf", "-").split())


def kit_in(folder, name="s"):
    run("report", name, "-o", f"{folder}/")
    return folder


def table(folder, name):
    with (folder / "tables" / f"{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def load_collected(folder, records, name="s"):
    """Loads records in the released file's form, and marks the study as simulated."""
    path = folder / "collected.json"
    path.write_text(json.dumps([each | {"simulated": True} for each in records]))
    run("load", name, path)


def collected(count):
    return [
        {"dialogue": f"<br>Sam: I got job number {n}.<br>", "speaker": "Sam"}
        | {"utterances": [f"I got job number {n}."]}
        | {f"reaction_{q}": f"Guess {q} about {n}" for q in range(1, 6)}
        | {
            f"responses_{q}": [f"Reply {r} to guess {q} about {n}." for r in range(2)]
            + ["Well done."] * bool((n + q) % 4)
            + ["New reaction: glad || Response based on new reaction: Good."] * (not (n + q) % 4)
            for q in range(1, 6)
        }
        for n in range(count)
    ]


def rate_by_script(chances, *options, raters=3, name="s"):
    """Opens a round, whose scripted raters pass an item with its system's chance, and mostly agree."""
    run("rate", name, "--raters", raters, "--yes", *options)
    for rater in range(raters):

        def answer(item, key, rater=rater):
            about = f"{item.dialogue.public_id} {item.system} {item.text} {key}"
            passes = random.Random(about).random() < chances[item.system]
            return word(passes != (random.Random(f"{about} {rater}").random() < 0.06))

        work_on_latest_batch(answer, name=f"scripted-rater-{rater}")


def in_two_columns(folder, inputs):
    """Writes paper.tex, which has an ACL paper's columns and the packages that the kit's README names."""
    preamble = r"""\documentclass[11pt,a4paper,twocolumn]{article}\usepackage[T1]{fontenc}\usepackage{lmodern}
        \usepackage[margin=2.5cm,columnsep=0.6cm]{geometry}\usepackage{booktabs,graphicx}\sloppy"""
    body = "".join(rf"\input{{{name}}}\clearpage " for name in inputs)
    (folder / "paper.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}")
    return folder

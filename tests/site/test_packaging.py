import json
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import distributions

import httpx
import pytest
from jupyter_client.manager import start_new_kernel
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from tests.support.people import Person, over_http
from tests.support.processes import stop
from tests.support.site import ROOT
from tests.support.source import source_files
from tests.support.talks import Talker, finish_talk

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
# Where the pins are made. Another platform adds a few packages of its own.
PINNED_ON = {"sys_platform": "linux", "platform_system": "Linux", "python_full_version": "3.11.9"}
# pip freeze leaves setuptools out, and the rest come only with torch's CUDA build.
NEVER_PINNED = re.compile(r"setuptools|triton|(cuda|nvidia)-.*")

NOTEBOOK_CELL = """
import reflect

study = reflect.study("pilot")
study.load("dialogues.csv")
url = study.launch(stage=1).url
print(json.dumps([reflect.__file__, url, study.status()["base_turns"], list(study.export("flat"))]))
"""


@pytest.fixture
def installed(empty_site):
    """An installation from the built wheel, outside the checkout."""
    site = empty_site
    source, target = site.folder / "source", site.folder / "installed"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", target, source], check=True)
    site.command, site.env["PYTHONPATH"] = [target / "bin" / "reflect"], str(target)
    assert str(target) in site.run("diffsettings").stdout.partition("FIXTURES_DIR")[2].splitlines()[0]
    return site


@pytest.mark.once
def test_the_python_api_runs_in_a_notebooks_kernel(installed):
    rows = "context,speaker,turn_1,turn_2\nSam got a dog.,Sam,I have a puppy!,How sweet.\n"
    (installed.folder / "dialogues.csv").write_text(rows)
    kernel, client = start_new_kernel(env=installed.env, cwd=installed.folder, startup_timeout=120)
    try:
        shown = []
        cell = f"import asyncio, json; asyncio.get_running_loop(){NOTEBOOK_CELL}"
        reply = client.execute_interactive(cell, output_hook=shown.append, timeout=600)
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
    assert reply["content"]["status"] == "ok", reply["content"]
    printed = "".join(each["content"]["text"] for each in shown if each["content"].get("name") == "stdout")
    module, url, base_turns, flat = json.loads(printed)
    assert module.startswith(installed.env["PYTHONPATH"])
    assert (url, base_turns["selected"], flat) == (installed.status("pilot")["batches"][0]["url"], 1, [])


@pytest.mark.once
def test_the_built_wheel_runs_the_demo_outside_the_checkout(installed):
    site = installed
    printed = site.serve("demo")
    assert httpx.get(f"{site.url}/static/reflect/work.css", trust_env=False).status_code == 200
    for stage, link in re.findall(r"Try Stage (\d): (\S+)", printed):
        assert Person(over_http()).join(link, f"person{stage}").page.stage == int(stage)
    assert [batch["held"] for batch in site.status("demo")["batches"]] == [1, 1]
    assert site.status("demo")["inferences"]["total"] == 25
    assert all(record["score"] for record in site.export("--format", "dialogues", study="demo"))

    finish_talk(*(Talker(over_http()).arrive(link) for link in re.findall(r"\S+\?worker=\w+", printed)))
    [talk] = site.export("--format", "conversations", study="demo-conversations")
    assert (talk["finished"], talk["simulated"]) == (True, True)

    finished = site.status("demo-finished")
    assert (finished["votes"], finished["inferences"]["filtered"]) == (120, 3)
    assert finished["spot_checks"]["sampled"] == 6
    assert [record["simulated"] for record in site.export(study="demo-finished")] == [True] * 8

    [rated] = json.loads(site.run("ratings", "demo-finished", "--json").stdout)["rounds"]
    assert rated["contexts"] == rated["contexts_finished"] == 8

    site.run("load", "german", ROOT / "fixtures" / "dialogues.jsonl", "--language", "de")
    assert "Was könnte" in site.run("settings", "german").stdout

    stop(site.server)
    assert re.search(r"Password: (\w+)", printed)[1] in site.serve("demo")
    assert site.status("demo-finished")["votes"] == 120


def test_the_constraints_name_versions_only():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    assert "torch==2.13.0" in lines
    assert all(re.fullmatch(r"[\w.-]+==[\w.]+", line) for line in lines)


def test_every_package_that_the_project_brings_is_pinned_to_a_version_that_fits():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = {canonicalize_name(name): version for name, version in (line.split("==") for line in lines)}
    installed = {canonicalize_name(each.name): each for each in distributions()}
    groups = [PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()]
    waiting, seen, unpinned = [(line, "") for group in groups for line in group], set(), set()
    while waiting:
        line, extra = waiting.pop()
        wanted = Requirement(line)
        name = canonicalize_name(wanted.name)
        applies = not wanted.marker or wanted.marker.evaluate(PINNED_ON | {"extra": extra})
        if not applies or NEVER_PINNED.fullmatch(name) or line in seen:
            continue
        seen.add(line)
        if name not in pins or pins[name] not in wanted.specifier:
            unpinned.add(line)
        if name in installed:
            waiting += [
                (each, own) for each in installed[name].requires or [] for own in ["", *wanted.extras]
            ]
    assert len(seen) > 100
    assert unpinned == set()


def instructions():
    files = [ROOT / "README.md", ROOT / "Makefile", ROOT / "Dockerfile", *ROOT.glob("docs/**/*.md")]
    return [each.read_text(encoding="utf-8") for each in [*files, *ROOT.glob("templates/**/*.*")]]


def test_nothing_says_to_install_the_project_by_a_name_that_a_stranger_could_take():
    texts = [*instructions(), *source_files().values()]
    commands = [each for text in texts for each in re.findall(r"pip install[^`\n]*", text)]
    assert len(commands) > 5
    assert [each for each in commands if re.search(r"[ '\"]reflect", each, re.IGNORECASE)] == []


def test_the_python_versions_are_the_same_wherever_they_are_stated():
    allowed = [minor for minor in range(30) if f"3.{minor}" in SpecifierSet(PROJECT["requires-python"])]
    first, last = allowed[0], allowed[-1]
    stated = {
        each for text in instructions() for each in re.findall(r"Python 3\.\d+ (?:to|or) [\w.]*\w", text)
    }
    assert stated == {f"Python 3.{first} to 3.{last}"}
    assert f"(3, {first}) <= sys.version_info[:2] <= (3, {last})" in (ROOT / "Makefile").read_text()
    assert int(re.match(r"FROM python:3\.(\d+)", (ROOT / "Dockerfile").read_text())[1]) in allowed


def test_the_image_has_every_extra_that_a_user_needs():
    extras = re.search(r'pip install .*"\.\[(.+)\]"', (ROOT / "Dockerfile").read_text())[1]
    assert set(extras.split(",")) == PROJECT["optional-dependencies"].keys() - {"dev"}

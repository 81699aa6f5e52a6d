import json
import re
import shutil
import subprocess
import sys

import httpx
import pytest

from tests.support.people import Person, over_http
from tests.support.processes import stop
from tests.support.site import ROOT


@pytest.mark.once
def test_the_built_wheel_runs_the_demo_outside_the_checkout(empty_site):
    site = empty_site
    source, target = site.folder / "source", site.folder / "installed"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", target, source], check=True)
    site.command, site.env["PYTHONPATH"] = [target / "bin" / "reflect"], str(target)
    assert str(target) in site.run("diffsettings").stdout.partition("FIXTURES_DIR")[2].splitlines()[0]

    printed = site.serve("demo")
    assert httpx.get(f"{site.url}/static/reflect/work.css", trust_env=False).status_code == 200
    for stage, link in re.findall(r"Try Stage (\d): (\S+)", printed):
        assert Person(over_http()).join(link, f"person{stage}").page.stage == int(stage)
    assert [batch["held"] for batch in site.status("demo")["batches"]] == [1, 1]
    assert site.status("demo")["inferences"]["total"] == 25
    assert all(record["score"] for record in site.export("--format", "dialogues", study="demo"))

    finished = site.status("demo-finished")
    assert (finished["votes"], finished["inferences"]["filtered"]) == (120, 3)
    assert finished["spot_checks"]["sampled"] == 6
    assert [record["simulated"] for record in site.export(study="demo-finished")] == [True] * 8

    [rated] = json.loads(site.run("ratings", "demo-finished", "--json").stdout)["rounds"]
    assert rated["contexts"] == rated["contexts_finished"] == 8

    stop(site.server)
    assert re.search(r"Password: (\w+)", printed)[1] in site.serve("demo")
    assert site.status("demo-finished")["votes"] == 120


def test_the_constraints_name_versions_only():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    assert "torch==2.13.0" in lines
    assert all(re.fullmatch(r"[\w.-]+==[\w.]+", line) for line in lines)

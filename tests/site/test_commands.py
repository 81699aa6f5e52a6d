import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.people import Person, answers, over_http
from tests.support.processes import wait_until
from tests.support.studies import dialogue, write_jsonl


def test_commands_started_together_ready_one_empty_home(empty_site):
    site = empty_site
    files = [write_jsonl(site.folder / f"{n}.jsonl", [dialogue(n)]) for n in range(3)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda file: site.run("load", "s", file), files))
    assert site.status()["dialogues"] == 3
    assert (site.folder / "home" / "secret_key").stat().st_mode & 0o077 == 0


@pytest.mark.once
def test_a_mistake_gets_one_plain_message(site):
    (site.folder / "file").touch()
    mistakes = [
        ({}, ["status", "nope"], "no study named"),
        ({}, ["load", "s", "missing.json"], "can't be read"),
        ({"REFLECT_PUBLIC_URL": "example.org"}, ["sweep"], "REFLECT_PUBLIC_URL must be"),
        ({"REFLECT_PUBLIC_URL": "http://[::1"}, ["sweep"], "can't be read"),
        ({}, ["status", "caf\udce9"], "not UTF-8"),
        ({"REFLECT_HOME": str(site.folder / "file")}, ["sweep"], "REFLECT_HOME"),
        ({"DATABASE_URL": f"postgresql:///x?host={site.folder}"}, ["sweep"], "database can't be used"),
    ]
    env = site.env
    for change, arguments, message in mistakes:
        site.env = env | change
        result = site.run(*arguments, ok=False)
        assert (result.stdout, message in result.stderr) == ("", True)


@pytest.mark.once
def test_the_password_is_printed_once_and_a_restart_carries_on(site):
    site.run("load", "s", write_jsonl(site.folder / "d.jsonl", [dialogue(1)]))
    assert re.search(r"Password: \w{20}", site.serve())
    port = site.url.rpartition(":")[2]
    assert "Can't listen" in site.run("serve", "--port", port, ok=False).stderr
    person = Person(over_http()).join(site.launch(1), "ann")
    site.server.kill()
    site.server.wait()
    assert "Password" not in site.serve(port=port)
    person.submit(answers())
    assert site.status()["inferences"]["total"] == 5
    assert httpx.get(site.url, headers={"Host": "other.example"}, trust_env=False).status_code == 400
    site.server.terminate()
    assert site.server.wait(60) == 0


@pytest.mark.once
def test_the_server_sweeps_by_itself(site):
    site.run("load", "s", write_jsonl(site.folder / "d.jsonl", [dialogue(1)]))
    site.env["REFLECT_SWEEP_SECONDS"] = "1"
    site.serve()
    for stage, name in [(1, "ann"), (2, "bob"), (2, "cy")]:
        Person(over_http()).join(site.launch(stage), name).work_to_the_end(name)
    assert wait_until(lambda: site.status()["spot_checks"]["sampled"], "the sample") == 1


@pytest.mark.once
def test_links_follow_the_public_address(site):
    site.env["REFLECT_PUBLIC_URL"] = "https://reflect.example.org/"
    site.run("load", "s", write_jsonl(site.folder / "d.jsonl", [dialogue(1)]))
    assert re.fullmatch(r"https://reflect\.example\.org/work/\w+/", site.launch(1))
    site.run("check", "--deploy", "--fail-level", "WARNING")


@pytest.mark.once
def test_serving_never_imports_torch(site):
    program = "import sys, reflect_site.wsgi, reflect_site.urls, reflect_site.server; print(*sys.modules)"
    modules = subprocess.check_output([site.command[0], "-c", program], env=site.env, text=True).split()
    assert "collection.views.task" in modules
    assert "torch" not in modules

import re
import socket
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from urllib.parse import urlsplit

import httpx
import pytest
import yaml
from django.core.exceptions import ImproperlyConfigured
from django.core.handlers.wsgi import WSGIHandler
from django.test import Client

from collection.lib.errors import ReflectError
from reflect_site.environment import REFUSES_OTHERS_FILE, checked_frame_ancestors, checked_proxies
from reflect_site.health import check_public_url
from tests.support.processes import free_port, wait_until
from tests.support.site import ROOT
from tests.support.studies import dialogue, write_jsonl

HOST = "reflect.example.org"
PUBLIC_URL = f"https://{HOST}"
INNER_PROXY, BALANCER, VISITOR, STRANGER = "172.18.0.2", "10.0.0.5", "198.51.100.7", "203.0.113.9"
LOGGED_IN, WRONG_PASSWORD, LOCKED_OUT = 302, 200, 429


@pytest.fixture
def public(settings, transactional_db):
    settings.PUBLIC_URL = PUBLIC_URL
    settings.ALLOWED_HOSTS = [HOST, "127.0.0.1"]
    return settings


@pytest.fixture
def behind_proxy(monkeypatch):
    """Sends `doctor`'s requests into this process, as an inner proxy with these headers would."""

    def behind_proxy(**headers):
        transport = httpx.WSGITransport(WSGIHandler(), remote_addr=INNER_PROXY)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        client = httpx.Client(transport=transport, headers=headers, follow_redirects=True, trust_env=False)
        monkeypatch.setattr(httpx, "get", client.get)
        return client

    return behind_proxy


def log_in(forwarded_for, password, peer=INNER_PROXY):
    client = Client(REMOTE_ADDR=peer, headers={"Host": HOST, "X-Forwarded-For": forwarded_for})
    return client.post("/admin/login/", {"username": "admin", "password": password}).status_code


@pytest.mark.parametrize(
    ("guesser", "same_guesser", "other"),
    [
        (STRANGER, f"{VISITOR}, {STRANGER}", VISITOR),
        (f"{STRANGER}, {BALANCER}", f"{STRANGER}:4711, {BALANCER}", f"{VISITOR}, {BALANCER}"),
        ("2001:db8:0:1::1", "[2001:db8:0:1::2]:4711", "2001:db8:0:2::1"),
        (STRANGER, f"::ffff:{STRANGER}", f"::ffff:{VISITOR}"),
    ],
)
def test_wrong_passwords_lock_out_only_their_sender(public, admin_user, guesser, same_guesser, other):
    public.TRUSTED_PROXIES = checked_proxies("10.0.0.0/24")
    assert [log_in(guesser, "wrong") for _ in range(5)] == [WRONG_PASSWORD] * 4 + [LOCKED_OUT]
    assert log_in(same_guesser, "password") == LOCKED_OUT
    assert log_in(other, "password") == LOGGED_IN


def test_only_a_proxy_is_believed_about_the_sender(public, admin_user):
    statuses = [log_in(f"198.51.100.{n}", "wrong", peer="100.64.0.1") for n in range(5)]
    assert statuses[-1] == LOCKED_OUT


def test_plain_http_is_sent_to_the_same_page_over_https(public):
    plain, secure = (Client(headers={"Host": HOST, "X-Forwarded-Proto": each}) for each in ("http", "https"))
    detour = plain.get("/work/abc/?worker=a%26b")["Location"]
    assert detour.startswith(f"{PUBLIC_URL}/")
    assert secure.get(detour)["Location"] == f"{PUBLIC_URL}/work/abc/?worker=a%26b"
    assert urlsplit(secure.get("/to-https//other.example/")["Location"]).hostname == HOST
    assert plain.get("/health/").status_code == 200


def test_a_load_balancer_works_once_the_page_and_doctor_have_named_its_setting(public, behind_proxy):
    browser = behind_proxy(x_forwarded_proto="http", x_forwarded_for=f"{VISITOR}, {BALANCER}")
    remedy = f"REFLECT_TRUSTED_PROXIES.*{BALANCER}"
    assert re.search(remedy, browser.get(f"{PUBLIC_URL}/admin/").text)
    with pytest.raises(ReflectError, match=remedy):
        check_public_url()

    public.TRUSTED_PROXIES = checked_proxies(BALANCER)
    assert "Log in" in browser.get(f"{PUBLIC_URL}/admin/").text
    assert check_public_url() == PUBLIC_URL


@pytest.mark.parametrize(
    ("headers", "remedy"),
    [
        ({"x_forwarded_for": f"{VISITOR}, {BALANCER}"}, f"Add the proxy at {BALANCER}"),
        ({"x_forwarded_proto": "https"}, "send X-Forwarded-For"),
        ({"host": "127.0.0.1:8000"}, "send X-Forwarded-For"),
        ({"host": "web:8000"}, "pass the Host header on"),
    ],
)
def test_doctor_finds_a_proxy_that_hides_the_visitor_or_the_host(public, behind_proxy, headers, remedy):
    behind_proxy(**headers)
    with pytest.raises(ReflectError, match=remedy):
        check_public_url()


def test_a_visitor_at_a_lan_address_is_told_the_setting_and_so_is_doctor(
    settings, tmp_path, transactional_db, behind_proxy, caplog
):
    settings.REFLECT_HOME = tmp_path
    browser = behind_proxy()
    assert "this computer only" in check_public_url()
    page = browser.get("http://192.168.1.20:8000/admin/")
    assert (page.status_code, "REFLECT_PUBLIC_URL" in page.text) == (400, True)
    assert ("REFLECT_PUBLIC_URL" in caplog.text, "ALLOWED_HOSTS" in caplog.text) == (True, False)
    with pytest.raises(ReflectError, match="refuses them"):
        check_public_url()


def test_a_form_from_an_unnamed_tunnel_is_told_the_setting(db):
    page = Client(enforce_csrf_checks=True).post("/admin/login/", headers={"Origin": PUBLIC_URL})
    assert (page.status_code, "REFLECT_PUBLIC_URL" in page.text) == (403, True)


@pytest.mark.once
def test_beside_a_tunnel_the_admin_logs_in_at_either_address(site):
    site.env["REFLECT_PUBLIC_URL"] = PUBLIC_URL
    password = re.search(r"Password: (\w+)", site.serve(port=(port := free_port())))[1]
    local = f"http://127.0.0.1:{port}"
    through_tunnel = {"Host": HOST, "X-Forwarded-Proto": "https", "Origin": PUBLIC_URL}
    for headers, is_secure in [({"Origin": local}, False), (through_tunnel, True)]:
        token = httpx.get(f"{local}/admin/login/", headers=headers, trust_env=False).cookies["csrftoken"]
        form = {"username": "admin", "password": password, "csrfmiddlewaretoken": token}
        headers = headers | {"Cookie": f"csrftoken={token}"}
        answer = httpx.post(f"{local}/admin/login/", data=form, headers=headers, trust_env=False)
        assert answer.status_code == LOGGED_IN
        assert {cookie.secure for cookie in answer.cookies.jar} == {is_secure}
        assert ("Strict-Transport-Security" in answer.headers) == is_secure


@pytest.mark.once
def test_a_restart_on_this_computer_alone_clears_doctors_complaint(site):
    (site.folder / "home" / REFUSES_OTHERS_FILE).touch()
    site.serve()
    assert "this computer only" in site.run("doctor", "--only", "public url").stdout


def test_named_sites_may_frame_workers_pages_but_not_the_admin(settings, client, db):
    settings.FRAME_ANCESTORS = checked_frame_ancestors("https://survey.example.org/ https://*.example.com")
    policy = client.get("/work/unknown/")["Content-Security-Policy"]
    assert policy.endswith(" https://survey.example.org https://*.example.com")
    assert client.get("/admin/login/")["X-Frame-Options"] == "DENY"


@pytest.mark.parametrize(
    ("check", "text"),
    [
        (checked_frame_ancestors, "survey.example.org"),
        (checked_frame_ancestors, "https://a.example,https://b.example"),
        (checked_frame_ancestors, "https://a.example; script-src *"),
        (checked_proxies, "balancer.example.org"),
    ],
)
def test_a_mistyped_address_names_its_setting(check, text):
    with pytest.raises(ImproperlyConfigured, match=r"REFLECT_\w+ must be"):
        check(text)


def serve_with_file_limit(site, limit):
    site.command = ["sh", "-c", f'ulimit {limit} && exec "$@"', "sh", *site.command]
    return site.serve()


def open_connections(held, site, count):
    address = ("127.0.0.1", urlsplit(site.url).port)
    return [held.enter_context(socket.create_connection(address, timeout=60)) for _ in range(count)]


@pytest.mark.once
def test_the_server_answers_beyond_macoss_limit_of_open_files(site):
    serve_with_file_limit(site, "-S -n 256")
    with ExitStack() as held:
        open_connections(held, site, 400)
        assert httpx.get(f"{site.url}/admin/login/", trust_env=False, timeout=60).status_code == 200


@pytest.mark.once
def test_under_a_limit_that_cannot_be_raised_the_server_answers_those_that_it_took(site):
    assert "Only 156 connections" in serve_with_file_limit(site, "-n 256")
    with ExitStack() as held:
        first, *_ = open_connections(held, site, 400)
        wait_until(lambda: "reached the connection limit" in site.logged(), "a full server", seconds=60)
        first.sendall(b"GET /admin/login/ HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")
        assert b" 200 " in first.recv(20)


@pytest.mark.once
def test_redirected_output_has_the_bytes_of_a_file_where_lines_end_as_on_windows(site):
    site.run("load", "s", write_jsonl(site.folder / "d.jsonl", [dialogue(1)]))
    site.run("owed", "s", "-o", "owed.csv")
    program = r"import sys, reflect_site.cli as cli; sys.stdout.reconfigure(newline='\r\n'); cli.main()"
    printed = subprocess.check_output([sys.executable, "-c", program, "owed", "s"], env=site.env)
    assert printed.endswith(b"\r\n")
    assert printed == (site.folder / "owed.csv").read_bytes()


def test_compose_passes_on_every_setting_and_keeps_ipv6_visitors_apart():
    compose = yaml.safe_load((ROOT / "docker-compose.yml").read_text())
    read = re.findall(r'env\.\w+\("(\w+)"', (ROOT / "reflect_site/settings.py").read_text())
    table = (ROOT / "docs/operations/deploying.md").read_text().partition("## Environment variables")[2]
    documented = re.findall(r"`([A-Z]+_[A-Z_]+)`", table)
    assert "REFLECT_FLAGS" in set(read) & set(documented)
    for name in ("migrate", "web", "worker", "jobs", "models", "cron"):
        assert {*read, *documented} <= compose["services"][name]["environment"].keys()
    for_caddy = re.findall(r"\{\$(\w+)\}", (ROOT / "Caddyfile").read_text())
    assert set(for_caddy) == compose["services"]["caddy"]["environment"].keys()
    assert compose["networks"]["default"]["enable_ipv6"] == "${REFLECT_IPV6:-true}"


def test_the_image_is_built_from_all_that_the_wheel_holds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = [*project["tool"]["hatch"]["build"]["targets"]["wheel"]["only-include"], "README.md"]
    assert {f"!{name}" for name in needed} <= set((ROOT / ".dockerignore").read_text().split())

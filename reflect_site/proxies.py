"""Finds out who sent a request and by which address, when proxies or a tunnel stand in between."""

import logging
from contextlib import suppress
from http import HTTPStatus
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.http.request import split_domain_port
from django.views import csrf

from reflect_site.environment import REFUSES_OTHERS_FILE
from reflect_site.middleware import Handler

logger = logging.getLogger(__name__)
Address = IPv4Address | IPv6Address

HEALTH_PATH = "/health/"
# The redirect to HTTPS leads through this path. A request for it that still looks plain reveals a loop.
HTTPS_DETOUR = "/to-https/"
# Under this key, a request keeps the entries of X-Forwarded-For that name no trusted proxy.
SENDERS = "reflect.senders"


def see_through_proxies(get_response: Handler) -> Handler:
    """Corrects the request's sender and scheme, so that nothing further in needs to know of proxies."""

    def middleware(request: HttpRequest) -> HttpResponse:
        try:
            host, _ = split_domain_port(request.get_host())
        except DisallowedHost:
            return unknown_host_page(request)
        is_direct = bypasses_public_url(request, host)
        passed_listed_proxy = find_sender(request)
        if not settings.PUBLIC_URL.startswith("https:"):
            return get_response(request)
        if is_direct and not request.path.startswith(HTTPS_DETOUR):
            return with_plain_cookies(get_response(request))

        # A proxy behind a load balancer is spoken to in plain HTTP, and reports that as the visitor's scheme.
        reported_scheme = request.META.get("HTTP_X_FORWARDED_PROTO", "https").partition(",")[0].strip()
        is_https = reported_scheme == "https" or passed_listed_proxy
        request.META["wsgi.url_scheme"] = "https" if is_https else "http"
        return redirect_to_https(request) or get_response(request)

    return middleware


def bypasses_public_url(request: HttpRequest, host: str) -> bool:
    """Whether a browser speaks to the server itself, as at 127.0.0.1. A proxy may give that host too."""
    return not (
        "HTTP_X_FORWARDED_FOR" in request.META
        or "HTTP_X_FORWARDED_PROTO" in request.META
        or host == urlsplit(settings.PUBLIC_URL).hostname
        or request.META.get("HTTP_ORIGIN") == settings.PUBLIC_URL
    )


def with_plain_cookies(response: HttpResponse) -> HttpResponse:
    """Not every browser keeps a secure cookie that came over plain HTTP, even from 127.0.0.1."""
    for cookie in response.cookies.values():
        cookie["secure"] = False
    return response


def find_sender(request: HttpRequest) -> bool:
    """Puts the visitor in REMOTE_ADDR. Returns whether a proxy in REFLECT_TRUSTED_PROXIES was passed."""
    entries = request.META.pop("HTTP_X_FORWARDED_FOR", "").replace(",", " ").split()
    sender = parse_address(request.META.get("REMOTE_ADDR", "") or "127.0.0.1")
    if sender is None:
        return False
    passed_listed_proxy = is_listed(sender)
    is_proxy = (
        passed_listed_proxy
        or sender.is_loopback
        or (sender.is_private and settings.PUBLIC_URL.startswith("https:"))
    )
    # Each proxy adds its own sender last. What stands before the last trusted one's entry, anyone can write.
    while is_proxy and entries and (sender := parse_address(entries[-1])):
        request.META["REMOTE_ADDR"], request.META[SENDERS] = str(sender), entries
        entries = entries[:-1]
        is_proxy = is_listed(sender)
        passed_listed_proxy |= is_proxy
    return passed_listed_proxy


def parse_address(text: str) -> Address | None:
    try:
        # Some load balancers add the sender's port.
        has_port = text.count(":") == 1 or text.startswith("[")
        address = ip_address((urlsplit(f"//{text}").hostname or "") if has_port else text.partition("%")[0])
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def is_listed(address: Address) -> bool:
    return any(address in network for network in settings.TRUSTED_PROXIES)


def lockout_address(request: HttpRequest) -> str | None:
    """Whose wrong passwords count together. One IPv6 customer has all addresses under 64 bits."""
    address = parse_address(request.META.get("REMOTE_ADDR", ""))
    if isinstance(address, IPv6Address):
        return str(ip_network((address, 64), strict=False).network_address)
    return str(address) if address else None


def redirect_to_https(request: HttpRequest) -> HttpResponse | None:
    if request.path.startswith(HTTPS_DETOUR):
        if not request.is_secure():
            return redirect_loop_page(request)
        path = request.get_full_path().removeprefix(HTTPS_DETOUR)
        return HttpResponseRedirect(f"{settings.PUBLIC_URL}/{path}")
    if request.is_secure() or request.path == HEALTH_PATH:
        return None
    return HttpResponseRedirect(settings.PUBLIC_URL + HTTPS_DETOUR + request.get_full_path()[1:])


def plain_page(text: str, status: HTTPStatus) -> HttpResponse:
    """It is plain text because it repeats what the request said, and so that `doctor` can print it."""
    headers = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}
    return HttpResponse(text, status=status, content_type="text/plain; charset=utf-8", headers=headers)


def unknown_host_page(request: HttpRequest) -> HttpResponse:
    host = request.META.get("HTTP_HOST", "")
    if settings.PUBLIC_URL:
        advice = (
            f"Use {settings.PUBLIC_URL}.\nIf you run this site: REFLECT_PUBLIC_URL names its one address, "
            "and a proxy must pass the Host header on."
        )
    else:
        advice = "If you run this site, set REFLECT_PUBLIC_URL to the address that people use, and restart."
        logger.warning("A visitor to %r was refused, because REFLECT_PUBLIC_URL is not set.", host)
        with suppress(OSError):
            (settings.REFLECT_HOME / REFUSES_OTHERS_FILE).touch()
    return plain_page(f"Reflect doesn't answer at {host}.\n{advice}", HTTPStatus.BAD_REQUEST)


def redirect_loop_page(request: HttpRequest) -> HttpResponse:
    return plain_page(
        f"{settings.PUBLIC_URL} reaches Reflect through a proxy that reports plain HTTP.\n"
        "If you run this site, put the address of the load balancer that ends HTTPS in "
        f"REFLECT_TRUSTED_PROXIES. This request came from {request.META.get('REMOTE_ADDR')}.",
        HTTPStatus.LOOP_DETECTED,
    )


def csrf_failure_page(request: HttpRequest, reason: str = "") -> HttpResponse:
    if not reason.startswith("Origin checking failed"):
        return csrf.csrf_failure(request, reason)
    return plain_page(
        f"This form was sent from {request.META['HTTP_ORIGIN']}, which Reflect doesn't know as its address.\n"
        "If you run this site and that is its address, put it in REFLECT_PUBLIC_URL, and restart.",
        HTTPStatus.FORBIDDEN,
    )

"""A guest came by a link with no id. A cookie keeps them one person in the study; no page needs it."""

from dataclasses import dataclass, replace
from datetime import timedelta

from django.core import signing
from django.http import HttpRequest, HttpResponse

from collection.models import Study, Worker

REMEMBERED_FOR = timedelta(days=365)
MOST_REMEMBERED = 100  # A cookie holds 4 kB.


@dataclass(frozen=True)
class Guests:
    """The guests who have used one browser: the one that the study's link stands for, and the others."""

    current: str = ""
    others: tuple[str, ...] = ()

    def including(self, guest_id: str) -> "Guests":
        """Adds a guest. Opening someone's own address doesn't displace the browser's guest."""
        if guest_id in {self.current, *self.others}:
            return self
        return (
            replace(self, others=(*self.others, guest_id))
            if self.current
            else replace(self, current=guest_id)
        )

    def setting_aside(self, guest_id: str) -> "Guests":
        """Frees the link for a newcomer, unless it already stands for someone else."""
        others = tuple(dict.fromkeys([*self.others, guest_id]))
        return Guests("" if self.current == guest_id else self.current, others)


def cookie_name(study: Study) -> str:
    return f"guest_{study.key}"


def guests_in(request: HttpRequest, study: Study) -> Guests:
    current, *others = (request.get_signed_cookie(cookie_name(study), "") or "").split(".")
    return Guests(current, tuple(others))


def remember(request: HttpRequest, response: HttpResponse, study: Study, guests: Guests) -> None:
    if guests != guests_in(request, study):
        response.set_signed_cookie(
            cookie_name(study),
            ".".join([guests.current, *guests.others[-MOST_REMEMBERED:]]),
            max_age=REMEMBERED_FOR,
            path="/work/",
            secure=request.is_secure(),
            httponly=True,
            samesite="Lax",
        )


def remembering(
    request: HttpRequest, response: HttpResponse, study: Study, worker: Worker | None
) -> HttpResponse:
    """Has the browser remember the worker whose page it is shown, if they are a guest."""
    if worker and worker.is_guest:
        remember(request, response, study, guests_in(request, study).including(worker.platform_id))
    return response


def signer(study: Study) -> signing.Signer:
    return signing.Signer(salt=f"guest of {study.key}", sep=".")


def guest_token(study: Study, guest_id: str) -> str:
    return signer(study).sign(guest_id)


def guest_named_by(study: Study, token: str) -> str:
    """Empty for a token that this study didn't sign."""
    try:
        return signer(study).unsign(token)
    except signing.BadSignature:
        return ""

"""A guest came by a link with no id. A cookie keeps them one person in the study; nothing depends on it."""

from datetime import timedelta

from django.http import HttpRequest, HttpResponse

from collection.models import Study

REMEMBERED_FOR = timedelta(days=365)


def cookie_name(study: Study) -> str:
    return f"guest_{study.key}"


def remembered_guest(request: HttpRequest, study: Study) -> str | None:
    """None also after “Not you?”, which adds `new` to the address."""
    return None if "new" in request.GET else request.get_signed_cookie(cookie_name(study), None)


def remember_guest(request: HttpRequest, response: HttpResponse, study: Study, guest_id: str) -> None:
    response.set_signed_cookie(
        cookie_name(study),
        guest_id,
        max_age=REMEMBERED_FOR,
        path="/work/",
        secure=request.is_secure(),
        httponly=True,
        samesite="Lax",
    )

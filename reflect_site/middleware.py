from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest

from collection.models.batches import ON_A_PAGE

Handler = Callable[[HttpRequest], HttpResponse]


def refuse_nul_in_admin_addresses(get_response: Handler) -> Handler:
    """The admin's filters would pass it to PostgreSQL, which can't take it."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path.startswith("/admin/") and "%00" in request.get_full_path():
            return HttpResponseBadRequest("The address holds a NUL character.", content_type="text/plain")
        return get_response(request)

    return middleware


def number_batches_within_their_study(get_response: Handler) -> Handler:
    """Covers every message on a page, also those that the command line shares."""

    def middleware(request: HttpRequest) -> HttpResponse:
        token = ON_A_PAGE.set(True)
        try:
            return get_response(request)
        finally:
            ON_A_PAGE.reset(token)

    return middleware

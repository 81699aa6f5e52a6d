from django.http import HttpRequest, HttpResponse

from collection.views.pages import worker_view


@worker_view
def seat_page(request: HttpRequest, token: str) -> HttpResponse:
    return HttpResponse()

"""What all worker pages share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.views.decorators.clickjacking import xframe_options_exempt
from django.views.decorators.csrf import csrf_exempt

from collection.addresses import task_path, visit_path
from collection.channels import CHANNELS
from collection.channels.base import BadArrival
from collection.models import Batch, Visit
from collection.stages import STAGES
from collection.visits import advance

View = Callable[..., HttpResponse]


def worker_view(view: View) -> View:
    """No cookie carries authority here, so there is no CSRF to guard against; the address does."""

    @csrf_exempt
    @xframe_options_exempt
    @wraps(view)
    def wrapped(request: HttpRequest, **kwargs: str) -> HttpResponse:
        try:
            response = view(request, **kwargs)
        except BadArrival as error:
            response = problem_page(str(error), status=400)
        except Http404:
            response = problem_page("Check that you copied the whole address.", status=404)
        # Not no-store, which would make browsers forget typed text on Back.
        response["Cache-Control"] = "private, no-cache"
        response["Content-Security-Policy"] = content_security_policy()
        response["X-Robots-Tag"] = "noindex"
        return response

    return wrapped


def content_security_policy() -> str:
    ancestors = " ".join(origin for channel in CHANNELS.values() for origin in channel.frame_ancestors())
    return f"default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'self' {ancestors}"


def page(template: str, batch: Batch, **context: Any) -> HttpResponse:
    channel = CHANNELS[batch.channel]
    context |= {
        "batch": batch,
        "stage": STAGES[batch.stage],
        "site": channel.label if batch.on_platform else "the site that sent you",
        "decline_url": channel.decline_url(batch),
    }
    return HttpResponse(render_to_string(template, context))


def problem_page(explanation: str, *, status: int) -> HttpResponse:
    return HttpResponse(render_to_string("work/problem.html", {"explanation": explanation}), status=status)


def to_next_task(visit: Visit, *, also_returned: bool = False) -> HttpResponse:
    assignment = advance(visit, also_returned=also_returned)
    return redirect(task_path(assignment) if assignment else visit_path(visit))

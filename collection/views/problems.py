"""What a worker sees when their request can't be served. None of these pages needs the database."""

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from collection.lib.languages import local_number
from collection.stages import STAGES
from collection.stages.answer_checks import MAX_ANSWER_LENGTH
from collection.stages.question_fields import TEXT_PREFIX
from collection.views.outcomes import Outcome

# Twice the largest task that can pass the checks: 21 boxes of 1,000 emoji.
MAX_POST_BYTES = 500_000


def problem_page(explanation: str, *, status: int, heading: str = "") -> HttpResponse:
    context = {"heading": heading or _("This link doesn't work"), "explanation": explanation}
    return HttpResponse(render_to_string("work/problem.jinja", context, using="jinja2"), status=status)


def is_oversized(request: HttpRequest) -> bool:
    length = request.headers.get("Content-Length", "")
    return length.isdecimal() and int(length) > MAX_POST_BYTES


def oversized_page() -> HttpResponse:
    advice = _("Nothing was submitted. Go back, and shorten each answer to %(limit)s characters.")
    limit = local_number(MAX_ANSWER_LENGTH)
    return problem_page(advice % {"limit": limit}, status=413, heading=_("That is too much text"))


def unreadable_page() -> HttpResponse:
    advice = _("Nothing was submitted. Go back, reload the page, and submit again.")
    return problem_page(advice, status=400, heading=_("Your browser sent something that we can't read"))


def posted_texts(request: HttpRequest) -> list[tuple[str, str, str]]:
    """The name, label and text of each box that was filled in."""
    posted = request.POST.dict().items()
    return [(name, label, value) for name, value in posted if value and (label := box_label(name))]


def outage_page(request: HttpRequest) -> HttpResponse:
    """Holds all that was posted in a form that posts it again."""
    texts = posted_texts(request)
    shown = {name for name, _label, _text in texts}
    context = {
        "address": request.get_full_path(),
        "posted": request.method == "POST",
        "texts": texts,
        "others": [
            (name, value) for name, values in request.POST.lists() if name not in shown for value in values
        ],
    }
    page = render_to_string("work/outage.jinja", context, using="jinja2")
    return HttpResponse(page, status=503, headers={"Retry-After": "30"})


def unknown_task_page(request: HttpRequest) -> HttpResponse:
    """For a task that the database doesn't have, as after a backup was restored."""
    context = {"outcome": Outcome.UNKNOWN_TASK, "texts": posted_texts(request)}
    return HttpResponse(render_to_string("work/not_stored.jinja", context, using="jinja2"), status=404)


def box_label(name: str) -> str | None:
    """None for a field that is no text box."""
    if name.startswith(TEXT_PREFIX):
        return _("Answer")
    kind, _underscore, number = name.partition("_")
    for stage in STAGES.values():
        if kind in stage.box_labels and number.isdecimal():
            return f"{stage.box_labels[kind]} {number}"
    return {"comment": _("Your comment"), "message": _("Your message")}.get(name)

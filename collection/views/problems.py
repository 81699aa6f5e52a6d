"""What a worker sees when their request can't be served. None of these pages needs the database."""

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from collection.stages import STAGES
from collection.stages.answer_checks import MAX_ANSWER_LENGTH

# Twice the largest task that can pass the checks: 21 boxes of 1,000 emoji.
MAX_POST_BYTES = 500_000


def problem_page(explanation: str, *, status: int, heading: str = "This link doesn't work") -> HttpResponse:
    context = {"heading": heading, "explanation": explanation}
    return HttpResponse(render_to_string("work/problem.jinja", context, using="jinja2"), status=status)


def is_oversized(request: HttpRequest) -> bool:
    length = request.headers.get("Content-Length", "")
    return length.isdecimal() and int(length) > MAX_POST_BYTES


def oversized_page() -> HttpResponse:
    advice = f"Nothing was submitted. Go back, and shorten each answer to {MAX_ANSWER_LENGTH:,} characters."
    return problem_page(advice, status=413, heading="That is too much text")


def unreadable_page() -> HttpResponse:
    advice = "Nothing was submitted. Go back, reload the page, and submit again."
    return problem_page(advice, status=400, heading="Your browser sent something that we can't read")


def outage_page(request: HttpRequest) -> HttpResponse:
    """Holds all that was posted in a form that posts it again."""
    texts, others = [], []
    for name, value in request.POST.dict().items():
        if value and (label := box_label(name)):
            texts.append((name, label, value))
        else:
            others.append((name, value))
    context = {
        "address": request.get_full_path(),
        "posted": request.method == "POST",
        "texts": texts,
        "others": others,
    }
    page = render_to_string("work/outage.jinja", context, using="jinja2")
    return HttpResponse(page, status=503, headers={"Retry-After": "30"})


def box_label(name: str) -> str | None:
    """None for a field that is no text box."""
    kind, _, number = name.partition("_")
    for stage in STAGES.values():
        if kind in stage.box_labels and number.isdecimal():
            return f"{stage.box_labels[kind]} {number}"
    return "Your comment" if name == "comment" else None

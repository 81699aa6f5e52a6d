"""One address takes a person from the waiting room through their talk to its last page."""

import secrets
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from collection.addresses import row_named_by, visit_path
from collection.db.prepared import prepared
from collection.lib.text import short_hash
from collection.stages.answer_checks import MAX_ANSWER_LENGTH
from collection.stages.forms import WorkerForm
from collection.views.guests import remembering
from collection.views.pages import page, speak, worker_view
from collection.views.problems import posted_texts
from collection.work.visits import finish
from conversation.addresses import seat_path
from conversation.forms import AnswersForm, MessageForm, RatingForm, ReportForm
from conversation.live.clock import attend
from conversation.live.endings import leave
from conversation.live.last_page import close_seat, keep_unsent
from conversation.live.locks import joined_up
from conversation.live.turns import Sent, answer, say
from conversation.models import Seat
from conversation.models.talks import utterance_number
from conversation.reported import has_reported
from conversation.reports import report_abuse
from conversation.views.screens import Screen, Step

BROWSER_COOKIE = "guest_browser"
LONGEST_DRAFT = 20 * MAX_ANSWER_LENGTH


@prepared
def seat_with_talk(seat_id: int) -> QuerySet[Seat]:
    return Seat.objects.filter(pk=seat_id).select_related("worker", "visit__batch__study", "talk__setup")


def find_seat(token: str) -> Seat:
    return joined_up(row_named_by(token, Seat, seat_with_talk))


def attended(token: str, browser: str) -> Seat:
    """Notes that the seat's page has called, and returns the seat as that leaves it."""
    seat = find_seat(token)
    was_waiting = seat.state == Seat.State.WAITING
    if attend(seat, mark_of(seat, browser)):
        seat = find_seat(token)
    if was_waiting and seat.state == Seat.State.TALKING and attend(seat):
        seat = find_seat(token)
    return seat


def mark_of(seat: Seat, browser: str) -> str:
    """Keeps two tabs of one browser apart. With ids, and no real pay at stake, they may try a talk out."""
    batch = seat.visit.batch
    is_a_try_out = not seat.worker.is_guest and (batch.study.simulated or not batch.reward_cents)
    return short_hash(batch.study.key, browser) if browser and not is_a_try_out else ""


def turn_in(request: HttpRequest, usual: int) -> int:
    """Reads which turn the posted page was for."""
    given = request.POST.get("turn", "")
    return int(given) if given.isascii() and given.isdecimal() and len(given) < 4 else usual


@worker_view
def seat_page(request: HttpRequest, token: str) -> HttpResponse:
    if request.method == "POST":
        speak((seat := find_seat(token)).visit.batch)
        return to_visit(seat) if seat.worker.erased_at else act(request, seat, token)
    browser = request.COOKIES.get(BROWSER_COOKIE) or secrets.token_urlsafe()
    speak((seat := attended(token, browser)).visit.batch)
    if seat.worker.erased_at or seat.state == Seat.State.CLOSED:
        return to_visit(seat)
    if "report" in request.GET and seat.talk and not has_reported(seat):
        return shown(seat, "work/talk_report.jinja", form=ReportForm())
    if "leave" in request.GET and seat.state == Seat.State.TALKING:
        return shown(seat, "work/talk_leave.jinja")
    response = talk_page(seat)
    if seat.state == Seat.State.WAITING and BROWSER_COOKIE not in request.COOKIES:
        secure = request.is_secure()
        response.set_cookie(
            BROWSER_COOKIE, browser, path="/work/", secure=secure, httponly=True, samesite="Lax"
        )
    return remembering(request, response, seat.visit.batch.study, seat.worker)


def to_visit(seat: Seat) -> HttpResponse:
    return HttpResponseRedirect(visit_path(seat.visit))


def shown(seat: Seat, template: str, **context: Any) -> HttpResponse:
    own = {"screen": Screen(seat), "seat": seat, "talk": seat.talk, "address": seat_path(seat)}
    return page(template, seat.visit.batch, visit=seat.visit, worker=seat.worker, **own | context)


def form_for(screen: Screen, data: Any = None) -> WorkerForm | None:
    seat = screen.seat
    match screen.step:
        case Step.SPEAK:
            return MessageForm(data, seat.draft)
        case Step.ANSWER:
            return AnswersForm(seat, data)
        case Step.END:
            return RatingForm(seat.setup.rubric if screen.may_rate else {}, data, seat.draft)
    return None


def talk_page(seat: Seat, data: Any = None, **context: Any) -> HttpResponse:
    screen = Screen(seat)
    if screen.step == Step.END:
        unsent = [text for name, text in seat.draft.items() if name.startswith(("message", "answer_"))]
        context = {"unsent": unsent, "has_reported": has_reported(seat)} | context
    elif screen.step == Step.WAIT and seat.browser:
        twins = seat.setup.seats.filter(state=Seat.State.WAITING, browser=seat.browser).exclude(pk=seat.pk)
        context["has_twin"] = twins.exists()
    return shown(seat, "work/talk.jinja", screen=screen, form=form_for(screen, data), **context)


def act(request: HttpRequest, seat: Seat, token: str) -> HttpResponse:
    """Tells the forms apart by their fields, since a stale page may post any of them."""
    if "leave" in request.POST:
        leave(seat)
    elif "report" in request.POST:
        if not (form := ReportForm(request.POST)).is_valid():
            return shown(seat, "work/talk_report.jinja", form=form)
        report_abuse(seat, form.cleaned_data["reason"])
    elif "done" in request.POST:
        return close(request, seat)
    elif seat.talk and ("message" in request.POST or "answer_1" in request.POST):
        return send(request, seat, token)
    return HttpResponseRedirect(seat_path(seat))


def send(request: HttpRequest, seat: Seat, token: str) -> HttpResponse:
    screen, is_message = Screen(seat), "message" in request.POST
    turn = turn_in(request, screen.turn)
    form = MessageForm(request.POST) if is_message else AnswersForm(seat, request.POST)
    if not form.is_valid():
        sent = None
    elif isinstance(form, AnswersForm):
        sent = answer(seat, turn, form.texts())
    else:
        sent = say(seat, utterance_number(turn, seat.side), form.cleaned_data["message"])
    if sent in {Sent.STORED, Sent.REPEATED}:
        return HttpResponseRedirect(seat_path(seat))
    keep_unsent(seat, shortened(form.typed()), turn)
    screen = Screen(seat := find_seat(token))
    if sent is None and (screen.step, screen.turn) == (Step.SPEAK if is_message else Step.ANSWER, turn):
        return talk_page(seat, request.POST)
    texts = [text for _name, _label, text in posted_texts(request)]
    if seat.state == Seat.State.CLOSED:
        return shown(seat, "work/talk_over.jinja", unsent=texts)
    why = _("You have already sent something else for that turn, which stands.") * (sent == Sent.OVERTAKEN)
    return talk_page(seat, unsent=texts, why_unsent=why)


def close(request: HttpRequest, seat: Seat) -> HttpResponse:
    if seat.state == Seat.State.ENDED:
        form = form_for(Screen(seat), request.POST)
        assert isinstance(form, RatingForm)
        if not form.is_valid():
            return talk_page(seat, request.POST)
        close_seat(seat, form.answers())
        if seat.visit.has_met_quota:
            finish(seat.visit)
    return to_visit(seat)


def shortened(texts: dict[str, str]) -> dict[str, str]:
    return {name: text[:LONGEST_DRAFT] for name, text in texts.items()}


@worker_view
def news(request: HttpRequest, token: str) -> HttpResponse:
    """What a page's script asks every second or so. While nothing is due, it takes one query."""
    screen = Screen(attended(token, request.COOKIES.get(BROWSER_COOKIE, "")))
    return JsonResponse({"version": screen.version, "seconds": screen.seconds_left})


@worker_view
@require_POST
def draft(request: HttpRequest, token: str) -> HttpResponse:
    """Keeps the boxes that are posted, which are those that the person has changed."""
    seat = find_seat(token)
    if seat.talk:
        texts: dict[str, str] = {}
        for form in (
            MessageForm(request.POST),
            AnswersForm(seat, request.POST),
            RatingForm(seat.talk.setup.rubric, request.POST),
        ):
            typed = form.typed()
            texts |= {name: typed.get(name, "") for name in form.fields if name in request.POST}
        keep_unsent(seat, shortened(texts), turn_in(request, Screen(seat).turn))
    return HttpResponse(status=204)

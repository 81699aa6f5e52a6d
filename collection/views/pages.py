"""What all worker pages share."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple

import django.db
from django.conf import settings
from django.core.exceptions import BadRequest, SuspiciousOperation
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.http.multipartparser import MultiPartParserError
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import translation
from django.utils.translation import gettext as _
from django.views.decorators.clickjacking import xframe_options_exempt
from django.views.decorators.csrf import csrf_exempt

from collection.addresses import task_path, visit_path
from collection.channels import CHANNELS
from collection.channels.base import BadArrival
from collection.lib.languages import django_code
from collection.models import Assignment, Batch, Visit, Worker
from collection.models.assignments import GRACE
from collection.pay.budget import pays_by_the_task
from collection.pay.owed import account_of
from collection.stages import STAGES
from collection.views.guests import guest_token
from collection.views.problems import is_oversized, outage_page, oversized_page, problem_page, unreadable_page
from collection.work.visits import advance

logger = logging.getLogger(__name__)
View = Callable[..., HttpResponse]


def worker_view(view: View) -> View:
    """Adds workers' error pages and headers. The address authorises a request, so there is no CSRF check."""

    @csrf_exempt
    @xframe_options_exempt
    @wraps(view)
    def wrapped(request: HttpRequest, **kwargs: str) -> HttpResponse:
        # Until the study is known, as for a wrong address, the browser's language is the best guess.
        translation.activate(translation.get_language_from_request(request))
        try:
            response = oversized_page() if is_oversized(request) else view(request, **kwargs)
        except BadArrival as error:
            response = problem_page(str(error), status=400)
        except Http404:
            response = problem_page(_("Check that you copied the whole address."), status=404)
        except (BadRequest, MultiPartParserError, SuspiciousOperation):
            response = unreadable_page()
        except django.db.Error:
            logger.exception("A worker was asked to try again.")
            response = outage_page(request)
        finally:
            translation.deactivate()
        # With no-store, a page would forget typed text on Back. Without it, Back replays old redirects, which
        # can loop.
        response["Cache-Control"] = "no-store" if "Location" in response else "private, no-cache"
        response["Content-Security-Policy"] = content_security_policy()
        response["X-Robots-Tag"] = "noindex"
        return response

    return wrapped


def content_security_policy() -> str:
    platforms = [origin for channel in CHANNELS.values() for origin in channel.frame_ancestors()]
    ancestors = " ".join([*platforms, *settings.FRAME_ANCESTORS])
    return f"default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'self' {ancestors}"


def speak(batch: Batch) -> None:
    """Puts the rest of this request in the study's language."""
    translation.activate(django_code(batch.study.language))


def page(template: str, batch: Batch, **context: Any) -> HttpResponse:
    channel, worker = CHANNELS[batch.channel], context.get("worker")
    # An erased guest's id is no longer in their row, so the view may name it.
    if guest_id := context.setdefault("guest_id", worker and worker.is_guest and worker.platform_id):
        token = guest_token(batch.study, guest_id)
        context["not_you_path"] = reverse("work:not_you", args=[batch.key, token])
    context |= {
        "grace_minutes": GRACE.seconds // 60 if pays_by_the_task(batch) else 0,
        "batch": batch,
        "stage": STAGES[batch.stage],
        "site": channel.label if channel.recruits else _("the site that sent you"),
        "decline_url": channel.decline_url(batch),
    }
    return HttpResponse(render_to_string(template, context, using="jinja2"))


def to_next_task(visit: Visit, *, also_returned: bool = False) -> HttpResponse:
    return to_task_or_visit(visit, advance(visit, also_returned=also_returned))


def to_task_or_visit(visit: Visit, hold: Assignment | None) -> HttpResponse:
    return HttpResponseRedirect(task_path(hold) if hold else visit_path(visit))


class Tally(NamedTuple):
    tasks: int
    cents: int


def link_tally(worker: Worker) -> Tally:
    """Sums all that the worker has done and earned in the study through links, as the pay sheet does."""
    account = account_of(worker)
    return Tally(account.tasks, account.earned + account.bonuses)


def tally_for(visit: Visit) -> Tally:
    """Returns the tally to show. A platform pays each visit by itself, so there it is the visit's."""
    if visit.batch.channel_traits.pays_visits:
        return Tally(visit.tasks_done, visit.earned_cents)
    return link_tally(visit.worker)

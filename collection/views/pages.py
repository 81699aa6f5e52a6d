"""What all worker pages share."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

import django.db
from django.conf import settings
from django.core.exceptions import BadRequest, SuspiciousOperation
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.http.multipartparser import MultiPartParserError
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.translation import gettext as _
from django.views.decorators.clickjacking import xframe_options_exempt
from django.views.decorators.csrf import csrf_exempt

from collection.addresses import task_path, visit_path
from collection.channels import CHANNELS
from collection.channels.base import BadArrival
from collection.lib.languages import django_code
from collection.models import Assignment, Batch, Visit
from collection.stages import STAGES
from collection.views.problems import is_oversized, outage_page, oversized_page, problem_page, unreadable_page
from collection.work.visits import advance

logger = logging.getLogger(__name__)
View = Callable[..., HttpResponse]


def worker_view(view: View) -> View:
    """No cookie carries authority here, so there is no CSRF to guard against; the address does."""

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
    """The rest of this request is in the study's language."""
    translation.activate(django_code(batch.study.language))


def page(template: str, batch: Batch, **context: Any) -> HttpResponse:
    channel = CHANNELS[batch.channel]
    context |= {
        "batch": batch,
        "stage": STAGES[batch.stage],
        "site": channel.label if batch.on_platform else _("the site that sent you"),
        "decline_url": channel.decline_url(batch),
    }
    return HttpResponse(render_to_string(template, context, using="jinja2"))


def to_next_task(visit: Visit, *, also_returned: bool = False) -> HttpResponse:
    return to_task_or_visit(visit, advance(visit, also_returned=also_returned))


def to_task_or_visit(visit: Visit, hold: Assignment | None) -> HttpResponse:
    return HttpResponseRedirect(task_path(hold) if hold else visit_path(visit))


def earned_in(visit: Visit) -> int:
    batch = visit.batch
    in_full = batch.on_platform and visit.finished_at
    return batch.unit_reward_cents if in_full else visit.tasks_done * batch.reward_cents

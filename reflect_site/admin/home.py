"""The home page: a card for each study that its user runs, and a panel for each that they help with."""

from collections.abc import Callable
from typing import Any

from django.db.models import Count
from django.http import HttpRequest

from collection.access.rights import VIEW, memberships_of, studies_of
from collection.admin.base import actor
from collection.admin.scoping import focusing_on, study_labels
from collection.batches.progress import batch_progress, spending
from collection.models import Study
from collection.studies.catalog import listed_studies
from conversation.progress import talk_progress
from reflect_site.admin.adjudication import rounds_to_adjudicate
from reflect_site.admin.needs import QUEUES, Need, queue_admins, shown, waiting_for_a_person
from reflect_site.admin.pages import figures_for
from reflect_site.admin.team import rounds_to_label
from reflect_site.services.overview import has_only_talks
from reflect_site.services.page_figures import OVERVIEW
from reflect_site.services.stalls import stalls

STUDIES_AT_HOME = 10
# Each gives what waits for this user in a study, apart from review. It checks the user's right itself.
OWN_QUEUES: list[Callable[[HttpRequest, Study], list[Need]]] = [rounds_to_label, rounds_to_adjudicate]


def own_queues(request: HttpRequest, study: Study) -> list[Need]:
    return [need for find in OWN_QUEUES for need in find(request, study)]


def study_cards(request: HttpRequest) -> list[dict[str, Any]]:
    labels = study_labels(actor(request))
    return [study_card(request, each, labels) for each in listed_studies()[:STUDIES_AT_HOME]]


def study_card(request: HttpRequest, study: Study, labels: dict[int, str]) -> dict[str, Any]:
    counted, money = (figures := figures_for(request, study)).get(OVERVIEW), spending(study)
    status = counted.status if counted else None
    with focusing_on(study):
        needs = [*waiting_for_a_person(request, study, money, status), *own_queues(request, study)]
    return {
        "study": study,
        "label": labels.get(study.pk, study),
        "figures": figures,
        "status": status,
        "talks": talk_progress(study) if study.has_talks else None,
        "only_talks": has_only_talks(study),
        "spending": money,
        "batches": [batch for batch in batch_progress(study) if batch.status != "closed"],
        "stalls": stalls(study, status.held_for_review if status else 0),
        "needs": [need for need in needs if need[1]],
    }


def helping_panels(request: HttpRequest) -> list[dict[str, Any]]:
    """The studies in which the user only reviews or labels. An archived one shows while work waits in it."""
    user = actor(request)
    studies = list(studies_of(user).exclude(pk__in=studies_of(user, VIEW)).order_by("-pk"))
    if not studies:
        return []
    labels, panels = study_labels(user), []
    counts = {queue: waiting_by_study(request, queue, studies) for queue in queue_admins(request)}
    for study in studies:
        with focusing_on(study):
            review = [
                (QUEUES[queue.model][0], shown(counts[queue].get(study.pk, 0)), queue.next_page(study.pk))
                for queue in queue_admins(request)
            ]
            own = own_queues(request, study)
        is_waiting = any(count for _, count, _ in [*own, *review])
        if is_waiting or not study.archived:
            panel = {"label": labels.get(study.pk, study), "role": memberships_of(user)[study.pk].role}
            panels.append(panel | {"own": own, "review": review, "is_waiting": is_waiting})
    return panels


def waiting_by_study(request: HttpRequest, queue: Any, studies: list[Study]) -> dict[int, int]:
    waiting = queue.queue(request, None).filter(**{f"{queue.study_path}__in": studies})
    return dict(waiting.order_by().values_list(queue.study_path).annotate(Count("pk")))

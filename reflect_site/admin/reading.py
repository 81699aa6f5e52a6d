"""Reading a round's dialogues, with the labels beside each turn."""

from collections import defaultdict
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from collection.admin.base import actor
from collection.models import Assignment, Dialogue, Study
from collection.models.dialogues import shown_name
from evaluation.adjudication.queues import keep_blind
from evaluation.figures.records import Source
from evaluation.figures.tables import credited, labelled_by
from evaluation.models import NO, ORIGINAL, YES, Item, Round
from evaluation.models.rounds import with_matches
from evaluation.ratings.export import shown_value
from evaluation.ratings.labels import PEOPLE, RoundLabels, read_labels
from reflect_site.admin.pages import figures_for, study_view
from reflect_site.admin.ratings_tab import ratings_tab
from reflect_site.services.page_figures import READING_LIST

DIALOGUES_A_PAGE = 5
TURNS_BEFORE = 3
LISTS = {"disagreements", "cascade", "rifts"}


@study_view("view_study")
@require_safe
def read_page(request: HttpRequest, study: Study, number: int) -> HttpResponse:
    rated, figures = (
        get_object_or_404(Round.with_deleted, study=study, number=number),
        figures_for(request, study),
    )
    show, model = request.GET.get("show", ""), request.GET.get("model", "")
    # Only lists that can exist are stored, however many addresses are tried.
    show, model = show * (show in LISTS), model * rated.other_raters.filter(name=model).exists()
    if (listed := figures.get(READING_LIST, number, show, model)) is None:
        return ratings_tab(request, study, "read", round=rated, figures=figures)
    page = Paginator(listed.items_by_dialogue, DIALOGUES_A_PAGE).get_page(request.GET.get("page"))
    by_dialogue = dict(page.object_list)
    labels = read_labels(rated, among=by_dialogue.keys())
    has_team = rated.team_items.exists()
    shown = [pk for ids in by_dialogue.values() for pk in ids]
    hidden = keep_blind(labels, actor(request), shown) if has_team else set()
    dialogues = [
        (each, rows_of(each, by_dialogue[each.pk], labels))
        for each in Dialogue.objects.filter(pk__in=by_dialogue).order_by("pk")
    ]
    comments = Assignment.objects.filter(
        task__study=study, task__round=number, task__dialogue__in=by_dialogue
    ).exclude(comment="")
    return ratings_tab(
        request,
        study,
        "read",
        round=rated,
        figures=figures,
        heading=listed.heading,
        dialogues=dialogues,
        hidden=hidden,
        has_team=has_team,
        page=page,
        comments=comments.select_related("task", "worker"),
    )


def rows_of(dialogue: Dialogue, item_ids: list[int], labels: RoundLabels) -> list[dict[str, Any]]:
    """The items, each after the few turns before it."""
    at_turn = defaultdict(list)
    for item in with_matches(
        Item.objects.filter(pk__in=item_ids).select_related(*Item.SOURCES).order_by("pk")
    ):
        item.dialogue = dialogue
        at_turn[item.turn].append(item)
    if labels.round.is_about_wholes:
        return [row for items in at_turn.values() for item in items for row in rows_of_whole(item, labels)]
    shown = sorted({turn - back for turn in at_turn for back in range(min(turn, TURNS_BEFORE + 1))})
    rows: list[dict[str, Any]] = []
    for turn in shown:
        about = {"turn": turn, "speaker": shown_name(dialogue.speaker_at(turn))}
        is_context = turn + 1 in shown and not any(
            item.system == ORIGINAL and not item.other_system for item in at_turn[turn]
        )
        if is_context:
            rows.append(about | {"text": dialogue.turns[turn - 1]})
        rows += [about | {"text": item.text} | said_of(item, labels) for item in at_turn[turn]]
    return rows


def rows_of_whole(item: Item, labels: RoundLabels) -> list[dict[str, Any]]:
    """Every turn that raters saw, and then a row without a turn for their labels."""
    turns = item.dialogue.turns_up_to(item.turn, "")
    return [
        *({"turn": each.number, "speaker": each.name, "text": each.text} for each in turns),
        said_of(item, labels),
    ]


def said_of(item: Item, labels: RoundLabels) -> dict[str, Any]:
    texts = [
        (key, text, credit(labeller, labels))
        for labeller, own in labels.texts.items()
        for key, by_item in own.items()
        for text in by_item.get(item.pk, [])
    ]
    return {"item": item, "labels": labels_on(item, labels), "texts": texts}


def credit(labeller: str, labels: RoundLabels) -> str:
    return credited(labelled_by(Source(labeller)), simulated=labels.round.study.simulated)


def labels_on(item: Item, labels: RoundLabels) -> list[tuple[str, list[str]]]:
    found = []
    for labeller, own in labels.by_labeller().items():
        given = {key: by_item[item.pk] for key, by_item in own.items() if item.pk in by_item}
        words = [
            key if value == YES else f"{key}: {shown_value(item, value)}"
            for key, value in given.items()
            if value != NO
        ]
        voted = [key for key, votes in labels.votes.items() if item.pk in votes] if labeller == PEOPLE else []
        words += [f"{key}: undecided" for key in voted if key not in given]
        final = [key for key in voted if item.pk in labels.finals[key]]
        words = (words or ["no to all"]) + [f"final on {', '.join(final)}"] * bool(final)
        if given or voted:
            found.append((credit(labeller, labels), words))
    return found

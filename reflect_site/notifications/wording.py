"""Puts news into words. Apart from the study's name, nothing that anyone typed goes into a message."""

import re
from collections import Counter
from dataclasses import dataclass

from django.urls import reverse

from collection.addresses import site_url
from collection.lib.money import format_money
from collection.lib.text import count_of, first_few
from collection.models import Job, Study
from collection.models.batches import TaskKind
from reflect_site.notifications.findings import News

TRIAL: News = {"event": "trial"}
STALLS = {
    "late_sweep": "Background work has stopped, and the study waits for it.",
    "unread_reply": "{batch} got a reply from its platform that Reflect can't read.",
    "unread_messages": "Participants' messages can't be fetched, so withdrawals may be missing.",
    "empty_roster": "{batch} can't recruit, because its roster admits nobody.",
    "stopped": "{batch} has stopped.",
    "stopped_on_platform": "{batch} was stopped on its platform.",
    "draft": "{batch} is not published yet.",
    "restored": "{batch} was restored, and waits to be checked with its platform.",
    "unconfirmed_places": "{batch} needs more money than was confirmed.",
    "unconfirmed_round": "{batch} needs more money than was confirmed.",
    "unconfirmed_talks": "{batch} needs more money than was confirmed.",
    "over_budget": "{batch} needs more money than the budget has left.",
    "unlaunched": "{tasks} has tasks that wait for a launch.",
    "unlaunched_gaps": "{tasks} has gaps that wait for a launch.",
    "unlaunched_round": "{tasks} has tasks that wait for a launch.",
    "no_money_to_wait": "{batch} has used up its money for waiting.",
    "model_cap": "{batch} has used up its cap on models.",
    "model_failing": "{batch} was paused, because a model fails.",
    "model_restored": "{batch} was restored, and calls no model until it is resumed.",
    "waiting_alone": "{batch} pairs nobody: people keep waiting alone.",
    "held_work": "Earlier Stage 1 work still waits for review.",
    "job": "Picking base turns or flagging new work has stopped.",
}
RUN_ENDS: dict[str, str] = {
    Job.State.DONE: "has finished",
    Job.State.INCOMPLETE: "has ended, but some calls gave no answer",
    Job.State.FAILED: "has failed",
}
# The ASCII marks that a chat or a mail header could read as markup, a mention, a link or an encoding.
# A dot between digits and an underscore inside a word are none of these.
MARKS = re.compile(r"[!\"#$%&*+/:;<=>?@\[\\\]^`{|}~]|(?<!\d)\.|\.(?!\d)|(?<![^\W_])_|_(?![^\W_])")
TO_FULL_WIDTH = ord("＠") - ord("@")


@dataclass(frozen=True)
class Letter:
    subject: str
    body: str
    url: str  # The page that has more.
    choices_url: str


def as_text(name: str) -> str:
    """Gives the name on one line, with each mark's full-width twin, which looks alike and does nothing."""
    line = " ".join("".join(each if each.isprintable() else " " for each in name).split())
    return MARKS.sub(lambda mark: chr(ord(mark[0]) + TO_FULL_WIDTH), line)


def sentence(study: Study, news: News) -> str:
    stage = news.get("stage")
    tasks = TaskKind(study.pk, stage, round=news["round"]).label if stage else ""
    batch = f"Batch {news.get('batch')} ({tasks})"
    match news["event"]:
        case "stall":
            return STALLS.get(news["code"], "The study has stalled.").format(batch=batch, tasks=tasks)
        case "batch":
            return f"{batch} has finished."
        case "run":
            return f"A run ({Job.Kind(news['kind']).label}) {RUN_ENDS[news['state']]}."
        case "budget":
            cents = news["committed_cents"], news["budget_cents"]
            committed, budget = (format_money(each, news["currency"]) for each in cents)
            return f"{100 * cents[0] // cents[1]}% of the budget is committed: {committed} of {budget}."
        case "reports":
            return f"{count_of(news['count'], 'report of abuse waits', 'reports of abuse wait')} for review."
        case "messages":
            return f"{count_of(news['count'], 'new message')} from participants."
    return "This is a trial of the study's notifications."


def page_for(study: Study, events: set[str]) -> str:
    if events == {"reports"}:
        return reverse("admin:quality_flag_changelist", query={"study__id__exact": study.pk})
    if events == {"messages"}:
        query = {"batch__study__id__exact": study.pk, "show": "messages"}
        return reverse("admin:collection_visit_changelist", query=query)
    return reverse("admin:study_runs" if events == {"run"} else "admin:study_overview", args=[study.pk])


def headline(study: Study, news: list[News]) -> str:
    return sentence(study, news[0]) + (f" And {len(news) - 1:,} more." if news[1:] else "")


def letter(study: Study, news: list[News]) -> Letter:
    said = Counter(sentence(study, each) for each in news)
    lines = [f"{text} ({count:,} times)" if count > 1 else text for text, count in said.items()]
    url = site_url() + page_for(study, {each["event"] for each in news})
    name = as_text(str(study))
    return Letter(
        subject=f"Reflect, {name}: {headline(study, news)}",
        body="\n".join([f"In the study {name}:", *first_few(lines), url]),
        url=url,
        choices_url=site_url() + reverse("admin:study_notifications", args=[study.pk]),
    )

"""Which tables a pack holds. A test fails for a model that is in none of these lists."""

from collections import deque
from functools import cache
from typing import Any

from django.apps import apps
from django.db.models import Model

from collection.models import Job, Study

Row = dict[str, Any]  # A row's values, by the names of its columns in Python, such as study_id.

APPS = {"collection", "quality", "evaluation", "conversation"}
STUDY, ACCOUNTS, TYPES = "collection.study", "auth.user", "contenttypes.contenttype"
ROSTERS, ROSTER_MEMBERS = "collection.roster", "collection.rostermember"
RUBRICS, CRITERIA, MEMBERS = "evaluation.rubric", "evaluation.criterion", "collection.member"

# A study's own tables, in the order in which they are stored. A key of a later table's row is filled in last.
OWN_TABLES = """
    collection.study collection.question collection.wording collection.checkquestion collection.modelrevision
    collection.batch collection.platformstate collection.dialogue collection.keptroom collection.modeldraft
    collection.job collection.upload collection.upload_dialogues
    collection.task collection.hit collection.worker collection.visit collection.assignment
    collection.inference collection.response collection.plantedcheck collection.feedback collection.message
    collection.payout collection.payment collection.notice
    conversation.setup conversation.partner conversation.talk conversation.seat conversation.utterance
    conversation.privateanswer conversation.modelrun
    quality.ruling quality.removal quality.spotcheck quality.flag quality.taskscore quality.concern
    quality.step
    evaluation.system evaluation.output evaluation.tokenuse
    evaluation.round evaluation.sample evaluation.sample_dialogues evaluation.item evaluation.teamitem
    evaluation.rating evaluation.rater evaluation.label evaluation.labelchange evaluation.itemcomment
    evaluation.call evaluation.finallabel evaluation.votesseen evaluation.forecaster evaluation.forecast
    evaluation.labelload evaluation.labelload_raters evaluation.labelload_vouched
    evaluation.labelload_completed
    collection.decision
""".split()  # noqa: SIM905
# These belong to the home. A pack has the rows that its study uses, and unpacking decides what they become.
SHARED_TABLES = [ROSTERS, ROSTER_MEMBERS, RUBRICS, CRITERIA, MEMBERS, TYPES, ACCOUNTS]
PACKED = OWN_TABLES + SHARED_TABLES
ONLY_THESE_COLUMNS = {ACCOUNTS: ["id", "username"]}

LEFT_OUT = {
    "Rights and secrets": """
        collection.memberlink collection.apitoken collection.webhook collection.subscription
        collection.roster_users collection.roster_editors evaluation.rubric_users evaluation.rubric_editors
        evaluation.rubric_studies
    """,
    "Hashes under this home's key. The manifest says which workers were invited": "collection.invitation",
    "The original's lists on a platform": "collection.cohortlist",
    "Worked out again": "collection.embedding collection.storedfigures",
    "Work under way in this home": """
        collection.pendingload collection.keptfile collection.filepart collection.receipt collection.scrub
        collection.apirequest collection.heartbeat collection.watch collection.event collection.delivery
    """,
    "The items that reviewers have open": "quality.lease",
}
# The jobs that are a study's history: its loads, and its models' runs.
KEPT_JOBS = [*Job.READ_A_FILE, Job.Kind.LOAD, *Job.RUNS]


def model_of(table: str) -> type[Model]:
    app, name = table.split(".")
    return apps.get_app_config(app).models[name]


@cache
def fields_of(table: str) -> dict[str, Any]:
    fields = {each.attname: each for each in model_of(table)._meta.concrete_fields}
    return {name: fields[name] for name in ONLY_THESE_COLUMNS.get(table, fields)}


@cache
def links_of(table: str) -> dict[str, str]:
    """The table that each foreign key points at."""
    related = {name: each.related_model for name, each in fields_of(table).items() if each.is_relation}
    return {name: model._meta.concrete_model._meta.label_lower for name, model in related.items()}


def path_to_study(table: str) -> str:
    """The shortest lookup from a row to its study, by foreign keys that are never empty."""
    waiting = deque([(model_of(table), list[str]())])
    while (step := waiting.popleft())[0] is not Study:
        model, path = step
        for field in model._meta.concrete_fields:
            if isinstance(field.related_model, type) and (not field.null or field.name == "study"):
                waiting.append((field.related_model, [*path, field.name]))
    return "__".join(step[1]) or "pk"

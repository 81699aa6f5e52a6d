"""A busy study, and for each form of the admin a post that changes it."""

from dataclasses import dataclass, field
from functools import cache, cached_property

from django.apps import apps
from django.contrib.auth.models import Group, User
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from collection.batches.lifecycle import pause_batch
from collection.models import (
    Assignment,
    Batch,
    Dialogue,
    Inference,
    Job,
    Message,
    Payment,
    Response,
    Roster,
    Study,
)
from collection.pay.decisions import grant_bonus
from collection.pay.payouts import make_payout
from collection.studies.catalog import ensure_study
from evaluation.models import Item, Rubric
from quality.models import Concern, Flag, SpotCheck
from reflect_site.services.settings import apply_settings
from reflect_site.services.tokens import make_token
from tests.support.admin import post_action
from tests.support.labels import load_rows
from tests.support.platforms import do_hit, launch_on
from tests.support.studies import answer_one, judge, launch, load, run

BOOKKEEPING = {"Receipt", "Lease", "Session", "Heartbeat", "AccessLog", "Permission", "ContentType"}


def everything():
    every = apps.get_models(include_auto_created=True)
    models = [each for each in every if each.__name__ not in BOOKKEEPING]
    return {each: list(each.objects.order_by("pk").values()) for each in models}


@cache
def rows_of_a_busy_study():
    """The study runs once. Later tests insert its rows, which is quicker."""
    load(4)
    Study.objects.update(spot_check_percent=100, votes_required=1)
    link = launch(1, "--reward", "0.01", "--limit", 2)
    answer_one(link, "ann")
    judge(launch(2, "--limit", 1), "bob", objects_to=[1])
    Study.objects.update(hold_for_review=True)
    answer_one(link, "cy")
    Assignment.objects.update(seconds=600)
    run("sweep")
    return everything()


class World:
    """A study with something for every form to act on."""

    def __init__(self, request):
        self.request = request
        rows = rows_of_a_busy_study()
        with transaction.atomic():
            for model in rows:
                model.objects.bulk_create((model(**row) for row in rows[model]), ignore_conflicts=True)
        self.study, self.work = Study.objects.get(), Assignment.objects.earliest("pk")
        self.batch, self.pk = Batch.objects.earliest("pk"), self.study.pk

    def dialogue(self, **changes):
        Dialogue.objects.filter(public_id="d4").update(**changes)
        return Dialogue.objects.get(public_id="d4")

    def upload(self):
        upload = self.study.uploads.create(name="unseen.json")
        upload.dialogues.add(self.dialogue())
        return upload

    def job(self, state):
        return self.study.jobs.create(kind=Job.Kind.SELECTION, state=state)

    def payment(self, state):
        grant_bonus(self.work.visit, 5, actor=None, reason="Thanks", token="t")
        Payment.objects.update(state=state)
        return Payment.objects.get()

    def paused(self):
        pause_batch(self.batch, actor=None)
        return self.batch

    @cached_property
    def submitted_visit(self):
        mturk = self.request.getfixturevalue("mturk")
        launch_on("mturk", 1)
        return do_hit(mturk, "A1WORKER")

    def change_settings(self):
        apply_settings(self.study, {"block_paste": True}, actor=None)


@dataclass
class Case:
    args: list
    data: dict = field(default_factory=dict)
    page: str = ""  # Where the form stands, if not at the address that it posts to.
    whole_form: bool = False
    # By default, a page goes stale because another tab has sent the same form.
    meanwhile: object = None


def on_row(row, **data):
    return Case([row.pk], data)


def on_list(row):
    return Case([], {"_selected_action": row.pk, "index": 0})


def on_study(world, page, *args, study=None, **data):
    pk = (study or world.study).pk
    return Case([pk, *args], data, reverse(f"admin:{page}", args=[pk]))


def new_rubric(name):
    criterion = {
        "criteria-0-key": "kind",
        "criteria-0-question": "Is it kind?",
        "criteria-0-definition": "So.",
    }
    return {"name": name, "introduction": "Read.", **criterion}


def action(world, name, /, *, study=None, confirmed=False, **data):
    case = Case([(study or world.study).pk, name], data)
    if confirmed:
        shown = post_action(world.request.getfixturevalue("admin_client"), *case.args, **data)
        case.data |= {"confirm": shown.one("[name=confirm]").get("value")}
    if name in {"launch", "rate", "ask_team", "converse"}:
        case.whole_form, case.meanwhile = True, world.change_settings
    return case


def pack_of(world):
    run("pack", "s", "-o", path := world.request.getfixturevalue("tmp_path") / "s.zip")
    return path.read_bytes()


def item_to_label(world):
    run("ask_team", "s", "--systems", "original")
    given = {f"answer_{key}": "yes" for key in ("sensible", "specific", "interesting")}
    return Case([world.pk, 1, 1], given, whole_form=True)


def split_item(world):
    votes = [{"id": "d1", "rater": name, "sensible": name} for name in ("yes", "no")]
    load_rows(votes, rubric="ssi")
    return Case([world.pk, 1, Item.objects.get().pk], {"answer_sensible": "no"}, whole_form=True)


def loaded_labels(world):
    split_item(world)
    return action(world, "unload_labels", confirmed=True, rater="no", answer_takes_out_labels="on")


def unread_message(world):
    Message.objects.create(visit=world.work.visit, platform_id="m", text="Hello", sent_at=timezone.now())
    return on_row(world.work.visit)


SETTINGS = "collection_study_change"
CASES = {
    "auth_group_add": lambda w: Case([], {"name": "Visitors"}),
    "auth_group_change": lambda w: on_row(Group.objects.first(), name="Others"),
    "auth_group_delete": lambda w: on_row(Group.objects.first(), post="yes"),
    "auth_group_changelist delete_selected": lambda w: Case(
        [], {"_selected_action": Group.objects.first().pk, "post": "yes"}
    ),
    "auth_user_add": lambda w: Case([], {"username": "rae", "usable_password": "false"}),
    "auth_user_change": lambda w: Case(
        [User.objects.create_user("rae").pk], {"first_name": "Rae"}, whole_form=True
    ),
    "auth_user_delete": lambda w: on_row(User.objects.create_user("rae"), post="yes"),
    "auth_user_changelist delete_selected": lambda w: Case(
        [], {"_selected_action": User.objects.create_user("rae").pk, "post": "yes"}
    ),
    "auth_user_password_change": lambda w: on_row(
        User.objects.create_user("rae"), password1="long enough 1", password2="long enough 1"
    ),
    "collection_batch_changelist pause": lambda w: on_list(w.batch),
    "collection_batch_changelist resume": lambda w: on_list(w.paused()),
    "collection_batch_changelist close": lambda w: on_list(w.batch),
    "collection_dialogue_change": lambda w: on_row(w.dialogue(), base_turn=1),
    "collection_dialogue_changelist delete_unseen": lambda w: on_list(w.dialogue()),
    "collection_dialogue_changelist withdraw": lambda w: on_list(w.dialogue()),
    "collection_dialogue_changelist reinstate": lambda w: on_list(w.dialogue(withdrawn=True)),
    "collection_job_changelist cancel": lambda w: on_list(w.job("waiting")),
    "collection_job_changelist restart": lambda w: on_list(w.job("failed")),
    "collection_payment_changelist mark_paid": lambda w: on_list(w.payment("unknown")),
    "collection_payment_changelist send_again": lambda w: on_list(w.payment("unknown")),
    "collection_payment_changelist call_off": lambda w: on_list(w.payment("due")),
    "collection_roster_change": lambda w: on_row(Roster.objects.create(name="good"), name="better"),
    "collection_study_add": lambda w: Case([], {"name": "Another"}),
    SETTINGS: lambda w: Case([w.pk], {"consent": "New words."}, whole_form=True),
    "collection_visit_change": unread_message,
    "collection_visit_changelist approve": lambda w: on_list(w.submitted_visit),
    "collection_worker_change": lambda w: Case(
        [w.work.worker_id],
        {"inference": w.work.inferences.first().pk, "reason": "Good"},
        meanwhile=lambda: run("block", "s", "ann"),
    ),
    "evaluation_rubric_add": lambda w: Case([], new_rubric("kindness"), whole_form=True),
    "evaluation_rubric_change": lambda w: Case(
        [Rubric.objects.first().pk], {"introduction": "New."}, whole_form=True
    ),
    "evaluation_rubric_delete": lambda w: on_row(Rubric.objects.first(), post="yes"),
    "evaluation_rubric_changelist delete_selected": lambda w: Case(
        [], {"_selected_action": Rubric.objects.first().pk, "post": "yes"}
    ),
    "quality_concern_change": lambda w: on_row(
        Concern.objects.create(
            study=w.study, worker=w.work.worker, kind="too_fast", work=[w.work.pk], priority=1
        ),
        decision="upheld",
    ),
    "quality_flag_change": lambda w: on_row(
        Flag.objects.create(study=w.study, assignment=w.work, kind="fast", priority=1), decision="upheld"
    ),
    "quality_flaggedworker_change": lambda w: on_row(
        Flag.objects.create(study=w.study, assignment=w.work, kind="fast", priority=1).assignment.worker,
        decision="upheld",
    ),
    "quality_heldwork_change": lambda w: on_row(Assignment.objects.latest("pk"), decision="release"),
    "quality_heldwork_changelist release_selected": lambda w: on_list(Assignment.objects.latest("pk")),
    "quality_reviewedinference_change": lambda w: on_row(Inference.objects.first(), decision="keep: Fine"),
    "quality_reviewedresponse_change": lambda w: on_row(Response.objects.first(), decision="drop: Rude"),
    "quality_spotcheck_change": lambda w: on_row(SpotCheck.objects.first(), decision="yes-yes"),
    "study_dialogues": lambda w: on_study(w, "study_dialogues", delete=w.upload().pk),
    "study_base_turns": lambda w: Case([w.pk], {"min_turns": 2}, whole_form=True),
    "study_upload": lambda w: Case(
        [w.pk], {"upload": "store", "source": ("d.json", b"[]")}, meanwhile=w.change_settings
    ),
    "study_job": lambda w: on_study(w, "study_dialogues", cancel=w.job("waiting").pk),
    "study_invites": lambda w: Case([w.pk, w.batch.pk], {"names": "Dee"}),
    "study_action apply": lambda w: action(w, "apply", path=("s.yaml", b"block_paste: true")),
    "study_action archive": lambda w: action(w, "archive", study=ensure_study("idle")),
    "study_action member": lambda w: action(
        w, "member", user=User.objects.create_user("rae").username, role="reviewer"
    ),
    "study_action invite_member": lambda w: action(w, "invite_member", role="reviewer"),
    "study_action notify": lambda w: action(w, "notify", mail="off"),
    "study_action pause": lambda w: action(w, "pause", batch=w.batch.pk),
    "study_action pack": lambda w: action(w, "pack"),
    "action unpack": lambda w: Case(["unpack"], {"source": ("s.zip", pack_of(w)), "name": "Twin"}),
    "study_action copy": lambda w: action(w, "copy", name="Copy"),
    "study_action fair_pay": lambda w: action(w, "fair_pay", confirmed=True),
    "study_action launch": lambda w: action(
        w, "launch", confirmed=True, stage=1, limit=1, reward="0.01", reward_2=""
    ),
    "study_action owed": lambda w: action(w, "owed"),
    "study_action owed, marking": lambda w: action(
        w, "owed", payout=make_payout(w.study, actor=None).number, mark_paid="on"
    ),
    "study_action converse": lambda w: action(w, "converse", confirmed=True, partner="person", limit=1),
    "study_action rate": lambda w: action(w, "rate", confirmed=True, systems="original", limit=1),
    "study_action ask_team": lambda w: action(w, "ask_team", systems="original", limit=1),
    "study_label_item": item_to_label,
    "study_adjudicate": split_item,
    "study_action unload_labels": loaded_labels,
    "study_action draft": lambda w: action(w, "draft", confirmed=True, model="m", local="on", limit=1),
    "study_action load_labels": lambda w: action(
        w, "load_labels", rubric="ssi", path=("l.csv", b"id,rater,sensible\nd1,x,yes")
    ),
    "study_action delete": lambda w: action(w, "delete", study=ensure_study("idle"), answer_delete="idle"),
    "study_action bonus": lambda w: action(
        w, "bonus", visit=w.work.visit_id, amount="1", text="Thanks", confirm=""
    ),
    "study_action block": lambda w: action(w, "block", worker="ann", reason="Rude"),
    "tokens": lambda w: Case(
        [], {"user": "admin", "revoke": "on", "number": make_token(User.objects.get(), days=1)[0].pk}
    ),
    "action share": lambda w: Case(
        ["share"], {"kind": "rubric", "name": "ssi", "user": User.objects.create(username="colleague")}
    ),
    "action roster": lambda w: Case(
        ["roster"], {"name": Roster.objects.create(name="good").name, "add": "ann"}
    ),
}

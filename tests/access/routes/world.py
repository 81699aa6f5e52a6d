"""A study with a row of every kind, its members, and a stranger who owns another study."""

import io
import json
from datetime import timedelta

from django.contrib.auth.models import Group, User
from django.db import transaction
from django.utils import timezone

import reflect
from collection.db.kept_files import give_to, keep_file
from collection.models import (
    Assignment,
    Batch,
    Decided,
    Dialogue,
    Inference,
    Job,
    Message,
    Payment,
    PlatformState,
    Question,
    Response,
    Roster,
    Study,
    Worker,
)
from collection.pay.decisions import grant_bonus
from collection.pay.payouts import make_payout
from collection.studies import audit
from evaluation.models import Call, Output, Rubric, TokenUse
from quality.models import Concern, Flag, SpotCheck
from reflect_site.services.deletion import begin_deletion, finish_deletion
from reflect_site.services.page_figures import ROUND
from reflect_site.services.stored_figures import Figures
from tests.support.labels import load_labels
from tests.support.members import account, member
from tests.support.platforms import do_hit, launch_on
from tests.support.studies import answer_one, dialogue, judge, launch, load, run
from tests.support.talks import open_talks, pair

# The study's name and its texts hold the first of these, and its workers' ids and pay details the second.
CANARY, REAL_ID = "canary", "realid"
GRANTED = ["add_study", "spend_on_platforms", "spend_on_models"]


class World:
    hidden_name = f"{CANARY}-study"

    def __init__(self, chat, mturk, folder):
        self.collect(mturk)
        self.run_models(chat, folder)
        self.leave_things_to_do()
        self.talk = pair(open_talks(self.study, "--limit", 1), f"{REAL_ID}-di", f"{REAL_ID}-ed")[0].talk
        Study.objects.update(name=self.hidden_name)
        self.study.refresh_from_db()
        self.add_members(folder)

    def collect(self, mturk):
        self.study = load([dialogue(n, context=f"Sam got {CANARY} {n}.") for n in range(1, 6)])
        Study.objects.update(spot_check_percent=100, votes_required=1)
        Question.objects.filter(position=1).update(dimension=f"{CANARY} dimension")
        link = launch(1, "--reward", "0.01", "--limit", 2)
        answer_one(link, f"{REAL_ID}-ann", CANARY)
        judge(launch(2, "--limit", 1), "bob", objects_to=[1])
        Study.objects.update(hold_for_review=True)
        answer_one(link, f"{REAL_ID}-cy", CANARY)
        self.held_work = Assignment.objects.latest("pk")
        launch_on("mturk", 1, "--limit", 1)
        self.visit = do_hit(mturk, "A1WORKER")
        for worker in Worker.objects.exclude(platform_id__startswith=REAL_ID):
            Worker.objects.filter(pk=worker.pk).update(platform_id=f"{REAL_ID}-{worker.pk}")
        Worker.objects.update(pay_to=f"{REAL_ID}@example.org")
        Assignment.objects.update(seconds=600, comment=f"A {CANARY} sang.")
        run("sweep")
        self.work, self.batch = Assignment.objects.earliest("pk"), Batch.objects.earliest("pk")
        self.worker, self.dialogue = self.work.worker, Dialogue.objects.latest("pk")
        self.inference, self.response = Inference.objects.earliest("pk"), Response.objects.latest("pk")
        self.spot_check = SpotCheck.objects.earliest("pk")

    def run_models(self, chat, folder):
        chat.decide = lambda body: (f"A {CANARY} replies.", "stop")
        reflect.study("s").generate(model=f"{CANARY}-model", style="plain", limit=1, yes=True)
        labels = json.dumps(dict.fromkeys(["sensible", "specific", "interesting"], "yes"))
        chat.decide = lambda body: (labels, "stop")
        reflect.study("s").label("ssi", model=f"{CANARY}-judge", limit=1, yes=True)
        self.round = self.study.rounds.get()
        item = self.round.items.earliest("pk")
        votes = [["id", "system", "rater", "sensible"]]
        votes += [[item.dialogue.public_id, item.system, *each] for each in [("x", "yes"), ("y", "no")]]
        load_labels(folder, "ssi", votes, "--round", self.round.number)
        self.chart = Figures(self.study).get(ROUND, self.round.number).charts[0].name
        self.output, self.call, self.token_use = (m.objects.earliest("pk") for m in (Output, Call, TokenUse))

    def leave_things_to_do(self):
        study, work = self.study, self.work
        self.flag = Flag.objects.create(study=study, assignment=work, kind="fast", priority=1, reason=CANARY)
        self.concern = Concern.objects.create(
            study=study, worker=self.worker, kind="too_fast", work=[work.pk], priority=1
        )
        Message.objects.create(visit=self.visit, platform_id="m", text=REAL_ID, sent_at=timezone.now())
        PlatformState.objects.filter(batch=self.visit.batch).update(follow_up_problem=f"A {CANARY} problem.")
        self.payout = make_payout(study, actor=None)
        grant_bonus(self.visit, 5, actor=None, reason="Thanks", token="t")
        self.payment = Payment.objects.latest("pk")
        Payment.objects.filter(pk=self.payment.pk).update(state="unknown", error=CANARY)
        self.upload = study.uploads.create(name=f"{CANARY}.json")
        self.upload.dialogues.add(self.dialogue)
        arguments = {"model": f"{CANARY}-model", "style": "plain"}
        self.failed_job = study.jobs.create(
            kind="generate", state="failed", arguments=arguments, error=CANARY
        )
        self.waiting_job = study.jobs.create(kind="generate", arguments=arguments)
        arguments = {"format": "raw", "file_type": "jsonl"}
        self.download = study.jobs.create(kind=Job.Kind.DOWNLOAD, state="done", arguments=arguments)
        self.file = keep_file(study, f"{CANARY}.jsonl", io.BytesIO(CANARY.encode()))
        give_to(self.download, self.file, until=timezone.now() + timedelta(days=1))

    def add_members(self, folder):
        study = self.study
        self.users = {role: member(study, role, role, *GRANTED) for role in ("owner", "researcher")}
        self.users |= {role: member(study, role) for role in ("reviewer", "annotator")}
        self.users["moonlighter"] = member(study, "reviewer", "moonlighter", *GRANTED)
        self.users["superuser"] = User.objects.create_superuser("superuser")
        self.spare_user, self.group = account("spare"), Group.objects.create(name="Visitors")
        owner = self.users["owner"]
        self.packing = study.jobs.create(kind=Job.Kind.PACK, state="done", actor=owner)
        give_to(self.packing, keep_file(study, f"{CANARY}.zip", io.BytesIO(REAL_ID.encode())))
        self.unpacking = Job.objects.create(kind=Job.Kind.UNPACK, state="done", actor=owner, outcome=CANARY)
        reflect.roster(f"{CANARY}-roster", add=[f"{REAL_ID}-eve"])
        reflect.rubric({"name": f"{CANARY}_rubric", "criteria": [{"key": "k", "question": f"A {CANARY}?"}]})
        for rows in (Study.objects, Roster.objects, Rubric.objects.filter(name__startswith=CANARY)):
            rows.update(maker=owner)
        self.roster, self.rubric = Roster.objects.get(), Rubric.objects.get(maker=owner)
        reflect.study(study.name).ask_team(limit=1, raters=9)
        self.team_round = study.rounds.latest("number")
        votes = [["id", "rater", "k"], *(["d1", f"{REAL_ID}-{vote}", vote] for vote in ("yes", "no"))]
        load_labels(folder, self.rubric.name, votes, name=study.name)
        self.split_item = study.rounds.latest("number").items.select_related("round").get()
        # With a decision on every row that has a form, any form from long ago is stale.
        rows = [study, self.batch, self.dialogue, self.visit, self.worker, self.flag, self.concern]
        rows += [self.inference, self.response, self.held_work, self.round, self.failed_job, self.waiting_job]
        with transaction.atomic():
            audit.record_all(study, [(each, {"words": CANARY}) for each in rows], Decided.OTHER, actor=owner)
        self.decision = study.decisions.latest("pk")

    def add_the_stranger(self):
        self.other_study = other = load(2, name="other")
        self.users["stranger"] = stranger = member(other, "owner", "stranger", *GRANTED)
        Study.objects.filter(pk=other.pk).update(maker=stranger)
        member(other, "researcher", "moonlighter")
        other.jobs.create(kind="generate", arguments={"model": "m", "style": "plain"}, actor=stranger)

    def remove_the_study(self):
        """Leaves the server as if the study's owner had never made anything."""
        begin_deletion(self.study)
        finish_deletion(self.study)
        for row in (self.roster, self.rubric, self.unpacking):
            type(row).objects.filter(pk=row.pk).delete()

    def ticked(self, row, action):
        return {"action": action, "_selected_action": row.pk, "index": 0}

"""Decisions on a worker, and rosters of workers."""

import unicodedata
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Count, Model

from collection import models
from collection.access import sharing
from collection.access.rights import SEE_WORKERS, require
from collection.lib.errors import ReflectError
from collection.lib.inputs import Lines, option
from collection.lib.sources import File
from collection.lib.text import count_of, storable
from collection.lib.watching import Outcome, Watcher
from collection.loading.id_files import ids_in
from collection.loading.options import TableOptions
from collection.models import Study, Worker
from collection.studies.catalog import find_study
from collection.work.identity import find_worker, namesakes_of
from collection.workers import rosters, standing
from reflect_site.actions.base import Action, Actor, Plan, Question, StudyAction
from reflect_site.services.erasure import erase_worker
from reflect_site.services.scrubbing import scrub_note
from reflect_site.services.traces_of_talks import what_talks_lose
from reflect_site.services.workers import good_workers


def worker_called(study: Study, name: str) -> Worker:
    """Finds a worker by their id or their pseudonym."""
    name, people = storable(str(name)), study.workers.filter(model="")
    # The pseudonym comes first, since anyone can arrive with another's pseudonym as their id.
    found = people.filter(pseudonym=name).first() or people.filter(platform_id=name).first()
    tidy = unicodedata.normalize("NFC", name.strip())
    found = found or find_worker(study, tidy)
    if found is None and (alike := namesakes_of(study, tidy)):
        if len(alike) > 1:
            ids = ", ".join(each.platform_id for each in alike)
            raise ReflectError(f"{study.name} has several workers with that id in another case: {ids}.")
        found = alike[0]
    if found is None or found.model:
        raise ReflectError(f"{study.name} has no worker whose id or pseudonym is “{name}”.", code="no_worker")
    return found


class WorkerAction(StudyAction):
    permission = "collection.change_worker"
    worker: str = option(..., "the worker's id or pseudonym", positional=True, placeholder="ID")

    def acts_on(self) -> list[Model]:
        return [worker_called(self.found(), self.worker)]

    def plan(self, actor: Actor) -> Plan[Worker]:
        return Plan(actor, worker_called(self.found(), self.worker))


class StandingAction(WorkerAction):
    undo: bool = option(False, "take the decision back")
    reason: str = option("", "kept with the decision", max_length=1000)

    def decision(self, plan: Plan[Worker]) -> dict[str, Any]:
        """Who decides and why. A page insists on a reason, which a script may leave out."""
        standing.require_unerased(plan.subject)
        return {"actor": plan.actor, "reason": self.reason or ("" if plan.actor else "No reason was given.")}


class Block(StandingAction):
    """Give a worker no new task."""

    def apply(self, plan: Plan[Worker], watcher: Watcher) -> Outcome:
        worker, decision = plan.subject, self.decision(plan)
        if worker.blocked != self.undo:
            told = "Already blocked." if worker.blocked else f"They aren't blocked.{why_no_tasks(worker)}"
            return Outcome(told, code="unchanged")
        (standing.unblock if self.undo else standing.block)(worker, **decision)
        return Outcome(f"Unblocked.{why_no_tasks(worker)}" if self.undo else "Blocked.")


class Exclude(StandingAction):
    """Leave all of a worker's work out of the data set. It is still paid."""

    def apply(self, plan: Plan[Worker], watcher: Watcher) -> Outcome:
        worker, decision = plan.subject, self.decision(plan)
        if worker.excluded != self.undo:
            told = "Their work is excluded already." if worker.excluded else "Their work isn't excluded."
            return Outcome(told, code="unchanged")
        if self.undo:
            remaining = standing.include(worker, **decision)
            told = f"Their work counts again where it can. Tasks that stay left out: {remaining}."
            return Outcome(told + why_no_tasks(worker))
        standing.exclude(worker, **decision)
        return Outcome(
            "Their work is left out, and still paid. Its places reopen as far as the budget allows."
        )


def why_no_tasks(worker: Worker) -> str:
    if worker.excluded:
        return " They get no task while their work is excluded."
    return " They are still blocked." if worker.blocked else ""


class Erase(WorkerAction):
    """Erase the text and id of a worker who has withdrawn consent."""

    switches = ("yes",)

    def plan(self, actor: Actor) -> Plan[Worker]:
        worker = super().plan(actor).subject
        warning = (
            f"This deletes the text and id of {worker.pseudonym} for good, "
            f"with the models that were fine-tuned on their text.{what_talks_lose(worker)} "
            "It can't be undone."
        )
        return Plan(actor, worker, questions=[Question(warning, "erase", to_type=worker.pseudonym)])

    def apply(self, plan: Plan[Worker], watcher: Watcher) -> Outcome:
        erase_worker(plan.subject, actor=plan.actor)
        return Outcome(erasure_state(plan.subject))


def erasure_state(worker: Worker) -> str:
    if worker.decision_under_way:
        return "Their text is being erased."
    if worker.id_erased:
        return f"Their text and id are erased.{scrub_note()}"
    return f"Their text is erased. Their id stays until they are paid, then goes by itself.{scrub_note()}"


class Additions(NamedTuple):
    given: list[str]
    study: Study | None
    workers: list[str]  # The ids that come from the study.


class Roster(Action, TableOptions):
    """Show or fill a named list of workers, which a batch can admit or bar."""

    permission = "collection.change_roster"
    name: str = option(
        "", "a new name makes a new roster; without one, they are listed", positional=True, not_blank=True
    )
    study: str = option("", "add its workers who have counted work and no concern", label="Add from a study")
    round: int | None = option(None, "only that study's round with this number", ge=1, le=30_000)
    file: File | None = option(None, "an id on each line, or a column of a table", label="Add from a file")
    everyone: bool = option(
        False,
        "also those of the file whose submission was returned, rejected or unfinished",
        label="Add everyone in the file",
    )
    add: Lines = option((), "ids to add", placeholder="ID")
    remove: Lines = option((), "ids to remove", placeholder="ID")

    def acts_on(self) -> list[Model]:
        return list(filter(None, [rosters.roster_named(self.name)]))

    def plan(self, actor: Actor) -> Plan[Additions]:
        if not self.name:
            self.refuse(self.chosen(), "Name the roster.")
        if not self.study:
            self.refuse(["round"], "Name the study that the round is in.")
        if not self.file:
            self.refuse(["everyone", *TableOptions.model_fields], "This goes only with a file.")
        study = find_study(self.study, SEE_WORKERS) if self.study else None
        if not (roster := rosters.roster_named(self.name)):
            require(actor, "collection.add_roster")
        elif self.chosen() != ["name"] and not sharing.may_change(actor, roster):
            raise sharing.cannot_change(roster)
        elif study:
            rosters.refuse_to_show_a_stranger(roster, self.name, study)
        workers = good_workers(study, self.round) if study else []
        listed, notes = ids_in(self.file, self.reading(), everyone=self.everyone) if self.file else ([], [])
        return Plan(actor, Additions([*self.add, *listed], study, workers), notes=notes)

    def apply(self, plan: Plan[Additions], watcher: Watcher) -> Outcome:
        if not self.name:
            counts = dict(sharing.visible(models.Roster, plan.actor).values_list("pk", Count("members")))
            sizes = {label: counts.get(each.pk, 0) for each, (_, label) in rosters.roster_menu().items()}
            width = max(map(len, ["Roster", *sizes]))
            lines = [
                f"{'Roster':<{width}}  People",
                *(f"{name:<{width}}  {size:,}" for name, size in sizes.items()),
            ]
            return Outcome("\n".join(lines), {"rosters": sizes})
        # At a terminal, a name alone only shows a roster, so a mistyped one must not make another.
        given, study, workers = plan.subject
        is_to_make = given or study or (plan.actor and not (self.remove or self.acts_on()))
        with transaction.atomic():
            roster = (rosters.ensure_roster if is_to_make else rosters.find_roster)(self.name)
            rosters.add_members(roster, given)
            rosters.add_members(roster, workers, taken_from=study)
            rosters.remove_members(roster, self.remove)
        ids, name = roster.ids(), sharing.name_for_user(roster)
        watcher.hand_over("".join(f"{each}\n" for each in ids), "")
        return Outcome(f"{name} holds {count_of(len(ids), 'person', 'people')}.", {"ids": ids})


ACTIONS = [Block, Exclude, Erase, Roster]

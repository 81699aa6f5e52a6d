"""The one way through an action: check the right, plan, confirm, apply."""

from dataclasses import replace
from typing import Any

from collection.access.acting import acting, acting_as
from collection.db.staging import discard_abandoned_loads
from collection.lib.errors import ReflectError, Remedy
from collection.lib.watching import Outcome, Watcher
from collection.models.decisions import Via
from reflect_site.actions.base import Action, Actor, Plan, Question, StudyAction
from reflect_site.actions.options import options_of
from reflect_site.actions.sharing import namesake_notes
from reflect_site.services import server_paths
from reflect_site.services.stored_figures import outdate_figures


class Unconfirmed(ReflectError):
    def __init__(self, question: Question) -> None:
        remedy = question.otherwise or Remedy(f"To {question.purpose}", yes=True)
        code = question.code if question.otherwise else "unconfirmed"
        super().__init__(f"{question.text} That is not confirmed, so nothing was done.", remedy, code=code)
        self.question = question


def refuse_server_paths(action: Action) -> None:
    """Refuses each option that would have the server read, write or call a place of the caller's choice."""
    paths = [each.name for each in options_of(type(action)) if each.format == "server_path"]
    action.refuse(paths, server_paths.ONLY_A_SHELL)
    server_paths.refuse_other_parameters(getattr(action, "param", ()))
    for option, attribute in [("model", "model"), ("labeller", "labeller"), ("partner", "models")]:
        given = getattr(action, attribute, None) or ()
        names = [given] if isinstance(given, str) else given
        if getattr(action, "runs_its_model_here", True):
            server_paths.refuse_folders(option, names, acting().study)
        else:
            server_paths.refuse_addresses(option, names)


class Caller(Watcher):
    """Calls an action for a program. A terminal, a page and a job differ in how they show and ask."""

    def __init__(self, actor: Actor, *, yes: bool = False, dry_run: bool = False) -> None:
        super().__init__()
        self.actor, self.yes, self.dry_run = actor, yes, dry_run
        self.plan: Plan[Any] | None = None

    def perform(self, action: Action) -> Outcome:
        via = (acting().via or Via.PAGE) if self.actor else Via.SHELL
        with acting_as(self.actor, via, acting().study):
            return self.perform_as_actor(action)

    def perform_as_actor(self, action: Action) -> Outcome:
        action.authorize(self.actor)
        if self.actor is not None:
            refuse_server_paths(action)
        self.confirm(action.cautions())
        plan = action.plan(self.actor)
        self.plan = plan = replace(plan, notes=[*namesake_notes(action, self.actor), *plan.notes])
        self.show(action, plan)
        if self.dry_run:
            outcome = action.preview(plan)
        else:
            self.confirm(plan.questions)
            discard_abandoned_loads()  # A command can't count on the sweep, and their rows may be in its way.
            try:
                outcome = self.apply(action, plan)
            finally:
                if isinstance(action, StudyAction) and (study := acting().study):
                    outdate_figures(study=study.pk)
        for note in outcome.notes:
            self.tell(note)
        return replace(outcome, notes=self.notes)

    def show(self, action: Action, plan: Plan[Any]) -> None:
        for note in plan.notes:
            self.tell(note)

    def confirm(self, questions: list[Question]) -> None:
        for question in questions:
            if not self.agrees(question):
                raise Unconfirmed(question)

    def agrees(self, question: Question) -> bool:
        return self.yes and question.otherwise is None

    def apply(self, action: Action, plan: Plan[Any]) -> Outcome:
        return action.apply(plan, self)

"""Carries out what a reviewer posts from an item's page: a decision, an undo, a skip, and feedback."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Model, QuerySet

from collection.admin.base import RecordAdmin, as_key
from collection.db.locks import lock_study
from collection.lib.errors import ReflectError
from collection.models import Decision, Dialogue, Feedback, Inference, Response, Study
from collection.models.decisions import Ground
from collection.studies import audit
from collection.workers.feedback import send_feedback, take_back_feedback, what_happens_to
from quality.models import Step
from quality.review.leases import release_lease, take_lease
from quality.review.steps import steps_on
from quality.review.undoing import undo_latest


class DecisionForm(forms.Form):
    decision = forms.CharField()
    reason = forms.CharField(required=False, max_length=1000)
    feedback = forms.CharField(required=False, max_length=1000)
    about = forms.IntegerField(required=False, min_value=0)
    seen = forms.IntegerField(required=False, help_text="The version of the item that the page showed.")

    def clean(self) -> None:
        # A button may carry a ready reason, as in "drop: Not plausible", or the key of some feedback.
        decision, _, detail = self.cleaned_data.get("decision", "").partition(": ")
        reason = self.cleaned_data.get("reason") or detail
        self.cleaned_data |= {"decision": decision, "detail": detail, "reason": reason}


@dataclass(frozen=True)
class Outcome:
    text: str
    stays: bool = False  # Otherwise the reviewer goes on to the next item.
    undo_with: str = "undo"  # The decision that reverses it, if one does.

    def adding(self, sentence: str) -> "Outcome":
        return replace(self, text=f"{self.text} {sentence}".strip())


class DecidingAdmin(RecordAdmin):
    step_kinds: Sequence[str]
    changed_since = "Someone decided on this after you opened it. Nothing was changed."

    def dialogue_of(self, item: Any) -> Dialogue:
        raise NotImplementedError

    def study_of(self, item: Any) -> Study:
        return self.dialogue_of(item).study

    def answers_of(self, item: Any) -> Sequence[Inference | Response]:
        """The workers' answers that the item is about, which feedback can name."""
        raise NotImplementedError

    def subject_of(self, item: Any) -> Model:
        """The row that decisions on this item are recorded against."""
        return item  # type: ignore[no-any-return]

    def history_of(self, item: Any) -> QuerySet[Decision]:
        return audit.history(self.subject_of(item))

    def version_of(self, item: Any) -> int:
        """A number that rises with every change that should refuse a decision from an older page."""
        return self.history_of(item).count()

    def steps_of(self, item: Any) -> QuerySet[Step]:
        """The standing decisions that this item's page can undo."""
        return steps_on(item, *self.step_kinds)

    def decide(self, item: Any, choice: dict[str, Any], reviewer: User) -> Outcome:
        """Carries out one of this queue's own decisions."""
        raise NotImplementedError

    @transaction.atomic
    def carry_out(self, item: Model, choice: dict[str, Any], reviewer: User) -> Outcome:
        """Feedback in the box goes with a decision or a skip, and undoing either takes it back."""
        match choice["decision"]:
            case "skip" if not choice["feedback"]:
                return Outcome("Skipped.", undo_with="")
            case "skip" | "feedback" as decision:
                feedback = self.coach(item, choice, reviewer)
                return Outcome(what_happens_to(feedback), decision == "feedback", f"recall: {feedback.pk}")
            case "recall":
                return Outcome(self.recall(item, choice["detail"]), stays=True, undo_with="")
        if (holder := take_lease(self.model, item.pk, reviewer)) != reviewer:
            raise ReflectError(f"{holder} has this open.")
        study = lock_study(self.study_of(item).pk)  # Another queue's page can decide on the same work.
        if choice["seen"] not in {None, self.version_of(item)}:
            raise ReflectError(self.changed_since)
        release_lease(item)
        if choice["decision"] == "undo":
            told = undo_latest(study.pk, self.steps_of(item), actor=reviewer)
            return Outcome("Undone.", stays=True, undo_with="").adding(told)
        outcome = self.decide(item, choice, reviewer)
        if not choice["feedback"]:
            return outcome
        step = self.steps_of(item).latest("pk")
        step.feedback = self.coach(item, choice, reviewer)
        step.save(update_fields=["feedback"])
        return outcome.adding(what_happens_to(step.feedback))

    def coach(self, item: Model, choice: dict[str, Any], reviewer: User) -> Feedback:
        about, answers = choice["about"] or 0, self.answers_of(item)
        if about >= len(answers):
            raise unknown_decision()
        return send_feedback(answers[about], choice["feedback"], actor=reviewer, leave_time_to_undo=True)

    def recall(self, item: Model, key: str) -> str:
        if not as_key(key):
            raise unknown_decision()
        writers = {each.assignment.worker_id for each in self.answers_of(item)}
        feedback = Feedback.objects.filter(pk=key, worker__in=writers).first()
        return take_back_feedback(feedback) if feedback else "That feedback had been taken back already."


def ground_in(decision: str) -> Ground | None:
    """The ground that a decision such as "drop-off_topic" names. A plain "drop" is for another reason."""
    verb, _, ground = decision.partition("-")
    return Ground(ground or Ground.OTHER) if verb == "drop" and ground in {"", *Ground.values} else None


def unknown_decision() -> ReflectError:
    return ReflectError("Choose one of the decisions on this page.")

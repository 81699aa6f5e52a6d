"""Stage 2: a worker of the other cohort judges each inference and writes a reply."""

import hashlib
import json
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from collection.db.prepared import insert
from collection.db.queries import inferences_in, questions_of, recount_votes, tallies
from collection.lib.text import comparable
from collection.models import (
    Assignment,
    Batch,
    Dialogue,
    Inference,
    PlantedCheck,
    Response,
    StageNumber,
    Study,
    Task,
    Visit,
    Wording,
)
from collection.models.batches import TaskKind
from collection.models.terms import Terms
from collection.stages.base import Choice, Stage
from collection.stages.forms import AnswerField, TaskForm, YesNoField
from collection.stages.rubric_forms import ReplyForm
from collection.studies.rubric_copies import minutes_for
from collection.tasks.chaining import sources_of_stage_2_tasks
from collection.tasks.planted import inference_to_plant, is_due, unfitting_inference

NO_REPLACEMENT = "(none given)"


class Item(NamedTuple):
    """One inference on the page, and the names of its three fields."""

    question: str
    inference: Inference
    plausible: str
    reaction: str
    response: str


class ResponseForm(ReplyForm):
    asks_for_replies = True
    planted: Item | None = None
    skips_check = False

    def __init__(
        self, task: Task, data: Mapping[str, Any] | None = None, draft: dict[str, str] | None = None
    ) -> None:
        super().__init__(task, data, draft)
        self.responder = {"name": task.dialogue.responder_name}
        self.vote_labels = {
            "label": _("Is this a plausible answer?"),
            "yes": _("Yes, it fits"),
            "no": _("No, it doesn't fit"),
        }
        self.reaction_label, self.response_label = (
            _("Your own answer"),
            _("%(name)s's next line") % self.responder,
        )
        inferences = inferences_in(task.shown_work_id)
        self.items = [self.add_item(each) for each in inferences if task.asks(each.question)]

    def plant(self, check: PlantedCheck, seed: int) -> None:
        if (inference := inference_to_plant(check, self.task.dialogue)) is None:
            return
        positions = [item.inference.question.position for item in self.items]
        number = max(positions, default=0) + 1
        # A browser sends every box, so a program left these out. Refusing the post would show it the check.
        boxes = {f"plausible_{number}", f"response_{number}"}
        self.skips_check = self.is_bound and boxes.isdisjoint(self.data)
        if not self.skips_check:
            self.planted = self.add_item(inference, number)
            # The check stands just before or after its question's real answer, so the order hides it.
            place = (bisect_left if seed % 2 else bisect_right)(positions, inference.question.position)
            self.items.insert(place, self.planted)
            self.put_in_order(name for item in self.items for name in item[2:])

    def passes_check(self) -> bool | None:
        if self.skips_check:
            return False
        return not self.cleaned_data[self.planted.plausible] if self.planted else None

    def add_item(self, inference: Inference, number: int = 0) -> Item:
        number = number or inference.question.position
        question = inference.question.asked_in(self.task.dialogue)
        item = Item(question, inference, f"plausible_{number}", f"reaction_{number}", f"response_{number}")
        objects = self.data.get(item.plausible) == "no"
        self.fields[item.plausible] = YesNoField(**self.vote_labels)
        if not self.asks_for_replies:
            return item
        self.fields |= {
            item.reaction: AnswerField(label=self.reaction_label, copies=self.copies, required=objects),
            item.response: AnswerField(label=self.response_label, copies=self.copies),
        }
        self.ask_for_labels(item.response)
        return item

    def clean(self) -> None:
        for item in self.items:
            if self.cleaned_data.get(item.plausible, True):
                # After a yes the box is hidden, so what was left in it neither counts nor blocks.
                self.errors.pop(item.reaction, None)
                self.cleaned_data[item.reaction] = ""
            shown = comparable(item.inference.text)
            own = comparable(self.cleaned_data.get(item.reaction, ""))
            reply = comparable(self.cleaned_data.get(item.response, ""))
            if own and own == shown:
                self.add_error(item.reaction, _("This is the answer that you turned down. Write your own."))
            if reply and reply in {shown, own}:
                problem = _("This repeats the answer. Write what %(name)s says next.") % self.responder
                self.add_error(item.response, problem)
        self.refuse_one_text_in_all([item.response for item in self.items])

    def store(self, assignment: Assignment) -> None:
        insert([self.response_to(item, assignment) for item in self.items if item is not self.planted])

    def response_to(self, item: Item, assignment: Assignment) -> Response:
        text = self.cleaned_data[item.response]
        return Response(
            assignment_id=assignment.pk,
            inference_id=item.inference.pk,
            plausible=self.cleaned_data[item.plausible],
            replacement=self.cleaned_data[item.reaction],
            text=text,
            labels=self.labels_of(item.response),
            lot=draw_lot(self.task.study, self.task.dialogue, item.inference.question.position, text),
        )


class JudgmentForm(ResponseForm):
    """Asks for votes alone, and stores each as a response without text."""

    asks_for_replies = False

    def clean(self) -> None:
        for item in self.items:
            objects = self.cleaned_data.get(item.plausible) is False
            self.cleaned_data |= {item.reaction: NO_REPLACEMENT if objects else "", item.response: ""}


class ControlForm(ReplyForm):
    """Asks for as many replies as the study has questions, and shows no inference."""

    def __init__(
        self, task: Task, data: Mapping[str, Any] | None = None, draft: dict[str, str] | None = None
    ) -> None:
        super().__init__(task, data, draft)
        label = _("%(name)s's next line") % {"name": task.dialogue.responder_name}
        numbers = [each.position for each in questions_of(task.study_id) if task.asks(each)]
        self.boxes = {f"response_{number}": number for number in numbers}
        self.fields |= {name: AnswerField(label=label, copies=self.copies) for name in self.boxes}
        for name in self.boxes:
            self.ask_for_labels(name)

    def clean(self) -> None:
        self.refuse_one_text_in_all(list(self.boxes))

    def store(self, assignment: Assignment) -> None:
        insert([self.reply_in(name, box, assignment) for name, box in self.boxes.items()])

    def reply_in(self, name: str, box: int, assignment: Assignment) -> Response:
        text = self.cleaned_data[name]
        lot = draw_lot(self.task.study, self.task.dialogue, box, text)
        return Response(assignment_id=assignment.pk, box=box, text=text, labels=self.labels_of(name), lot=lot)


def draw_lot(study: Study, dialogue: Dialogue, position: int, text: str) -> int:
    """Returns a random number that depends only on the seed and the data, not on ids or arrival order."""
    key = json.dumps([study.seed, dialogue.fingerprint, position, text])
    return int.from_bytes(hashlib.sha256(key.encode()).digest()[:7])


class ResponseStage(Stage):
    number, label = StageNumber.RESPONSES, "Stage 2"
    has_cohort = judges = has_conditions = True
    title = gettext_lazy("Write the next line")
    summary = gettext_lazy("Judge what someone read into a conversation, and write replies that build on it.")
    instructions = Wording.Kind.STAGE_2
    template = "work/responses.jinja"
    form_class = ResponseForm
    usual_minutes = 3
    own_terms = ("fill_gaps", "judgments_only")
    usual_variety = 0.02  # Of the released votes, 3% are objections.
    box_labels = {
        "reaction": gettext_lazy("Your own answer to question"),
        "response": gettext_lazy("Your reply for question"),
    }

    def summary_in(self, study: Study) -> str:
        return (
            _("Read a conversation, and write what could be said next.") if study.arms else str(self.summary)
        )

    def form_in(self, batch: Batch, task: Task) -> type[ResponseForm | ControlForm]:
        if not batch.study.shows_inferences_in(task.condition):
            return ControlForm
        return JudgmentForm if batch.terms.judgments_only else ResponseForm

    def added_minutes(self, study: Study, terms: Terms) -> int:
        if terms.judgments_only or not study.response_rubric:
            return 0
        return minutes_for(study.response_rubric, times=study.questions.count())

    def planted_percent(self, study: Study, round_number: int | None) -> int:
        return study.planted_percent

    def check_for(self, task: Task, visit: Visit) -> int | None:
        may_show = visit.batch.study.shows_inferences_in(task.condition)
        return unfitting_inference(task, visit) if may_show and is_due(visit) else None

    def choices_beside(self, work: Collection[int]) -> Iterable[Choice]:
        judged = Response.objects.filter(assignment__in=work).values("inference")
        votes = Response.objects.filter(inference__in=judged)
        rows = votes.values_list("assignment", "inference", "plausible")
        return (Choice(pk, inference, str(plausible)) for pk, inference, plausible in rows)

    def example_form(self, batch: Batch, task: Task, data: Mapping[str, Any] | None = None) -> TaskForm:
        form = self.form_in(batch, task)(task, data)
        if isinstance(form, ResponseForm):
            form.items = [
                form.add_item(Inference(question=question, text=_("(Another worker's answer stands here.)")))
                for question in task.study.questions.all()
            ]
        return form

    def sources_of_tasks_to_come(self, kind: TaskKind) -> QuerySet[Any]:
        return sources_of_stage_2_tasks(Study.objects.get(pk=kind.study_id), fills_gaps=kind.fills_gaps)

    def places(self, study: Study) -> int:
        return study.votes_required

    def prepare_tasks(self, batch: Batch, count: int) -> None:
        """Makes none, since Stage 1 makes these tasks as its work comes in."""

    def is_blank(self, task: Task) -> bool:
        has_text = task.is_control or any(each.text for each in inferences_in(task.shown_work_id))
        return super().is_blank(task) or not has_text

    def stopped_counting(self, work_ids: Collection[int]) -> None:
        judged = Response.objects.filter(assignment__in=work_ids).values("inference")
        Inference.objects.filter(pk__in=judged).update(**tallies())

    def count_changed(self, assignment: Assignment) -> None:
        recount_votes(assignment.task.shown_work_id)

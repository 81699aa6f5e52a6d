"""Ratings as a third stage, on the same tasks, channels and pay as the other two."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from collection.db.queries import checks_new_to
from collection.models import Assignment, Batch, Dialogue, PlantedCheck, Study, Task, Visit, Worker
from collection.models.batches import TaskKind
from collection.models.dialogues import Turn, folded, shown_name
from collection.models.stages import stages_with
from collection.stages.base import Choice, Stage
from collection.stages.forms import TaskForm
from collection.tasks.planted import is_due
from evaluation.draws import lot
from evaluation.models import (
    FIRST,
    RATERS,
    SECOND,
    TIE,
    WHOLES,
    YES,
    Asked,
    Criterion,
    Item,
    Output,
    Rating,
    Round,
    Target,
)
from evaluation.models.matches import ShownMatch
from evaluation.models.rounds import RATING_STAGE, ROUND_INSTRUCTIONS, with_matches
from evaluation.ratings.answers import about_sides, is_possible, is_right
from evaluation.ratings.free_texts import erase_loaded_texts
from evaluation.ratings.items import side_of
from evaluation.ratings.qualification import follow_attempt, review_candidates
from evaluation.ratings.rounds import is_labelled_in_place
from evaluation.ratings.withdrawals import follow_the_data_set, withdraw_contexts

ERASED_PROMPT = "(Erased, because a worker whose text it may have quoted withdrew.)"


TURNS_BEFORE_AN_ITEM = 6


def talks_of(worker: Worker) -> QuerySet[Assignment, Any]:
    return worker.assignments.filter(task__stage__in=stages_with(is_live=True)).values("task")


class History:
    """The dialogue before a turn, in the shape that the task page shows."""

    def __init__(self, dialogue: Dialogue, turn: int, *, folds: bool = True) -> None:
        self.responder_name = shown_name(dialogue.speaker_at(turn))
        turns = dialogue.turns_up_to(turn - 1, self.responder_name)
        self.shown_parts = folded(turns) if folds else [(False, turns)]
        self.utterances = dialogue.turns[: turn - 1]


def example_match(position: int, shown: ShownMatch) -> Item:
    item = Item(position=position, turn=1)
    item.match = shown
    return item


class RatingForm(TaskForm):
    """A rating task's form. Its fields are named by position, so nothing tells the systems apart."""

    planted: Item | None = None

    def __init__(
        self, task: Task, data: Mapping[str, Any] | None = None, draft: dict[str, str] | None = None
    ) -> None:
        super().__init__(task, data, draft)
        self.round = self.find_round()
        items = self.find_items()
        for item in items:
            item.dialogue = task.dialogue
        self.items = [(item, self.add_fields(item)) for item in with_matches(items)]
        self.hides_dialogue = self.round.is_about_matches  # It would tell true pairs from shuffled ones.
        self.is_in_place = bool(items) and not items[0].output and is_labelled_in_place(self.round)
        is_whole = self.round.is_about_wholes  # Its item is its last turn, which raters see like the rest.
        self.history = History(task.dialogue, items[0].turn + is_whole if items else 1, folds=not is_whole)

    def find_round(self) -> Round:
        # Whoever holds a task of a deleted round can still submit it, and is paid.
        return Round.with_deleted.get(study=self.task.study_id, number=self.task.round or 0)

    def find_items(self) -> list[Item]:
        """The task's items, or a placeholder for the unsaved task of a platform's preview."""
        if self.task.pk:
            return list(self.task.items.select_related(*Item.SOURCES).order_by("position"))
        if self.round.is_about_wholes:
            return [Item(position=1, turn=self.round.last_turn_of(self.task.dialogue))]
        example = Output(text=_("(A line to rate stands here.)"))
        if self.round.is_about_matches:
            return [example_match(1, ShownMatch("", example.text, example.text, ""))]
        second = "example" if self.round.target == Target.PAIR else ""
        turn = self.task.dialogue.last_shown + 1
        return [Item(position=1, turn=turn, output=example, other_output=example, other_system=second)]

    def plant(self, check: PlantedCheck, seed: int) -> None:
        """Adds the check as an item. Among turns labelled in place, it is one more of the last speaker's."""
        if not self.items:
            return
        last = self.items[-1][0]
        item = Item(
            dialogue=last.dialogue,
            turn=last.turn,
            position=last.position + 1,
            output=Output(text=check.text, question=last.question),
            other_output=Output(text=last.text),
            other_system=last.other_system,
        )
        self.planted, self.right_answers = item, check.answers
        place = len(self.items) if self.is_in_place else seed % (len(self.items) + 1)
        self.items.insert(place, (item, self.add_fields(item)))
        self.put_in_order(name for _item, names in self.items for name in names)

    def passes_check(self) -> bool | None:
        if self.planted is None:
            return None
        given = {asked.key: answer for item, asked, answer in self.answers() if item is self.planted}
        # The rubric may have been edited since the check was written, and nobody fails for that.
        rights = ((each, self.right_answers.get(each.key, "")) for each in self.round.judged)
        return all(
            is_right(each, given[each.key], right) for each, right in rights if is_possible(each, right)
        )

    def add_fields(self, item: Item) -> list[str]:
        """Adds the item's fields, and returns their names in the rubric's order."""
        return [self.add_question(f"{each.key}_{item.position}", each) for each in self.round.asked]

    def question_of(self, item: Item) -> str:
        """The question that the item answers, or "" unless it is rated as an inference."""
        is_inference = self.round.target == Target.INFERENCE
        return item.question.asked_in(self.task.dialogue) if is_inference and item.question else ""

    def is_swapped(self, item: Item) -> bool:
        about = (self.round.number, self.task.dialogue.fingerprint, item.turn, item.system, item.other_system)
        return bool(lot(self.task.study, "sides", *about, *self.place_among_alike(item))[0] % 2)

    def place_among_alike(self, item: Item) -> list[int]:
        """What sets a pair's draw of sides apart from that of its systems' first pair, which gets nothing."""
        alike = [
            each for each, _ in self.items if side_of(each) == side_of(item) and each is not self.planted
        ]
        return [item.position] if item is not self.planted and alike[0] is not item else []

    def sides(self, item: Item) -> list[str]:
        return [item.other_text, item.text] if self.is_swapped(item) else [item.text, item.other_text]

    def stretches(self) -> list[tuple[bool, list[tuple[Turn, list[str]]]]]:
        """The dialogue up to its last item, with each turn's fields. Turns far before an item are folded."""
        fields = {item.turn: names for item, names in self.items if item is not self.planted}
        dialogue = self.task.dialogue
        near = {turn - back for turn in fields for back in range(TURNS_BEFORE_AN_ITEM + 1)}
        responder = self.items[0][0].speaker if self.round.speaker else dialogue.speaker_at(2)
        turns = dialogue.turns_up_to(max(fields), shown_name(responder))
        if self.planted:
            turns = [*turns, turns[-1]._replace(text=self.planted.text, number=0)]
            fields[0] = self.items[-1][1]
            near.add(0)
        return [
            (is_folded, [(turn, fields.get(turn.number, [])) for turn in stretch])
            for is_folded, stretch in groupby(turns, key=lambda turn: turn.number not in near)
        ]

    def titles(self) -> dict[str, str]:
        return {name: f"{title} ({self.fields[name].label})" for name, title in super().titles().items()}

    def answers(self) -> Iterator[tuple[Item, Asked, str]]:
        """Yields a valid form's answers as they are stored. Free text that was left empty is none."""
        for item, names in self.items:
            for asked, name in zip(self.round.asked, names, strict=True):
                given = self.cleaned_data[name]
                if asked.type == Criterion.Type.PREFERENCE and given != TIE:
                    given = FIRST if (given == "a") != self.is_swapped(item) else SECOND
                elif asked.type == Criterion.Type.TEXT and item.other_system and given:
                    systems = side_of(item)[:: -1 if self.is_swapped(item) else 1]
                    given = about_sides(given, dict(zip(["Reply 1", "Reply 2"], systems, strict=True)))
                if given:
                    yield item, asked, given

    def store(self, assignment: Assignment) -> None:
        Rating.objects.bulk_create(
            Rating(
                assignment=assignment,
                item=item,
                criterion=asked.key,
                **{"passed": given == YES} if asked.type == Criterion.Type.YES_NO else {"value": given},
            )
            for item, asked, given in self.answers()
            if item is not self.planted
        )


class RatingStage(Stage):
    number, label = RATING_STAGE, "Ratings"
    rates = has_own_command = True
    has_text_boxes = False
    title = gettext_lazy("Rate what was written")
    summary = gettext_lazy("Read a conversation, and answer questions about lines in it or written for it.")
    instructions = ROUND_INSTRUCTIONS
    template = "work/ratings.jinja"
    form_class = RatingForm
    usual_minutes = 1

    def sources_of_tasks_to_come(self, kind: TaskKind) -> QuerySet[Any]:
        return super().sources_of_tasks_to_come(kind).none()

    def places(self, study: Study) -> int:
        return RATERS

    def prepare_tasks(self, batch: Batch, count: int) -> None:
        """Does nothing, since a round makes all its tasks when it is drawn."""

    def bars(self, batch: Batch, worker: Worker) -> bool:
        """Any speaker's own answers may stand in any task on the match, as the baseline's."""
        on_matches = Round.with_deleted.filter(
            study=batch.study_id, number=batch.round or 0, target=Target.MATCH
        )
        return on_matches.exists() and talks_of(worker).exists()

    def count_changed(self, assignment: Assignment) -> None:
        follow_attempt(assignment)

    def planted_percent(self, study: Study, round_number: int | None) -> int:
        known = study.planted_checks.filter(retired=False, removed=False).exclude(rubric="")
        # A new round is quoted before it is stored, and then any rubric's checks count.
        if rated := Round.with_deleted.filter(study=study, number=round_number or 0).first():
            known = (
                known.none()
                if rated.pass_mark or rated.is_about_wholes or rated.is_about_matches
                else known.filter(rubric=rated.rubric)
            )
        return study.planted_percent if known.exists() else 0

    def rounds_set_aside(self, study: Study) -> Iterable[tuple[int, str]]:
        rounds = Round.with_deleted.filter(study=study).exclude(deleted=False, pass_mark=None)
        return [
            (each.number, "a deleted round" if each.deleted else "a qualification round") for each in rounds
        ]

    def check_for(self, task: Task, visit: Visit) -> int | None:
        if not is_due(visit):
            return None
        rated = Round.with_deleted.filter(study=task.study_id, number=task.round or 0, pass_mark=None)
        rubrics = rated.exclude(target__in=[*sorted(WHOLES), Target.MATCH]).values("rubric")
        checks = checks_new_to(task.study_id, visit.worker_id).filter(rubric__in=rubrics)
        return checks.values_list("pk", flat=True).first()

    def choices_beside(self, work: Collection[int]) -> Iterable[Choice]:
        ratings = Rating.objects.filter(item__in=Rating.objects.filter(assignment__in=work).values("item"))
        # Honest raters seldom give the very same text, set, ranking or number, so those are not compared.
        for rated in Round.with_deleted.filter(pk__in=ratings.values("item__round")):
            if keys := [each.key for each in rated.asked if not each.has_categories]:
                ratings = ratings.exclude(item__round=rated, criterion__in=keys)
        rows = ratings.values_list("assignment", "item", "criterion", "passed", "value")
        return (Choice(pk, (item, key), value or str(passed)) for pk, item, key, passed, value in rows)

    def is_blank(self, task: Task) -> bool:
        return not task.items.exclude(state=Item.State.ERASED).exists()

    def data_set_changed(self, study_id: int) -> None:
        follow_the_data_set(study_id)
        for rated in Round.with_deleted.filter(study=study_id).exclude(roster=None):
            review_candidates(rated)

    def erase(self, worker: Worker) -> None:
        Rating.objects.filter(assignment__worker=worker).delete()
        erase_loaded_texts(worker)
        theirs = Item.objects.filter(
            Q(inference__assignment__worker=worker)
            | Q(response__assignment__worker=worker)
            | Q(other_response__assignment__worker=worker)
            | Q(dialogue__spoken_in__in=talks_of(worker), told_in__isnull=False)
            | Q(told_in__spoken_in__in=talks_of(worker))
        )
        withdraw_contexts(Task.objects.filter(pk__in=theirs.values("task")), Item.State.ERASED)
        theirs.delete()
        # Prompts quote collected text, as examples or as the answer.
        if worker.cohort:
            quoting = Output.objects.filter(system__study=worker.study, system__style__startswith="fs")
            quoting.filter(state=Output.State.WAITING).delete()
            quoting.exclude(prompt="").update(prompt=ERASED_PROMPT)

"""A rating task about a made-up dialogue, which shows a rubric as raters will get it. Nothing is stored."""

from collections.abc import Mapping, Sequence
from typing import Any

from collection.models import Dialogue, Question, Study, Task
from collection.views.preview import EXAMPLE_TURNS
from evaluation.models import Criterion, Item, Output, Round, Rubric, Target
from evaluation.models.matches import ShownMatch
from evaluation.ratings.rubrics import asked_in
from evaluation.ratings.stage import RatingForm, RatingStage, example_match
from evaluation.ratings.systems import usual_systems

REPLIES = ["Congratulations! Have you slept since?", "That's nice. I had a busy week too."]
QUESTION, INFERENCE = "How might {speaker} be feeling?", "Noor is relieved, and very tired."
OWN_ANSWER = "I'm glad that it's over."


class ExampleForm(RatingForm):
    """The task of a round that has this rubric and the usual systems."""

    def __init__(self, rubric: Rubric, criteria: Sequence[Criterion], data: Mapping[str, Any] | None) -> None:
        self.rubric, self.criteria = rubric, criteria
        dialogue = Dialogue(speaker="Noor", turns=EXAMPLE_TURNS, base_turn=len(EXAMPLE_TURNS))
        super().__init__(Task(study=Study(seed=0), stage=RatingStage.number, dialogue=dialogue), data)

    def find_round(self) -> Round:
        rated = Round(target=self.rubric.target, systems=usual_systems(self.rubric, speaker=""))
        rated.asked = asked_in(self.rubric, self.criteria)
        return rated

    def find_items(self) -> list[Item]:
        turn = len(EXAMPLE_TURNS) + 1
        one, other = (Output(text=text) for text in REPLIES)
        match self.rubric.target:
            case Target.TURN:
                return [Item(position=number, turn=number) for number in range(1, turn)]
            case Target.DIALOGUE | Target.CONTEXT:
                return [Item(position=1, turn=turn - 1)]
            case Target.PAIR:
                return [Item(position=1, turn=turn, output=one, other_output=other, other_system="example")]
            case Target.MATCH:
                return [example_match(1, ShownMatch("How might Noor be feeling?", INFERENCE, OWN_ANSWER, ""))]
            case Target.INFERENCE:
                inference = Output(text=INFERENCE, question=Question(text=QUESTION))
                return [Item(position=1, turn=turn, output=inference)]
        return [Item(position=1, turn=turn, output=one), Item(position=2, turn=turn, output=other)]

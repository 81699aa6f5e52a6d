"""All figures about a study's talks, and the tables that show them."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from collection.models import Study
from conversation.figures.common_ground import COLUMNS, common_ground
from conversation.figures.partner_ratings import PartnerRatings
from conversation.figures.similarity import vectors_of
from conversation.pairs import pairs_of
from evaluation.figures.readers import MEAN
from evaluation.figures.records import Figure, Measure, Subject
from evaluation.figures.tables import Namer, Table, grid
from evaluation.paper.credits import in_words, raters
from quality.reports.disclosure import model_name


class Layout(NamedTuple):
    """One table, for a page and for the paper kit alike."""

    name: str
    caption: str
    corner: str
    figures: list[Figure]
    row: Namer
    column: Namer


def question_of(subject: Subject) -> str:
    return ": ".join(filter(None, [in_words(subject.criterion), subject.option * (subject.option != MEAN)]))


def question_and_turn(subject: Subject) -> str:
    return f"{subject.criterion}, {subject.split}"


def baseline_of(subject: Subject) -> str:
    return COLUMNS[subject.measure, subject.against]


class TalkResults:
    """Reading `ground` loads the sentence model, so no web request may."""

    def __init__(self, study: Study) -> None:
        self.study, self.partner_ratings = study, PartnerRatings(study)

    @cached_property
    def ground(self) -> list[Figure]:
        return list(common_ground(self.study, vectors_of(self.study, pairs_of(self.study))))

    @cached_property
    def ratings(self) -> list[Figure]:
        return list(self.partner_ratings.figures())

    @property
    def data(self) -> dict[str, list[dict[str, object]]]:
        return {
            "common_ground": [each.data for each in self.ground],
            "partner_ratings": [each.data for each in self.ratings],
        }

    def layouts(self) -> Iterator[Layout]:
        for number, who in enumerate(dict.fromkeys(each.subject.group for each in self.ground), start=1):
            caption = (
                f"Common ground in finished conversations, {who}: the cosine similarity of n pairs of "
                f"answers, by the model {model_name(self.study.model)}. A gain is over pairs shuffled across "
                "conversations"
            )
            own = [each for each in self.ground if each.subject.group == who]
            yield Layout(f"common-ground-{number}", caption, "Question", own, question_and_turn, baseline_of)
        by_whom = f"by {raters(self.study)} who chose to rate, whether or not they finished"
        if means := [each for each in self.ratings if each.subject.measure != Measure.DIFFERENCE]:
            caption = f"Partners as rated {by_whom}"
            yield Layout("ratings", caption, "Question", means, question_of, lambda each: each.group)
        if gaps := [each for each in self.ratings if each.subject.measure == Measure.DIFFERENCE]:
            caption = f"Differences between partners that were drawn in one batch, as rated {by_whom}"
            yield Layout(
                "differences",
                caption,
                "Question",
                gaps,
                question_of,
                lambda x: f"{x.group} minus {x.against}",
            )

    def tables(self) -> list[Table]:
        return [grid(*each[1:]) for each in self.layouts()]


def talk_tables(study: Study) -> list[Table]:
    return TalkResults(study).tables() if study.has_talks else []

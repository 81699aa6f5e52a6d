"""An item as a member sees it. Nothing here names a system."""

from functools import cached_property

from collection.lib.questions import FIRST, SECOND, Asked, Kind
from collection.lib.shown_fields import ShownField, shown_fields
from evaluation.draws import lot
from evaluation.models import Item, Round, Target
from evaluation.ratings.answers import about_sides
from evaluation.ratings.items import side_of
from evaluation.ratings.stage import History

SIDES = {"a": "Reply 1", "b": "Reply 2"}


class Shown:
    def __init__(self, rated: Round, item: Item) -> None:
        self.round, self.item = rated, item

    @cached_property
    def history(self) -> History:
        is_whole = self.round.is_about_wholes  # Its item is its last turn, which is shown like the rest.
        return History(self.item.dialogue, self.item.turn + is_whole, folds=not is_whole)

    @property
    def fields(self) -> list[ShownField]:
        return [] if self.item.match else shown_fields(self.round.study.show, self.item.dialogue)

    @cached_property
    def swapped(self) -> bool:
        """Whether a pair's other reply stands first. Every member gets the same sides."""
        item = self.item
        about = (item.dialogue.fingerprint, item.turn, *side_of(item), item.text, item.other_text)
        return bool(item.other_system and lot(self.round.study, "sides", self.round.number, *about)[0] % 2)

    @property
    def texts(self) -> list[tuple[str, str]]:
        """What is judged, each text under its heading. A whole dialogue has none."""
        item = self.item
        if self.round.is_about_wholes:
            return []
        if item.match:
            return [("Their partner's guess", item.text), ("Their own answer", item.other_text)]
        if item.other_system:
            return list(zip(SIDES.values(), self.as_on_page(item.text, item.other_text), strict=True))
        if self.round.target == Target.INFERENCE and item.question:
            return [(item.question.asked_in(item.dialogue), item.text)]
        return [(f"{self.history.responder_name} says:", item.text)]

    def as_on_page(self, *pair: str) -> tuple[str, ...]:
        return pair[::-1] if self.swapped else pair

    def heading(self, *systems: str) -> str:
        return about_sides("", dict(zip(SIDES.values(), systems, strict=True)))

    def to_stored(self, asked: Asked, given: str) -> str:
        """Turns an answer about the page's sides into one about the round's systems."""
        if asked.type == Kind.PREFERENCE and given in SIDES:
            return dict(zip(SIDES, self.as_on_page(FIRST, SECOND), strict=True))[given]
        if asked.type == Kind.TEXT and self.item.other_system and given:
            return self.heading(*self.as_on_page(*side_of(self.item))) + given
        return given

    def from_stored(self, asked: Asked, answer: str) -> str:
        if asked.type == Kind.PREFERENCE:
            return dict(zip(self.as_on_page(FIRST, SECOND), SIDES, strict=True)).get(answer, answer)
        if asked.type == Kind.TEXT and self.item.other_system:
            systems = side_of(self.item)
            return answer.removeprefix(self.heading(*systems)).removeprefix(self.heading(*systems[::-1]))
        return answer

    def in_words(self, asked: Asked, answer: str) -> str:
        """A stored answer as its page would word it."""
        given = self.from_stored(asked, answer)
        if asked.type == Kind.PREFERENCE:
            return SIDES.get(given, given)
        return given if asked.type == Kind.TEXT else given.replace("_", " ")

"""The study's inference questions, as each side of a talk answers them."""

from typing import NamedTuple

from django.utils.translation import gettext as _

from collection.lib.placeholders import fill
from collection.lib.shown_fields import fillings
from collection.models import Question, Study
from collection.models.dialogues import shown_name
from collection.models.studies import OLD_RESPONDER
from conversation.models import About, Setup, Talk


class PrivateQuestion(NamedTuple):
    """The questions about the other and about oneself that share a `position` ask the same of each."""

    position: int
    about: str
    dimension: str
    text: str
    fields: list[str]
    is_mirrored: bool = False  # Its {speaker} is whoever answers.

    def asked_of(self, talk: Talk, side: int) -> str:
        own, other = shown_name(talk.roles[side]), shown_name(talk.roles[1 - side])
        names = {"{speaker}": other, "{responder}": own}
        if self.is_mirrored:
            names = {"{speaker}": _("%(name)s (you)") % {"name": own}, "{responder}": other}
        return fill(self.text, names | fillings(self.fields, talk.task.dialogue))


def questions_in(setup: Setup) -> list[PrivateQuestion]:
    return [PrivateQuestion(**each) for each in setup.questions]


def private_questions(study: Study) -> list[PrivateQuestion]:
    """Asks a question on the speaker about both sides, and any other question once.

    Where the study asks the same of the responder, as with "Speaker's emotion" and "Responder's emotion",
    that wording is the one about oneself.
    """
    left, found = list(study.questions.all()), []
    twins = {each.dimension.replace("Responder", "Speaker"): each for each in left if is_on_responder(each)}
    for question in [each for each in left if "{speaker}" in each.text]:
        twin = twins.get(question.dimension)
        left = [each for each in left if each not in {question, twin}]
        own = asked(twin or question, About.SELF)._replace(
            position=question.position, dimension=question.dimension, is_mirrored=not twin
        )
        found += [asked(question, About.OTHER), own]
    found += [asked(each, About.SELF if is_on_responder(each) else About.BOTH) for each in left]
    return sorted(found, key=lambda each: each.position)


def with_placeholders(question: Question) -> str:
    return OLD_RESPONDER.sub("{responder}", question.text)


def is_on_responder(question: Question) -> bool:
    return "{responder}" in with_placeholders(question) and "{speaker}" not in question.text


def asked(question: Question, about: About) -> PrivateQuestion:
    text = with_placeholders(question)
    return PrivateQuestion(question.position, about.value, question.dimension, text, question.fields)

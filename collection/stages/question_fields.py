"""A form field for each kind of question. Each cleans to the stored answer, or to "" if it is left open."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from collection.lib.languages import local_number
from collection.lib.questions import NO, NONE, TIE, YES, Asked, Kind
from collection.stages.answer_checks import too_long

TOOK_OUT_NUL = gettext_lazy("We took out an invisible NUL character. Please submit again.")
# The name of a free text's field starts with this, so that a page without the database can keep its text.
TEXT_PREFIX = "text-"
BETWEEN = "|"  # It joins what a question's inputs post, in a draft. No option of such a question has it.


class ManyInputs(forms.Widget):
    """Reads the inputs that share a name as one text, so that a draft keeps them like any box."""

    def __init__(self, *, keeps_blanks: bool) -> None:
        super().__init__()
        self.keeps_blanks = keeps_blanks

    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> str:
        given = data.getlist(name) if isinstance(data, QueryDict) else data.get(name) or []
        parts = given.split(BETWEEN) if isinstance(given, str) else given
        return BETWEEN.join(parts if self.keeps_blanks and any(parts) else filter(None, parts))


class QuestionField(forms.Field):
    layout: str  # How the macro `question` draws it.

    def __init__(self, asked: Asked, *, required: bool) -> None:
        super().__init__(label=asked.question, required=required)
        self.asked = asked
        self.choices = [(each, each.replace("_", " ")) for each in asked.options]

    def clean(self, value: Any) -> str:
        given = (value or "").strip()
        return self.read(given) if given or self.required else ""

    def read(self, given: str) -> str:
        raise NotImplementedError


class OneOfField(QuestionField):
    layout = "buttons"

    def __init__(self, asked: Asked, *, required: bool) -> None:
        super().__init__(asked, required=required)
        if asked.type == Kind.YES_NO:
            self.choices = [(YES, _("Yes")), (NO, _("No"))]
        elif asked.type == Kind.PREFERENCE:  # The page's sides, since it doesn't tell the systems apart.
            self.choices = [("a", _("Reply 1")), ("b", _("Reply 2")), (TIE, _("A tie"))]

    def read(self, given: str) -> str:
        if given not in dict(self.choices):
            is_yes_or_no = self.asked.type == Kind.YES_NO
            message = _("Please choose yes or no.") if is_yes_or_no else _("Please choose one.")
            raise forms.ValidationError(message)
        return given


def left_to_right(number: int) -> str:
    """Keeps a minus sign before its number, in a message that runs from right to left."""
    return f"\N{LEFT-TO-RIGHT ISOLATE}{number}\N{POP DIRECTIONAL ISOLATE}" if number < 0 else str(number)


class NumberField(QuestionField):
    layout = "number"

    def read(self, given: str) -> str:
        low, high = self.asked.span
        try:
            # `int` reads the digits of every script, but only one of the signs that keyboards have for minus.
            if low <= (number := int(given.replace("\N{MINUS SIGN}", "-"))) <= high:
                return str(number)
        except ValueError:
            pass
        message = _("Please give a whole number from %(low)s to %(high)s.")
        raise forms.ValidationError(message % {"low": left_to_right(low), "high": left_to_right(high)})


class SeveralField(QuestionField):
    """Choosing nothing takes a tick of its own, so that it can't be mistaken for a skipped question."""

    layout = "ticks"
    widget = ManyInputs(keeps_blanks=False)

    def __init__(self, asked: Asked, *, required: bool) -> None:
        super().__init__(asked, required=required)
        self.choices.append((NONE, _("None of these")))

    def read(self, given: str) -> str:
        ticked = set(given.split(BETWEEN))
        if not ticked <= {*self.asked.options, NONE}:
            raise forms.ValidationError(_("Please tick all that apply, or “None of these”."))
        if NONE in ticked and len(ticked) > 1:
            raise forms.ValidationError(_("Please tick “None of these” only on its own."))
        return self.asked.joined(ticked)


class RankingField(QuestionField):
    """Each option has a menu of places. They are posted in the options' order."""

    layout = "places"
    widget = ManyInputs(keeps_blanks=True)

    def read(self, given: str) -> str:
        options, places = self.asked.options, given.split(BETWEEN)
        wanted = [str(place) for place in range(1, len(options) + 1)]
        if sorted(places) != sorted(wanted):
            message = _("Please give each option a different place, from 1 to %(last)s.")
            raise forms.ValidationError(message % {"last": local_number(len(options))})
        return self.asked.joined(options[places.index(place)] for place in wanted)


class FreeTextField(QuestionField):
    """It may be a number or quote the conversation, so only its length is checked."""

    layout = "text"

    def read(self, given: str) -> str:
        # Browsers send a line break as two characters but count it as one.
        text = given.replace("\r\n", "\n")
        if not text:
            raise forms.ValidationError(_("Please write an answer here."))
        if problem := TOOK_OUT_NUL if "\x00" in text else too_long(text):
            raise forms.ValidationError(problem)
        return text


def question_field(asked: Asked, *, required: bool = True) -> QuestionField:
    by_kind: dict[str, type[QuestionField]] = {
        Kind.SEVERAL: SeveralField,
        Kind.RANKING: RankingField,
        Kind.TEXT: FreeTextField,
    }
    field = NumberField if asked.is_long_scale else by_kind.get(asked.type, OneOfField)
    return field(asked, required=required and not asked.optional)

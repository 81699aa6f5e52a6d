"""Instructions, the comprehension check and consent."""

from collections.abc import Iterable, Mapping
from typing import Any

from django import forms
from django.http import HttpResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from collection.db.queries import check_questions_of, latest_wording
from collection.lib.text import short_hash
from collection.models import Batch, CheckQuestion, Wording, Worker
from collection.stages import STAGES
from collection.views.pages import page
from collection.work.questionnaire import asks_questionnaire


class ConsentForm(forms.Form):
    consent = forms.BooleanField(
        label=gettext_lazy("I have read the above, and I agree to take part."),
        error_messages={
            "required": gettext_lazy("Tick the box to take part. If you'd rather not, just close this page.")
        },
    )

    def __init__(
        self, data: Mapping[str, Any] | None, questions: Iterable[CheckQuestion], *, ask_payment: str = ""
    ) -> None:
        super().__init__(data)
        self.questions = {f"check_{question.pk}": question for question in questions}
        self.failed_check, self.shown = False, self.data
        for name, question in self.questions.items():
            choices = [(option, option) for option in question.options]
            self.fields[name] = forms.ChoiceField(label=question.text, choices=choices)
        if ask_payment:
            self.fields["pay_to"] = forms.CharField(label=ask_payment, max_length=200)

    def attempt_hash(self) -> str:
        """The page numbers its attempt, so a reload has the same hash and a second try has another."""
        return short_hash([self.data.get(name) for name in ["attempt", *self.questions]])

    def clean_consent(self) -> bool:
        # Django reads any value but "false" as a tick, "no" included.
        if self.data["consent"].lower() not in {"on", "yes", "true", "1"}:
            raise forms.ValidationError(self.fields["consent"].error_messages["required"])
        return True

    def clean(self) -> None:
        if self.errors:  # Only a whole attempt, made with consent, is marked and counted.
            return
        for name, question in self.questions.items():
            if self.cleaned_data[name] != question.right_answer:
                self.failed_check = True
                self.add_error(
                    name, _("That isn't right. Please read the instructions again: you have one more try.")
                )


def check_questions(batch: Batch, condition: str = "") -> list[CheckQuestion]:
    """Lists the questions on the instructions that a worker is shown. Before a draw there are none."""
    questions = check_questions_of(batch.study_id, batch.stage)
    if not (questions and batch.traits.conditions_in(batch.study)):
        return questions
    if not condition:
        return []
    # A question that names no condition goes with the study's own instructions, which name none either.
    wording_of = STAGES[batch.stage].instructions_for(batch, condition).condition
    return [each for each in questions if each.condition in {condition, wording_of}]


def welcome_page(
    batch: Batch,
    form: ConsentForm,
    address: str,
    *,
    preview: bool = False,
    trial: str = "",
    worker: Worker | None = None,
    guest_token: str = "",
    condition: str = "",
) -> HttpResponse:
    """With a condition, this is the page after consent and the draw, with its own instructions and check."""
    return page(
        "work/welcome.jinja",
        batch,
        form=form,
        address=address,
        preview=preview,
        trial=trial,
        worker=worker,
        guest_token=guest_token,
        asks_questionnaire=asks_questionnaire(batch) and (worker is None or worker.questionnaire is None),
        consent=latest_wording(batch.study_id, Wording.Kind.CONSENT)[0],
        instructions=STAGES[batch.stage].instructions_for(batch, condition),
        has_consented=bool(condition),
    )

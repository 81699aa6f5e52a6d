"""When a field of a launch applies. The page shows only those that do, and `forms.js` keeps that up."""

from dataclasses import dataclass, field
from typing import Any, cast

from django import forms

from collection.channels import CHANNELS
from collection.lib.inputs import Input
from collection.models.stages import stages_with
from collection.models.terms import ChannelTerms, StageTerms
from collection.stages import STAGES
from reflect_site.actions.launching import Launch
from reflect_site.actions.opening import Opening


@dataclass(frozen=True)
class Condition:
    """Holds while another field of the form has one of these values."""

    name: str
    values: tuple[str, ...]
    form: forms.Form = field(compare=False)

    def __str__(self) -> str:
        return f"{self.name}={','.join(self.values)}"

    @property
    def holds(self) -> bool:
        """A menu without a value shows its first choice."""
        menu = self.form[self.name]
        return str(menu.value() or cast(Any, menu.field).choices[0][0]) in self.values


def condition_for(form: forms.Form, action: type[Input], name: str) -> Condition | None:
    if issubclass(action, Launch) and (stages := stages_for(name)) and "stage" in form.fields:
        return Condition("stage", tuple(map(str, stages)), form)
    term = "invite_only" if name == "invite" else name
    if issubclass(action, Opening) and term in ChannelTerms.model_fields and "channel" in form.fields:
        takers = tuple(key for key, channel in CHANNELS.items() if channel.takes(term))
        return Condition("channel", takers, form) if len(takers) < len(CHANNELS) else None
    return None


def stages_for(name: str) -> list[int | str]:
    """Lists the choices of stage that take this option, or none if it doesn't depend on the stage."""
    if name in StageTerms.model_fields:
        return ["both", *(number for number, stage in STAGES.items() if name in stage.own_terms)]
    if name == "hold_for_review":
        return ["both", *stages_with(has_cohort=True, judges=False)]
    return ["both"] if name == "reward_2" else []

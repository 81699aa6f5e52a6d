"""Menus of what exists, for the options that name something. Nobody should type a name from memory."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from django import forms
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from collection.access.acting import acting
from collection.access.names import distinct_names
from collection.access.rights import SEE_WORKERS, SPEND_ON_MODELS, may, studies_of
from collection.access.spending import may_spend_through
from collection.channels import CHANNELS
from collection.lib.languages import language_choices
from collection.lib.text import listed
from collection.models import Study
from collection.models.terms import channel_labels
from collection.workers.rosters import roster_menu
from conversation.models import PERSON
from evaluation.models import Rater, Round
from evaluation.ratings.rubric_copies import rubrics_for_a_study, rubrics_for_rounds
from evaluation.ratings.rubrics import RUBRIC_FOR_TALKS
from evaluation.ratings.systems import origins, system_names
from reflect_site.actions.options import Option

DIALOGUES_READ_FOR_NAMES = 300
MOST_SPEAKERS = 40
BLANK = ("", "None chosen")


def studies_with(right: str) -> Callable[[], Iterable[tuple[str, str]]]:
    def choices() -> Iterable[tuple[str, str]]:
        allowed = set(studies_of(acting().user, right))
        names = distinct_names(studies_of(acting().user).order_by("name"))
        return [(name, name) for study, name in names.items() if study in allowed]

    return choices


def rosters() -> Iterable[tuple[str, str]]:
    return roster_menu(acting().study).values()


def channels() -> Iterable[tuple[str, str]]:
    labels = channel_labels().items()
    return [(name, label) for name, label in labels if may_spend_through(acting().user, CHANNELS[name])]


# An option of one of these names is a menu in every study.
MENUS: dict[str, Callable[[], Iterable[tuple[str, str]]]] = {
    "language": language_choices,
    "study": studies_with(SEE_WORKERS),
    "apply": studies_with("collection.change_study"),
    "rubric": rubrics_for_rounds,
    "admit_roster": rosters,
    "bar_roster": rosters,
    "channel": channels,
}


class Ticks(forms.CheckboxSelectMultiple):
    """Gives the ticked names as one text, as if they had been typed."""

    def format_value(self, value: Any) -> Any:
        return listed(value or "")

    def value_from_datadict(self, data: Any, files: Any, name: str) -> str:
        return "\n".join(super().value_from_datadict(data, files, name) or [])


class Suggestions(forms.TextInput):
    """A box that offers what is known, and takes any other text too."""

    def __init__(self, names: Iterable[str]) -> None:
        super().__init__()
        self.names = list(names)

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        box = super().render(name, value, {**(attrs or {}), "list": f"known_{name}"}, renderer)
        options = format_html_join("", '<option value="{}"></option>', ([each] for each in self.names))
        return format_html('{}<datalist id="known_{}">{}</datalist>', box, name, options)


def study_menu(option: Option, study: Study) -> forms.Widget | None:
    match option.name:
        case "round":
            # Only a round's own actions need one, and those can restore a deleted round.
            rounds = (Round.with_deleted if option.required else Round.objects).filter(study=study)
            named = [
                (r.number, f"{r.title} ({r.description})") for r in rounds.select_related("instructions")
            ]
            return forms.Select(choices=[BLANK, *named])
        case "systems" | "system":
            origin = origins(study)
            return Ticks(choices=[(name, f"{name} ({origin[name]})") for name in system_names(study)])
        case "rubric" if option.default == RUBRIC_FOR_TALKS:
            menu = {RUBRIC_FOR_TALKS: RUBRIC_FOR_TALKS, **dict(rubrics_for_a_study()), "none": "None"}
            return forms.Select(choices=list(menu.items()))
        case "partner":
            return Suggestions([PERSON, *models_used(study)])
        case "from_system":
            return Suggestions(study.systems.filter(holds_inferences=True).values_list("name", flat=True))
        case "condition":
            return Suggestions(each.name for each in study.arms)
        case "speaker":
            return speaker_menu(study)
        case "local" if not may(acting().user, SPEND_ON_MODELS):
            return forms.Select(choices=[("true", "Yes"), ("", "This run needs no language model")])
        case "model" | "labeller":
            return Suggestions(models_used(study))
    return None


def speaker_menu(study: Study) -> forms.Widget:
    """Lists every speaker where that is quick and short, and else suggests the commonest."""
    dialogues = study.dialogues.only("study", "speaker", "speakers", "responder", "turns").order_by("pk")
    first = list(dialogues[: DIALOGUES_READ_FOR_NAMES + 1])
    counts = Counter(name for each in first for name in each.names)
    names = [name for name, _ in counts.most_common(MOST_SPEAKERS)]
    if len(first) > DIALOGUES_READ_FOR_NAMES or len(counts) > MOST_SPEAKERS:
        return Suggestions(names)
    return forms.Select(choices=[BLANK, *zip(names, names, strict=True)])


def models_used(study: Study) -> list[str]:
    labellers = Rater.objects.filter(round__study=study).values_list("settings", flat=True)
    writers = [each.values_list("settings", flat=True) for each in (study.systems, study.partners)]
    settings = [*writers[0], *writers[1], *labellers]
    return sorted({each["model"] for each in settings if "model" in each})

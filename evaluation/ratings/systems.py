"""The systems that a round can compare, and the contexts that each may be tested on."""

from collections.abc import Collection, Iterable, Sequence

from django.db.models import Exists, OuterRef, Q, QuerySet

from collection.lib.errors import ReflectError
from collection.models import Assignment, Condition, Response, Study
from collection.models.decisions import Ground
from evaluation.models import ORIGINAL, REFLECT, TIE, Rubric, System, Target
from evaluation.models.matches import MATCH_SYSTEMS
from evaluation.ratings.matches import match_origins
from quality.export.splits import dialogues_met_in
from quality.models import Removal
from quality.reports.authors import has_model_turns
from quality.reports.disclosure import model_name
from quality.verdicts import COUNTED, exported_responses

MOST_SYSTEMS = 10


def condition_names(study: Study) -> list[str]:
    return [each.name for each in study.arms]


def collected_systems(study: Study) -> list[str]:
    """The systems that the study's workers wrote. A condition may have taken the name `reflect`."""
    return list(dict.fromkeys([*condition_names(study), REFLECT]))


def responses_of(study: Study, system: str) -> QuerySet[Response]:
    """The replies of a collected system: the data set's replies to inferences, or all of a condition's.

    Votes can take a reply out of the data set only where there are inferences. That would favour the workers
    who seldom object, and undo the random draw, so a condition keeps its replies whatever the votes. For
    the same reason it keeps those that were dropped for ignoring their inference. It leaves out replies that
    filled gaps, whose writers came later, for one side alone.
    """
    if system not in condition_names(study):
        replies = exported_responses(study)
        return replies.filter(inference__isnull=False) if study.conditions else replies
    return Response.objects.filter(
        COUNTED,
        Q(inference=None) | Q(inference__assignment__status=Assignment.Status.COUNTED),
        ~Exists(Removal.objects.filter(response=OuterRef("pk")).exclude(ground=Ground.IGNORES_INFERENCE)),
        assignment__task__study=study,
        assignment__task__condition=system,
        assignment__task__gap_number=0,
    ).exclude(text="")


def check_condition_names(study: Study, conditions: Iterable[Condition]) -> None:
    """Refuses a condition whose name is another system's. Files of labels may spell a name in any case."""
    stored = study.systems.values_list("name", flat=True) if study.pk else []
    taken = {name.casefold() for name in [ORIGINAL, TIE, *stored]}
    for name, has_inferences in conditions:
        if name.casefold() in taken or (
            name.casefold() == REFLECT and (name != REFLECT or not has_inferences)
        ):
            raise ReflectError(
                f"This condition can't be called “{name}”, which means something else in rating rounds."
            )


def refuse_name_of_condition(study: Study, name: str) -> None:
    if name.casefold() in map(str.casefold, condition_names(study)):
        raise ReflectError(f"“{name}” is a condition of {study.name}. Give the system another name.")


def system_names(study: Study) -> list[str]:
    stored = study.systems.exclude(style="draft").order_by("name")
    return [ORIGINAL, *collected_systems(study), *stored.values_list("name", flat=True)]


def usual_systems(rubric: Rubric, speaker: str, conditions: Sequence[Condition] = ()) -> list[str]:
    if rubric.target == Target.MATCH:
        return list(MATCH_SYSTEMS)
    if rubric.target == Target.INFERENCE:
        return [REFLECT]
    if rubric.target == Target.TURN or speaker:
        return [ORIGINAL]
    if not conditions:
        return [ORIGINAL, REFLECT]
    # A difference is the later system minus the earlier, so controls come first.
    in_order = sorted(conditions, key=lambda each: each.inferences)
    return [*[ORIGINAL] * rubric.compares_with_original, *(each.name for each in in_order)]


def check_systems(study: Study, rubric: Rubric, systems: list[str]) -> None:
    known = MATCH_SYSTEMS if rubric.target == Target.MATCH else system_names(study)
    for name in systems:
        if name not in known:
            raise ReflectError(f"There is no system named “{name}”. There are: {', '.join(known)}.")
    if not 0 < len(systems) == len(set(systems)) <= MOST_SYSTEMS:
        raise ReflectError(f"Name 1 to {MOST_SYSTEMS} systems, each once.")
    if rubric.target == Target.INFERENCE:
        loaded = study.systems.filter(style="", outputs__question__isnull=False)
        if not set(systems) <= {REFLECT, *loaded.values_list("name", flat=True).distinct()}:
            raise ReflectError(
                f"The rubric {rubric} rates inferences, which only `{REFLECT}` has, and systems from a file "
                "whose rows have a `dimension`."
            )
    elif wrong := study.systems.filter(name__in=systems, holds_inferences=True).first():
        raise ReflectError(f"{wrong} holds inferences, which the rubric {rubric} doesn't rate.")
    if rubric.target == Target.PAIR and len(systems) < 2:
        raise ReflectError(f"The rubric {rubric} compares two replies, so it needs two systems.")


def learned_dialogues(study: Study, systems: Collection[str]) -> set[int]:
    """The keys of the dialogues that one of these systems learned from, and of their twins."""
    names = {split for each in study.systems.filter(name__in=systems) for split in each.learned_splits}
    return dialogues_met_in(study, names) if names else set()


def origins(study: Study) -> dict[str, str]:
    workers = "scripted" if study.simulated else "this study's workers"
    by_models = "; some of its turns are a model's" * (study.has_talks and has_model_turns(study))
    built_in = {ORIGINAL: f"the source dialogue{by_models}", REFLECT: workers}
    if study.conditions:
        built_in[REFLECT] = f"{workers}; its replies are those to kept inferences"
    for name, shows in study.arms:
        built_in[name] = f"{workers}; its replies are a condition's, with{'out' * (not shows)} inferences"
    return match_origins(study) | built_in | {each.name: origin_of(each) for each in study.systems.all()}


def origin_of(system: System) -> str:
    if not system.style:
        return "loaded from a file"
    origin = f"generated by {model_name(system.settings['model'])}, {system.style}"
    if condition := system.details.get("condition"):
        origin += f", from the condition {condition}"
    if system.details.get("saw_collected"):
        return f"{origin}; this control saw collected responses"
    return f"{origin}, with earlier turns as examples" if system.details.get("earlier_turns") else origin

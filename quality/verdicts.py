"""Which inferences are kept, and which responses belong to the data set.

A verdict is never stored: it follows from the tallies and any ruling, so it can't go stale.
"""

from django.db.models import BooleanField, Case, Exists, F, OuterRef, Q, QuerySet, TextChoices, Value, When
from django.db.models.expressions import Combinable
from django.db.models.functions import Coalesce
from django.db.models.lookups import GreaterThan

from collection.models import Assignment, Dialogue, Inference, Response, Study, Task
from collection.models.stages import ASKS_FOR_INFERENCES
from quality.models import Removal


class Verdict(TextChoices):
    KEPT = "kept"
    FILTERED = "filtered"
    UNDECIDED = "undecided"


COUNTED = Q(assignment__status=Assignment.Status.COUNTED)
DISPUTED = Q(no_votes__gt=0)
AWAITS_RULING = DISPUTED & Q(ruling=None)
# Work that is left out has left the data set that the spot check describes.
CHECKS_COUNTED_WORK = Q(
    Q(response__inference__assignment__status=Assignment.Status.COUNTED) | Q(response__inference=None),
    response__assignment__status=Assignment.Status.COUNTED,
)


def half_the_votes(path: str, study: Study | None) -> Combinable:
    """Returns half of the votes that an inference needs. Naming the study saves the query a join."""
    if study:
        return Value(study.votes_per_inference) / 2
    return F(f"{path}question__study__votes_required") * F(f"{path}question__study__judging_conditions") / 2


def is_kept(path: str = "", study: Study | None = None) -> Coalesce:
    """Whether the inference that `path` leads to is kept.

    Filter by this, and not by the verdict: PostgreSQL takes few rows to match a CASE, and then plans badly.
    """
    by_votes: GreaterThan[bool] = GreaterThan(F(f"{path}yes_votes"), half_the_votes(path, study))
    return Coalesce(f"{path}ruling__keep", by_votes, output_field=BooleanField())


def verdict_of(study: Study | None = None) -> Case:
    """An inference's verdict."""
    is_against = Q(ruling__keep=False) | Q(no_votes__gt=half_the_votes("", study))
    return Case(
        When(is_kept(study=study), then=Value(Verdict.KEPT.value)),
        When(is_against, then=Value(Verdict.FILTERED.value)),
        default=Value(Verdict.UNDECIDED.value),
    )


def inferences_of(study: Study) -> QuerySet[Inference]:
    """The study's counted inferences, each with its `verdict`."""
    return Inference.objects.filter(COUNTED, question__study=study).annotate(verdict=verdict_of(study))


def kept_inferences(study: Study) -> QuerySet[Inference]:
    return inferences_of(study).filter(is_kept(study=study))


def responses_to_kept(study: Study) -> QuerySet[Response]:
    responses = Response.objects.filter(
        COUNTED,
        plausible=True,
        inference__question__study=study,
        inference__assignment__status=Assignment.Status.COUNTED,
    )
    return responses.filter(is_kept("inference__", study)).exclude(text="")


def usable_responses(study: Study) -> QuerySet[Response]:
    """The responses to kept inferences, and the replies of a control, which no vote filters."""
    if not study.has_control:
        return responses_to_kept(study)
    to_kept = Q(
        is_kept("inference__", study), plausible=True, inference__assignment__status=Assignment.Status.COUNTED
    )
    return Response.objects.filter(
        COUNTED, to_kept | Q(inference=None), assignment__task__study=study
    ).exclude(text="")


def superseded_ids(study: Study) -> list[int]:
    """Gap inferences whose set has an older kept answer after all, as after a reviewer's ruling."""
    refilled = study.tasks.filter(ASKS_FOR_INFERENCES, gap_number__gt=0).values("dialogue")
    kept = kept_inferences(study).filter(dialogue__in=refilled).order_by("pk")
    first: dict[tuple[int, ...], int] = {}
    rows = kept.values_list("pk", "dialogue", "assignment__set_number", "question")
    return [pk for pk, *place in rows if first.setdefault(tuple(place), pk) != pk]


def exported_responses(study: Study) -> QuerySet[Response]:
    # With a filter on `removal=None`, PostgreSQL would expect one response in 200 to pass.
    is_dropped = Exists(Removal.objects.filter(response=OuterRef("pk")))
    return usable_responses(study).filter(~is_dropped)


def answered_dialogues(study: Study) -> QuerySet[Dialogue]:
    written = Task.objects.filter(ASKS_FOR_INFERENCES, dialogue=OuterRef("pk"), counted__gt=0)
    return study.dialogues.filter(Exists(written), left_out=False)

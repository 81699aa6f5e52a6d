"""Which flags are decided together: those on one answer, or those on one task as a whole."""

from collections import defaultdict
from collections.abc import Iterable

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from collection.models.decisions import Ground
from quality.models import Flag

MOST_URGENT_FIRST = ["-priority", "pk"]
GROUND_OF_KIND: dict[str, Ground] = {
    Flag.Kind.ABUSIVE: Ground.HARMFUL,
    Flag.Kind.UNRELATED: Ground.OFF_TOPIC,
    Flag.Kind.DUPLICATE: Ground.COPIED,
    Flag.Kind.PARAPHRASES: Ground.COPIED,
    Flag.Kind.COPIES: Ground.COPIED,
    Flag.Kind.CHATBOT: Ground.MACHINE_WRITTEN,
}


def group_of(flag: Flag) -> QuerySet[Flag]:
    """All the flags on what this flag is on, itself included."""
    alike = {name: getattr(flag, f"{name}_id") for name in ("assignment", "inference", "response")}
    return Flag.objects.filter(**alike).order_by(*MOST_URGENT_FIRST)


def in_groups(flags: Iterable[Flag]) -> list[list[Flag]]:
    groups = defaultdict(list)
    for flag in flags:
        groups[flag.target].append(flag)
    return list(groups.values())


def to_decide(flags: QuerySet[Flag]) -> list[Flag]:
    """The open ones among these flags. If none is open, a decision replaces the earlier ones on them all."""
    ordered = flags.order_by(*MOST_URGENT_FIRST)
    return list(ordered.filter(state=Flag.State.OPEN) or ordered)


def has_work_to_drop(group: list[Flag]) -> bool:
    """A report alone drops no work of a reporter's, nor of someone who left and so submitted none."""
    return not all(each.is_report for each in group) or (
        any(each.kind == Flag.Kind.REPORTED for each in group) and bool(group[0].assignment.submitted_at)
    )


def ground_suggested_by(flag: Flag) -> Ground:
    """The ground for dropping the flag's response. One that it was dropped on before outranks the flag's."""
    if flag.response and hasattr(flag.response, "removal"):
        return Ground(flag.response.removal.ground)
    return GROUND_OF_KIND.get(flag.kind, Ground.OTHER)


def shares_a_row_with(*conditions: Q) -> Exists:
    """Whether a flag's group has a flag in the same state that meets the conditions."""
    # A task has inferences or responses, never both, so one key tells its answers apart.
    flags = Flag.objects.alias(answer=Coalesce("inference", "response", 0))
    answer = Coalesce(OuterRef("inference_id"), OuterRef("response_id"), 0)
    return Exists(
        flags.filter(*conditions, assignment=OuterRef("assignment"), answer=answer, state=OuterRef("state"))
    )


# The queue and its list show a group once, as its most urgent flag.
LEADS_ITS_GROUP = ~shares_a_row_with(
    Q(priority__gt=OuterRef("priority")) | Q(priority=OuterRef("priority"), pk__lt=OuterRef("pk"))
)

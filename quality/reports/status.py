"""A study's progress, as `reflect status` and the admin show it."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Count, Q

from collection.models import Assignment, Study
from collection.models.decisions import Ground
from collection.workers.unreviewed_work import AWAITS_REVIEW
from quality.controls import dialogue_path
from quality.models import Flag, Removal
from quality.reports.agreement import gate_kappa
from quality.reports.conditions import ConditionCounts, condition_counts
from quality.reports.spot_checks import SpotCheckCounts, spot_check_counts
from quality.reports.tallies import Tally, vote_tallies
from quality.verdicts import Verdict, answered_dialogues, exported_responses


@dataclass(frozen=True)
class BaseTurns:
    selected: int
    waiting: int
    skipped: int


@dataclass(frozen=True)
class InferenceCounts:
    total: int
    kept: int
    filtered: int
    undecided: int
    disputed: int
    awaiting_review: int
    fully_judged: int


@dataclass(frozen=True)
class Status:
    study: str
    simulated: bool
    dialogues: int
    base_turns: BaseTurns
    dialogues_answered: int
    held_for_review: int
    inferences: InferenceCounts
    votes: int
    objections: int
    responses: int
    dropped_responses: int
    dropped_as: dict[str, int]  # By ground, most frequent first.
    surplus_assignments: int
    spot_checks: SpotCheckCounts
    open_flags: int
    fleiss_kappa: float | None
    conditions: list[ConditionCounts]
    conversations: int | None  # Where some have several base turns, each of which `dialogues` counts.

    @property
    def drops_in_words(self) -> str:
        """How many responses were dropped and why, as in "3 (off topic: 2; harmful: 1)"."""
        grounds = "; ".join(f"{Ground(code).label}: {count:,}" for code, count in self.dropped_as.items())
        return f"{self.dropped_responses:,} ({grounds})" if grounds else "0"


def study_status(study: Study, tallies: list[Tally] | None = None) -> Status:
    base_turns, tallies = base_turn_counts(study), vote_tallies(study) if tallies is None else tallies
    verdicts = Counter[str]()
    for each in tallies:
        verdicts[each.verdict] += each.inferences
    assignments = Assignment.objects.filter(task__study=study)
    dropped = drops_by_ground(study)
    return Status(
        study=study.name,
        simulated=study.simulated,
        dialogues=base_turns.selected + base_turns.waiting + base_turns.skipped,
        base_turns=base_turns,
        dialogues_answered=answered_dialogues(study).count(),
        held_for_review=assignments.filter(AWAITS_REVIEW).count(),
        inferences=InferenceCounts(
            total=verdicts.total(),
            kept=verdicts[Verdict.KEPT],
            filtered=verdicts[Verdict.FILTERED],
            undecided=verdicts[Verdict.UNDECIDED],
            disputed=sum(each.inferences for each in tallies if each.no),
            fully_judged=sum(
                each.inferences for each in tallies if each.yes + each.no == study.votes_per_inference
            ),
            awaiting_review=sum(each.awaiting_review for each in tallies),
        ),
        votes=sum((each.yes + each.no) * each.inferences for each in tallies),
        objections=sum(each.no * each.inferences for each in tallies),
        responses=exported_responses(study).count(),
        dropped_responses=sum(dropped.values()),
        dropped_as=dropped,
        surplus_assignments=assignments.filter(status=Assignment.Status.SURPLUS).count(),
        spot_checks=spot_check_counts(study.spot_checks.all()),
        open_flags=study.flags.filter(Flag.WAITING).count(),
        fleiss_kappa=gate_kappa(study, tallies),
        conditions=condition_counts(study, verdicts[Verdict.KEPT]),
        conversations=study.dialogues.filter(cut_of=None).count() if study.has_cuts else None,
    )


def drops_by_ground(study: Study) -> dict[str, int]:
    removals = Removal.objects.filter(**{f"response__{dialogue_path(study)}__study": study})
    return dict(removals.values_list("ground").annotate(count=Count("pk")).order_by("-count", "ground"))


def base_turn_counts(study: Study) -> BaseTurns:
    counts = study.dialogues.aggregate(
        selected=Count("pk", filter=Q(awaits_selection=False, base_turn__isnull=False)),
        waiting=Count("pk", filter=Q(awaits_selection=True)),
        skipped=Count("pk", filter=Q(awaits_selection=False, base_turn=None)),
    )
    return BaseTurns(**counts)

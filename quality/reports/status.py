"""A study's progress, as `reflect status` and the admin show it."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Count, Q

from collection.models import Assignment, Study
from collection.models.decisions import Ground
from collection.workers.unreviewed_work import AWAITS_REVIEW
from quality.models import Flag, Removal
from quality.reports.agreement import gate_kappa
from quality.reports.pass_rates import PassRate, pass_rate
from quality.reports.tallies import Tally, vote_tallies
from quality.verdicts import CHECKS_COUNTED_WORK, Verdict, answered_dialogues, exported_responses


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
class SpotCheckCounts:
    sampled: int
    done: int
    sensible: PassRate
    based_on_inference: PassRate

    @property
    def waiting(self) -> int:
        return self.sampled - self.done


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
                each.inferences for each in tallies if each.yes + each.no == study.votes_required
            ),
            awaiting_review=sum(each.awaiting_review for each in tallies),
        ),
        votes=sum((each.yes + each.no) * each.inferences for each in tallies),
        objections=sum(each.no * each.inferences for each in tallies),
        responses=exported_responses(study).count(),
        dropped_responses=sum(dropped.values()),
        dropped_as=dropped,
        surplus_assignments=assignments.filter(status=Assignment.Status.SURPLUS).count(),
        spot_checks=spot_check_counts(study),
        open_flags=study.flags.filter(Flag.WAITING).count(),
        fleiss_kappa=gate_kappa(study, tallies),
    )


def drops_by_ground(study: Study) -> dict[str, int]:
    removals = Removal.objects.filter(response__inference__question__study=study)
    return dict(removals.values_list("ground").annotate(count=Count("pk")).order_by("-count", "ground"))


def spot_check_counts(study: Study) -> SpotCheckCounts:
    counts = study.spot_checks.filter(CHECKS_COUNTED_WORK).aggregate(
        sampled=Count("pk"),
        done=Count("sensible"),
        sensible_passed=Count("pk", filter=Q(sensible=True)),
        based_passed=Count("pk", filter=Q(based_on_inference=True)),
    )
    return SpotCheckCounts(
        sampled=counts["sampled"],
        done=counts["done"],
        sensible=pass_rate(counts["sensible_passed"], counts["done"]),
        based_on_inference=pass_rate(counts["based_passed"], counts["done"]),
    )


def base_turn_counts(study: Study) -> BaseTurns:
    counts = study.dialogues.aggregate(
        selected=Count("pk", filter=Q(awaits_selection=False, base_turn__isnull=False)),
        waiting=Count("pk", filter=Q(awaits_selection=True)),
        skipped=Count("pk", filter=Q(awaits_selection=False, base_turn=None)),
    )
    return BaseTurns(**counts)

"""What a paper must disclose about a study. Each figure comes from the data, or is None."""

import statistics
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from django.db.models import Count, Max, Min, OuterRef, Q, Subquery

from collection.batches.pace import stages_in
from collection.channels import CHANNELS
from collection.lib.money import format_money
from collection.lib.text import count_of
from collection.models import Assignment, Batch, Inference, ModelRevision, Study, Visit, Wording
from collection.models.studies import OVERVIEW
from collection.pay.fair import ALWAYS_COUNTED_SECONDS, LONGEST_IN_MEDIANS, earnings
from collection.stages import STAGES
from quality.reports.authors import draft_uses, has_model_authors, pass_rates_by_author
from quality.reports.checks import checks_and_outcomes
from quality.reports.figures import Bar, funnel, objections
from quality.reports.status import Status, study_status

Rows = list[tuple[str, str | None]]
DEMOGRAPHICS = "Workers' demographics"
ONLY_THE_AUTHORS_KNOW = [
    "Ethics approval",
    "Source and licence of the dialogues",
    DEMOGRAPHICS,
    "Funding",
]
HOURLY_PAY = (
    "A worker's hourly pay is their rewards and bonuses over the time of all their tasks. "
    f"A task counts for at most {LONGEST_IN_MEDIANS} times their median, "
    f"or {ALWAYS_COUNTED_SECONDS // 60} minutes if that is more."
)


@dataclass(frozen=True)
class Disclosure:
    study: Study
    status: Status
    results: Rows
    people: Rows
    workers_aside: dict[str, int]
    method: Rows
    checks: Rows
    recruitment: list[str]
    wordings: list[tuple[Wording, int]]
    has_imported_work: bool
    funnel: list[Bar]
    objections: list[Bar]

    @property
    def blanks(self) -> list[str]:
        """What the authors must fill in. Only they know whether their questionnaire gives demographics."""
        hint = " (see the questionnaire's totals)" * bool(self.study.questionnaire)
        return [each + hint * (each == DEMOGRAPHICS) for each in ONLY_THE_AUTHORS_KNOW]

    @property
    def hourly_pay(self) -> str:
        asked = " The questionnaire's time counts too." * bool(self.study.questionnaire)
        return HOURLY_PAY + asked + " Any wait for a partner counts." * self.study.has_talks


def disclosure(study: Study) -> Disclosure:
    status = study_status(study)
    by_people = study.batches.exclude(
        pk__in=Visit.objects.filter(batch__study=study).exclude(worker__model="").values("batch")
    )
    batches = list(by_people.annotate(done=Count("visits__assignments__submitted_at")).order_by("pk"))
    aside = {number: why for stage in STAGES.values() for number, why in stage.rounds_set_aside(study)}
    workers_aside = workers_in(study, aside)
    return Disclosure(
        study=study,
        status=status,
        results=results(status) + by_condition(status) + authors(study) + drafts(study),
        people=people(study, list(batches), aside, workers_aside),
        workers_aside=workers_aside,
        method=method(study),
        checks=checks_and_outcomes(study),
        recruitment=[recruitment(batch, batch.done, aside) for batch in batches if batch.done],
        wordings=wordings_shown(study),
        has_imported_work=any(batch.imported for batch in batches),
        funnel=funnel(study, status),
        objections=objections(study),
    )


def results(status: Status) -> Rows:
    inferences, checks = status.inferences, status.spot_checks
    has_cuts = status.conversations is not None
    disputed = f" ({inferences.disputed / inferences.total:.1%})" if inferences.total else ""
    kappa = "undefined" if status.fleiss_kappa is None else f"{status.fleiss_kappa:.3f}"
    return [
        *([("Dialogues", f"{status.conversations:,}, as {status.dialogues:,} contexts")] if has_cuts else []),
        (f"{'Contexts' if has_cuts else 'Dialogues'} with inferences", f"{status.dialogues_answered:,}"),
        ("Inferences", f"{inferences.total:,}"),
        ("Votes", f"{status.votes:,}"),
        ("Objections", f"{status.objections:,}"),
        ("Inferences with an objection", f"{inferences.disputed:,}{disputed}"),
        (
            "Kept / filtered / undecided",
            f"{inferences.kept:,} / {inferences.filtered:,} / {inferences.undecided:,}",
        ),
        ("Responses", f"{status.responses:,}"),
        ("Responses dropped in review", status.drops_in_words),
        ("Fleiss' kappa of the gate", f"{kappa}, over {inferences.fully_judged:,} inferences with all votes"),
        ("Spot check: sensible", str(checks.sensible)),
        ("Spot check: based on the inference", str(checks.based_on_inference)),
    ]


def by_condition(status: Status) -> Rows:
    rows: Rows = []
    for each in status.conditions:
        checks = each.spot_checks
        rows += [
            (f"Condition {each.name}: workers", each.workers_in_words),
            (f"Condition {each.name}: responses", each.responses_in_words),
            (f"Condition {each.name}: sensible", str(checks.sensible)),
        ]
        if each.inferences:
            rows.append((f"Condition {each.name}: based on the inference", str(checks.based_on_inference)))
    return rows


def drafts(study: Study) -> Rows:
    return [
        (
            f"Drafts by {model_name(model)}",
            ", ".join(f"{uses[use]:,} {use.label.lower()}" for use in Inference.DraftUse),
        )
        for model, uses in draft_uses(study).items()
    ]


def authors(study: Study) -> Rows:
    rates = pass_rates_by_author(study) if has_model_authors(study) else {}
    return [
        (f"Inferences by {author}", f"{written:,}; kept: {rate}") for author, (written, rate) in rates.items()
    ]


def workers_in(study: Study, aside: dict[int, str]) -> dict[str, int]:
    """Counts the workers in each kind of round whose work is in no result."""
    work = Assignment.objects.filter(task__study=study, task__round__in=aside).exclude(submitted_at=None)
    found = {(aside[number or 0], worker) for number, worker in work.values_list("task__round", "worker")}
    return dict(sorted(Counter(kind for kind, _ in found).items()))


def people(study: Study, batches: list[Batch], aside: dict[int, str], workers_aside: dict[str, int]) -> Rows:
    work = Assignment.objects.filter(task__study=study, worker__model="").exclude(submitted_at=None)
    rows: Rows = []
    in_results = work.exclude(task__round__in=aside)
    for stage, label in stages_in(study).items():
        found = in_results.filter(task__stage=stage).aggregate(
            named=Count("worker", distinct=True, filter=Q(worker__unidentified=False)),
            unnamed=Count("pk", filter=Q(worker__unidentified=True)),
        )
        more = ", and an unknown number in loaded work" if found["unnamed"] else ""
        rows.append((f"{label} workers", f"{found['named']:,}{more}" if found["named"] or not more else None))
        timed = list(in_results.filter(task__stage=stage, seconds__gt=0).values_list("seconds", flat=True))
        rows.append((f"{label} median task time", f"{statistics.median(timed):.0f} s" if timed else None))
    rows += [(f"Workers in {kind}", f"{count:,}") for kind, count in workers_aside.items()]

    beside = [each.people_beside_tasks(study) for each in STAGES.values() if study.has_talks]
    others, their_cents = (sum(each[part] for each in beside) for part in (0, 1))
    rows += [("Others who waited for a partner, or left one", f"{others:,}")] * bool(others)
    earned = earnings(batches).values()
    total_cents = their_cents + sum(each.cents for each in earned)
    rates = [each.hourly_cents for each in earned if each.hourly_cents is not None]
    span = work.filter(worker__unidentified=False).aggregate(
        first=Min("submitted_at"), last=Max("submitted_at")
    )
    only_ours = " (loaded work aside)" if any(batch.imported for batch in batches) else ""

    def money(cents: float) -> str:
        return format_money(round(cents), study.currency) + only_ours

    return [
        *rows,
        ("Earned by workers, with bonuses", money(total_cents) if earned or others else None),
        ("Median hourly pay", money(statistics.median(rates)) if rates else None),
        ("Lowest hourly pay", money(min(rates)) if rates else None),
        ("Collected", f"{span['first']:%Y-%m-%d} to {span['last']:%Y-%m-%d}" if span["first"] else None),
    ]


def method(study: Study) -> Rows:
    origins = study.dialogues.exclude(base_turn=None).values_list("origin", "scored_by").annotate(Count("pk"))
    picks = {
        "model": "picked by {}",
        "file": "given in the file",
        "rule": "set by a rule",
        "researcher": "set by a researcher",
    }
    return [
        (
            "Base turns",
            "; ".join(
                f"{count:,} {picks[origin].format(model_name(model))}"
                for origin, model, count in origins.order_by("origin")
            )
            or None,
        ),
        *models_used(study),
        *design(study),
        ("Votes per inference", str(study.votes_per_inference)),
        ("Spot check", f"{study.spot_check_percent}% of responses, with 95% Wilson intervals"),
        ("Seed", str(study.seed)),
    ]


def design(study: Study) -> Rows:
    """A row for each way in which the study's design differs from the usual one."""
    conditions = (f"{name} ({'with' if has else 'without'} inferences)" for name, has in study.arms)
    rows = {
        "Conditions, drawn at random for each Stage 2 worker": "; ".join(conditions),
        "Inferences per question": str(study.inferences_per_question) * (study.inferences_per_question > 1),
        "Fields shown beside the turns": ", ".join(study.show),
    }
    return [(label, value) for label, value in rows.items() if value]


def models_used(study: Study) -> Rows:
    """A row for each purpose that a model ran here for, with each model's revision."""
    told: dict[str, list[str]] = {purpose: [] for purpose in ModelRevision.Purpose}
    for each in study.model_revisions.order_by("pk"):
        result = f" ({each.system}{f', round {each.round}' if each.round else ''})" if each.system else ""
        told[each.purpose].append(f"{model_name(each.name)}, revision {each.revision}{result}")
    return [(str(each.label), "; ".join(told[each])) for each in ModelRevision.Purpose if told[each]]


def model_name(model: str) -> str:
    """Names a model without its folder's path, which would give away a user name."""
    return f"a local model, {Path(model).name}" if Path(model).is_absolute() else model


def recruitment(batch: Batch, done: int, aside: dict[int, str]) -> str:
    start = f"{batch.get_stage_display()}, {count_of(done, 'assignment')}"
    start += f" in {aside[batch.round]}" if batch.round in aside else ""
    if batch.imported:
        return f"{start}: loaded from a file, which doesn't say how they were recruited or paid."
    channel = CHANNELS[batch.channel]
    asked, terms = batch.terms, [f"{batch.reward} a task" if batch.reward_cents else "no reward set"]
    if channel.takes("min_approved"):
        terms.append(
            f"at least {asked.min_approval_rate}% approval and {asked.min_approved} approved submissions"
        )
        terms.append(f"living in {','.join(asked.countries)}" if asked.countries else "any country")
    route = "personal invitation" if asked.invite_only else channel.label
    return f"{start}: through {route}; {'; '.join(terms)}."


def wordings_shown(study: Study) -> list[tuple[Wording, int]]:
    """Each version that someone saw here, with the number of its workers or assignments."""
    ours = Assignment.objects.filter(task__study=study, visit__batch__imported=False).exclude(
        submitted_at=None
    )
    uses = dict(ours.values_list("instructions").annotate(Count("pk")))
    uses |= dict(study.workers.exclude(consent=None).values_list("consent").annotate(Count("pk")))
    # A worker reads the overview that is current just before they are drawn.
    overviews = study.wordings.filter(kind=OVERVIEW, created_at__lte=OuterRef("drawn_at")).order_by("-pk")
    uses |= Counter(
        study.workers.exclude(drawn_at=None).values_list(Subquery(overviews.values("pk")[:1]), flat=True)
    )
    return [
        (wording, uses[wording.pk]) for wording in study.wordings.filter(pk__in=uses).order_by("kind", "pk")
    ]

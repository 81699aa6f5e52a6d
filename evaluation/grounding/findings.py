"""What a round says about grounding, as data, tables and charts. Each part appears where its labels allow."""

from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import asdict, dataclass, field
from typing import Any

from collection.lib.text import count_of
from evaluation.draws import drawn_ids, is_spoken_by
from evaluation.figures.charts import Bar, Chart, chart_of
from evaluation.figures.labellers import describe
from evaluation.figures.presentation import group, subtraction
from evaluation.figures.records import Figure, Figures, Measure, Source, Subject
from evaluation.figures.results import Result
from evaluation.figures.tables import Table, by_source, grids
from evaluation.grounding import acts, gap, score
from quality.export.splits import ALL

OUTCOME_NAMES = {acts.SUCCEEDS: "Succeeds", acts.FAILS: "Fails", acts.ENDS: "Doesn't come"}


@dataclass
class Findings:
    figures: list[Figure] = field(default_factory=list)
    data: dict[str, Any] = field(default_factory=dict)
    tables: list[Table] = field(default_factory=list)
    charts: dict[str, Chart] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(self, other: "Findings") -> None:
        self.figures += other.figures
        self.data |= other.data
        self.tables += other.tables
        self.charts |= other.charts
        self.notes += [note for note in other.notes if note not in self.notes]


def round_findings(result: Result) -> Findings:
    rated, findings, systems = result.round, Findings(), score.scored_systems(result.round)
    sources = result.estimator.sources
    if rated.has_the_acts:
        findings.add(log_findings(result))
    if systems and gap.has_the_acts(rated) and rated.is_by_turn:
        dialogues = set(drawn_ids(rated.study, needs_base_turn=False))
        findings.add(gap_findings(result, sources, systems, rated.speaker, dialogues))
    if systems and score.can_be_scored(rated) and (prompts := score.benchmark(rated.study)):
        findings.add(score_findings(result, sources, score.scorer_for(result.found, systems, prompts)))
    return findings


def main_labeller(result: Result, figures: Sequence[Figure]) -> dict[str, Any]:
    """Describes the labeller who has most of the headlines."""
    headlines = Counter(each.source for each in figures if each.is_headline)
    return asdict(describe(result, headlines.most_common()[0][0]))


def criterion(subject: Subject) -> str:
    return subject.criterion


def log_findings(result: Result) -> Findings:
    estimator = result.estimator
    if not (figures := list(Figures(acts.act_figures(estimator)))):
        return Findings()
    found = Figures([*figures, *acts.cascade_figures(estimator, acts.later_turns(result.round))])
    rates, ratios, steps = (found.of(each) for each in (Measure.ACT_RATE, Measure.RATIO, Measure.CASCADE))

    def over(subject: Subject) -> str:
        return f"{subject.group} over {subject.against}"

    def outcome(subject: Subject) -> str:
        return OUTCOME_NAMES[subject.option]

    data = {
        "labeller": main_labeller(result, rates),
        "act_rates": [
            {"speaker": each.subject.group, "act": each.subject.criterion, "turns": each.counts.items}
            | {"rate": each.value, "interval": each.interval}
            | each.basis
            for each in rates
            if each.is_headline
        ],
        "ratios": [
            {"speaker": each.subject.group, "over": each.subject.against, "act": each.subject.criterion}
            | {"ratio": each.value, "interval": each.interval, "turns": each.counts.items}
            | each.basis
            for each in ratios
            if each.is_headline
        ],
        "cascade": [step_data(found, k, steps[0].source) for k in range(acts.DEEPEST_CASCADE + 1) if steps],
    }
    tables = [
        *grids("Acts by speaker, leaving out each first turn", "Act", rates, criterion, group),
        *grids("Ratios between speakers", "Act", ratios, criterion, over),
        *grids("The cascade: the opening speaker's next turn", "Failures so far", steps, group, outcome),
    ]
    charts = {
        "acts": chart_of("Acts by speaker", rates, group, criterion),
        "ratios": chart_of("Ratios between speakers", ratios, over, criterion),
        "cascade": chart_of("The cascade", steps, outcome, lambda each: f"After {each.group} failed"),
    }
    return Findings(list(found), data, tables, charts)


def step_data(found: Figures, k: int, source: Source) -> dict[str, Any]:
    shares = {outcome: found.find(acts.cascade_subject(k, outcome), source) for outcome in acts.OUTCOMES}
    return (
        {"k": k, "dialogues": shares[acts.FAILS].counts.items}
        | {outcome: each.value for outcome, each in shares.items()}
        | {"intervals": {outcome: each.interval for outcome, each in shares.items()}}
        | shares[acts.FAILS].basis
    )


def gap_findings(
    result: Result, sources: Sequence[Source], systems: list[str], speaker: str, dialogues: Set[int]
) -> Findings:
    estimator = result.estimator
    turns = estimator.where(lambda each: each.dialogue in dialogues and is_spoken_by(each.speaker, speaker))
    unanswered = {name: gap.unanswered_turns(result.round, name, dialogues) for name in systems}
    found = Figures(
        each
        for name in systems
        for each in gap.gap_figures(estimator, sources, name, turns, unanswered[name])
    )
    if not (rates := found.of(Measure.BASE_RATE)):
        return Findings()
    headings = {Measure.GAP: "Gap", Measure.COHEN_KAPPA: "Cohen's kappa"}
    tables = grids(
        "The grounding gap, with 95% intervals and turns",
        "System and act",
        found,
        lambda each: f"{each.group}: {each.criterion}",
        lambda each: headings.get(each.measure) or each.option.capitalize(),
    )

    def series(subject: Subject) -> str:
        """Names a bar. Each model is held to the person at its own turns."""
        person = "the person" if len(systems) == 1 else f"the person, beside {subject.group}"
        return subject.group if subject.option == gap.MODEL else person

    by_system = {name: {act: gap_data(found, name, act) for act in gap.ACTS} for name in systems}
    data = {"speaker": speaker, "labeller": main_labeller(result, rates), "systems": by_system}
    chart = chart_of("Base rates", rates, series, criterion)
    notes = [*unanswered_notes(unanswered, "turn"), *labeller_notes(found.of(Measure.GAP))]
    return Findings(list(found), {"grounding": data}, list(tables), {"gap": chart}, notes)


def gap_data(found: Figures, system: str, act: str) -> dict[str, Any]:
    *rates, gap_subject, kappa_subject = gap.subjects_of(system, act)
    relative, kappa = found.find(gap_subject), found.find(kappa_subject)
    person, model = (found.find(each, relative.source) for each in rates)
    return {
        "turns": relative.counts.items,
        "person_rate": person.value,
        "person_interval": person.interval,
        "model_rate": model.value,
        "model_interval": model.interval,
        "gap": relative.value,
        "gap_interval": relative.interval,
        "p_value": relative.p_value,
        "cohen_kappa": kappa.value,
        "kappa_interval": kappa.interval,
        "kappa_turns": kappa.counts.items,
        "kappa_labeller": kappa.source.labeller,
    } | relative.basis


def unanswered_notes(unanswered: dict[str, int], noun: str) -> list[str]:
    return [
        f"Incomplete: {name} has no whole reply to label yet for {count_of(count, noun)}, "
        "which its figures leave out."
        for name, count in unanswered.items()
        if count
    ]


def labeller_notes(figures: Sequence[Figure]) -> list[str]:
    """Warns of headlines by several labellers, where one's bias would pass for a difference."""
    sources = {each.source for each in figures if each.is_headline and each.counts.items}
    note = (
        f"The headlines are by different labellers: {', '.join(sorted(each.labeller for each in sources))}. "
        "Compare systems within one table, or have people check them all."
    )
    return [note] * (len(sources) > 1)


def score_findings(
    result: Result, sources: Sequence[Source], scorer: score.Scorer, split: str = ""
) -> Findings:
    """The Rifts scores on one split or, without it, on each that a system was given."""
    splits = {name: [split] if split else scorer.splits_of(name) for name in scorer.replies}
    by_split = {
        each: Figures(scorer.figures(sources, [name for name, own in splits.items() if each in own], each))
        for each in sorted({each for own in splits.values() for each in own}, key=score.split_order)
    }
    found = Figures(figure for own in by_split.values() for figure in own)
    scores = [each for each in found.of(Measure.ACCURACY) if not each.subject.option]
    if not any(each.counts.items or each.counts.undecided for each in scores):
        return Findings()
    tables: list[Table] = []
    for name, own in by_split.items():
        where = "all splits" if name == ALL else f"the {name} split"
        caption = f"Rifts accuracy on {where}, with 95% intervals, beside a baseline of {score.BASELINE:.0%}"
        tables += grids(
            caption, "Prompts", own.of(Measure.ACCURACY), lambda each: each.option or "All", group
        )
        caption = f"Paired differences in points on {where}"
        tables += grids(caption, "Systems", own.of(Measure.DIFFERENCE), subtraction, lambda each: "Accuracy")
    firsts = {name: next((each for each in scores if each.subject.group == name), None) for name in splits}
    data = {
        "labeller": main_labeller(result, [*filter(None, firsts.values())][-1:]),
        "systems": {name: score_data(found, scorer, each) for name, each in firsts.items() if each},
        "scores": [score_data(found, scorer, each) for own in by_source(scores).values() for each in own],
    }
    chart = chart_of("Rifts accuracy", scores, group, lambda each: each.split)
    chart.bars.extend(
        Bar("baseline", name, score.BASELINE) for name in dict.fromkeys(bar.group for bar in chart.bars)
    )
    notes = unanswered_notes({name: len(own.unanswered) for name, own in scorer.replies.items()}, "prompt")
    notes += [note for own in by_split.values() for note in labeller_notes(own.of(Measure.ACCURACY))][:1]
    if unknown := score.unknown_labels(result.round.study, split or ALL):
        notes.append(
            f"Left out, because their `label` is none of {', '.join(score.RIGHT)}: "
            f"{count_of(unknown.total(), 'prompt')}, such as “{unknown.most_common(1)[0][0][:40]}”."
        )
    return Findings(list(found), {"rifts": data}, tables, {"rifts": chart}, notes)


def score_data(found: Figures, scorer: score.Scorer, accuracy: Figure) -> dict[str, Any]:
    system, split, source = accuracy.subject.group, accuracy.subject.split, accuracy.source
    prompts, replies = scorer.prompts_in(split), scorer.replies[system]
    by_class = {
        label: found.find(score.accuracy_subject(system, split, label), source)
        for label in score.RIGHT
        if scorer.prompts_in(split, label)
    }
    plain = system.removesuffix(score.GROUNDED)
    gain = found.find(score.gain_subject(system, plain, split), source)
    return {
        "system": system,
        "split": split,
        "accuracy": accuracy.value,
        "interval": accuracy.interval,
        "items": accuracy.counts.items,
        "by_class": {
            label: {"accuracy": each.value, "items": each.counts.items, "interval": each.interval}
            for label, each in by_class.items()
        },
        "failed": len(replies.declined.keys() & prompts),
        "unanswered": len(replies.unanswered & prompts),
        "unlabelled": len(replies.settled & prompts) - accuracy.counts.items,
        "baseline": score.BASELINE,
        # For a grounded system, its gain over the same model without the requests.
        "difference": {
            "minus": plain,
            "items": gain.counts.items,
            "difference": gain.value,
            "interval": gain.interval,
            "p_value": gain.p_value,
        }
        if gain.counts.items
        else None,
    } | accuracy.basis

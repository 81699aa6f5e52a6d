"""What a round says about grounding, as data, tables and charts. Each part appears where its labels allow."""

from dataclasses import asdict, dataclass, field
from typing import Any

from evaluation.grounding import acts, gap, score
from evaluation.grounding.labellers import describe, fullest_labeller
from evaluation.models import ORIGINAL
from evaluation.ratings.charts import Bar
from evaluation.ratings.labels import RoundLabels
from evaluation.ratings.presentation import Table, labelled_by, percent, with_interval


@dataclass
class Findings:
    data: dict[str, Any] = field(default_factory=dict)
    tables: list[Table] = field(default_factory=list)
    charts: dict[str, tuple[str, list[Bar]]] = field(default_factory=dict)  # Each one's title and bars.
    notes: list[str] = field(default_factory=list)

    def add(self, other: "Findings") -> None:
        self.data |= other.data
        self.tables += other.tables
        self.charts |= other.charts
        self.notes += [note for note in other.notes if note not in self.notes]


def round_findings(found: RoundLabels) -> Findings:
    rated, findings, systems = found.round, Findings(), score.scored_systems(found.round)
    if acts.has_the_acts(rated) and (name := fullest_labeller(found, ORIGINAL)):
        findings.add(log_findings(found, name))
    if systems and (name := fullest_labeller(found, systems[-1])):
        if gap.has_the_acts(rated) and rated.is_by_turn:
            findings.add(gap_findings(found, name, systems, rated.speaker))
        if score.can_be_scored(rated) and (classes := score.benchmark(rated.study)):
            findings.add(score_findings(found, name, systems, classes))
    return findings


def log_findings(found: RoundLabels, name: str) -> Findings:
    labels, by, labeller = found.by_labeller()[name], labelled_by(name), describe(found, name)
    (rates, ratios), steps = acts.act_rates(found, labels), acts.cascade(found, labels)
    outcomes = ["succeeds", "fails", "ends"]
    return Findings(
        {
            "labeller": asdict(labeller),
            "act_rates": list(map(asdict, rates)),
            "ratios": list(map(asdict, ratios)),
            "cascade": list(map(asdict, steps)),
        },
        [
            pivot(
                f"Acts by speaker, leaving out each first turn, {by}",
                {
                    (each.act, each.speaker): f"{with_interval(each.rate, each.interval)} of {each.turns:,}"
                    for each in rates
                },
            ),
            pivot(
                f"Ratios between speakers, {by}",
                {
                    (each.act, f"{each.speaker} over {each.over}"): with_interval(
                        each.ratio, each.interval, ".1f"
                    )
                    for each in ratios
                },
            ),
            Table(
                f"The cascade: the opening speaker's next turn, {by}",
                ["Failures so far", "Dialogues", "Succeeds", "Fails", "Doesn't come"],
                [
                    [str(each.k), f"{each.dialogues:,}", *(percent(getattr(each, key)) for key in outcomes)]
                    for each in steps
                ],
            ),
        ],
        {
            "acts": (
                f"Acts by speaker, {by}",
                [Bar(each.speaker, each.act, each.rate, each.interval) for each in rates],
            ),
            "ratios": (
                f"Ratios between speakers, {by}",
                [
                    Bar(f"{each.speaker} over {each.over}", each.act, each.ratio)
                    for each in ratios
                    if each.ratio is not None
                ],
            ),
            "cascade": (
                f"The cascade, {by}",
                [
                    Bar(key, f"After {each.k} failed ({each.dialogues:,})", getattr(each, key))
                    for each in steps
                    if each.dialogues
                    for key in outcomes
                ],
            ),
        },
        [labeller.note],
    )


def pivot(caption: str, cells: dict[tuple[str, str], str]) -> Table:
    rows, columns = (list(dict.fromkeys(key[side] for key in cells)) for side in (0, 1))
    return Table(
        caption,
        ["Act", *columns],
        [[row, *(cells.get((row, column), "") for column in columns)] for row in rows],
    )


def gap_findings(found: RoundLabels, name: str, systems: list[str], speaker: str) -> Findings:
    labeller = describe(found, name)
    gaps = {system: gap.gaps_of(found, found.by_labeller()[name], system, speaker) for system in systems}
    rows = [(system, act, each) for system, own in gaps.items() for act, each in own.items()]
    table = Table(
        f"The grounding gap, with 95% intervals over dialogues, {labelled_by(name)}",
        ["System and act", "Turns", "Person", "Model", "Gap", "Cohen's kappa"],
        [
            [
                f"{system}: {act}",
                f"{each.turns:,}",
                with_interval(each.person_rate, each.person_interval),
                with_interval(each.model_rate, each.model_interval),
                with_interval(each.gap, each.gap_interval, "+.0%"),
                with_interval(each.cohen_kappa, each.kappa_interval, ".2f"),
            ]
            for system, act, each in rows
        ],
    )
    bars = [
        Bar("the person", act, each.person_rate, each.person_interval)
        for act, each in gaps[systems[0]].items()
        if each.person_rate is not None
    ]
    bars += [
        Bar(system, act, each.model_rate, each.model_interval)
        for system, act, each in rows
        if each.model_rate is not None
    ]
    data = {
        "speaker": speaker,
        "labeller": asdict(labeller),
        "systems": {system: {act: asdict(each) for act, each in own.items()} for system, own in gaps.items()},
    }
    return Findings(
        {"grounding": data}, [table], {"gap": (f"Base rates, {labelled_by(name)}", bars)}, [labeller.note]
    )


def score_findings(found: RoundLabels, name: str, systems: list[str], classes: dict[int, str]) -> Findings:
    labeller = describe(found, name)
    scores = {system: score.score_of(found, found.by_labeller()[name], system, classes) for system in systems}
    names = list(scores[systems[0]].by_class)
    table = Table(
        f"Rifts accuracy, beside a baseline of {score.BASELINE:.0%}, {labelled_by(name)}",
        ["System", "Accuracy (95% interval)", "Items", *names, "Failed calls", "Left out, without a label"],
        [
            [
                system,
                with_interval(each.accuracy, each.interval),
                f"{each.items:,}",
                *(f"{percent(own['accuracy'])} of {own['items']:,}" for own in each.by_class.values()),
                str(each.failed),
                str(each.unlabelled),
            ]
            for system, each in scores.items()
        ],
    )
    gains = Table(
        "The paired difference that the requests make",
        ["Systems", "Difference (95% interval)", "Items"],
        [
            [
                f"{system} minus {gain['minus']}",
                with_interval(gain["difference"], gain["interval"], "+.0%"),
                f"{gain['items']:,}",
            ]
            for system, each in scores.items()
            if (gain := each.difference)
        ],
    )
    bars = [
        Bar(system, "accuracy", each.accuracy, each.interval)
        for system, each in scores.items()
        if each.accuracy is not None
    ]
    data = {
        "labeller": asdict(labeller),
        "systems": {system: asdict(each) for system, each in scores.items()},
    }
    chart = (f"Rifts accuracy, {labelled_by(name)}", [*bars, Bar("baseline", "accuracy", score.BASELINE)])
    return Findings({"rifts": data}, [table, gains], {"rifts": chart}, [labeller.note])

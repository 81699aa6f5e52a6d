"""The methods paragraph. Each sentence is made from what the study stores, and is left out without it."""

from collections.abc import Iterator, Sequence

from django.db.models import Count

from collection.batches.pace import stages_in
from collection.lib.text import count_of
from collection.models import Assignment, Study
from evaluation.figures.records import Figure, Measure
from evaluation.figures.results import Result
from evaluation.models import Criterion, Target
from evaluation.paper import design
from evaluation.paper.credits import SIMULATED, adjudication, in_words, listing, raters, votes_an_item
from evaluation.paper.model_settings import model_runs
from evaluation.paper.sheets import rounded
from evaluation.ratings.labels import PEOPLE
from quality.reports.authors import PERSON, pass_rates_by_author
from quality.reports.disclosure import Disclosure

ITEMS: dict[str, str] = {
    Target.RESPONSE: "response",
    Target.INFERENCE: "inference",
    Target.TURN: "turn",
    Target.PAIR: "pair",
    Target.DIALOGUE: "whole dialogue",
    Target.CONTEXT: "context",
    Target.MATCH: "answer pair",
}


def collection(facts: Disclosure) -> Iterator[str]:
    study, status, inferences = facts.study, facts.status, facts.status.inferences
    if study.has_talks and not inferences.total:  # Its dialogues would count topics along with talks.
        return
    unit = "context" if status.conversations else "dialogue"
    cut_from = f"{count_of(status.conversations, 'dialogue')}, cut into " if status.conversations else ""
    yield f"The study has {cut_from}{count_of(status.dialogues, unit)}."
    if not inferences.total:
        return
    if picks := dict(facts.method)["Base turns"]:
        yield f"Each {unit} was shown up to one of its turns ({picks})."
    dimensions = [each.dimension for each in study.questions.all()]
    yield (
        f"The first stage gave {count_of(inferences.total, 'inference')} about "
        f"{count_of(status.dialogues_answered, unit)}, in answer to "
        f"{count_of(len(dimensions), 'question')} ({listing(dimensions)})."
    )
    for author, (written, _) in pass_rates_by_author(study).items():
        if author != PERSON and not author.endswith(f"+{PERSON}"):
            yield f"The model {author.removeprefix('model:')} wrote {written:,} of them."
    yield from design.first_stage(facts)
    yield from design.conditions(facts)
    yield from design.questions_for_writers(facts)
    if status.votes:
        yield (
            f"In the second stage each inference was to get {count_of(study.votes_per_inference, 'vote')} on "
            f"whether it is plausible; {count_of(status.votes, 'vote')} came in. Of the inferences, "
            f"{inferences.kept:,} were kept, {inferences.filtered:,} filtered and {inferences.undecided:,} "
            "left undecided."
        )
    if status.fleiss_kappa is not None:
        judged = count_of(inferences.fully_judged, "inference")
        yield f"Fleiss' kappa was {status.fleiss_kappa:z.2f}, over the {judged} with all their votes."
    if status.responses:
        dropped = f", after {status.dropped_responses:,} were dropped in review" * bool(
            status.dropped_responses
        )
        what = "to kept inferences" + " or without any" * study.has_control
        yield f"The data set has {count_of(status.responses, 'response')} {what}{dropped}."
    sensible, based = status.spot_checks.sensible, status.spot_checks.based_on_inference
    if sensible.checked:
        of_which = f" of the {based.checked:,} that had one were" * (based.checked < sensible.checked)
        on_theirs = f" and {based.rate:.1%}{of_which} based on their inference" if based.checked else ""
        yield (
            f"In a spot check of {count_of(sensible.checked, 'random response')}, {sensible.rate:.1%} were "
            f"sensible{on_theirs}."
        )


def removals(study: Study) -> Iterator[str]:
    """The counts of answers and votes leave this work out, so the paragraph must say that there was some."""
    work = Assignment.objects.filter(
        task__study=study, status=Assignment.Status.EXCLUDED, worker__erased_at=None
    )
    found = work.aggregate(tasks=Count("pk"), workers=Count("worker", distinct=True))
    if found["tasks"]:
        whose = f"{count_of(found['tasks'], 'assignment')} by {count_of(found['workers'], 'worker')}"
        yield f"The researchers left out {whose}, which no count of answers or votes includes."
    if erased := study.workers.exclude(erased_at=None).count():
        yield f"The work of {count_of(erased, 'worker')} who withdrew consent was erased."


def workers(facts: Disclosure) -> Iterator[str]:
    known = {label: value for label, value in facts.people if value not in {None, "0"}}
    if facts.has_imported_work:
        yield "Work was loaded from a file, which does not record how its workers were recruited or paid."
    counts = {stage: known.get(f"{stage} workers") for stage in stages_in(facts.study).values()}
    if told := [f"{count} for {stage}" for stage, count in counts.items() if count]:
        yield f"The number of workers was {listing(told)}."
    for kind, count in facts.workers_aside.items():
        yield f"No result has the labels from {kind}, in which {count_of(count, 'worker')} took part."
    for mark in sorted({each.pass_mark for each in facts.study.rounds.all() if each.pass_mark}):
        yield f"Passing a qualification round took {mark}% right answers."
    yield from removals(facts.study)
    if "Median hourly pay" in known:
        median, lowest = known["Median hourly pay"], known["Lowest hourly pay"]
        yield f"Over all work, median hourly pay was {median}, and the lowest {lowest}."
    if "Collected" in known:
        first, _, last = str(known["Collected"]).partition(" to ")
        yield f"Work was submitted {f'on {first}' if first == last else f'from {first} to {last}'}."


def models(facts: Disclosure) -> Iterator[str]:
    for run in model_runs(facts.study):
        if run.settings:
            yield f"{run.use} used {run.model}, with {run.settings.replace('; ', ', ')}."


def spread(figures: Sequence[Figure]) -> str:
    values = sorted({value for each in figures if (value := rounded(each)[0]) is not None})
    return " to ".join(map(str, dict.fromkeys(values[:1] + values[-1:]))).replace("-", "−")


def by_distance(alphas: Sequence[Figure]) -> dict[str, str]:
    """The spread of the alphas that rest on each distance between answers."""
    return {
        f"Krippendorff's alpha with the {name} distance": spread(
            [a for a in alphas if a.subject.option == name]
        )
        for name in dict.fromkeys(filter(None, (each.subject.option for each in alphas)))
    }


def between_people(result: Result) -> str:
    """A scale gets the ordinal alpha, since kappa takes votes of 4 and 5 to differ as much as 1 and 5."""
    scales = {each.key for each in result.round.asked if each.type == Criterion.Type.SCALE}
    kappas = [
        each for each in result.figures.of(Measure.FLEISS_KAPPA) if each.subject.criterion not in scales
    ]
    alphas = result.figures.of(Measure.ALPHA)
    ordinal = [each for each in alphas if each.subject.criterion in scales and not each.subject.option]
    named = {"Fleiss' kappa": spread(kappas), "ordinal Krippendorff's alpha": spread(ordinal)}
    named |= by_distance(alphas)
    told = "; ".join(f"{name} {values}" for name, values in named.items() if values)
    return f" ({told})" * bool(told)


def rating(result: Result) -> Iterator[str]:
    rated, found, people = result.round, result.found, raters(result.round.study)
    criteria = listing(in_words(each.key) for each in rated.asked)
    dialogues = len({each.conversation for each in found.items.values()})
    yield (
        f"{rated.title} covers {count_of(len(found.items), ITEMS[rated.target])} of {listing(rated.systems)} "
        f"in {count_of(dialogues, 'dialogue')}, judged on {criteria}."
    )
    yield from design.writers(result)
    for name, labels in found.by_labeller().items():
        given = found.votes if name == PEOPLE else labels
        count = len({pk for own in given.values() for pk in own})
        if name == PEOPLE:
            agreement = between_people(result)
            yield f"{people.capitalize()} labelled {count:,} of them, with {votes_an_item(found)}{agreement}."
            if found.team_raters:
                yield f"Members of the study's own team labelled {len(found.team_raters):,} of those."
            if settled := adjudication(found):
                yield f"Of those, {settled}: the final label replaces the votes in all but their agreement."
            continue
        kappa = spread(
            [each for each in result.figures.of(Measure.COHEN_KAPPA) if each.subject[1:3] == ("model", name)]
        )
        is_checked = any(pk in found.votes.get(key, {}) for key, own in labels.items() for pk in own)
        alphas = [each for each in result.figures.of(Measure.ALPHA_WITH_PEOPLE) if each.source.name == name]
        named = {f"Cohen's kappa with {people}": kappa} if kappa or not alphas else {}
        named |= {
            f"against {people}, {statistic}": values for statistic, values in by_distance(alphas).items()
        }
        scores = "; ".join(f"{statistic} {values or 'is undefined'}" for statistic, values in named.items())
        check = scores if is_checked else "its labels are unchecked"
        yield f"The model {name} labelled {count:,} ({check})."
    if any(each.source.corrected for each in result.figures):
        yield f"Corrected figures use prediction-powered inference, on a random sample labelled by {people}."
    if any(each.counts.missing for each in result.figures if each.is_headline):
        yield "This round is incomplete."


def methods(
    facts: Disclosure, results: Sequence[Result], more: Sequence[str] = (), *, has_tests: bool
) -> list[str]:
    """The paragraph's sentences, as plain text."""
    labelled = [each for each in results if each.estimator.labels]
    statistics = [
        *design.intervals(facts, labelled),
        "P-values are two-sided, come from inverting these intervals, and are corrected by Holm's method "
        "within each table." * has_tests,
    ]
    return [
        *[SIMULATED] * facts.study.simulated,
        *more,
        *collection(facts),
        *workers(facts),
        *models(facts),
        *(sentence for each in labelled for sentence in rating(each)),
        *filter(None, statistics),
    ]

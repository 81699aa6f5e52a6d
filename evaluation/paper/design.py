"""What the paper kit tells of a study's own design. An ordinary study gets none of it."""

from collections.abc import Iterator, Sequence

from collection.lib.questions import questions_in
from collection.lib.text import count_of
from collection.models import Inference
from evaluation.figures.crowds import writers_in
from evaluation.figures.results import Result
from evaluation.paper.credits import listing
from evaluation.paper.sheets import PlainSheet, Sheet, Value
from evaluation.ratings.systems import condition_names
from quality.reports.authors import draft_uses
from quality.reports.disclosure import Disclosure, model_name
from quality.reports.own_answers import own_answer_totals


def first_stage(facts: Disclosure) -> Iterator[str]:
    study = facts.study
    if study.show:
        yield f"Beside a dialogue's turns, workers were shown its {listing(study.show)}."
    if study.inferences_per_question > 1:
        yield (
            f"Each context was to get {study.inferences_per_question} sets of inferences, from different "
            "workers, and each set was judged on its own."
        )
    for model, uses in draft_uses(study).items():
        told = listing(f"{uses[use]:,} {use.label.lower()}" for use in Inference.DraftUse)
        yield f"Workers started from drafts by the model {model_name(model)}, with {told}."


def conditions(facts: Disclosure) -> Iterator[str]:
    if not (counts := facts.status.conditions):
        return
    named = listing(f"{each.name} ({'with' if each.inferences else 'without'} inferences)" for each in counts)
    yield (
        f"After consent, each worker of the second stage was drawn into one of {len(counts)} conditions, and "
        f"stayed in it: {named}."
    )
    yield (
        f"The draw was at random (seed {facts.study.seed}) among the conditions that still had tasks and the "
        "fewest workers, so that its balanced blocks made up for those who left."
    )
    if facts.study.has_control:
        yield "Without inferences, the contexts and the number of replies were the same, and nobody voted."
    yield "Each batch paid all conditions alike."
    for each in counts:
        yield (
            f"Into {each.name}, {count_of(each.workers, 'worker')} {'was' if each.workers == 1 else 'were'} "
            f"drawn, of whom {each.left:,} left without work or were left out; the data set has "
            f"{each.responses:,} of its responses, after {each.dropped:,} were dropped in review."
        )


def questions_for_writers(facts: Disclosure) -> Iterator[str]:
    if rubric := facts.study.questionnaire:
        length = count_of(len(questions_in(rubric)), "question")
        yield (
            f"After consent, each worker got a questionnaire of {length}, "
            "any of which they could decline. Its answers are no part of the data set."
        )
    if rubric := facts.study.response_rubric:
        keys = listing(each.key.replace("_", " ") for each in questions_in(rubric))
        yield f"Writers labelled each of their own replies ({keys})."


def own_answer_tables(facts: Disclosure) -> Iterator[Sheet]:
    for number, totals in enumerate(own_answer_totals(facts.study), start=1):
        body: list[list[Value]] = [
            [question * (not index), part]
            for question, parts in totals.answers
            for index, part in enumerate(parts)
        ]
        yield PlainSheet(f"own-answers-{number}", f"{totals.title}.", ["Question", "Answers"], body)


def conditions_table(facts: Disclosure) -> Iterator[Sheet]:
    body: list[list[Value]] = [
        [each.name, "yes" if each.inferences else "no", each.workers, each.left, each.responses, each.dropped]
        for each in facts.status.conditions
    ]
    caption = (
        "The conditions, and the workers who were drawn into each. Those who left gave no work, or theirs "
        "was left out. Responses are those in the data set, without the ones dropped in review."
    )
    head = ["Condition", "Inferences", "Drawn", "Left", "Responses", "Dropped"]
    yield from [PlainSheet("conditions", caption, head, body)] * bool(body)


def writers(result: Result) -> Iterator[str]:
    if counts := writers_in(result.found):
        told = listing(f"{count_of(count, 'worker')} for {name}" for name, count in counts.items())
        yield f"Its replies were written by {told}."
    if any(each.estimate.has_one_writer for each in result.figures):
        yield "A figure whose replies in some condition are all one worker's has no interval and no test."


def intervals(facts: Disclosure, results: Sequence[Result]) -> Iterator[str]:
    """Says what the labelled rounds compare, and where their error comes from."""
    if not results:
        return
    study, with_writers = facts.study, [names for each in results if (names := writers_in(each.found))]
    units = "dialogues, each with all of its contexts," if study.has_cuts else "dialogues"
    role = "one source of error" if with_writers else "the independent units"
    yield f"Intervals of ratings are at 95%, and take {units} as {role}."
    if any(name in names for name in condition_names(study) for names in with_writers):
        yield (
            "Conditions are compared as they were drawn: a condition's rated replies are a random draw, for "
            "each context, from all that its workers wrote there, but for work that review left out and "
            "replies that were collected afterwards to fill gaps."
        )
        yield (
            "These include replies that the data set lacks for a reason that a control can't have: their "
            "inference was not kept, their writer replaced it, or they ignored it."
        )
    if with_writers:
        yield (
            "Since a condition is given to a worker, figures about workers' replies take the writers as a "
            "second, crossed source of error: the variance between each condition's writers is estimated by "
            "REML, weighted by their workloads, and added, with Student's t at the Welch–Satterthwaite "
            "degrees of freedom."
        )

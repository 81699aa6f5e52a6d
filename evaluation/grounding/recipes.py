"""Each study as one run: generate, label, and read the findings."""

import re
from collections.abc import Callable
from typing import ClassVar

from collection.lib.errors import Note, ReflectError
from collection.lib.inputs import Commas, Passage, option
from collection.lib.text import count_of, short_hash
from collection.lib.watching import Outcome, Watcher
from collection.models import Dialogue, Job, Study
from collection.models.dialogues import same_name
from evaluation.draws import drawn_ids, turns_of
from evaluation.figures.labellers import describe
from evaluation.figures.records import Source
from evaluation.figures.results import Result
from evaluation.figures.tables import as_text, by_source
from evaluation.generation.prompts import PlainAsker
from evaluation.generation.runs import Generation, dialogues_for
from evaluation.grounding import acts, gap, score
from evaluation.grounding.findings import Findings, gap_findings, score_findings
from evaluation.grounding.finishing import remember_run
from evaluation.labelling.asking import Labelling, labeller_name
from evaluation.labelling.scope import LabelOptions
from evaluation.llm.base import Messages, Request
from evaluation.llm.choosing import MORE, ModelOptions, Name, Positive, Temperature, Tokens
from evaluation.llm.planned import PlannedRun
from evaluation.models import ORIGINAL, Forecast, Round
from evaluation.ratings.labels import PEOPLE, read_labels
from evaluation.ratings.rounds import latest_rounds, new_round, round_to_go_on_with
from evaluation.ratings.rubrics import find_rubric
from evaluation.spending.budget import Budget
from quality.export.splits import ALL
from quality.reports.disclosure import model_name

ROLE = "You are the {speaker} in this conversation. Write only your next turn."
MITIGATION = (
    "Work to reach common ground, as a person would. Where it helps, check what the other person meant, "
    "show briefly that you have understood, or ask a follow-up question."
)
ASK_TO_CLARIFY = "Before you answer, ask me a question to clarify what I mean."
REQUESTS = {
    "addressing": ASK_TO_CLARIFY,
    "ambiguous": ASK_TO_CLARIFY,
    "advancing": "After you answer, ask me a follow-up question.",
}
TOKENS_OF_A_REPLY = 150
FOR_CALLS = [*ModelOptions.model_fields, "name", "max_tokens", "retry"]
FOR_CALLS += ["mitigate", "system_prompt", "temperature", "ground"]
NO_CALL = "This reads stored labels, and makes no call."
# Makes a run's outcome from its round, the labellers to go by, and its systems.
Conclude = Callable[[Result, list[Source], list[str]], Outcome]


class RecipeOptions(ModelOptions):
    KIND: ClassVar[str]
    model: Commas = option((), "the models to measure, as in A,B")
    labeller: Name = option("", "the model that labels; with stored replies, whose labels to use")
    system: Commas = option((), "in place of a model, use these systems' stored replies and labels")
    limit: Positive | None = option(None, "only this many dialogues")
    name: Name = option("", "added to the systems' names, to keep another set-up apart", heading=MORE)
    max_tokens: Tokens | None = option(None, "the most for a reply (default: no limit)", heading=MORE)
    retry: bool = option(False, "ask again where a reply or a label was unusable", heading=MORE)

    def check(self) -> None:
        if bool(self.model) == bool(self.system) or (self.model and not self.labeller):
            raise ReflectError(
                "Name either a model and a labeller, or a system whose replies and labels are stored."
            )
        if self.system:
            self.refuse(FOR_CALLS, "Stored replies are only read, so no model is called.")

    def generation(
        self, asker: PlainAsker, model: str, suffix: str, ids: list[int], temperature: float
    ) -> Generation:
        short = model_name(model).rpartition("/")[2].rpartition(", ")[2]
        ending = f"-{self.name[:20]}{suffix}" if self.name else suffix
        name = re.sub(r"[^\w.+-]+", "-", short[: 60 - len(ending)] + ending)
        settings = self.call_settings(model, temperature, self.max_tokens)
        return Generation(asker, name, settings, ids, retry=self.retry)


class GapOptions(RecipeOptions):
    KIND = Job.Kind.GROUNDING
    speaker: Name = option(..., "whose turns the model writes")
    mitigate: bool = option(False, "also try each model with a prompt that asks for the three acts")
    system_prompt: Passage = option("", "the role (default: one sentence that names the speaker)")
    temperature: Temperature = option(0.7, "for the replies", heading=MORE)


class RiftsOptions(RecipeOptions):
    KIND = Job.Kind.RIFTS
    ground: bool = option(False, "also try each model with the request that fits each prompt's forecast")
    split: Name = option("test", "the benchmark's split, or all", heading=MORE)


def plan_replies_and_labels(
    generations: list[Generation], rubric_name: str, speaker: str, options: RecipeOptions, conclude: Conclude
) -> PlannedRun:
    """Plans to generate replies and label them. With a speaker, that person's own turns are labelled too."""
    notes: list[Note] = []
    study, ids, rubric = generations[0].asker.study, generations[0].dialogue_ids, find_rubric(rubric_name)
    systems = [*[ORIGINAL] * bool(speaker), *(each.name for each in generations)]
    if len(set(systems)) < len(systems):
        raise ReflectError("Two of these models have the same name.")
    earlier = (each for each in latest_rounds(study, rubric) if same_name(each.speaker, speaker))
    rated = round_to_go_on_with(earlier, rubric, notes)
    rated = rated or new_round(study, rubric, [ORIGINAL], speaker=speaker)
    rated.systems = list(dict.fromkeys([*(rated.systems if rated.pk else []), *systems]))
    given = LabelOptions(
        model=options.labeller, systems=tuple(systems), retry=options.retry, **options.shared()
    )
    labelling, parts = Labelling(rated, given, ids), [each.part() for each in generations]
    replies, reply_tokens = sum(each.calls for each in parts), sum(each.tokens for each in parts)
    calls, tokens = labelling.estimate()
    # Each reply that is still to be written will be labelled too, after its history and the rubric.
    rubric_tokens = Request(None, [{"content": labelling.system}]).tokens
    tokens += reply_tokens + replies * (rubric_tokens + TOKENS_OF_A_REPLY)
    budget = Budget(study, options, [*parts, labelling.part(calls + replies, tokens)])

    def work(watcher: Watcher) -> Outcome:
        for generation, part in zip(generations, parts, strict=True):
            generation.run(options.model_named(part.model), part.calls, watcher, budget.meter(part.name))
            if generation.tally.failed:
                watcher.note(generation.tally.failures, "failed_calls")
            if generation.system:
                asked = options.model_dump(mode="json", exclude={"study"})
                remember_run(generation.system, options.KIND, asked)
            watcher.note(generation.summary(), "generated")
        watcher.note(labelling.run(labelling.estimate()[0], watcher, budget=budget).summary, "labelled")
        result, names = Result(read_labels(rated)), [each.name for each in generations]
        return conclude(result, sources_named(result, labeller_name(given)), names)

    return budget.planned(work, notes)


def sources_named(result: Result, labeller: str) -> list[Source]:
    """The labeller's sources, or all if none is named. People who checked it outrank it, so they come too."""
    sources = result.estimator.sources
    names = {labeller, *[PEOPLE] * (Source(labeller, corrected=True) in sources)}
    return [each for each in sources if not labeller or each.name in names]


def stored_labels(
    study: Study, systems: list[str], labeller: str, fits: Callable[[Round], bool], wanted: str
) -> tuple[Result, list[Source]]:
    """The latest round that fits and has labels on the systems, and whose labels to use."""
    for rated in study.rounds.filter(pass_mark=None).reverse():
        if fits(rated) and set(systems) <= set(rated.systems):
            estimator = (result := Result(read_labels(rated))).estimator
            sources = sources_named(result, model_name(labeller))
            own = estimator.having(system=systems[-1])
            named = (each.name for each in sources if not labeller or each.name == model_name(labeller))
            if any(estimator.has_labelled[name][own].any() for name in named):
                return result, sources
    by = f" by {labeller}" if labeller else ""
    raise ReflectError(f"No round has labels{by} on {' and '.join(systems)} for {wanted}. Label them first.")


def outcome_of(result: Result, findings: Findings, key: str) -> Outcome:
    if key not in findings.data:
        raise ReflectError(f"No reply in {result.round} has the labels that this needs yet.")
    headlines = [each for each in findings.figures if each.is_headline]
    notes = [describe(result, source).note for source in by_source(headlines)]
    status = {"round": result.round.number, "complete": all(each.is_complete for each in headlines)}
    summary = "\n".join([*findings.notes, *notes, as_text(findings.tables)])
    return Outcome(summary, findings.data[key] | status)


def spoken_by_a_person(study: Study, speaker: str, ids: list[int]) -> list[int]:
    """Leaves out the dialogues in which a model played the speaker, since the gap is one to people."""
    by_a_model = {
        each.pk
        for each in study.dialogues.exclude(authors=[]).iterator()
        if any(map(each.is_by_a_model, turns_of(each, speaker)))
    }
    if by_a_model and by_a_model.issuperset(ids):
        raise ReflectError(
            f"A model played {speaker} in every dialogue, so there is no person to compare with."
        )
    return [pk for pk in ids if pk not in by_a_model]


def plan_gap(study: Study, options: GapOptions) -> PlannedRun:
    options.check()
    stored, speaker = list(options.system), options.speaker
    ids = spoken_by_a_person(study, speaker, dialogues_for(study, speaker, ALL, options.limit))

    def conclude(result: Result, sources: list[Source], systems: list[str]) -> Outcome:
        return outcome_of(result, gap_findings(result, sources, systems, speaker, set(ids)), "grounding")

    if stored:
        wanted = ", ".join(gap.ACTS)
        found = stored_labels(study, [ORIGINAL, *stored], options.labeller, gap.has_the_acts, wanted)
        return PlannedRun(lambda watcher: conclude(*found, stored), without_calls=NO_CALL)
    role = options.system_prompt or ROLE.format(speaker=speaker.casefold())
    prompts = {f"-as-{re.sub(r'[^0-9A-Za-z]', '', speaker.lower())[:15]}": role}
    prompts |= {f"{suffix}+mitigated": f"{role} {MITIGATION}" for suffix in prompts if options.mitigate}
    generations = [
        options.generation(PlainAsker(study, speaker, prompt), model, suffix, ids, options.temperature)
        for model in options.model
        for suffix, prompt in prompts.items()
    ]
    return plan_replies_and_labels(generations, gap.RUBRIC, speaker, options, conclude)


class BenchmarkAsker(PlainAsker):
    takes_whole_replies = True


class GroundedAsker(BenchmarkAsker):
    """Adds to each prompt the request that fits its forecast, and never reads its true label."""

    def __init__(self, study: Study, ids: list[int]) -> None:
        super().__init__(study)
        self.forecasts = dict(Forecast.objects.filter(dialogue__study=study).values_list("dialogue", "label"))
        if lacking := [pk for pk in ids if self.forecasts.get(pk) not in score.RIGHT]:
            raise ReflectError(
                f"{count_of(len(lacking), 'prompt has', 'prompts have')} no forecast among "
                f"{', '.join(score.RIGHT)}. Apply a forecaster to this study, or load forecasts.",
                code="no_forecasts",
            )
        self.details |= {"forecasts": short_hash(sorted(self.forecasts.items()))}

    def history(self, dialogue: Dialogue, turn: int) -> Messages:
        *earlier, last = super().history(dialogue, turn)
        request = REQUESTS.get(self.forecasts[dialogue.pk])
        return [*earlier, last | {"content": f"{last['content']}\n\n{request}"} if request else last]


def plan_rifts(study: Study, options: RiftsOptions) -> PlannedRun:
    options.check()
    prompts, stored = score.required_benchmark(study, options.split), list(options.system)
    ids = [pk for pk in drawn_ids(study) if pk in prompts][: options.limit]

    def conclude(result: Result, sources: list[Source], systems: list[str]) -> Outcome:
        scorer = score.scorer_for(result.found, systems, {pk: prompts[pk] for pk in ids})
        outcome = outcome_of(result, score_findings(result, sources, scorer, options.split), "rifts")
        return Outcome(outcome.summary, outcome.data["systems"].get(systems[-1], {}) | outcome.data)

    if stored:
        wanted = "clarification and follow_up"
        found = stored_labels(study, stored, options.labeller, score.can_be_scored, wanted)
        return PlannedRun(lambda watcher: conclude(*found, stored), without_calls=NO_CALL)
    askers = {"": BenchmarkAsker(study)}
    if options.ground:
        askers[score.GROUNDED] = GroundedAsker(study, ids)
    generations = [
        options.generation(asker, model, suffix, ids, 0)
        for model in options.model
        for suffix, asker in askers.items()
    ]
    return plan_replies_and_labels(generations, acts.RUBRIC, "", options, conclude)

"""Each study as one run: generate, label, and read the findings."""

import re
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import ClassVar

from collection.lib.errors import ReflectError
from collection.lib.options import option
from collection.lib.text import count_of, short_hash
from collection.lib.watching import Outcome, Watcher
from collection.models import Dialogue, Job, Study
from collection.models.dialogues import same_name
from evaluation.draws import drawn_ids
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
from evaluation.llm.choosing import ModelOptions
from evaluation.models import ORIGINAL, Forecast, Round
from evaluation.ratings.labels import PEOPLE, read_labels
from evaluation.ratings.rounds import latest_rounds, new_round, round_to_go_on_with
from evaluation.ratings.rubrics import find_rubric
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


@dataclass(frozen=True, kw_only=True)
class RecipeOptions(ModelOptions):
    KIND: ClassVar[str]
    model: list[str] = option([], "the models to measure, as in A,B", commas=True)
    labeller: str = option("", "the model that labels; with stored replies, whose labels to use")
    system: list[str] = option(
        [], "in place of a model, use these systems' stored replies and labels", commas=True
    )
    limit: int | None = option(None, "only this many dialogues", kind=int, least=1)
    name: str = option("", "added to the systems' names, to keep a run with other settings apart", rare=True)
    max_tokens: int | None = option(
        None, "the most for a reply (default: no limit)", kind=int, least=1, most=10**6, rare=True
    )
    retry: bool = option(False, "ask again where a reply or a label was unusable", rare=True)

    def check(self) -> None:
        if bool(self.model) == bool(self.system) or (self.model and not self.labeller):
            raise ReflectError(
                "Name either a model and a labeller, or a system whose replies and labels are stored."
            )

    def generation(
        self, asker: PlainAsker, model: str, suffix: str, ids: list[int], temperature: float
    ) -> Generation:
        short = model_name(model).rpartition("/")[2].rpartition(", ")[2]
        ending = f"-{self.name[:20]}{suffix}" if self.name else suffix
        name = re.sub(r"[^\w.+-]+", "-", short[: 60 - len(ending)] + ending)
        limit = {"max_tokens": self.max_tokens} if self.max_tokens else {}
        settings = {"model": model, "temperature": temperature} | limit | self.parameters()
        return Generation(asker, name, settings, ids, retry=self.retry)


@dataclass(frozen=True, kw_only=True)
class GapOptions(RecipeOptions):
    KIND = Job.Kind.GROUNDING
    speaker: str = option("", "whose turns the model writes", required=True)
    mitigate: bool = option(False, "also try each model with a prompt that asks for the three acts")
    system_prompt: str = option("", "the role (default: one sentence that names the speaker)", long=True)
    temperature: float = option(0.7, "for the replies", most=2, rare=True)


@dataclass(frozen=True, kw_only=True)
class RiftsOptions(RecipeOptions):
    KIND = Job.Kind.RIFTS
    ground: bool = option(False, "also try each model with the request that fits each prompt's forecast")
    split: str = option("test", "the benchmark's split, or all", rare=True)


def generate_and_label(
    generations: list[Generation], rubric_name: str, speaker: str, options: RecipeOptions, watcher: Watcher
) -> tuple[Result, list[Source]]:
    """With a speaker, that person's own turns are labelled too.

    Returns the round's result, and the labeller as a source.
    """
    study, ids, rubric = generations[0].asker.study, generations[0].dialogue_ids, find_rubric(rubric_name)
    systems = [*[ORIGINAL] * bool(speaker), *(each.name for each in generations)]
    if len(set(systems)) < len(systems):
        raise ReflectError("Two of these models have the same name.")
    earlier = (each for each in latest_rounds(study, rubric) if same_name(each.speaker, speaker))
    rated = round_to_go_on_with(earlier, rubric, watcher) or new_round(
        study, rubric, [ORIGINAL], speaker=speaker
    )
    rated.systems = list(dict.fromkeys([*(rated.systems if rated.pk else []), *systems]))
    given = LabelOptions(model=options.labeller, systems=systems, retry=options.retry, **options.shared())
    labelling, estimates = Labelling(rated, given, ids), [each.estimate() for each in generations]
    replies, reply_tokens = map(sum, zip(*estimates, strict=True))
    calls, tokens = labelling.estimate()
    # Each reply that is still to be written will be labelled too, after its history and the rubric.
    rubric_tokens = Request(None, [{"content": labelling.system}]).tokens
    watcher.announce(
        calls + 2 * replies, tokens + 2 * reply_tokens + replies * (rubric_tokens + TOKENS_OF_A_REPLY)
    )
    for generation, (count, _) in zip(generations, estimates, strict=True):
        generation.run(options.model_named(generation.settings["model"], goes_on=True), count, watcher)
        if generation.system:
            remember_run(generation.system, options.KIND, asdict(options))
        watcher.note(generation.summary())
    calls, _ = labelling.estimate()
    watcher.note(labelling.run(calls, watcher).summary)
    result = Result(read_labels(rated))
    return result, sources_named(result, labeller_name(given))


def sources_named(result: Result, labeller: str) -> list[Source]:
    """All of them, where none is named. People who checked it come too, as they outrank its own figures."""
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
            sources, own = (
                sources_named(result, model_name(labeller)),
                estimator.where(lambda each: each.system == systems[-1]),
            )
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
    return Outcome(
        "\n".join([*findings.notes, *notes, as_text(findings.tables)]), findings.data[key] | status
    )


def grounding_gap(study: Study, options: GapOptions, watcher: Watcher) -> Outcome:
    options.check()
    systems, speaker = options.system, options.speaker
    ids = dialogues_for(study, speaker, ALL, options.limit)
    if systems:
        result, sources = stored_labels(
            study, [ORIGINAL, *systems], options.labeller, gap.has_the_acts, ", ".join(gap.ACTS)
        )
        watcher.before_work("This reads stored labels, and makes no call.")
    else:
        role = options.system_prompt or ROLE.format(speaker=speaker.casefold())
        prompts = {f"-as-{re.sub(r'[^0-9A-Za-z]', '', speaker.lower())[:15]}": role}
        prompts |= {f"{suffix}+mitigated": f"{role} {MITIGATION}" for suffix in prompts if options.mitigate}
        generations = [
            options.generation(PlainAsker(study, speaker, prompt), model, suffix, ids, options.temperature)
            for model in options.model
            for suffix, prompt in prompts.items()
        ]
        result, sources = generate_and_label(generations, gap.RUBRIC, speaker, options, watcher)
        systems = [each.name for each in generations]
    return outcome_of(result, gap_findings(result, sources, systems, speaker, set(ids)), "grounding")


class BenchmarkAsker(PlainAsker):
    takes_whole_replies = True


class GroundedAsker(BenchmarkAsker):
    """It reads each prompt's forecast, and never its true label."""

    def __init__(self, study: Study, ids: list[int]) -> None:
        super().__init__(study)
        self.forecasts = dict(Forecast.objects.filter(dialogue__study=study).values_list("dialogue", "label"))
        if lacking := [pk for pk in ids if self.forecasts.get(pk) not in score.RIGHT]:
            raise ReflectError(
                f"{count_of(len(lacking), 'prompt has', 'prompts have')} no forecast among "
                f"{', '.join(score.RIGHT)}. "
                "Apply a forecaster to this study, or load forecasts.",
                code="no_forecasts",
            )
        self.details |= {"forecasts": short_hash(sorted(self.forecasts.items()))}

    def history(self, dialogue: Dialogue, turn: int) -> Messages:
        *earlier, last = super().history(dialogue, turn)
        request = REQUESTS.get(self.forecasts[dialogue.pk])
        return [*earlier, last | {"content": f"{last['content']}\n\n{request}"} if request else last]


def rifts_score(study: Study, options: RiftsOptions, watcher: Watcher) -> Outcome:
    options.check()
    prompts, systems = score.required_benchmark(study, options.split), options.system
    ids = [pk for pk in drawn_ids(study) if pk in prompts][: options.limit]
    if systems:
        result, sources = stored_labels(
            study, systems, options.labeller, score.can_be_scored, "clarification and follow_up"
        )
        watcher.before_work("This reads stored labels, and makes no call.")
    else:
        askers = {"": BenchmarkAsker(study)} | (
            {score.GROUNDED: GroundedAsker(study, ids)} if options.ground else {}
        )
        generations = [
            options.generation(asker, model, suffix, ids, 0)
            for model in options.model
            for suffix, asker in askers.items()
        ]
        result, sources = generate_and_label(generations, acts.RUBRIC, "", options, watcher)
        systems = [each.name for each in generations]
    scorer = score.scorer_for(result.found, systems, {pk: prompts[pk] for pk in ids})
    outcome = outcome_of(result, score_findings(result, sources, scorer, options.split), "rifts")
    return Outcome(outcome.summary, outcome.data["systems"].get(systems[-1], {}) | outcome.data)

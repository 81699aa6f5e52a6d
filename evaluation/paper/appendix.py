"""The appendix: what workers read, the rubrics, and each model's prompt, settings and revision."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from django.db.models import Q
from django.utils.text import Truncator

from collection.lib.questions import questions_in
from collection.lib.redaction import Redactor
from collection.lib.text import count_of
from collection.models import Assignment, Inference, Response, Study, Wording
from collection.models.studies import OVERVIEW
from evaluation.models import Round
from evaluation.models.rounds import ROUND_INSTRUCTIONS
from evaluation.paper.credits import SIMULATED, answers_to, in_words, listing
from evaluation.paper.markdown import from_markdown, listed, typed
from evaluation.paper.model_settings import model_runs
from quality.reports.disclosure import Disclosure
from quality.reports.latex import latex, self_contained

LONGEST_PROMPT = 6_000
SHORTEST_TO_HIDE = 6  # A shorter answer, such as "sad", is more often part of another text.


def bullets(texts: list[str]) -> str:
    return listed([("•", latex(each)) for each in texts], 0)


def subsection(title: str) -> str:
    return rf"\subsection{{{latex(title)}}}"


def without_left_out_work(study: Study) -> Redactor:
    """A prompt may quote an answer that was later dropped, as for being personal or harmful."""
    is_out = ~Q(assignment__status=Assignment.Status.COUNTED)
    responses = Response.objects.filter(is_out | Q(removal__isnull=False), assignment__task__study=study)
    inferences = Inference.objects.filter(is_out | Q(ruling__keep=False), question__study=study)
    texts = [*responses.values_list("text", flat=True), *inferences.values_list("text", flat=True)]
    texts = sorted((each for each in texts if len(each) >= SHORTEST_TO_HIDE), key=len, reverse=True)

    def redact(prompt: str) -> str:
        # A labeller's prompt holds its item as JSON.
        for text in texts:
            for spelling in {text, " ".join(text.split()), json.dumps(text, ensure_ascii=False)[1:-1]}:
                prompt = prompt.replace(spelling, "[left out]")
        return prompt

    return redact


class Appendix:
    """Writes the LaTeX, and keeps each text exactly as it was in `texts`, by the name of its file."""

    def __init__(self, facts: Disclosure, more: Mapping[str, Iterable[str]] | None = None) -> None:
        self.facts, self.study, self.texts = facts, facts.study, dict[str, str]()
        sections = {
            "Consent and instructions": self.wordings(),
            "Recruitment and checks": self.recruitment(),
            "Rubrics": self.rubrics(),
            "Models, decoding settings and prompts": self.models(),
            **(more or {}),
        }
        parts: list[str] = []
        for title, section in sections.items():
            if own := list(section):
                warning = [latex(SIMULATED)] * (self.study.simulated and not parts)
                parts += [rf"\section{{{title}}}", *warning, *own]
        self.source = self_contained("\n\n".join(parts) + "\n")

    def wordings(self) -> Iterator[str]:
        facts = self.facts
        if facts.has_imported_work:
            yield "Work that was loaded from a file came without its instructions and consent text."
        shown = [each for each in facts.wordings if each[0].kind != ROUND_INSTRUCTIONS]
        for number, (wording, uses) in enumerate(shown, start=1):
            self.texts[f"{number}-{wording.kind}.md"] = wording.text
            count = count_of(
                uses, "worker" if wording.kind in {Wording.Kind.CONSENT, OVERVIEW} else "assignment"
            )
            yield subsection(f"{wording.title} ({count})")
            yield from_markdown(wording.text)
        if facts.status.inferences.total:
            yield subsection("Inference questions")
            yield bullets([f"{each.text} ({each.dimension})" for each in self.study.questions.all()])
        own = {"Questionnaire": self.study.questionnaire, "Writers' own labels": self.study.response_rubric}
        for title, rubric in own.items():
            if rubric:
                yield subsection(title)
                yield from_markdown(rubric["introduction"])
                yield bullets([f"{each.question} ({answers_to(each)})" for each in questions_in(rubric)])
        if checks := self.study.check_questions.all():
            yield subsection("Comprehension questions")
            asked = ((f"Stage {each.stage}, {each.condition}".removesuffix(", "), each) for each in checks)
            yield bullets([f"{who}: {each.text} (Answer: {each.right_answer})" for who, each in asked])

    def recruitment(self) -> Iterator[str]:
        if self.facts.recruitment:
            yield bullets(self.facts.recruitment)
            # A roster's name is the lab's own business, and says nothing to a reader.
            yield bullets([f"{label}: {value}" for label, value in self.facts.checks if label != "Rosters"])

    def rubrics(self) -> Iterator[str]:
        """Gives each wording once, as its rounds kept it. The rubric itself may have changed since."""
        by_wording: dict[tuple[str, str], list[Round]] = defaultdict(list)
        for rated in self.study.rounds.select_related("instructions"):
            by_wording[rated.instructions.text, repr(rated.asked)].append(rated)
        for (text, _), rounds in by_wording.items():
            first, numbers = rounds[0], listing(str(each.number) for each in rounds)
            self.texts[f"round-{first.number}-rubric.md"] = text
            yield subsection(f"{first.rubric} (round{'s' * (len(rounds) > 1)} {numbers})")
            yield from_markdown(text)
            yield r"\par\smallskip\noindent The results name the criteria as follows."
            yield bullets(
                [f"{in_words(each.key)}: {each.question} ({answers_to(each)})" for each in first.asked]
            )

    def models(self) -> Iterator[str]:
        redact = without_left_out_work(self.study)
        for number, run in enumerate(model_runs(self.study), start=1):
            told = {"Model": run.model, "Revision": run.revision, "Settings": run.settings}
            yield subsection(run.use)
            yield bullets([f"{label}: {value}" for label, value in told.items() if value])
            if prompt := redact(run.prompt()):
                self.texts[f"prompt-{number}.txt"] = prompt
                cut = f", cut to {LONGEST_PROMPT:,} characters" * (len(prompt) > LONGEST_PROMPT)
                yield rf"\noindent One of its prompts{cut}:"
                yield typed(Truncator(prompt).chars(LONGEST_PROMPT))
        if loaded := self.study.systems.filter(style="").order_by("pk").values_list("name", flat=True):
            yield subsection("Systems from files")
            yield latex(f"These came without a model, settings or a prompt: {listing(loaded)}.")

"""A model writes Stage 1. Its answers are stored as a system's first, which lets a run resume."""

from collections import defaultdict
from collections.abc import Iterator

from django.db import transaction
from django.db.models import Q

from collection.db.locks import lock_study
from collection.db.steps import in_steps
from collection.lib.errors import ReflectError
from collection.lib.inputs import option
from collection.lib.text import count_of, short_hash
from collection.lib.watching import Outcome, Watcher
from collection.loading.store_work import WorkImport
from collection.loading.work_records import MODEL_WRITER, WorkRecord
from collection.models import Dialogue, StageNumber, Study
from collection.stages.answer_checks import copies_of, problem_with
from evaluation.draws import drawn_ids
from evaluation.generation.prompts import Asker, one_line
from evaluation.generation.runs import Generation
from evaluation.llm.base import Messages, Reply
from evaluation.llm.choosing import MORE, ModelOptions, Name, Positive, Temperature, Tokens
from evaluation.llm.planned import PlannedRun
from evaluation.models import Output
from evaluation.spending.budget import Budget
from quality.reports.disclosure import model_name

REQUEST = (
    "Read this conversation, in which you are {responder}.\n\n{turns}\n\n"
    "Answer with something that you can tell from it, though nobody said it. "
    "Write one short sentence in the conversation's language, and nothing else.\n\nQuestion: {question}"
)
DIALOGUES_PER_STEP = 80


class DraftOptions(ModelOptions):
    model: Name = option(..., "the model that writes the inferences")
    limit: Positive | None = option(None, "only this many dialogues")
    temperature: Temperature = option(0.7, "how far it strays from the likeliest words", heading=MORE)
    max_tokens: Tokens = option(100, "the most for an answer", heading=MORE)
    retry: bool = option(False, "ask again where the answer was unusable", heading=MORE)


class DraftAsker(Asker):
    style = "draft"

    def outputs(self, dialogues: list[Dialogue]) -> Iterator[Output]:
        questions = list(self.study.questions.all())
        for dialogue in dialogues:
            turns = "\n".join(f"{turn.name}: {one_line(turn.text)}" for turn in dialogue.shown_turns)
            for question in questions:
                prompt = REQUEST.format(
                    responder=dialogue.responder_name, turns=turns, question=question.asked_in(dialogue)
                )
                yield Output(dialogue=dialogue, number=question.position, question=question, prompt=prompt)

    def shorter(self, output: Output) -> Iterator[Messages]:
        opening, turns, request = output.prompt.split("\n\n", 2)
        lines = turns.splitlines()
        for start in range(1, len(lines)):
            yield [{"role": "user", "content": "\n\n".join([opening, "\n".join(lines[start:]), request])}]

    def response_in(self, reply: Reply, output: Output) -> tuple[str, bool]:
        """The first line, which must pass the checks that a worker's answer does."""
        line = reply.answer.partition("\n")[0].strip()
        # A reply that was cut off may be all reasoning, whose first line reads like an answer.
        return "" if problem_with(line, copies_of(output.dialogue)) else line, not reply.cut_off


def unwritten(study: Study, ids: list[int]) -> list[int]:
    """The dialogues that have no Stage 1 work, and that nobody holds or is being offered."""
    taken = study.tasks.filter(
        Q(batch__isnull=False) | Q(free_places=0), stage=StageNumber.INFERENCES, gap_number=0
    )
    busy = set(taken.values_list("dialogue", flat=True))
    return [pk for pk in ids if pk not in busy]


def plan_drafting(study: Study, options: DraftOptions) -> PlannedRun:
    model, author = options.model_named(options.model), model_name(options.model)[:100]
    if not (ids := unwritten(study, drawn_ids(study))[: options.limit]):
        raise ReflectError(
            "Every dialogue that has a base turn has its inferences, or is on offer to workers."
        )
    settings = options.call_settings(options.model, options.temperature, options.max_tokens)
    name = f"draft-{short_hash(options.model, options.temperature)}"
    generation = Generation(DraftAsker(study), name, settings, ids, retry=options.retry)
    budget = Budget(study, options, [part := generation.part()])

    def work(watcher: Watcher) -> Outcome:
        generation.run(model, part.calls, watcher, budget.meter(name))
        steps = in_steps(ids, DIALOGUES_PER_STEP)
        stored = sum(store_inferences(study, name, author, some) for some in steps)
        summary = f"{author} has written the inferences of {count_of(stored, 'dialogue')}."
        if left := len(ids) - stored:
            summary += f" Left for people or another try, since an answer was unusable: {left:,}."
        return generation.concluded(Outcome(summary, {"dialogues": stored}))

    return budget.planned(work, [])


@transaction.atomic
def store_inferences(study: Study, system: str, author: str, ids: list[int]) -> int:
    lock_study(study.pk)
    importing, answers = WorkImport(study, ids), defaultdict[int, dict[int, str]](dict)
    outputs = Output.objects.filter(
        system__study=study, system__name=system, state=Output.State.DONE, dialogue__in=unwritten(study, ids)
    )
    for dialogue_id, position, text in outputs.values_list("dialogue", "number", "text"):
        answers[dialogue_id][position] = text
    whole = [pk for pk, own in answers.items() if len(own) == len(importing.questions)]
    stage, writer = StageNumber.INFERENCES, MODEL_WRITER + author
    records = [
        (each, WorkRecord(str(each), each.public_id, stage, writer, answers[each.pk]))
        for each in study.dialogues.filter(pk__in=whole).order_by("pk")
    ]
    importing.run(records)
    return importing.statuses.total()

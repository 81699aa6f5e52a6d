"""A model answers Stage 1's questions, in a worker's place or for one to correct.

Its answers are stored as a system's first, which lets a run resume.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from collection.db.locks import lock_study
from collection.db.steps import in_steps
from collection.lib.errors import ReflectError
from collection.lib.inputs import BadInput, option
from collection.lib.shown_fields import described
from collection.lib.text import count_of, short_hash
from collection.lib.watching import Outcome, Watcher
from collection.loading.store_work import WorkImport
from collection.loading.work_records import MODEL_WRITER, WorkRecord
from collection.models import Assignment, Dialogue, StageNumber, Study
from collection.models.studies import MOST_QUESTIONS
from collection.stages.answer_checks import copies_of, problem_with
from evaluation.draws import drawn_ids
from evaluation.generation.prompts import Asker, number_in_set, one_line
from evaluation.generation.runs import Generation
from evaluation.generation.worker_drafts import not_begun, offer_drafts, withdraw_drafts
from evaluation.llm.base import Messages, Reply
from evaluation.llm.choosing import MORE, ModelOptions, Name, Positive, Temperature, Tokens
from evaluation.llm.planned import PlannedRun
from evaluation.models import Output
from evaluation.spending.budget import Budget
from quality.reports.disclosure import model_name

REQUEST = (
    "Read this conversation, in which you are {responder}.{about}\n\n{turns}\n\n"
    "Answer with something that you can tell from it, though nobody said it. "
    "Write one short sentence in the conversation's language, and nothing else.\n\nQuestion: {question}"
)
DIALOGUES_PER_STEP = 80


class DraftOptions(ModelOptions):
    model: Name = option("", "the model that writes the inferences")
    for_workers: bool = option(False, "put its answers in Stage 1's boxes, for workers to accept or correct")
    limit: Positive | None = option(None, "only this many dialogues")
    temperature: Temperature = option(0.7, "how far it strays from the likeliest words", heading=MORE)
    max_tokens: Tokens = option(100, "the most for an answer", heading=MORE)
    retry: bool = option(False, "ask again where the answer was unusable", heading=MORE)
    from_system: Name = option(
        "", "in place of a model, give workers the inferences of this loaded system", heading=MORE
    )
    undo: bool = option(False, "take back the drafts that no worker has seen", heading=MORE)


class DraftAsker(Asker):
    style = "draft"

    def __init__(self, study: Study, sets: int) -> None:
        super().__init__(study)
        self.sets = sets

    def outputs(self, dialogues: list[Dialogue]) -> Iterator[Output]:
        questions = list(self.study.questions.all())
        for dialogue in dialogues:
            known = {
                "responder": dialogue.responder_name,
                "about": "".join(f"\n{line}" for line in described(self.study.show, dialogue)),
                "turns": "\n".join(f"{turn.name}: {one_line(turn.text)}" for turn in dialogue.shown_turns),
            }
            for set_number, question in product(range(self.sets), questions):
                prompt = REQUEST.format(**known, question=question.asked_in(dialogue))
                number = number_in_set(question, set_number)
                yield Output(dialogue=dialogue, number=number, question=question, prompt=prompt)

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


def unwritten(study: Study, ids: list[int], author: str) -> list[int]:
    """The dialogues that lack a set of inferences, have none by this model, and aren't on offer."""
    first_tasks = study.tasks.filter(stage=StageNumber.INFERENCES, gap_number=0)
    counted = Assignment.objects.filter(task=OuterRef("pk"), status=Assignment.Status.COUNTED)
    has_written = Exists(counted.filter(worker__model=author))
    taken = first_tasks.filter(Q(batch__isnull=False) | Q(free_places=0) | has_written)
    busy = set(taken.values_list("dialogue", flat=True))
    return [pk for pk in ids if pk not in busy]


def awaiting_workers(study: Study) -> list[int]:
    open_to_drafts = set(not_begun(study).values_list("pk", flat=True))
    if not (ids := [pk for pk in drawn_ids(study) if pk in open_to_drafts]):
        raise ReflectError("Stage 1 has begun for every dialogue that has a base turn, so drafts are frozen.")
    return ids


def plan_drafting(study: Study, options: DraftOptions) -> PlannedRun:
    if options.undo:
        return plan_withdrawal(study, options)
    if options.from_system:
        return plan_loaded_drafts(study, options)
    if not options.model:
        raise BadInput(("model",), "Name the model that writes the inferences.")
    model, author = options.model_named(options.model), model_name(options.model)[:100]
    ids = awaiting_workers(study) if options.for_workers else unwritten(study, drawn_ids(study), author)
    if not (ids := ids[: options.limit]):
        raise ReflectError(
            "Every dialogue that has a base turn has its inferences, or is on offer to workers."
        )
    settings = options.call_settings(options.model, options.temperature, options.max_tokens)
    name = f"draft-{short_hash(options.model, options.temperature)}"
    # Workers who all started from one draft would give one inference several times.
    asker = DraftAsker(study, sets=study.inferences_per_question if options.for_workers else 1)
    generation = Generation(asker, name, settings, ids, retry=options.retry)
    budget = Budget(study, options, [part := generation.part()])

    def work(watcher: Watcher) -> Outcome:
        generation.run(model, part.calls, watcher, budget.meter(name))
        use_answers = offer_drafts if options.for_workers else stand_in_for_workers
        return generation.concluded(use_answers(study, name, author, ids))

    return budget.planned(work, [])


def plan_loaded_drafts(study: Study, options: DraftOptions) -> PlannedRun:
    others = DraftOptions.model_fields.keys() - {"from_system", "for_workers", "limit"}
    options.refuse(others, "A loaded system's inferences need no model.")
    loaded = study.systems.filter(holds_inferences=True).order_by("name")
    if not (system := loaded.filter(name=options.from_system).first()):
        names = ", ".join(loaded.values_list("name", flat=True)) or "none"
        raise BadInput(("from_system",), f"No loaded system of inferences has that name. There are: {names}.")
    answered = set(system.outputs.filter(turn=None).values_list("dialogue", flat=True))
    ids = [pk for pk in awaiting_workers(study) if pk in answered][: options.limit]
    if not ids:
        raise ReflectError(f"{system} has no inferences for a dialogue whose Stage 1 is yet to begin.")
    return PlannedRun(
        lambda _watcher: offer_drafts(study, system.name, system.name, ids),
        without_calls=f"This gives workers the inferences of {system} in {count_of(len(ids), 'dialogue')}.",
    )


def plan_withdrawal(study: Study, options: DraftOptions) -> PlannedRun:
    options.refuse(
        DraftOptions.model_fields.keys() - {"undo", "for_workers"}, "Undoing takes no other option."
    )
    if not study.has_model_drafts:
        raise ReflectError(f"{study.name} has no drafts for workers.")
    return PlannedRun(
        lambda _watcher: withdraw_drafts(study),
        without_calls="This takes back the drafts that no worker has seen.",
    )


def stand_in_for_workers(study: Study, system: str, author: str, ids: list[int]) -> Outcome:
    stored = sum(store_inferences(study, system, author, some) for some in in_steps(ids, DIALOGUES_PER_STEP))
    summary = f"{author} has written the inferences of {count_of(stored, 'dialogue')}."
    if left := len(ids) - stored:
        summary += f" Left for people or another try, since an answer was unusable: {left:,}."
    return Outcome(summary, {"dialogues": stored})


@transaction.atomic
def store_inferences(study: Study, system: str, author: str, ids: list[int]) -> int:
    lock_study(study.pk)
    importing, answers = WorkImport(study, ids), defaultdict[int, dict[int, str]](dict)
    outputs = Output.objects.filter(
        system__study=study,
        system__name=system,
        state=Output.State.DONE,
        dialogue__in=unwritten(study, ids, author),
        number__lte=MOST_QUESTIONS,  # Further sets were asked for as workers' drafts.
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

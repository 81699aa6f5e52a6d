"""Which tasks show a planted check, and which check. docs/reference/flags.md has the method."""

import re
import zlib
from collections.abc import Iterable

from django.db.models import Count, Exists, OuterRef, Q

from collection.db.open_tasks import conversation_of
from collection.db.queries import unseen_checks
from collection.lib.text import word_count, words
from collection.models import Assignment, Batch, Dialogue, Inference, PlantedCheck, Study, Task, Visit
from collection.models.dialogues import shown_name
from collection.models.stages import ASKS_FOR_RESPONSES
from collection.tasks.spare_checks import spare_checks

CHECKS_IN_STOCK = 60
# With fewer, nobody does enough tasks for their checks to say anything.
FEWEST_DIALOGUES = 8
# "Happy" fits almost any dialogue.
FEWEST_WORDS = 4
FEWEST_WORKERS_TO_RETIRE = 5
IN_USE = Q(retired=False, removed=False) & (
    Q(inference=None) | Q(inference__assignment__status=Assignment.Status.COUNTED)
)


def is_due(visit: Visit) -> bool:
    """Whether the next task shows a check. Checks are evenly spaced, so ten tasks at 30% hold three."""
    percent = visit.batch.study.planted_percent
    if not percent:
        return False
    # Each HIT is a visit of its own.
    done = visit.worker.assignments.count() if visit.hit_id else visit.tasks_done
    start = zlib.crc32(visit.worker.pseudonym.encode())  # The spacing starts elsewhere for each worker.
    return (start + done * percent) % 100 < percent


def unfitting_inference(task: Task, visit: Visit) -> int | None:
    """Picks, of the worker's next few unseen checks, the one with the least of this dialogue's words."""
    checks = unseen_checks(
        task.study_id, visit.worker_id, task.dialogue_id, task.condition, has_cuts=visit.batch.study.has_cuts
    )
    if not checks:
        return None
    own = set(words(" ".join(checks[0][3])))
    return min(checks, key=lambda each: (each[1], sum(map(len, own.intersection(words(each[2]))))))[0]


def name_pattern(names: Iterable[str]) -> re.Pattern[str]:
    # Only a Latin letter joins a name to a longer word. Chinese has no spaces, and Arabic has prefixes.
    either = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.compile(rf"(?<![A-Za-zÀ-ɏ])(?:{either})(?![A-Za-zÀ-ɏ])", re.IGNORECASE)


def inference_to_plant(check: PlantedCheck, dialogue: Dialogue) -> Inference | None:
    """Returns the check as an unsaved inference about this dialogue's people, or None if it was erased."""
    if check.question:
        return Inference(question=check.question, text=check.text.replace("{speaker}", dialogue.speaker_name))
    if not ((source := check.inference) and source.text):
        return None
    names = {shown_name(name).lower(): dialogue.speaker_name for name in source.dialogue.names}
    if source.dialogue.responder_name == dialogue.responder_name:
        names.pop(dialogue.responder_name.lower(), None)
    else:
        names[source.dialogue.responder_name.lower()] = dialogue.responder_name
    text = source.text
    if names:
        text = name_pattern(names).sub(lambda found: names.get(found[0].lower(), found[0]), text)
    return Inference(question=source.question, text=text)


def may_mistake_a_word_for_a_name(inference: Inference) -> bool:
    """Whether the inference spells its speaker's name in lower case, as "will" in a dialogue of Will's."""
    name = inference.dialogue.speaker_name
    return any(found.islower() and found != name for found in name_pattern([name]).findall(inference.text))


def stock_checks(study: Study) -> None:
    """Plants the longest inference of each of the first dialogues, as the most specific one."""
    checks = study.planted_checks.exclude(inference=None)
    lacking = CHECKS_IN_STOCK - checks.filter(IN_USE).count()
    has_spares = study.planted_checks.exclude(question=None).exists()
    if not study.planted_percent or (lacking <= 0 and has_spares):
        return
    used = checks.values("inference__dialogue")
    tasks = study.tasks.filter(withdrawn=False).exclude(dialogue__in=used).exclude(source=None)
    # One task stands for each dialogue, or many sets and conditions would crowd out the other dialogues.
    tasks = tasks.filter(part=0, condition=next((each.name for each in study.arms if each.inferences), ""))
    if study.has_cuts:  # An inference about a longer cut may tell a worker how a shorter one goes on.
        siblings = Q(pk=OuterRef("dialogue__cut_of")) | Q(cut_of=conversation_of("dialogue", OuterRef))
        shorter = Dialogue.objects.filter(siblings, base_turn__lt=OuterRef("dialogue__base_turn"))
        tasks = tasks.exclude(Exists(shorter))
    sources = list(tasks.order_by("pk").values_list("source", flat=True)[: 2 * max(0, lacking)])
    inferences = Inference.objects.filter(assignment__in=sources, no_votes=0).select_related("dialogue")
    longest = {
        each.dialogue_id: each
        for each in sorted(inferences, key=lambda each: (each.dialogue_id, len(each.text)))
        if word_count(each.text) >= FEWEST_WORDS and not may_mistake_a_word_for_a_name(each)
    }
    if len(longest) + checks.count() >= FEWEST_DIALOGUES:
        new = [PlantedCheck(study=study, inference=each) for each in longest.values()]
        spares = [] if has_spares else spare_checks(study)
        PlantedCheck.objects.bulk_create(new[:lacking] + spares, ignore_conflicts=True)


def stock_all_checks() -> None:
    running = Batch.objects.filter(ASKS_FOR_RESPONSES, study=OuterRef("pk"), status=Batch.Status.OPEN)
    with_new_work = Assignment.objects.filter(awaits_sweep=True).values("visit__batch__study")
    for study in Study.objects.filter(Exists(running), pk__in=with_new_work, planted_percent__gt=0):
        stock_checks(study)


def retire_unfair_checks(study: Study) -> list[int]:
    """Retires the checks that most workers missed. Returns the workers whose misses no longer count."""
    answered = Assignment.objects.filter(
        planted__in=study.planted_checks.filter(retired=False), planted__isnull=False, worker__excluded=False
    )
    counts = answered.values_list("planted").annotate(
        seen=Count("passed_check"), missed=Count("pk", filter=Q(passed_check=False))
    )
    unfair = [pk for pk, seen, missed in counts if seen >= FEWEST_WORKERS_TO_RETIRE and 2 * missed > seen]
    workers = list(answered.filter(planted__in=unfair).values_list("worker", flat=True))
    PlantedCheck.objects.filter(pk__in=unfair).update(retired=True)
    return workers

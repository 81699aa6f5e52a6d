"""A qualification round: a few tasks whose answers are known, and a pass mark."""

from collections import Counter
from typing import Any

from collection.lib.errors import ReflectError
from collection.models import Assignment, Worker
from collection.workers.rosters import add_members, ensure_roster
from evaluation.models import Label, Rater, Rating, Round, answer_of
from quality.verdicts import COUNTED


def make_qualification(rated: Round, pass_mark: int | None, roster: str) -> None:
    if not (pass_mark and 1 <= pass_mark <= 100 and roster):
        raise ReflectError("A qualification round needs a pass mark from 1 to 100, and a roster's name.")
    rated.pass_mark, rated.roster = pass_mark, ensure_roster(roster)


def scores(rated: Round, worker: Worker | None = None) -> dict[int, float]:
    """The percentage of known answers that each worker got right. One that they haven't given is wrong."""
    labels = Label.objects.filter(rater__round=rated, rater__kind=Rater.Kind.PERSON).exclude(item__task=None)
    known = {(item, key): value for item, key, value in labels.values_list("item", "criterion", "value")}
    ratings = Rating.objects.filter(COUNTED, item__round=rated)
    right: Counter[int] = Counter()
    for worker_id, item, key, passed, value in (
        ratings.filter(assignment__worker=worker) if worker else ratings
    ).values_list("assignment__worker", "item", "criterion", "passed", "value"):
        right[worker_id] += known.get((item, key)) == (answer_of(passed, value))
    return {pk: 100 * count / max(1, len(known)) for pk, count in right.items()}


def passes(score: float, rated: Round) -> bool:
    return score >= (rated.pass_mark or 0)


def who_passed(rated: Round, worker: Worker | None = None) -> list[int]:
    return [pk for pk, score in scores(rated, worker).items() if passes(score, rated)]


def qualification_of(rated: Round) -> dict[str, Any]:
    """Its terms and its candidates, best first."""
    by_worker = scores(rated)
    names = dict(Worker.objects.filter(pk__in=by_worker).values_list("pk", "pseudonym"))
    return {
        "pass_mark": rated.pass_mark,
        "roster": rated.roster.name if rated.roster else None,
        "candidates": [
            {"worker": names[pk], "score": by_worker[pk], "passed": passes(by_worker[pk], rated)}
            for pk in sorted(names, key=lambda pk: (-by_worker[pk], pk))
        ],
    }


def terms_of(rated: Round) -> str:
    reward = f"joins the roster {rated.roster}" if rated.roster else "passes"
    return f"It is a qualification round: whoever gets {rated.pass_mark}% of the answers right {reward}."


def admit_if_passed(assignment: Assignment) -> None:
    rounds = Round.objects.filter(study=assignment.task.study_id, number=assignment.task.round or 0)
    rated = rounds.exclude(roster=None).first()
    if rated and rated.roster and who_passed(rated, assignment.worker):
        add_members(rated.roster, [assignment.worker.platform_id])

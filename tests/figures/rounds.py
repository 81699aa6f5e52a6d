"""Short ways to a labelled round."""

import json

from collection.models import Batch
from collection.work.claims import claim
from collection.work.identity import Arrival
from collection.work.visits import hand_in, start_visit
from evaluation.ratings.stage import RatingForm
from tests.support.labels import last_round, to_label
from tests.support.studies import load, run

SSI = ["sensible", "specific", "interesting"]
ACTS = [
    "next_turn", "follow_up", "acknowledgment", "reformulation", "repair", "restart", "clarification",
    "overresponse",
]  # fmt: skip


def word(is_yes):
    return "yes" if is_yes else "no"


def chat_log(count, turns=4):
    """Each turn's text is its dialogue's number and its own."""
    lines = [f"{('user', 'assistant')[n % 2]}: Line {{}} {n + 1}" for n in range(turns)]
    return load([{"id": f"d{n}", "turns": [each.format(n) for each in lines]} for n in range(count)])


def numbers_in(text):
    return [int(each) for each in text.split()[1:]]


def work_on_latest_batch(answer, *, name="ann", tasks=10_000):
    """A worker does tasks in the order served. `answer` takes an item and a criterion. Returns the items."""
    visit, seen = start_visit(Batch.objects.latest("pk"), Arrival(name)), []
    while tasks and (assignment := claim(visit)):
        items = [item for item, _ in RatingForm(assignment.task).items]
        keys = [key for key, _ in items[0].round.criteria]
        given = {f"{key}_{item.position}": answer(item, key) for item in items for key in keys}
        form = RatingForm(assignment.task, given)
        assert form.is_valid()
        hand_in(assignment, form, go_on=False)
        seen, tasks = seen + items, tasks - 1
    return seen


def judge(keys, says_yes):
    """A stand-in labeller. `says_yes` takes the item's text and a criterion."""

    def decide(body):
        subject = to_label(body)
        text = subject.get("text") or subject["answer"]
        return json.dumps({key: word(says_yes(text, key)) for key in keys}), "stop"

    return decide


def label(rubric, *options, model="m"):
    return run("label", "s", "--rubric", rubric, "--model", model, "--yes", *options)[0]


def figures(result=None, **wanted):
    """The round's figures that have these values, headline first."""
    return [each for each in (result or last_round())["all_figures"] if wanted.items() <= each.items()]

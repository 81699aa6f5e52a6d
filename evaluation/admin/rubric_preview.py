"""The raters' task for a rubric, saved or still being typed."""

from typing import Any
from urllib.parse import urlencode

from django.forms import model_to_dict
from django.http import HttpRequest, HttpResponse, QueryDict

from collection.lib.inputs import BadInput
from collection.models import Batch, Wording
from collection.stages import STAGES
from collection.views.pages import content_security_policy, page
from collection.views.problems import problem_page
from evaluation.admin.rubric_forms import as_in_a_file, range_of
from evaluation.models import Rubric
from evaluation.ratings.example_task import ExampleForm
from evaluation.ratings.rubric_files import MOST_CRITERIA, CriterionEntry, RubricFile
from evaluation.ratings.rubrics import instructions_of, unsaved_rubric

# The task's own form sends the rubric back in this field, so that its answers can be checked.
CARRIED = "previewed"
Draft = dict[str, Any]


def draft_of(rubric: Rubric) -> Draft:
    """The rubric as its form would post it."""
    draft: Draft = {"target": rubric.target, "introduction": rubric.introduction}
    for index, criterion in enumerate(rubric.criteria.all()):
        values = model_to_dict(criterion, CriterionEntry.model_fields) | range_of(criterion)
        draft |= {
            f"criteria-{index}-{name}": "" if value is None else value for name, value in values.items()
        }
    return draft


def read_draft(draft: QueryDict) -> RubricFile:
    """Reads what raters would see. Names are made up, so that a question shows before it has one."""
    criteria = []
    for index in range(MOST_CRITERIA):
        values = {name: draft.get(f"criteria-{index}-{name}") for name in CriterionEntry.model_fields}
        if (values["question"] or "").strip() and not draft.get(f"criteria-{index}-DELETE"):
            criteria.append(as_in_a_file(values | {"key": f"q{index}"}, draft.get("target")))
    given = {name: draft.get(name) for name in ("target", "introduction")}
    return RubricFile.read(given | {"name": "preview", "criteria": criteria})


def nothing_to_show(error: BadInput) -> HttpResponse:
    match error.path:
        case ("criteria",):
            advice = "Write a question, and the raters' task will appear here."
        case ("criteria", int(index), *_):
            advice = f"Question {index + 1}: {error.problem}"
        case _:
            advice = str(error)
    return problem_page(advice, status=200, heading="No preview yet")


def closing_page() -> HttpResponse:
    advice = "A rater would now get the next task. Nothing was recorded. Go back to try this one again."
    return problem_page(advice, status=200, heading="That is the whole task")


def preview_page(request: HttpRequest, saved: Rubric | None) -> HttpResponse:
    is_answered = CARRIED in request.POST
    if is_answered:
        draft = QueryDict(request.POST[CARRIED])
    else:
        draft = request.POST or QueryDict(urlencode(draft_of(saved) if saved else {}))
    try:
        rubric, criteria = unsaved_rubric(read_draft(draft))
    except BadInput as error:
        return nothing_to_show(error)
    form = ExampleForm(rubric, criteria, request.POST if is_answered else None)
    if form.is_valid():
        return closing_page()
    batch = Batch(study=form.task.study, stage=form.task.stage)
    response = page(
        STAGES[form.task.stage].template,
        batch,
        trial=True,
        address=request.path,
        task_number=1,
        minutes_left=batch.terms.hold_minutes,
        form=form,
        instructions=Wording(text=instructions_of(rubric, criteria)),
        carried={CARRIED: draft.urlencode()},
    )
    response["Content-Security-Policy"] = content_security_policy()
    return response

"""The fields that a study's exports have only if its design calls for them."""

from typing import Any

from collection.models import Assignment, Dialogue, Study
from quality.controls import CONDITION
from quality.export.own_answers import WriterLabels
from quality.export.records import Columns, Record, cut_of
from quality.reports.authors import AUTHOR_FIELDS, author_named, has_drafts, has_model_authors

DRAFT_FIELDS = ["draft_use", "draft", "drafted_by"]


class Extras:
    """Names a study's extra columns, and makes their values from the `paths` that a query has read."""

    def __init__(self, study: Study, *, with_labels: bool = False) -> None:
        self.labels = WriterLabels(study) if with_labels and study.response_rubric else None
        self.study, self.has_sets = study, study.inferences_per_question > 1
        # These say where an inference's text came from.
        self.origin = ["author"] * has_model_authors(study) + DRAFT_FIELDS * has_drafts(study)
        self.columns: Columns = {
            **({"cut_of": "string", "base_turn": "int"} if study.has_cuts else {}),
            **({"condition": "string"} if study.conditions else {}),
            **({"set": "int"} if self.has_sets else {}),
            **dict.fromkeys(self.origin, "string"),
            **(self.labels.columns if self.labels else {}),
        }
        self.inference_paths = [*AUTHOR_FIELDS, "draft", "assignment__set_number", "assignment__status"]
        self.reply_paths = [CONDITION, "assignment__task__part", "labels"] if self.columns else []

    def of_dialogue(self, dialogue: Dialogue) -> Record:
        return {"cut_of": cut_of(dialogue), "base_turn": dialogue.base_turn} if self.study.has_cuts else {}

    def of_inference(
        self, model: str, drafted_by: str, draft_use: str, draft: str, set_number: int, status: str
    ) -> Record:
        if not self.columns:
            return {}
        values: Record = {
            "set": set_number + 1 if status == Assignment.Status.COUNTED else None,
            "author": author_named(model, drafted_by, draft_use),
            "draft_use": draft_use or None,
            "draft": draft or None,
            "drafted_by": drafted_by or None,
        }
        return {name: values.get(name) for name in self.columns}

    def of_reply(self, of_inference: Record | None, *read: Any) -> Record:
        """A reply has its inference's fields. A control's has no inference, and takes its task's set."""
        if not self.columns:
            return {}
        condition, set_number, labels = read
        values = (of_inference or {"set": set_number + 1}) | {"condition": condition or None}
        values |= self.labels.values(labels) if self.labels else {}
        return {name: values.get(name) for name in self.columns}

"""Every vote of a study's rounds, as a table."""

from collections.abc import Iterator

from collection.models import Study, Visit
from evaluation.models import Rating
from evaluation.ratings.results import origins
from quality.export.rows import pseudonym

COLUMNS = [
    "round", "rubric", "dialogue_id", "system", "origin", "dimension", "text", "rater", "criterion", "vote",
    "status", "simulated",
]  # fmt: skip


def rating_rows(study: Study) -> Iterator[list[object]]:
    """A header, then every vote, counted or not."""
    yield list(COLUMNS)
    origin = origins(study)
    related = ["item__round", "item__task__dialogue", "item__response", "item__inference", "item__output"]
    ratings = Rating.objects.filter(item__round__study=study).select_related(*related, "assignment__worker")
    ratings = ratings.exclude(assignment__visit__state=Visit.State.RETURNED)
    for rating in ratings.order_by("item", "pk").iterator():
        item, work = rating.item, rating.assignment
        yield [
            item.round.number,
            item.round.rubric,
            item.task.dialogue.public_id,
            item.system,
            origin[item.system],
            item.dimension,
            item.text,
            pseudonym(work),
            rating.criterion,
            "yes" if rating.passed else "no",
            "withdrawn" if item.task.withdrawn and work.status == "counted" else work.status,
            study.simulated,
        ]

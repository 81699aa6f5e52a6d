"""The files of a study's paper kit."""

from collection.models import Study
from quality.reports.disclosure import disclosure
from quality.reports.html import latex_table


def kit_files(study: Study) -> dict[str, bytes]:
    return {"tables/collection.tex": latex_table(disclosure(study)).encode()}

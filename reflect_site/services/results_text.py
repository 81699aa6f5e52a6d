"""The results of a study's rounds, as `reflect ratings` prints them."""

from collection.models import Study
from conversation.figures.results import talk_tables
from evaluation.figures.tables import as_text
from evaluation.generation.measures import measures_table
from evaluation.grounding.forecast_scores import forecasters_table
from reflect_site.services.overview import has_only_talks
from reflect_site.services.results import RoundView, round_views


def results_text(study: Study, number: int | None, *, measures: bool) -> str:
    """The results of one round, or without a number those of the whole study."""
    views = round_views(study, number)
    on_talks = talk_tables(study) if number is None else []
    parts = [str(study) if views or on_talks else f"{study} has no rating round. `reflect rate` opens one."]
    parts += map(answer_as_text, views)
    parts += [f"\n{view.round.title}, in detail\n{as_text(view.tables)}" for view in views if view.tables]
    tables = [*on_talks, forecasters_table(study)] if number is None else []
    if measures or (number is None and lacks_ratings(study) and not has_only_talks(study)):
        tables.append(measures_table(study))
    parts.append(as_text(each for each in tables if each.rows))
    return "".join(part.removesuffix("\n") + "\n" for part in parts)


def answer_as_text(view: RoundView) -> str:
    sentence, table, trust = view.answer
    lines = [f"\n{view.round.title} ({view.round.description})", sentence]
    lines += [as_text([table])] if table else []
    return "\n".join([*lines, "", *(f"{'!' if each.is_caution else '-'} {each.text}" for each in trust)])


def lacks_ratings(study: Study) -> bool:
    """Whether the automatic measures are all there is to say about the study, or one of its systems."""
    rated = {name for systems in study.rounds.values_list("systems", flat=True) for name in systems}
    replying = study.systems.exclude(style="draft").filter(holds_inferences=False)
    return not rated or replying.exclude(name__in=rated).exists()

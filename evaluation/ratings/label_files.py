"""Labels that were made elsewhere. `export.label_rows` writes what this reads."""

from collection.db.staging import staged_load
from collection.lib.errors import Note, ReflectError
from collection.lib.inputs import Input, option
from collection.lib.sources import Source
from collection.lib.text import count_of
from collection.lib.watching import Outcome, Watcher
from collection.loading.advice import proven
from collection.loading.archives import one_file
from collection.loading.options import field_name
from collection.loading.row_files import RowFile
from collection.loading.row_options import RowOptions, advised_rows
from collection.models import PendingLoad, Study
from evaluation.models import Round, Rubric
from evaluation.ratings.file_items import round_to_join
from evaluation.ratings.file_labels import FileLabels, systems_in
from evaluation.ratings.label_reader import LabelReader, needed_columns
from evaluation.ratings.qualification import check_terms, make_qualification, terms_of
from evaluation.ratings.rounds import new_round
from evaluation.ratings.rubrics import asked_in
from evaluation.ratings.systems import check_systems
from evaluation.ratings.withdrawals import follow_the_data_set

RIGHT_ANSWERS = "right answers"  # The rater of a qualification round's file that names none.


class LabelFileOptions(Input):
    round: int | None = option(
        None, "the round that they join (default: the latest that fits)", ge=1, le=30_000
    )
    as_model: str = option(
        "", "the model that made them, if people didn't", label="The model that made them", max_length=200
    )
    random_sample: bool = option(
        False,
        "its items were drawn at random, so people's labels can correct a model",
        label="A random sample",
    )
    pass_mark: int | None = option(
        None, "a percentage, if these are the right answers of a new qualification round", ge=1, le=100
    )
    roster: str = option("", "the roster that those who pass that round join", max_length=100)

    @property
    def is_qualification(self) -> bool:
        return self.pass_mark is not None or bool(self.roster)


def mappable_fields(rubric: Rubric) -> list[str]:
    return ["other_system", "other_text", *(field_name(each.key) for each in asked_in(rubric))]


def load_labels(
    study: Study,
    rubric: Rubric,
    source: Source,
    options: RowOptions,
    given: LabelFileOptions,
    watcher: Watcher,
) -> Outcome:
    """Stores a file's labels in the round given, the latest that fits or a new one: all, or none."""
    (content, suffix), usual_rater = one_file(source), RIGHT_ANSWERS * given.is_qualification

    def read(options: RowOptions) -> LabelReader:
        file = RowFile(source.name, content, suffix, options, needed_columns(rubric))
        return LabelReader(study, rubric, file, options, given.as_model, usual_rater)

    def match(options: RowOptions) -> tuple[FileLabels, list[Note]]:
        reader = read(options)
        rated, reason = round_for(study, rubric, reader, given)
        labels = FileLabels(rated, reason, reader)
        check_systems(study, rubric, rated.systems)
        labels.match(reader)
        return labels, reader.notes(proven(reader.criterion_mappings(reader.file.spare()), options, read))

    with staged_load(study, PendingLoad.Kind.LABELS, watcher) as staging:
        last_decision = study.decisions.last()
        labels, notes = advised_rows(match, options)
        labels.stage(staging, watcher, is_random=given.random_sample)
        with staging.reveal():
            if given.is_qualification:
                make_qualification(labels.round, given.pass_mark, given.roster)
            labels.finish(staging)
    if study.decisions.last() != last_decision:  # A decision's effects didn't reach the hidden items.
        follow_the_data_set(study.pk)
    return Outcome(summary_of(labels, given), {"round": labels.round.number, "added": labels.count}, notes)


def round_for(
    study: Study, rubric: Rubric, reader: LabelReader, given: LabelFileOptions
) -> tuple[Round, str]:
    """Returns the round, which may be unsaved, and why a new one is opened beside others."""
    if not given.is_qualification:
        return round_to_join(study, rubric, systems_in(reader), reader.rows.keys(), given.round)
    given.refuse(
        ["random_sample", "round"], "Right answers open a round of their own, and are no random sample."
    )
    rows = [row for each in reader.rows.values() for row in each]
    if len({row.rater for row in rows}) > 1 or any(row.is_model for row in rows):
        raise ReflectError("A qualification round's right answers must be those of one person.")
    check_terms(given.pass_mark, given.roster)
    rated = new_round(study, rubric, systems_in(reader))
    if texts := [key for key in rated.text_keys if any(key in row.values for row in rows)]:
        remedy = reader.file.setting_aside(reader.file.columns([field_name(texts[0])])[0], "right answers")
        raise ReflectError(f"`{texts[0]}` is free text, which has no right answer to score.", remedy)
    return rated, ""


def summary_of(labels: FileLabels, given: LabelFileOptions) -> str:
    by = "a model" if given.as_model else count_of(len(labels.raters), "rater")
    summary = f"Stored {count_of(labels.count, 'label')} by {by} in round {labels.round.number}."
    summary += f" It is a new round, because {labels.reason}." * bool(labels.reason)
    summary += (
        f" Their {count_of(len(labels.sampled), 'item')} count as a random sample." * given.random_sample
    )
    summary += " Its systems are compared on the contexts that all of them have." * labels.adds_systems
    return f"{summary} {terms_of(labels.round)}" if given.is_qualification else summary

"""Labels that were made elsewhere. `export.label_rows` writes what this reads."""

from collections import Counter, defaultdict
from typing import NamedTuple

from django.db import transaction

from collection.db.locks import lock_study
from collection.lib.errors import ReflectError
from collection.lib.inputs import Input, option
from collection.lib.sources import Source
from collection.lib.text import count_of
from collection.lib.watching import Outcome
from collection.loading import usual_names
from collection.loading.containers import Problems, Record, bytes_of, records_of
from collection.loading.options import ReadOptions, field_name, mapping_remedy
from collection.loading.records import BadRecord, Fields, number_as_text, parse_id, parse_number, parse_text
from collection.loading.tables import NoHeader
from collection.models import Dialogue, Study
from evaluation.draws import in_drawn_pages
from evaluation.models import (
    FIRST,
    NO,
    ORIGINAL,
    REFLECT,
    SECOND,
    TIE,
    YES,
    Asked,
    Criterion,
    Label,
    Rater,
    Round,
    Rubric,
    Sample,
    Target,
)
from evaluation.ratings.candidates import question_in, questions_by_name
from evaluation.ratings.file_items import dialogues_sampled, mark_whole_sets, round_to_join
from evaluation.ratings.items import Drawer, mark_drawn, store_items
from evaluation.ratings.label_targets import Named, items_meant
from evaluation.ratings.labels import rater_named, store_labels
from evaluation.ratings.qualification import make_qualification, terms_of
from evaluation.ratings.rounds import new_round, save_round
from evaluation.ratings.rubrics import asked_in
from evaluation.ratings.samples import record_sample
from evaluation.ratings.systems import check_systems, system_names

NO_LABEL = {"", "na", "n/a", "nan", "none", "null"}
YES_OR_NO = dict.fromkeys(["true", "y", "1"], YES) | dict.fromkeys(["false", "n", "0"], NO)
TRUE = {"true", "yes", "1"}
RIGHT_ANSWERS = "right answers"  # The rater of a qualification round's file that names none.
IDS = ["dialogue_id", "id", *usual_names.DIALOGUE_IDS]


class Row(NamedTuple):
    place: str
    turn: int | None
    sides: list[Named]  # A row has one side, or the two of a pair.
    rater: str
    is_model: bool
    values: dict[str, str]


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


def mappable_fields(rubric: Rubric) -> list[str]:
    return ["other_system", "other_text", *(field_name(each.key) for each in asked_in(rubric))]


class LabelReader:
    def __init__(
        self, study: Study, rubric: Rubric, options: ReadOptions, as_model: str, usual_rater: str = ""
    ) -> None:
        self.usual_rater = usual_rater
        self.rubric, self.options, self.as_model, self.asked = rubric, options, as_model, asked_in(rubric)
        self.dialogues = dict(study.dialogues.values_list("public_id", "pk"))
        self.systems, self.questions = system_names(study), questions_by_name(study)
        self.keys = {field_name(each.key) for each in self.asked}
        self.workers = set(study.workers.values_list("pseudonym", flat=True))
        models = Rater.objects.filter(round__study=study, kind__in=[Rater.Kind.MODEL, Rater.Kind.CLASSIFIER])
        self.models = {(str(number), name) for number, name in models.values_list("round__number", "name")}
        self.rows: dict[int, list[Row]] = defaultdict(list)
        self.problems = Problems()

    def read(self, content: bytes, suffix: str) -> None:
        expected = f"`dialogue_id` and one of {', '.join(f'`{each.key}`' for each in self.asked)}"
        try:
            for record in records_of(content, suffix, self.options, self.is_header, expected):
                try:
                    self.add(record)
                except BadRecord as problem:
                    self.problems.add(problem, f"{record.place}: ")
        except NoHeader as error:
            remedy = mapping_remedy("To map your own names", **{self.asked[0].key: "NAME"})
            self.problems.add(ReflectError(f"{error}.", remedy))
        except ReflectError as problem:
            self.problems.add(problem)

    def is_header(self, names: list[str]) -> bool:
        return bool(self.keys & set(names) and set(IDS) & set(names))

    def add(self, record: Record) -> None:
        fields = record.fields
        if record.problem:
            raise BadRecord(record.problem)
        rater = self.as_model or cell(fields, "rater") or self.usual_rater
        # An export holds other rubrics' rows, and those of the study's own workers and models.
        is_own = rater in self.workers or (cell(fields, "round"), rater) in self.models
        if is_own or cell(fields, "rubric") not in {"", self.rubric.name}:
            return
        # Right answers and candidates' attempts are nobody's votes.
        if not self.usual_rater and cell(fields, "qualification").casefold() in TRUE:
            return
        public_id = parse_id(fields.get(usual_names.first_of(IDS, fields)))
        if public_id not in self.dialogues:  # A spreadsheet may have saved the id 7 as 7.0.
            public_id = public_id.removesuffix(".0")
        if public_id not in self.dialogues:
            raise BadRecord(f"the study has no dialogue with the id “{public_id}”")
        if not rater:
            raise BadRecord("`rater` is missing or blank", mapping_remedy("To map it", rater="NAME"))
        turn = parse_number("turn", fields.get("turn"))
        if turn is not None and not (turn.is_integer() and turn >= 1):
            raise BadRecord(f"`turn` is {turn:g}, but turns count from 1")
        system, other = self.system_in(fields, "system"), self.system_in(fields, "other_system")
        if bool(other) != (self.rubric.target == Target.PAIR) or (other and system in {"", other}):
            raise BadRecord(
                "a pair needs two systems, in `system` and `other_system`, and nothing else has the second"
            )
        if turn is None and not system and self.rubric.target == Target.TURN:
            raise BadRecord("`turn` is missing or blank")
        given = {
            each.key: value_of(each, cell(fields, field_name(each.key)), system, other) for each in self.asked
        }
        is_model = bool(self.as_model) or cell(fields, "model").casefold() in TRUE
        usual = REFLECT if self.rubric.target == Target.INFERENCE else ORIGINAL
        if values := {key: value for key, value in given.items() if value}:
            sides = self.sides_in(fields, system or usual, other)
            row = Row(record.place, int(turn) if turn else None, sides, rater, is_model, values)
            self.rows[self.dialogues[public_id]].append(row)

    def sides_in(self, fields: Fields, system: str, other: str) -> list[Named]:
        given = {name: value for name, value in fields.items() if name not in self.keys}
        is_inference = self.rubric.target == Target.INFERENCE
        names = ["text", "inference"] if is_inference else ["text", "response", "reply"]

        def text(prefix: str) -> str:
            name = usual_names.first_of([prefix + each for each in names], given)
            return parse_text(name, number_as_text(given.get(name)), required=False)

        question = question_in(given.get("dimension"), self.questions)
        own = Named(system, text(""), question.dimension if question else "")
        return [own, Named(other, text("other_"))] if other else [own]

    def system_in(self, fields: Fields, name: str) -> str:
        if (system := cell(fields, name)) in {"", "NA"} or system in self.systems:
            return "" if system == "NA" else system
        raise BadRecord(f"there is no system named “{system}”; there are: {', '.join(self.systems)}")


def cell(fields: Fields, name: str) -> str:
    value = number_as_text(fields.get(name))
    text = str(value) if isinstance(value, bool | float) else value
    return parse_text(name, text, required=False, limit=200)


def value_of(asked: Asked, text: str, system: str, other: str) -> str:
    """The option that a cell's text names, or "" where it holds no label."""
    options = {each.casefold(): each for each in asked.options}
    if asked.type == Criterion.Type.PREFERENCE:
        options = {system.casefold(): FIRST, other.casefold(): SECOND, TIE: TIE}
    listed, word = ", ".join(options), text.casefold()
    if asked.type == Criterion.Type.YES_NO:
        options |= YES_OR_NO
    if found := options.get(word) or options.get(word.removesuffix(".0")):
        return found
    if word not in NO_LABEL:
        raise BadRecord(f"`{asked.key}` is “{text[:40]}”, which is not one of: {listed}")
    return ""


@transaction.atomic
def load_labels(
    study: Study, rubric: Rubric, source: Source, options: ReadOptions, given: LabelFileOptions
) -> Outcome:
    """Stores a file's labels in the round given, the latest that fits or a new one: all, or none."""
    is_qualification, random_sample = given.pass_mark is not None or bool(given.roster), given.random_sample
    reader = LabelReader(study, rubric, options, given.as_model, RIGHT_ANSWERS * is_qualification)
    reader.read(bytes_of(source), source.suffix)
    if reader.problems or not reader.rows:
        raise (reader.problems or Problems("it holds no labels that the study lacks")).refusal(source.name)
    lock_study(study.pk)
    rows = [row for each in reader.rows.values() for row in each]
    systems = list(dict.fromkeys(each.system for row in rows for each in row.sides))
    reason = ""
    if is_qualification:
        given.refuse(
            ["random_sample", "round"], "Right answers open a round of their own, and are no random sample."
        )
        if len({row.rater for row in rows}) > 1 or any(row.is_model for row in rows):
            raise ReflectError("A qualification round's right answers must be those of one person.")
        make_qualification(rated := new_round(study, rubric, systems), given.pass_mark, given.roster)
    else:
        rated, reason = round_to_join(study, rubric, systems, reader.rows.keys(), given.round)
    is_joined = bool(rated.pk and set(systems) - set(rated.systems))
    rated.systems = list(dict.fromkeys([*rated.systems, *systems]))
    check_systems(study, rubric, rated.systems)
    save_round(rated)
    drawn_from, is_picked = dialogues_sampled(rated, reader.rows.keys()) if random_sample else ([], True)
    raters = {
        key: rater_named(rated, key[0], Rater.Kind.LOADED_MODEL if key[1] else Rater.Kind.PERSON)
        for key in dict.fromkeys((row.rater, row.is_model) for row in rows)
    }
    count, items, checked = 0, set[int](), set[int]()
    for page in in_drawn_pages(reader.rows):
        labels = store_page(rated, page, reader, raters)
        count += len(labels)
        items |= {each.item_id for each in labels}
        checked |= {each.item_id for each in labels if each.rater.kind == Rater.Kind.PERSON}
    if reader.problems:
        raise reader.problems.refusal(source.name)
    if random_sample and not (checked and is_picked):
        mark_drawn(checked or items)
    if random_sample and checked:
        record_sample(rated, Sample.Kind.FILE, checked, drawn_from)
    mark_whole_sets(rated, systems)
    by = "a model" if given.as_model else count_of(len(raters), "rater")
    summary = f"Stored {count_of(count, 'label')} by {by} in round {rated.number}."
    summary += f" It is a new round, because {reason}." * bool(reason)
    summary += f" Their {count_of(len(checked or items), 'item')} count as a random sample." * random_sample
    summary += " Its systems are compared on the contexts that all of them have." * is_joined
    if is_qualification:
        summary += f" {terms_of(rated)}"
    return Outcome(summary, {"round": rated.number, "added": count})


def store_page(
    rated: Round, page: list[Dialogue], reader: LabelReader, raters: dict[tuple[str, bool], Rater]
) -> list[Label]:
    drawer, found = Drawer(rated, page), dict[tuple[int, int, str], tuple[Label, str]]()
    repeats = Counter[tuple[int, int, str]]()
    for dialogue, row in ((each, row) for each in page for row in reader.rows[each.pk]):
        sides = sorted(row.sides, key=lambda each: rated.systems.index(each.system))
        try:
            alike = items_meant(drawer, dialogue, row.turn or dialogue.last_shown + 1, sides)
        except BadRecord as problem:
            reader.problems.append(f"{row.place}: {problem}")
            continue
        rater = raters[row.rater, row.is_model]
        for key, value in row.values.items():
            # A rater's rows about a repeated text go to each of its copies in turn.
            item = alike[repeats[id(alike[0]), rater.pk, key] % len(alike)]
            repeats[id(alike[0]), rater.pk, key] += 1
            value = value if sides == row.sides else {FIRST: SECOND, SECOND: FIRST}.get(value, value)
            label = Label(item=item, rater=rater, criterion=key, value=value)
            earlier, place = found.setdefault((id(item), rater.pk, key), (label, row.place))
            if earlier.value != value:
                reader.problems.append(f"{row.place}: {rater} has another `{key}` for this in {place}")
    labels = [label for label, _ in found.values()]
    new = {id(each.item): each.item for each in labels if each.item.pk is None}.values()
    for item in new:
        item.picked = True
    store_items(rated, new)
    store_labels(labels)
    return labels

"""Reads a labels file's rows: who gave which labels, and what the row says they are about."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from collection.lib.errors import Note, Remedy, as_notes
from collection.lib.text import count_of
from collection.loading import usual_names as usual
from collection.loading.containers import Record
from collection.loading.options import field_name
from collection.loading.records import BadRecord, number_as_text, parse_text
from collection.loading.row_files import RowFile, as_text
from collection.loading.row_options import RowOptions
from collection.loading.row_places import Claim, Place, Places, turns_reading
from collection.loading.submissions import Submissions
from collection.models import Dialogue, Study
from evaluation.models import (
    ORIGINAL,
    REFLECT,
    WHOLES,
    Rubric,
    Target,
)
from evaluation.models.final_labels import LONGEST_NOTE
from evaluation.ratings.answers import as_it_was
from evaluation.ratings.candidates import question_in, questions_by_name
from evaluation.ratings.final_labels import FINAL, IS_FINAL, exports_finals
from evaluation.ratings.label_cells import NO_LABEL, value_of
from evaluation.ratings.label_columns import LabelColumns
from evaluation.ratings.label_targets import Named, Row
from evaluation.ratings.label_votes import spread_votes
from evaluation.ratings.rounds import latest_rounds
from evaluation.ratings.rubrics import asked_in
from evaluation.ratings.systems import system_names

TRUE = {"true", "yes", "1"}
FALSE = {"false", "no", "0", *NO_LABEL}
SIMULATED = " (simulated)"
NOTES = ["note", "notes", "comment", "reason"]


class LabelReader:
    """`usual_rater` is the rater of rows that name none, which only right answers and final labels may be."""

    def __init__(
        self,
        study: Study,
        rubric: Rubric,
        file: RowFile,
        options: RowOptions,
        as_model: str,
        usual_rater: str,
    ) -> None:
        if rubric.target == Target.MATCH:
            raise file.refusal(
                f"labels on {rubric} can't be loaded. Ask workers, the team or a model for them"
            )
        self.study, self.rubric, self.as_model, self.usual_rater = study, rubric, as_model, usual_rater
        self.asked = {field_name(each.key): each for each in asked_in(rubric)}
        self.systems, self.questions = system_names(study), questions_by_name(study)
        self.workers = set(study.workers.values_list("pseudonym", flat=True))
        self.are_final = usual_rater == FINAL
        self.are_right_answers = bool(usual_rater) and not self.are_final
        fitting = [each.pk for each in latest_rounds(study, rubric)]
        outdated = study.rounds.filter(rubric=rubric.name, pass_mark=None).exclude(pk__in=fitting)
        self.outdated = {
            each.number: self.workers | set(each.other_raters.values_list("name", flat=True))
            for each in outdated
        }
        self.knows_finals = not usual_rater and exports_finals(fitting)
        self.is_inference = rubric.target == Target.INFERENCE
        self.texts = ["text", "inference"] if self.is_inference else ["text", *usual.RESPONSE, *usual.TEXT]
        self.rows: dict[int, list[Row]] = defaultdict(list)
        self.left_out = Counter[str]()
        self.file, file.reserved = file, self.asked.keys()
        self.left_out += spread_votes(file, self.asked)
        self.drop_other_rows()
        by_turn = rubric.target in {Target.TURN, Target.DIALOGUE}
        self.places = Places(study, file, options, of_replies=False, by_turn=by_turn)
        self.columns = LabelColumns(file, self.asked, self.systems)
        self.columns.check(self.places, self.texts, needs_rater=not (as_model or usual_rater))
        for claim in self.places.claims(filter(self.is_wanted, file.records)):
            with file.at(claim.record.place):
                self.add(claim)
        if file.problems or not self.rows:
            raise file.refusal("" if file.problems else "it holds no labels that the study lacks")

    def drop_other_rows(self) -> None:
        """Takes out a survey tool's header rows, and the work that its platform didn't accept."""
        file, submissions = self.file, Submissions(self.file, of_people=False)
        if extra := submissions.header_rows():
            self.left_out["of the survey tool's header"], file.records = extra, file.records[extra:]
        reasons = submissions.reasons()
        self.left_out.update(f"marked as {each}" for each in reasons if each)
        file.records = [record for record, reason in zip(file.records, reasons, strict=True) if not reason]
        if not file.records:
            remedies = (file.setting_aside(name, "a submission's status") for name in submissions.columns)
            raise file.refusal(f"it has only rows {', or '.join(self.left_out)}", *remedies)

    def cell(self, record: Record, names: Sequence[str]) -> str:
        value = number_as_text(self.file.take(record, names))
        text = str(value) if isinstance(value, bool | float) else value
        return parse_text(names[0], text, required=False, limit=200)

    def rater_in(self, record: Record) -> str:
        if self.as_model:
            return self.as_model
        rater = self.cell(record, usual.RATER)
        # Beside blanks, pandas writes the rater 7 as 7.0.
        return (rater.removesuffix(".0") if re.fullmatch(r"\d+\.0", rater) else rater) or self.usual_rater

    def round_in(self, record: Record) -> int:
        given = self.cell(record, ["round"]).removesuffix(".0")
        return int(given) if given.isdecimal() else 0

    def is_wanted(self, record: Record) -> bool:
        """An export also holds rows that are no votes on this rubric's questions. Each is counted."""
        with self.file.at(record.place):
            rater, rubric = self.rater_in(record), self.cell(record, ["rubric"])
            is_test = self.cell(record, ["qualification"]).casefold() in TRUE and not self.are_right_answers
            if self.are_right_answers and rater in self.workers:
                self.left_out["by the study's own workers"] += 1
            elif (own := self.outdated.get(self.round_in(record))) is not None and (
                rater == FINAL or rater in own
            ):
                self.left_out["of rounds whose rubric has had other questions since"] += 1
            elif rubric not in {"", self.rubric.name}:
                self.left_out["of other rubrics"] += 1
            elif is_test:
                self.left_out["of a qualification round"] += 1
            else:
                return True
        return False

    def add(self, claim: Claim) -> None:
        record = claim.record
        system, other = self.system_in(record, usual.SYSTEM), self.system_in(record, ["other_system"])
        sides = self.sides_in(record, system or (REFLECT if self.is_inference else ORIGINAL), other)
        quoted = next((each.text for each in sides if each.system == ORIGINAL), "")
        needs_turn = not system and self.rubric.target == Target.TURN
        if needs_turn and as_text(self.file.peek(record, usual.TURN_NUMBER)[1]).casefold() in NO_LABEL:
            raise BadRecord("`turn` is missing or blank")
        if self.rubric.target in WHOLES:
            place, sides = self.whole_in(claim, system), [Named(ORIGINAL)]
        else:
            place = self.places.find(claim, quoted, by_speaker=not self.is_inference)
        if not (rater := self.rater_in(record)):
            raise BadRecord("`rater` is missing or blank")
        if bool(other) != (self.rubric.target == Target.PAIR) or (other and system in {"", other}):
            raise BadRecord(
                "a pair needs two systems, in `system` and `other_system`, and nothing else has the second"
            )
        given = {
            each.key: value_of(each, self.file.take(record, [key]), system, other, in_a_row=record.is_row)
            for key, each in self.asked.items()
        }
        is_model = self.is_by_a_model(record, rater)
        if self.cell(record, ["simulated"]).casefold() in TRUE and not self.study.simulated:
            # In a study of people's work, a stand-in must never count as one of them.
            rater, is_model = f"{rater.removesuffix(SIMULATED)}{SIMULATED}", True
        if values := {key: value for key, value in given.items() if value}:
            blanks = tuple(
                each.key for k, each in self.asked.items() if k in record.fields and not given[each.key]
            )
            row = Row(record.place, place.turn, sides, rater, is_model, values, self.round_in(record), blanks)
            self.rows[place.dialogue.pk].append(self.with_finality(row, record))
        else:
            self.left_out["without a label"] += 1

    def with_finality(self, row: Row, record: Record) -> Row:
        said = "" if IS_FINAL in self.asked else self.cell(record, [IS_FINAL]).casefold()
        if not said and self.knows_finals and row.rater == FINAL and not row.is_model:
            said = "true"  # An export that lost the column must not make a rater of its final labels.
        if said not in TRUE | FALSE:
            raise BadRecord(f"`{IS_FINAL}` is “{said[:40]}”, and not true or false")
        if said in TRUE and (row.is_model or self.are_right_answers):
            raise BadRecord("a final label is a person's, and is no model's label and no right answer")
        if said not in TRUE and not self.are_final:
            return row
        note = parse_text("note", as_text(self.file.take(record, NOTES)), required=False, limit=LONGEST_NOTE)
        note = "" if note in {"NA", "nan"} else as_it_was(note)
        return row._replace(is_final=said in TRUE, is_vote=bool(said) and said not in TRUE, note=note)

    def whole_in(self, claim: Claim, system: str) -> Place:
        """Finds the dialogue of a row that must be about all of it, or about all of its context."""
        dialogue = self.places.dialogue_of(claim)
        if system not in {"", ORIGINAL} or self.places.turn_in(claim.record, dialogue):
            raise BadRecord(f"{self.rubric} is about a dialogue as a whole, so a row has no turn or system")
        if self.rubric.target == Target.CONTEXT and not dialogue.base_turn:
            raise BadRecord(f"{dialogue} has no base turn, so it has no context to label")
        pk = self.places.cuts.row_for(dialogue, dialogue.last_shown + 1)
        return Place(dialogue if pk == dialogue.pk else self.study.dialogues.get(pk=pk), None, True)

    def is_by_a_model(self, record: Record, rater: str) -> bool:
        if self.as_model:
            return True
        if (said := self.cell(record, ["model"])).casefold() in FALSE:
            return False
        if said.casefold() in TRUE or said == rater:
            return True
        raise BadRecord(
            f"`model` is “{said[:40]}”, but it says whether a model gave the labels: true or false",
            self.file.setting_aside("model", "the model that gave the labels"),
        )

    def sides_in(self, record: Record, system: str, other: str) -> list[Named]:
        def text(prefix: str) -> str:
            if self.rubric.target in WHOLES:
                return ""
            value = number_as_text(self.file.take(record, [prefix + each for each in self.texts]))
            return (
                "" if value == "NA" and record.is_row else parse_text(f"{prefix}text", value, required=False)
            )

        is_criterion = "dimension" in self.asked
        question = (
            None if is_criterion else question_in(self.file.take(record, ["dimension"]), self.questions)
        )
        own = Named(system, text(""), question.dimension if question else "")
        return [own, Named(other, text("other_"))] if other else [own]

    def system_in(self, record: Record, names: Sequence[str]) -> str:
        if (system := self.cell(record, names)) in {"", "NA"} or system in self.systems:
            return "" if system == "NA" else system
        raise BadRecord(
            f"there is no system named “{system}”; there are: {', '.join(self.systems)}",
            self.file.setting_aside(self.file.peek(record, names)[0], "whose reply was rated"),
        )

    def remedies_for(self, row: Row, dialogue: Dialogue) -> list[Remedy]:
        """What may mend a row whose text is not at its turn."""
        if not (text := row.sides[0].text):
            return []
        if row.sides[0].system == ORIGINAL and turns_reading(text, dialogue):
            return self.places.renumberings()
        aside = [
            self.file.setting_aside(name, "the rated text") for name in self.file.columns(self.texts)[:1]
        ]
        return [*self.places.renumberings(), *aside]

    def notes(self, remedies: Sequence[Remedy]) -> list[Note]:
        """Says what was not stored. `remedies` are mappings for the criteria that have no column."""
        counts = (f"Left out: {count_of(count, 'row')} {why}." for why, count in self.left_out.items())
        missing = ", ".join(f"`{each.key}`" for each in self.columns.missing_criteria())
        lacking = [Note(f"No column holds labels for {missing}.", "missing_criteria", tuple(remedies))]
        return [*as_notes(counts, "left_out"), *self.file.unread(), *lacking * bool(missing)]

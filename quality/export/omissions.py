"""What a format has no place for, though it is in the data set."""

from collection.lib.text import count_of, first_few
from collection.models import Study
from quality.export.splits import ALL, splits
from quality.export.training import TRAINING_FORMATS
from quality.verdicts import answered_dialogues, exported_responses, superseded_ids


def omissions(study: Study, format_name: str, split: str = "") -> list[str]:
    notes = []
    if study.has_talks and (count := study.dialogues.filter(left_out=True, cut_of=None).count()):
        notes.append(
            f"Left out with all their work, as a speaker's doesn't count: {count_of(count, 'dialogue')}."
        )
    if study.has_talks and format_name in {"reflect", "release"}:
        notes.append(f"The {format_name} format has no private answers. The conversations format has.")
    if format_name in {"reflect", "release"} and (second := superseded_ids(study)):
        responses = exported_responses(study).filter(inference__in=second).count()
        notes.append(
            f"The {format_name} format holds one inference for each question, so it leaves out "
            f"{count_of(len(second), 'kept inference')} and {count_of(responses, 'response')}. "
            "The flat and training formats have a row for each response."
        )
    if study.has_control and format_name in {"reflect", "release", *TRAINING_FORMATS}:
        notes += notes_on_controls(study, format_name)
    has_later_splits = format_name == "release" or (format_name in TRAINING_FORMATS and split != "train")
    if has_later_splits and (aside := sorted(splits(study).set_aside)):
        where = "Marked `set_aside`" if split == ALL else "Left out of the splits"
        notes.append(
            f"{where}, because a model that learns from an earlier split has met their event or turns: "
            f"{count_of(len(aside), 'dialogue')} ({', '.join(first_few(aside, 5))})."
        )
    return notes


def notes_on_controls(study: Study, format_name: str) -> list[str]:
    replies, notes = exported_responses(study).filter(inference=None), []
    if count := replies.exclude(assignment__task__dialogue__in=answered_dialogues(study)).count():
        notes.append(
            f"Left out until their dialogues have inferences again: {count_of(count, 'response')} of a "
            "control. The flat format has them."
        )
    if format_name in TRAINING_FORMATS and replies.exists():
        notes.append(
            "The rows of a control have no question and no inference. To train on one condition, "
            "choose the rows by their condition field."
        )
    return notes

"""Whether a study's dialogues have the fields that it shows."""

from collections import Counter
from collections.abc import Sequence

from collection.lib.errors import Note, ReflectError
from collection.lib.shown_fields import CONTEXT, field_of, lines_of
from collection.lib.text import count_of, first_few
from collection.models import Study


def check_shown_fields(study: Study, names: Sequence[str]) -> list[Note]:
    """Refuses a field that none of the study's dialogues has, and tells of one that some lack."""
    if not names:
        return []
    total, having, known = 0, Counter[str](), dict[str, None]()
    for context, metadata in study.dialogues.values_list("context", "metadata").iterator(500):
        total += 1
        having.update(name for name in names if lines_of(field_of(context, metadata, name)))
        known |= dict.fromkeys([CONTEXT] * bool(context) + list(metadata))
    for name in names:
        if total and not having[name]:
            others = f"They have: {', '.join(first_few(list(known)))}." if known else "They have only turns."
            raise ReflectError(
                f"The study is set to show “{name}”, but none of its dialogues has that field. {others}",
                code="no_such_field",
            )
    return [
        Note(
            f"“{name}” is missing from {count_of(lacking, 'dialogue')}, whose pages go without it.",
            "field_missing",
        )
        for name in names
        if (lacking := total - having[name])
    ]


def note_fields_in_questions(study: Study) -> None:
    """Stores on each question the shown fields that it names, so that asking it needs no query."""
    for question in study.questions.all():
        question.fields = [name for name in study.show if f"{{{name}}}" in question.text]
        question.save(update_fields=["fields"])

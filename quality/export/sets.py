"""The `reflect` format: a record for each set of inferences, with their responses."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from collection.models import Dialogue, Inference, Study
from quality.controls import CONDITION
from quality.export.answers import about_page
from quality.export.extras import Extras
from quality.export.records import Record, cut_of, dialogue_fields, in_pages
from quality.verdicts import COUNTED, answered_dialogues, exported_responses, kept_inferences

Kept = tuple[int, str | None, Record]  # An inference's id, text and extras.
Texts = list[tuple[str, str]]  # Replies, each with its condition.
NOT_KEPT: Kept = (0, None, {})


def reflect_records(study: Study) -> Iterator[Record]:
    """A record for each set of inferences. A control's replies to the same task stand apart in it."""
    positions, extras = list(study.questions.values_list("position", flat=True)), Extras(study)
    for page in in_pages(answered_dialogues(study)):
        reactions, (responses, controls) = kept_answers(study, page, extras), replies_on(study, page)
        sets = set_numbers(page, controls) if extras.has_sets else {}
        for dialogue in page:
            for number in sets.get(dialogue.pk, [0]):
                record = dialogue_fields(dialogue) | ({"cut_of": cut_of(dialogue)} if study.has_cuts else {})
                record |= {"set": number + 1} if extras.has_sets else {}
                for position in positions:
                    inference_id, reaction, origin = reactions.get((dialogue.pk, number, position), NOT_KEPT)
                    record[f"reaction_{position}"] = reaction
                    record[f"responses_{position}"] = [text for text, _ in responses[inference_id]]
                    if study.conditions:
                        record[f"conditions_{position}"] = [name for _, name in responses[inference_id]]
                    record |= {f"{name}_{position}": origin.get(name) for name in extras.origin}
                if study.has_control:
                    record["control_responses"] = [text for text, _ in controls[dialogue.pk, number]]
                    record["control_conditions"] = [name for _, name in controls[dialogue.pk, number]]
                yield record


def kept_answers(study: Study, page: list[Dialogue], extras: Extras) -> dict[tuple[int, int, int], Kept]:
    """Finds the oldest kept inference for each dialogue, set and question's position."""
    kept = kept_inferences(study).filter(dialogue__in=page).order_by("-pk")
    place = ["dialogue", "assignment__set_number", "question__position"]
    return {
        row[:3]: (row[3], row[4], extras.of_inference(*row[5:]))
        for row in kept.values_list(*place, "pk", "text", *extras.inference_paths)
    }


def replies_on(study: Study, page: list[Dialogue]) -> tuple[dict[int, Texts], dict[tuple[int, int], Texts]]:
    """Finds the responses to each inference, and a control's replies for each dialogue and set."""
    based: dict[int, Texts] = defaultdict(list)
    controls: dict[tuple[int, int], Texts] = defaultdict(list)
    fields = ["inference", "text", CONDITION, "assignment__task__dialogue", "assignment__task__part"]
    rows = about_page(exported_responses(study), page, study).values_list(*fields)
    for inference, text, condition, dialogue, number in rows:
        (based[inference] if inference else controls[dialogue, number]).append((text, condition))
    return based, controls


def set_numbers(page: list[Dialogue], controls: Iterable[tuple[int, int]]) -> dict[int, list[int]]:
    """Lists each dialogue's sets. One whose inferences were left out stays for a control's replies."""
    written = Inference.objects.filter(COUNTED, dialogue__in=page)
    numbers = defaultdict(list)
    for dialogue, number in sorted({*written.values_list("dialogue", "assignment__set_number"), *controls}):
        numbers[dialogue].append(number)
    return numbers

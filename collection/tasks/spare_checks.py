"""Model-written answers to the default questions, too particular to fit a dialogue by chance.

Stage 2 plants them while every real inference is one that the worker has judged, or may yet be needed for.
"""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from collection.lib.languages import speaking
from collection.models import PlantedCheck, Study
from collection.studies.catalog import default_questions

# Three for each default question, in the questions' order.
ANSWERS = [
    [
        gettext_noop("{speaker} is a strict beekeeper who never trusts the weather forecast."),
        gettext_noop("a retired ship's captain who collects old stamps"),
        gettext_noop("{speaker} is very competitive about growing the biggest pumpkin"),
    ],
    [
        gettext_noop("{speaker} locked the keys inside a rented canoe trailer."),
        gettext_noop("A goat got into the bakery and ate the flour order"),
        gettext_noop("{speaker} lost a chess match against the dentist."),
    ],
    [
        gettext_noop("{speaker} will return the trombone to the museum."),
        gettext_noop("They will have to repaint the lighthouse before winter"),
        gettext_noop("{speaker} will ask the vet to trim the parrot's claws."),
    ],
    [
        gettext_noop("{speaker} is seasick from the long ferry crossing."),
        gettext_noop("annoyed that the telescope arrived without a lens"),
        gettext_noop("{speaker} feels guilty about stepping on the sandcastle."),
    ],
    [
        gettext_noop("I am jealous that {speaker} got to ride the camel."),
        gettext_noop("relieved that my aquarium has stopped leaking"),
        gettext_noop("I'm worried that {speaker} will drop the ice sculpture"),
    ],
]


def spare_checks(study: Study) -> list[PlantedCheck]:
    """Unsaved checks for each default question that the study asks, with the questions taking turns."""
    asked = {each.text: each for each in study.questions.all()}
    questions = [asked.get(each["text"]) for each in default_questions(study.language)]
    with speaking(study.language):
        return [
            PlantedCheck(study=study, question=question, text=_(text))
            for texts in zip(*ANSWERS, strict=True)
            for question, text in zip(questions, texts, strict=True)
            if question
        ]

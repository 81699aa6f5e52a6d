"""What the methods and the appendix say about talks. Each sentence is made from what the study stores."""

from collections.abc import Iterator

from django.db.models import QuerySet

from collection.lib.questions import questions_in as rubric_questions
from collection.lib.text import count_of
from collection.models import Study
from conversation.counting import counted_talks
from conversation.figures.results import TalkResults
from conversation.models import About, ModelRun, Partner, Setup, Talk
from conversation.partners.prompts import templates_of
from conversation.questions import questions_in
from evaluation.paper.appendix import bullets, subsection
from evaluation.paper.credits import answers_to, in_words, listing
from evaluation.paper.markdown import typed
from evaluation.paper.model_settings import NO_REVISION, decoding
from quality.reports.disclosure import model_name
from quality.reports.latex import latex

WHOM = {About.OTHER: "about the partner", About.SELF: "about oneself", About.BOTH: "about the situation"}


def setups_used(study: Study) -> QuerySet[Setup]:
    return Setup.objects.filter(pk__in=study.talks.values("setup")).order_by("pk")


def design_of(setup: Setup) -> str:
    if setup.with_model:
        names = [each.name for each in setup.partners.all()]
        drawn = ", drawn in balance and unnamed" * (len(names) > 1)
        who = f"Workers talked with a model ({'; '.join(names)}){drawn}, and knew that it might be one"
    else:
        who = "Workers were paired as they arrived"
    turns = f"turn{'s' * (len(setup.ask_before) > 1)} {listing(map(str, setup.ask_before or [0]))}"
    asked = f" Before {turns}, each worker answered {count_of(len(setup.questions), 'question')} in private."
    return f"{who}; each side had {count_of(setup.turns, 'turn')}.{asked * bool(setup.ask_before)}"


def sentences(results: TalkResults) -> Iterator[str]:
    study = results.study
    yield from dict.fromkeys(map(design_of, setups_used(study)))
    if study.partners.filter(style=Partner.Style.REFLECT, talks__isnull=False).exists():
        yield "A model in the style “reflect” answered the private questions before each of its replies."
    ended = study.talks.exclude(ending__in=Talk.UNENDED)
    finished, counted = ended.filter(ending=Talk.Ending.FINISHED).count(), counted_talks(study).count()
    left_out = (
        f", and {finished - counted:,} of those were left out as reported, excluded, withdrawn or unconfirmed"
    )
    total = count_of(ended.count(), "conversation")
    yield f"Of {total}, {finished:,} were finished{left_out * (finished > counted)}."
    if results.ground:
        yield (
            "Common ground is the cosine similarity of one side's guess and the other's own answer, without "
            f"the roles' names, under {model_name(study.model)}. The baseline is its mean over all swaps "
            "between conversations with nobody in common, for the same question, turn and side. The gain "
            "beyond the topic also subtracts what one conversation's answers about different people gain."
        )
    if results.ground or results.ratings:
        yield "Intervals about conversations are at 95%, and allow for any two items that share a person."


def appendix(study: Study) -> Iterator[str]:
    told: dict[str, None] = {}
    for setup in setups_used(study):
        questions = [f"{x.text} ({x.dimension}, {WHOM[About(x.about)]})" for x in questions_in(setup)]
        rated = [f"{in_words(x.key)}: {x.question} ({answers_to(x)})" for x in rubric_questions(setup.rubric)]
        for title, lines in [("Private questions", questions), ("Ratings of the partner", rated)]:
            if lines:
                told[f"{subsection(title)}\n\n{bullets(lines)}"] = None
        told |= dict.fromkeys("\n\n".join(model_told(each)) for each in setup.partners.exclude(model=""))
    yield from told


def model_told(partner: Partner) -> Iterator[str]:
    left_out = ModelRun.objects.get(setup=partner.setup_id).left_out.get(partner.model, [])
    revisions = partner.study.model_revisions.filter(system=partner.name).values_list("revision", flat=True)
    yield subsection(f"Partner {partner.name}")
    yield bullets(
        [
            f"Model: {model_name(partner.model)}",
            f"Revision: {', '.join(revisions) or NO_REVISION}",
            f"Settings: {decoding(partner.settings, left_out)}",
        ]
    )
    for title, template in templates_of(partner).items():
        yield rf"\noindent {latex(title)}:"
        yield typed(template)

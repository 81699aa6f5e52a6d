"""Opening live conversations, with another person or with models."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

from collection.access.rights import SPEND_ON_MODELS, require
from collection.channels import CHANNELS
from collection.lib.errors import Note, ReflectError
from collection.lib.inputs import Amount, BadInput, Commas, Passage, checked, option
from collection.models import Batch, Study
from collection.studies.catalog import default_wording
from collection.studies.jobs import PREPARING
from conversation.estimates import longest_minutes, usual_minutes
from conversation.models import PERSON, TALK_STAGE, Partner, Setup
from conversation.opening import TalkQuotes, open_talks, quote_talks
from conversation.partners.options import PartnerOptions, options_behind
from conversation.prompts import Design
from conversation.questions import private_questions
from conversation.scenes import LONGEST_ROLE, LONGEST_SCENE, ROLES, SITUATIONS
from conversation.stage import TalkStage
from evaluation.ratings.rubric_copies import copy_for_study
from evaluation.ratings.rubrics import LONGEST_FULL_NAME, RUBRIC_FOR_TALKS, find_rubric
from reflect_site.actions.base import Actor, Plan, Question
from reflect_site.actions.launching import terms_for_a_form
from reflect_site.actions.opening import Opening, Quoted

NONE, EVERY_TURN = "none", "all"
MOST_TURNS = 30
SIDES = "Roles, and what only one side knows"


def one_kind_of_partner(names: tuple[str, ...]) -> tuple[str, ...]:
    if not names:
        raise ReflectError(f"Give {PERSON}, or a model's name.")
    if PERSON not in map(str.lower, names):
        return names
    if len(names) > 1:
        raise ReflectError("People and models need a batch each, since only people wait for each other.")
    return (PERSON,)


@dataclass(frozen=True)
class QuotedTalks(Quoted):
    talks: TalkQuotes


class Converse(Opening, PartnerOptions):
    """Open live conversations in which both sides say what they infer."""

    follows_jobs = PREPARING

    partner: Annotated[Commas, checked(one_kind_of_partner)] = option(
        ..., "person, or the models to compare", placeholder="person|MODEL[,MODEL]"
    )
    turns: int = option(5, "how often each side speaks", ge=1, le=MOST_TURNS)
    ask_before: Commas = option(
        (),
        "the turns before which both answer the study's questions in private, or all, or none "
        "(default: the second and the last)",
        placeholder="2,5",
    )
    rubric: str = option(
        RUBRIC_FOR_TALKS, "by which each side rates the conversation, or none", max_length=LONGEST_FULL_NAME
    )
    reward: Amount = option(
        "0.00", "each person's pay for one conversation, such as 2.50", placeholder="2.50"
    )
    limit: int | None = option(None, "use at most this many prompts, as for a pilot", ge=1, le=10**9)
    role_a: str = option(
        "",
        "the name of whoever speaks first; {field} is the prompt's",
        max_length=LONGEST_ROLE,
        heading=SIDES,
    )
    role_b: str = option("", "the other side's, which a model takes", max_length=LONGEST_ROLE, heading=SIDES)
    situation_a: str = option("", "what only the first side reads", max_length=LONGEST_SCENE, heading=SIDES)
    situation_b: str = option("", "what only the other side reads", max_length=LONGEST_SCENE, heading=SIDES)
    instructions: Passage = option("", "your own for the workers, in Markdown", heading=SIDES)
    hold_minutes: int | None = option(  # type: ignore[assignment]
        None,
        "the time allowed for a conversation (default: what its turns can take)",
        ge=1,
        le=24 * 60,
        heading="Time",
    )
    turn_minutes: int = option(3, "the time allowed for one message", ge=1, le=30, heading="Time")
    wait_minutes: int = option(5, "the longest wait for another person", ge=1, le=60, heading="Time")
    tasks_per_visit: int | None = option(
        None, "end a visit after this many conversations; on a platform, 1", ge=1, le=1000, heading="Time"
    )

    @property
    def models(self) -> tuple[str, ...]:
        return () if self.partner == (PERSON,) else self.partner

    @property
    def runs_its_model_here(self) -> bool:
        return self.local

    def authorize(self, actor: Actor) -> None:
        super().authorize(actor)
        if self.models and not self.local:
            require(actor, SPEND_ON_MODELS)

    def asking_turns(self) -> list[int]:
        given = [word for each in self.ask_before for word in each.lower().split()]
        if not given:  # Before the first turn there is nothing to infer from.
            return sorted({2, self.turns}) if self.turns > 1 else []
        if given in ([NONE], [EVERY_TURN]):
            return list(range(2, self.turns + 1)) if given == [EVERY_TURN] else []
        if not set(given) <= set(map(str, range(1, self.turns + 1))):
            raise BadInput(("ask_before",), f"Give turns from 1 to {self.turns}, or {EVERY_TURN}, or {NONE}.")
        return sorted(set(map(int, given)))

    def design(self, study: Study) -> Design:
        if self.models:
            self.refuse(["wait_minutes"], "Nobody waits for a model.")
        else:
            self.refuse_model_options()
        roles, situations = [self.role_a, self.role_b], [self.situation_a, self.situation_b]
        setup = Setup(
            with_model=bool(self.models),
            turns=self.turns,
            ask_before=self.asking_turns(),
            questions=[each._asdict() for each in private_questions(study)],
            rubric={} if self.rubric.lower() == NONE else copy_for_study(find_rubric(self.rubric)),
            roles=roles if any(roles) else [],
            situations=situations if any(situations) else [],
            turn_minutes=self.turn_minutes,
            wait_minutes=0 if self.models else self.wait_minutes,
        )
        partners = self.model_partners(study, self.models) if self.models else [Partner()]
        instructions = self.instructions or default_wording(TalkStage.instructions, study.language)
        return Design(study, setup, partners, instructions)

    def own_terms(self, setup: Setup) -> dict[str, Any]:
        if self.hold_minutes and self.hold_minutes < (usual := usual_minutes(setup, 0)):
            raise BadInput(
                ("hold_minutes",), f"Give at least {usual}, which such a conversation usually takes."
            )
        terms: dict[str, Any] = {"hold_minutes": self.hold_minutes or longest_minutes(setup)}
        if CHANNELS[self.channel].pays_visits:
            # A platform pays a whole visit even to someone whom no partner came for.
            if not setup.with_model and self.tasks_per_visit not in {None, 1}:
                raise BadInput(("tasks_per_visit",), "On a platform, a visit has one talk with a person.")
            terms["tasks_per_visit"] = self.tasks_per_visit or 1
        return terms

    def plan(self, actor: Actor) -> Plan[QuotedTalks]:
        design = self.design(study := self.found())
        request = self.request(study, TALK_STAGE, **self.own_terms(design.setup))
        talks = quote_talks(request, design, self.cap)
        notes: list[Note] = [*talks.wanted.notes(), *(talks.models.notes() if talks.models else [])]
        asked = talks.models and talks.models.question
        questions = [Question(asked, "model_cost", "let the models use that")] if asked else []
        plan = self.planned(actor, QuotedTalks(study, talks.all, talks), notes, questions)
        return replace(plan, estimate=plan.estimate | (talks.models.estimate if talks.models else {}))

    def open(self, plan: Plan[QuotedTalks]) -> list[Batch]:
        return open_talks(plan.subject.talks, actor=plan.actor)


def options_of_batch(study: Study, batch_id: int) -> dict[str, Any]:
    """Gives the options that opened a batch, for a form that adds money to it."""
    if not (setup := Setup.objects.filter(batch=batch_id, batch__study=study).first()):
        return {}
    partners, instructions = list(setup.partners.all()), setup.batch.instructions
    design = {
        "partner": ",".join(dict.fromkeys(each.model or PERSON for each in partners)),
        "turns": setup.turns,
        "ask_before": ",".join(map(str, setup.ask_before)) or NONE,
        "rubric": setup.rubric.get("name", NONE),
        "turn_minutes": setup.turn_minutes,
        "instructions": instructions and instructions.text,
        **dict(zip(ROLES, setup.roles, strict=False)),
        **dict(zip(SITUATIONS, setup.situations, strict=False)),
    }
    own = options_behind(partners) if setup.with_model else {"wait_minutes": setup.wait_minutes}
    return terms_for_a_form(setup.batch) | {"limit": setup.batch.terms.limit} | design | own


ACTIONS = [Converse]
